//! Writes the `linalg.generic`s of a [`Spelling`].
//!
//! Each scalar constant stands in the body, just before its use. IREE's matcher cannot compare a
//! body that refers to a value outside it, so [`normalize`](super::normalize) gives the model's
//! operations that form too.

use indoc::formatdoc;
use tilewright_kernels::Step;
use tilewright_spaces::workload::internal::{Constant, Elementwise, Input, Spelling, Term};

use super::{
    pattern::{Pattern, float},
    tensor::{Tensor, Value, indented, list},
};

/// The type of an epilogue's *running value*: the product, and then the result of each step.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Running {
    pub tensor: Tensor,
    /// The dimension that a bias runs along. Without one, a bias is a single value.
    pub columns: Option<usize>,
}

impl Running {
    /// Whether the step adds two tensors of this type, so that either operand may be the running
    /// value. On a vector, that includes a bias.
    pub fn is_symmetric(&self, step: Step) -> bool {
        matches!(step, Step::Add | Step::AddTransposed)
            || (step == Step::Bias && self.tensor.shape.len() == 1)
    }
}

/// Writes one step. The names of its values start with `stem`.
pub(super) struct StepWriter<'a> {
    pub step: Step,
    pub running: &'a Running,
    pub stem: &'a str,
}

impl StepWriter<'_> {
    /// The spellings of its step, in any layout.
    pub fn spellings(step: Step) -> impl Iterator<Item = &'static Spelling> {
        Spelling::of(if step == Step::AddTransposed { Step::Add } else { step })
    }

    /// The kernel's operand for the step, if it has one.
    pub fn operand(&self) -> Option<Value> {
        let Running { tensor, columns } = self.running;
        let shape = match self.step {
            Step::Bias => columns.iter().map(|&dim| tensor.shape[dim]).collect(),
            Step::Add | Step::AddTransposed => tensor.shape.clone(),
            _ => return None,
        };
        Some(Value::new(&format!("{}_operand", self.stem), Tensor { shape, ..*tensor }))
    }

    /// Appends the operations, and gives their result.
    pub fn write(&self, pattern: &mut Pattern, operations: &[Elementwise], from: &Value) -> Value {
        pattern.parameters.extend(self.operand().map(|it| it.to_string()));
        let write = |previous, (index, operation)| {
            self.generic(pattern, &format!("{}_{index}", self.stem), operation, [from, &previous])
        };
        operations.iter().enumerate().fold(from.clone(), write)
    }

    fn generic(
        &self,
        pattern: &mut Pattern,
        name: &str,
        (inputs, body): &Elementwise,
        [running, previous]: [&Value; 2],
    ) -> Value {
        let tensor = &self.running.tensor;
        let value = |(index, &input): (usize, &Input)| match input {
            Input::Running => running.clone(),
            Input::Previous => previous.clone(),
            Input::Bias | Input::Addend => self.operand().unwrap_or(running.clone()),
            Input::Scalar(it) | Input::Splat(it) => {
                let shape = if input == Input::Scalar(it) { vec![] } else { tensor.shape.clone() };
                pattern.splat(&format!("{name}_constant{index}"), shape, self.number(it))
            }
        };
        let values = Vec::from_iter(inputs.iter().enumerate().map(value));
        let space = pattern.take(&format!("{name}_space"), tensor.clone());
        let maps = list(inputs.iter().chain([&Input::Running]).map(|&it| self.map(it)));
        let (names, types) =
            (list(values.iter().map(|it| &it.name)), list(values.iter().map(|it| &it.tensor)));
        let arguments = list((0..=inputs.len()).map(|index| format!("%in{index}: f32")));
        let operation = formatdoc! {"
            linalg.generic {{indexing_maps = [{maps}], iterator_types = {:?}}}
                ins({names} : {types}) outs({space}) {{
            ^bb0({arguments}):
            {}
            }} -> {tensor}", vec!["parallel"; tensor.shape.len()], indented(&self.body(body), 1),
        };
        pattern.define(name, tensor.clone(), &operation)
    }

    fn map(&self, input: Input) -> String {
        let loops = list((0..self.running.tensor.shape.len()).map(|dim| format!("d{dim}")));
        let results = match input {
            Input::Bias => list(self.running.columns.map(|dim| format!("d{dim}"))),
            Input::Scalar(_) => String::new(),
            _ => loops.clone(),
        };
        format!("affine_map<({loops}) -> ({results})>")
    }

    fn body(&self, operations: &[(&str, &[Term])]) -> String {
        let mut lines = Vec::new();
        for (index, &(name, terms)) in operations.iter().enumerate() {
            let has_exponent = name == "math.fpowi";
            let operands = list(terms.iter().map(|&term| match term {
                Term::In(input) => format!("%in{input}"),
                Term::Op(earlier) => format!("%op{earlier}"),
                Term::Number(constant) => {
                    let value = self.number(constant);
                    let value = if has_exponent {
                        format!("{value} : i64")
                    } else {
                        float(value) + " : f32"
                    };
                    lines.push(format!("%number{index} = arith.constant {value}"));
                    format!("%number{index}")
                }
            }));
            let types = if has_exponent { "f32, i64" } else { "f32" };
            lines.push(format!("%op{index} = {name} {operands} : {types}"));
        }
        let last = operations.len().checked_sub(1).map_or("%in0".into(), |it| format!("%op{it}"));
        lines.push(format!("linalg.yield {last} : f32"));
        lines.join("\n")
    }

    fn number(&self, constant: Constant) -> f32 {
        match (constant, self.step) {
            (Constant::Is(value), _) => value,
            (Constant::Low, Step::Clamp { low, .. }) => low as f32,
            (_, Step::Clamp { high, .. }) => high as f32,
            _ => f32::NAN,
        }
    }
}
