//! Removes arithmetic that nothing reads, and loops and branches with nothing in them.

use super::{Function, Input, Reads, Stmt};

pub(super) fn prune(function: &mut Function) {
    let mut read = vec![false; function.scalar_count];
    function.result.inspect(|result| mark_inputs(result, &mut read));
    prune_block(&mut function.body, &mut read);
}

fn mark_inputs(reader: &impl Reads, read: &mut [bool]) {
    reader.inputs(&mut |input| {
        if let Input::Scalar(reg) = input {
            read[reg.0] = true;
        }
    });
}

/// One backward pass is enough, since every scalar is defined before its readers.
fn prune_block(block: &mut Vec<Stmt>, read: &mut [bool]) {
    block.reverse();
    block.retain_mut(|stmt| {
        let needed = prune_stmt(stmt, read);
        if needed {
            mark_inputs(stmt, read);
        }
        needed
    });
    block.reverse();
}

fn prune_stmt(stmt: &mut Stmt, read: &mut [bool]) -> bool {
    match stmt {
        Stmt::Compute { dst, .. } => read[dst.0],
        Stmt::Loop(repeated) => {
            prune_block(&mut repeated.body, read);
            repeated.cursors.retain(|cursor| read[cursor.reg.0]);
            repeated.cursors.iter().for_each(|cursor| mark_inputs(&cursor.step, read));
            !repeated.body.is_empty()
        }
        Stmt::If(branch) => {
            prune_block(&mut branch.then, read);
            prune_block(&mut branch.otherwise, read);
            !(branch.then.is_empty() && branch.otherwise.is_empty())
        }
        _ => true,
    }
}
