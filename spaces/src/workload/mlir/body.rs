//! The body of a `linalg.generic`, a `linalg.map` or a `tensor.generate`: what it computes for one
//! element.

use super::{
    lexer::{self, names},
    statement::Statement,
};

/// A longer body is no product and no fill. The limit bounds the time of looking up values.
const OPERATION_LIMIT: usize = 16;

/// Conversions that keep every value of a narrow element.
const WIDENINGS: [&str; 5] =
    ["arith.extf", "arith.extsi", "arith.sitofp", "arith.extui", "arith.uitofp"];

pub(super) struct Body<'a> {
    /// Those for the inputs come first.
    pub arguments: Vec<&'a str>,
    operations: Vec<Operation<'a>>,
    pub yielded: &'a str,
}

pub(super) struct Operation<'a> {
    result: &'a str,
    pub name: &'a str,
    /// What follows the name.
    pub rest: &'a str,
}

impl Operation<'_> {
    fn operands(&self) -> Vec<&str> {
        names(self.rest, '%').collect()
    }
}

impl<'a> Body<'a> {
    /// `None` unless it yields one value.
    pub fn of(statement: &'a Statement) -> Option<Self> {
        let (head, yielded) = statement.text.rsplit_once(".yield")?;
        // A map has its arguments before the brace, and no label.
        let after_outs = || head.split_once("outs")?.1.split_once(')');
        let (_, block) = head.split_once('^').or_else(after_outs)?;
        let (arguments, operations) = block.split_once(')').unwrap_or(("", block));
        let pieces = Vec::from_iter(operations.splitn(OPERATION_LIMIT + 2, '='));
        let operation = |pair: &[&'a str]| {
            let (text, result) = (pair[1].trim_start(), names(pair[0], '%').last()?);
            let name = lexer::name(text);
            // Its operands end at its types, and the next result follows those.
            Some(Operation { result, name, rest: text[name.len()..].split(':').next()? })
        };
        let operations = pieces.windows(2).map(operation).collect::<Option<Vec<_>>>()?;
        let [yielded] = Vec::from_iter(names(yielded, '%'))[..] else { return None };
        let arguments = names(arguments, '%').collect();
        (operations.len() <= OPERATION_LIMIT).then_some(Self { arguments, operations, yielded })
    }

    pub fn definition(&self, value: &str) -> Option<&Operation<'a>> {
        self.operations.iter().find(|it| it.result == value)
    }

    /// If it adds the product of its two inputs to its output: whether it takes each as unsigned.
    pub fn multiply_add(&self) -> Option<[bool; 2]> {
        let ([a, b, sum], last) =
            (self.arguments[..].try_into().ok()?, self.definition(self.yielded)?);
        let factors = match (last.name, &last.operands()[..]) {
            ("math.fma", &[x, y, addend]) if addend == sum => [x, y],
            ("arith.addf" | "arith.addi", &[x, y]) if x == sum || y == sum => {
                let product = self.definition(if x == sum { y } else { x });
                let product =
                    product.filter(|it| ["arith.mulf", "arith.muli"].contains(&it.name))?;
                product.operands().try_into().ok()?
            }
            _ => return None,
        };
        let factors = factors.map(|it| self.before_widening(it));
        let is_unsigned = |input: &str| Some(factors.iter().find(|it| it.0 == input)?.1);
        Some([is_unsigned(a)?, is_unsigned(b)?])
    }

    /// The value that this one is a widening of, and whether that takes it as unsigned.
    fn before_widening<'v>(&'v self, mut value: &'v str) -> (&'v str, bool) {
        let mut is_unsigned = false;
        for operation in self.operations.iter().rev().filter(|it| WIDENINGS.contains(&it.name)) {
            if let Some(source) =
                names(operation.rest, '%').next().filter(|_| operation.result == value)
            {
                (value, is_unsigned) = (source, operation.name.contains("ui"));
            }
        }
        (value, is_unsigned)
    }
}
