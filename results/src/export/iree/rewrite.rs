//! Writes the rewrite of one form of one problem: a sequence that matches it, a function that takes
//! its place, and a sequence that swaps them.
//!
//! Every rewrite is correct whatever C starts as, and whether or not B is constant. So choosing the
//! wrong one of two kernels that differ only in that costs time, never the result.

use indoc::formatdoc;
use tilewright_kernels::ElementType;

use super::{
    Dispatch,
    broadcast::BroadcastOps,
    form::MatmulForm,
    packing::pack,
    tensor::{Tensor, Value, indented, list},
};

pub(super) struct Rewrite<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub form: MatmulForm,
    /// The stem of its symbols, which no other rewrite has.
    name: String,
}

impl<'a> Rewrite<'a> {
    pub fn all(dispatch: &'a Dispatch<'a>) -> impl Iterator<Item = Self> {
        let rewrite = move |(index, form)| Self {
            dispatch,
            form,
            name: format!("{}.{index}", dispatch.entry()),
        };
        MatmulForm::all(dispatch).into_iter().enumerate().map(rewrite)
    }

    /// As `transform.foreach_match` lists it.
    pub fn rule(&self) -> String {
        format!("@{0}.find -> @{0}.swap", self.name)
    }

    pub fn text(&self) -> String {
        let (parameters, pattern) = self.pattern();
        let (name, parameters) = (&self.name, list(parameters));
        let (pattern, replacement) = (indented(&pattern, 2), indented(&self.replacement(), 1));
        let result = self.form.operation_type(&self.form.operands[2]);
        formatdoc! {"
            transform.named_sequence @{name}.find(%op: !op {{transform.readonly}}) -> (!value, !value) {{
              %in, %out = transform.iree.match.cast_compatible_dag_from_root %op {{
              ^bb0({parameters}):
            {pattern}
              }} : (!op) -> (!value, !value)
              transform.yield %in, %out : !value, !value
            }}
            util.func private @{name}({parameters}) -> {result} {{
            {replacement}
            }}
            transform.named_sequence @{name}.swap(%in: !value {{transform.readonly}}, %out: !value {{transform.readonly}}) {{
              %op = transform.get_defining_op %out : (!value) -> !op
              %model = transform.util.get_nearest_symbol_table %op : (!op) -> !op
              %kernels = transform.util.import_symbol @tilewright into %model if undefined : (!op) -> !op
              %function = transform.util.import_symbol @{name} into %model if undefined : (!op) -> !op
              transform.util.cast_and_call inline_call %function(%in) -> %out after %op {{
                transform.type_conversion.tensor.cast_shape_dynamic_dims
              }} : (!op, !value, !value, !op) -> ()
              transform.yield
            }}
        "}
    }

    /// A, B and C before any broadcast or packing.
    fn sources(&self) -> [Value; 3] {
        let [a, b, c] = self.form.operands.each_ref().map(|it| self.form.kernel_type(it));
        [Value::new("a", a), Value::new("b", b), Value::new("c", c)]
    }

    /// The operations to match, after the block arguments that they take from the model.
    fn pattern(&self) -> (Vec<String>, String) {
        let mut parameters = Vec::from(self.sources().map(|value| value.to_string()));
        let mut taken = self.sources().map(|Value { name, tensor }| (name, tensor.to_string()));
        let mut text = String::new();
        for ((operand, matrix), taken) in
            self.form.operands.iter().zip(self.sources()).zip(&mut taken)
        {
            let copies = Value {
                name: format!("{}_copies", matrix.name),
                tensor: self.form.operation_type(operand),
            };
            if let Some(broadcast) = BroadcastOps::new(operand.batching, &matrix, &copies) {
                text += &broadcast.operations;
                parameters.push(broadcast.init);
                *taken = (copies.name, broadcast.result);
            }
        }
        let [(a, a_type), (b, b_type), (c, c_type)] = taken;
        text += &formatdoc! {"
            %product = {} indexing_maps = [{}]
                ins({a}, {b} : {a_type}, {b_type}) outs({c} : {c_type}) -> {c_type}",
            self.form.operation(), self.form.indexing_maps(),
        };
        (parameters, text)
    }

    /// The body of the function that replaces them.
    fn replacement(&self) -> String {
        let (problem, [a, mut b, c]) = (self.dispatch.problem, self.sources());
        let mut body = Vec::new();
        if let Some(encoding) =
            self.dispatch.kernel.encodings().b.as_ref().filter(|_| problem.const_b)
        {
            b = pack(&mut body, b, problem.trans_b, encoding);
        }
        body.push(self.dispatch_op(a, b, &c));
        let result =
            if problem.accumulate { "%product" } else { add_initial_c(&mut body, &c.tensor) };
        body.push(format!("util.return {result} : {}", c.tensor));
        body.join("\n")
    }

    /// The `flow.dispatch`. Scratch is a result that nothing reads. If the kernel accumulates, its
    /// result is tied to C.
    fn dispatch_op(&self, a: Value, b: Value, c: &Value) -> String {
        let is_tied = self.dispatch.problem.accumulate;
        let inputs: Vec<Value> = [a, b].into_iter().chain(is_tied.then(|| c.clone())).collect();
        let mut results =
            vec![("%product", if is_tied { c.name.clone() } else { c.tensor.to_string() })];
        if let bytes @ 1.. = self.dispatch.total_scratch_bytes() {
            let scratch = Tensor { shape: vec![bytes], element: ElementType::I8 };
            results.push(("%scratch", scratch.to_string()));
        }
        format!(
            "{} = flow.dispatch @tilewright::@{}({})\n    : ({}) -> ({})",
            list(results.iter().map(|(name, _)| name)),
            self.dispatch.entry(),
            list(inputs.iter().map(|input| &input.name)),
            list(inputs.iter().map(|input| &input.tensor)),
            list(results.iter().map(|(_, tensor)| tensor)),
        )
    }
}

/// Adds what C starts as. If that is zeros, IREE folds the addition away, which for floats takes
/// `nsz`.
fn add_initial_c(body: &mut Vec<String>, c: &Tensor) -> &'static str {
    let addition =
        if c.element.is_float() { "addf %product, %c fastmath<nsz>" } else { "addi %product, %c" };
    body.push(format!("%sum = arith.{addition} : {c}"));
    "%sum"
}
