//! The rewrites of one problem: a rule for each form in which a model may state it, with its
//! epilogue.
//!
//! Every rewrite is correct whether or not B is constant. One without an epilogue is also correct
//! whatever C starts as. So choosing the wrong one of two kernels that differ only in that costs
//! time, never the result.

use tilewright_kernels::{ElementType, Problem, Step};
use tilewright_spaces::workload::internal::Input;

use super::{
    Dispatch,
    convolution::ConvolutionForm,
    elementwise::{Running, StepWriter},
    form::MatmulForm,
    packing,
    pattern::Pattern,
    rule::Rule,
    tensor::{Tensor, Value, list},
};

/// The operation that multiplies.
enum Form {
    Matmul(MatmulForm),
    Convolution(ConvolutionForm),
}

/// That operation's `outs` operand, which the product is added to. The most specific come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Init {
    /// A `linalg.fill` with zero.
    Fill,
    /// A constant of zeros.
    Zeros,
    /// The broadcast operand of the first step, which is a bias.
    Bias,
    /// The operand of the first step, which is an addition.
    Addend,
    /// Anything. The kernel accumulates onto it, or it is added afterwards.
    Any,
}

/// A rule, and what the spec orders rules by.
pub(super) struct Rewrite<'a> {
    pub problem: &'a Problem,
    pub rule: Rule,
    /// The steps that are operations after the one that multiplies, with their type.
    pub steps: Vec<(Step, Running)>,
    /// The types of the pad and the elementwise operations that it matches.
    pub types: Vec<Tensor>,
    pub generality: Generality,
}

/// The sort key of a rule. Of two that match, the one with the lower key is tried first, and wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Generality {
    takes_any_init: bool,
    /// Unless a filter has shown B to be constant, packing it may fall to run time.
    has_constant_b: bool,
    overwrites_c: bool,
    /// It matches no broadcast and no pad.
    is_alone: bool,
    init: Init,
}

impl<'a> Rewrite<'a> {
    pub fn all(dispatch: &'a Dispatch<'a>) -> Vec<Self> {
        let forms = match dispatch.problem.conv {
            Some(conv) => Vec::from_iter(
                ConvolutionForm::all(conv, dispatch.sizes.batch).into_iter().map(Form::Convolution),
            ),
            None => MatmulForm::all(dispatch).into_iter().map(Form::Matmul).collect(),
        };
        let mut rewrites = Vec::new();
        for form in &forms {
            for init in inits(dispatch.problem) {
                let writer = Writer { dispatch, form, init, running: form.running() };
                for chain in writer.chains() {
                    let name = format!("{}.{}", dispatch.entry(), rewrites.len());
                    rewrites.push(writer.rewrite(writer.rule(name, chain)));
                }
            }
        }
        rewrites
    }
}

/// The inits that a model may have for this problem.
fn inits(problem: &Problem) -> Vec<Init> {
    let as_first_step = match problem.epilogue.0.first() {
        _ if problem.accumulate => return vec![Init::Any],
        None => return vec![Init::Any],
        _ if problem.conv.is_none() => None,
        Some(Step::Bias) => Some(Init::Bias),
        Some(Step::Add | Step::AddTransposed) => Some(Init::Addend),
        _ => None,
    };
    [Init::Fill, Init::Zeros].into_iter().chain(as_first_step).collect()
}

impl Form {
    /// A and B before any pad, broadcast or packing.
    fn sources(&self) -> [Value; 2] {
        match self {
            Self::Matmul(form) => form.sources(),
            Self::Convolution(form) => form.sources(),
        }
    }

    fn result(&self) -> Tensor {
        match self {
            Self::Matmul(form) => form.running().tensor,
            Self::Convolution(form) => form.result(),
        }
    }

    fn running(&self) -> Running {
        match self {
            Self::Matmul(form) => form.running(),
            Self::Convolution(form) => form.running(),
        }
    }

    fn convolution(&self) -> Option<&ConvolutionForm> {
        if let Self::Convolution(form) = self { Some(form) } else { None }
    }
}

/// Writes the rewrites of one form with one init.
struct Writer<'a, 'b> {
    dispatch: &'a Dispatch<'a>,
    form: &'b Form,
    init: Init,
    running: Running,
}

