//! Removes arithmetic that nothing reads, and then the loops and branches that are empty.
//!
//! Lowering computes values without asking whether folding will leave a use for them. Vector
//! operations all stay.

use super::{AnyReg, Function, Stmt, Uses};

pub(super) fn eliminate_dead_code(function: &mut Function) {
    let mut read = vec![false; function.scalar_count];
    function.result.inspect(|result| mark_uses(result, &mut read));
    prune_block(&mut function.body, &mut read);
}

fn mark_uses(reader: &impl Uses, read: &mut [bool]) {
    reader.for_each_use(&mut |input| {
        if let AnyReg::Scalar(reg) = input {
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
            mark_uses(stmt, read);
        }
        needed
    });
    block.reverse();
}

/// Prunes the blocks inside a statement, and says whether it is still needed.
fn prune_stmt(stmt: &mut Stmt, read: &mut [bool]) -> bool {
    match stmt {
        Stmt::Compute { dst, .. } => read[dst.0],
        Stmt::Loop(looped) => {
            prune_block(&mut looped.body, read);
            looped.inductions.retain(|induction| read[induction.reg.0]);
            looped.inductions.iter().for_each(|induction| mark_uses(&induction.step, read));
            !looped.body.is_empty()
        }
        Stmt::If(branch) => {
            prune_block(&mut branch.then, read);
            prune_block(&mut branch.otherwise, read);
            !(branch.then.is_empty() && branch.otherwise.is_empty())
        }
        _ => true,
    }
}
