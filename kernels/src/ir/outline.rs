//! Prints a function for `explain`: its loops and branches, with counts of operations in place of
//! each stretch of vector code. Integer arithmetic is left out.

use std::fmt;

use super::{BinaryOp, Function, Op, Portion, Scalar, Source, Stmt, Type};

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_block(f, &self.body, 2)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.element, self.lanes())
    }
}

impl Function {
    /// Whether a branch with this label survived folding.
    pub fn has_branch(&self, label: &str) -> bool {
        fn search(block: &[Stmt], label: &str) -> bool {
            block.iter().any(|stmt| match stmt {
                Stmt::Loop(looped) => search(&looped.body, label),
                Stmt::If(branch) => {
                    branch.label == label
                        || search(&branch.then, label)
                        || search(&branch.otherwise, label)
                }
                _ => false,
            })
        }
        search(&self.body, label)
    }
}

fn write_block(f: &mut fmt::Formatter<'_>, block: &[Stmt], indent: usize) -> fmt::Result {
    let is_plain = |stmt: &Stmt| !matches!(stmt, Stmt::Loop(_) | Stmt::If(_) | Stmt::Comment(_));
    block.chunk_by(|a, b| is_plain(a) && is_plain(b)).try_for_each(|run| match &run[0] {
        Stmt::Comment(text) => writeln!(f, "{:indent$}# {text}", ""),
        Stmt::Loop(looped) => {
            match looped.trips {
                Scalar::Const(trips) => writeln!(f, "{:indent$}for {trips} {}:", "", looped.label)?,
                Scalar::Reg(_) => writeln!(f, "{:indent$}for {}:", "", looped.label)?,
            }
            write_block(f, &looped.body, indent + 2)
        }
        Stmt::If(branch) => match (&branch.then[..], &branch.otherwise[..]) {
            // The guard of a loop that may be empty says nothing new.
            (arm @ [.., Stmt::Loop(looped)], []) | ([], arm @ [.., Stmt::Loop(looped)])
                if looped.label == branch.label =>
            {
                write_block(f, arm, indent)
            }
            (arm, []) | ([], arm) => {
                writeln!(f, "{:indent$}if {}:", "", branch.label)?;
                write_block(f, arm, indent + 2)
            }
            (then, otherwise) => {
                writeln!(f, "{:indent$}by {}, either:", "", branch.label)?;
                write_block(f, then, indent + 2)?;
                writeln!(f, "{:indent$}or:", "")?;
                write_block(f, otherwise, indent + 2)
            }
        },
        _ => write_counts(f, run, indent),
    })
}

fn write_counts(f: &mut fmt::Formatter<'_>, run: &[Stmt], indent: usize) -> fmt::Result {
    let mut counts: Vec<(String, usize)> = Vec::new();
    for name in run.iter().filter_map(name) {
        match counts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, count)) => *count += 1,
            None => counts.push((name, 1)),
        }
    }
    if counts.is_empty() {
        return Ok(());
    }
    let entries: Vec<String> =
        counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    writeln!(f, "{:indent$}{}", "", entries.join(", "))
}

fn name(stmt: &Stmt) -> Option<String> {
    let plain = match stmt {
        Stmt::Vector { ty, op, .. } => return Some(operation_name(*op, *ty)),
        Stmt::Store { portion: Portion::Masked { .. }, .. } => "masked store",
        Stmt::Store { .. } => "store",
        Stmt::Prefetch(_) => "prefetch",
        _ => return None,
    };
    Some(plain.to_owned())
}

fn operation_name(op: Op, ty: Type) -> String {
    let typed = |name: &str, source: Source| match source {
        Source::Reg(_) => format!("{name} {ty}"),
        Source::Lane(..) => format!("{name} {ty} by lane"),
        Source::Memory(_) | Source::Broadcast(_) => format!("{name} {ty} from memory"),
    };
    let plain = match op {
        Op::Binary(op, _, source) => return typed(binary_name(op), source),
        Op::Product(_, _, source) => return typed("multiply", source),
        Op::MulAdd(_, _, source) => return typed("multiply-add", source),
        Op::Convert { from, source } => return typed(&format!("{from} to"), source),
        Op::Zero => "zero",
        Op::Splat(_) => "constant",
        Op::Mask(_) | Op::StaticMask(_) => "mask",
        Op::Load { .. } | Op::Insert { .. } => "load",
        Op::LoadMasked { .. } => "masked load",
        Op::Broadcast { .. } | Op::SplatScalar(_) => "broadcast",
        Op::Concat(..)
        | Op::UpperHalf(_)
        | Op::Zip { .. }
        | Op::Unzip(..)
        | Op::GatherHalves(_) => "shuffle",
        Op::PairSum(..) | Op::WideningPairSum(_) => "pair sum",
        Op::Shift { .. } => "shift",
        Op::Narrow(..) => "narrow",
    };
    plain.to_owned()
}

fn binary_name(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "add",
        BinaryOp::Sub => "subtract",
        BinaryOp::Mul => "multiply",
        BinaryOp::Div => "divide",
        BinaryOp::Min => "min",
        BinaryOp::Max => "max",
        BinaryOp::And => "and",
        BinaryOp::Or => "or",
    }
}