impl<'a> Writer<'a, '_> {
    /// The steps that follow as operations: all but one that the init stands for.
    fn steps(&self) -> &'a [Step] {
        &self.dispatch.problem.epilogue.0
            [usize::from(matches!(self.init, Init::Bias | Init::Addend))..]
    }

    /// Every way to wire those steps: for each, the operand at which it takes the previous result.
    fn chains(&self) -> Vec<Vec<usize>> {
        self.steps().iter().fold(vec![Vec::new()], |chains, step| {
            let places = if self.running.is_symmetric(*step) { 0..2 } else { 0..1 };
            places
                .flat_map(|place| chains.iter().map(move |it| [&it[..], &[place]].concat()))
                .collect()
        })
    }

    fn rule(&self, name: String, mut chain: Vec<usize>) -> Rule {
        let (mut pattern, mut operands) = (Pattern::default(), Vec::new());
        pattern.parameters.extend(self.form.sources().map(|it| it.to_string()));
        let init = self.init(&mut pattern, &mut operands);
        let mut value = match self.form {
            Form::Matmul(form) => form.write(&mut pattern, &init),
            Form::Convolution(form) => form.write(&mut pattern, &init),
        };
        let groups = self.reassociation().filter(|_| !chain.is_empty());
        if let Some(groups) = &groups {
            value = pattern.collapse("merged", &value, groups);
        }
        for (index, (&step, &place)) in self.steps().iter().zip(&chain).enumerate() {
            let writer = StepWriter { step, running: &self.running, stem: &format!("step{index}") };
            let spelling = StepWriter::spellings(step).nth(place).map(|it| it.operations);
            value = writer.write(&mut pattern, spelling.unwrap_or_default(), &value);
            operands.extend(writer.operand());
        }
        // The rule walks back from the last step, and through the reshape if there is one.
        chain.reverse();
        chain.extend(groups.map(|_| 0));
        let (replacement, result) = self.replacement(operands, &init, value.tensor);
        Rule { name, pattern, chain, replacement, result }
    }

    fn rewrite(&self, rule: Rule) -> Rewrite<'a> {
        let problem = self.dispatch.problem;
        let padded = self.form.convolution().and_then(ConvolutionForm::padded);
        let shares = matches!(self.form, Form::Matmul(form) if form.shares_an_input());
        Rewrite {
            problem,
            rule,
            steps: self.steps().iter().map(|&step| (step, self.running.clone())).collect(),
            generality: Generality {
                takes_any_init: self.init >= Init::Addend,
                has_constant_b: problem.const_b,
                overwrites_c: !problem.accumulate,
                is_alone: !shares && padded.is_none(),
                init: self.init,
            },
            types: padded
                .into_iter()
                .chain((!problem.epilogue.0.is_empty()).then(|| self.running.tensor.clone()))
                .collect(),
        }
    }

    fn reassociation(&self) -> Option<Vec<Vec<usize>>> {
        self.form.convolution()?.reassociation()
    }

    /// Appends the operations that make the init, and any operand of the kernel that it stands for.
    fn init(&self, pattern: &mut Pattern, operands: &mut Vec<Value>) -> Value {
        let tensor = self.form.result();
        match self.init {
            Init::Any => pattern.take("c", tensor),
            Init::Addend => {
                operands.push(pattern.take("c", tensor.clone()));
                Value::new("c", tensor)
            }
            Init::Zeros => pattern.splat("c", tensor.shape, 0.0),
            Init::Fill => {
                let space = pattern.take("c_space", tensor.clone());
                pattern.operations.push("%zero = arith.constant 0.0 : f32".into());
                let fill = format!("linalg.fill ins(%zero : f32) outs({space}) -> {tensor}");
                pattern.define("c", tensor, &fill)
            }
            Init::Bias => {
                let writer = StepWriter { step: Step::Bias, running: &self.running, stem: "start" };
                let unused = Value::new("unused", tensor.clone());
                let copies = writer.write(pattern, &[(&[Input::Bias], &[])], &unused);
                operands.extend(writer.operand());
                self.reassociation()
                    .map_or(copies.clone(), |it| pattern.expand("c", &copies, &it, tensor))
            }
        }
    }

    /// The body of the function that replaces the pattern, and its result.
    fn replacement(&self, operands: Vec<Value>, init: &Value, result: Tensor) -> (Pattern, Value) {
        let (problem, [a, b]) = (self.dispatch.problem, self.form.sources());
        let mut body = Pattern::default();
        let b = match (self.dispatch.kernel.encodings().b.as_ref(), self.form) {
            (Some(encoding), Form::Convolution(form)) => {
                let weights = form.logical_weights(&mut body, &b);
                packing::pack_filters(&mut body, weights, self.dispatch.is_winograd, encoding)
            }
            (Some(encoding), Form::Matmul(form)) if problem.const_b => {
                let matrix = form.b_as_matrix(&mut body, b);
                packing::pack_matrix(&mut body, matrix, problem.trans_b, encoding)
            }
            _ => b,
        };
        let inputs = [a, b].into_iter().chain(operands).collect();
        let product = self.dispatch(&mut body, inputs, problem.accumulate.then_some(init), result);
        let adds_init = self.init == Init::Any && !problem.accumulate;
        let result = if adds_init { add_initial_c(&mut body, product) } else { product };
        (body, result)
    }

    /// The `flow.dispatch`. Scratch is a result that nothing reads. If the kernel accumulates, its
    /// result is tied to the init.
    fn dispatch(
        &self,
        body: &mut Pattern,
        mut inputs: Vec<Value>,
        tied: Option<&Value>,
        result: Tensor,
    ) -> Value {
        inputs.extend(tied.cloned());
        let mut results = vec![("%product", tied.map_or(result.to_string(), |it| it.name.clone()))];
        if let bytes @ 1.. = self.dispatch.total_scratch_bytes() {
            let scratch = Tensor { shape: vec![bytes], element: ElementType::I8 };
            results.push(("%scratch", scratch.to_string()));
        }
        body.operations.push(format!(
            "{} = flow.dispatch @tilewright::@{}({})\n    : ({}) -> ({})",
            list(results.iter().map(|(name, _)| name)),
            self.dispatch.entry(),
            list(inputs.iter().map(|input| &input.name)),
            list(inputs.iter().map(|input| &input.tensor)),
            list(results.iter().map(|(_, tensor)| tensor)),
        ));
        Value::new("product", result)
    }
}

/// Adds what C starts as. If that is zeros, IREE folds the addition away, which for floats takes
/// `nsz`.
fn add_initial_c(body: &mut Pattern, Value { name, tensor }: Value) -> Value {
    let operation = match tensor.element.is_float() {
        true => format!("arith.addf {name}, %c fastmath<nsz> : {tensor}"),
        false => format!("arith.addi {name}, %c : {tensor}"),
    };
    body.define("sum", tensor, &operation)
}
