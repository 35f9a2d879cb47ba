//! Chooses the rule of `rten-shape-inference` for a node, and gives it the node's attributes.
//!
//! That crate counts in `i32` and trusts its input, so what would overflow it or make it panic is
//! refused first. Operators that it lacks are in [`super::composed`].

use std::panic::{AssertUnwindSafe, catch_unwind};

use rten_shape_inference::{
    InferShapes, ReductionOp, SymExpr, SymTensor, SymbolGen, UnaryOp, VariadicOp, ops,
};

use super::{
    overflow::can_fold,
    values::{VALUE_LIMIT, saturated, tidy, vector, without_values},
};
use crate::workload::onnx::{
    Graph, operators,
    proto::{DataType, Node},
    window::{self, Padding, Window},
};

/// A `Concat` of more inputs would make an expression too deep for the stack.
const LIST_LIMIT: usize = 1024;

pub(super) type Outputs = Option<Vec<SymTensor>>;

/// One evaluation of a node.
pub(super) struct Call<'a> {
    pub graph: &'a Graph<'a>,
    pub node: &'a Node,
    /// Of the first output.
    pub data_type: DataType,
    pub inputs: Vec<Option<SymTensor>>,
    pub fresh: &'a mut SymbolGen,
}

impl Call<'_> {
    /// The node's outputs by this rule. There are none if it fails or panics.
    pub fn evaluate(mut self, rule: fn(&mut Self) -> Outputs) -> Vec<SymTensor> {
        let lists = self.node.attribute.iter().map(|it| it.ints.len());
        if lists.chain([self.inputs.len(), self.node.output.len()]).any(|it| it > LIST_LIMIT) {
            return Vec::new();
        }
        let outputs =
            || Some(rule(&mut self)?.into_iter().map(|it| tidy(it, self.fresh)).collect());
        // The checks here prevent only the panics that are known.
        let outcome = catch_unwind(AssertUnwindSafe(outputs));
        #[cfg(test)]
        assert!(outcome.is_ok(), "no check prevented a panic");
        outcome.ok().flatten().unwrap_or_default()
    }

    /// The outputs by the crate's rule for the operator.
    pub fn by_rule(&mut self) -> Outputs {
        let node = self.node;
        let int = |name| node.int(name).map(saturated);
        let unsigned = |name| node.int(name)?.try_into().ok();
        match node.op() {
            "Identity" => self.run(ops::Identity),
            "Neg" => self.arithmetic(ops::Neg),
            "Add" => self.arithmetic(ops::Add),
            "Sub" => self.arithmetic(ops::Sub),
            "Mul" => self.arithmetic(ops::Mul),
            "Div" => self.arithmetic(ops::Div),
            "Where" => self.run(ops::Where),
            "Shape" => self.run(ops::Shape { start: int("start"), end: int("end") }),
            "Size" => self.check_count()?.run(ops::Size),
            "Flatten" => self.check_count()?.run(ops::Flatten { axis: int("axis").unwrap_or(1) }),
            "Reshape" => self.reshape(),
            "Expand" => self.check_rank(1)?.run(ops::Expand),
            "Squeeze" => self.with_old_attributes(1, &["axes"]).run(ops::Squeeze),
            "Unsqueeze" => {
                self.with_old_attributes(1, &["axes"]).check_distinct(1)?.run(ops::Unsqueeze)
            }
            "Transpose" => self.transpose(),
            "Gather" => self.run(ops::Gather { axis: int("axis").unwrap_or(0) }),
            "GatherElements" => self.run(ops::GatherElements),
            "GatherND" => self
                .run(ops::GatherND { batch_dims: unsigned("batch_dims").unwrap_or(0u32) as usize }),
            "Slice" => self.with_old_attributes(1, &["starts", "ends", "axes"]).slice(),
            "Concat" => self.run(ops::Concat { axis: int("axis")? }),
            "Tile" => self.run(ops::Tile),
            "Pad" => self.with_old_attributes(1, &["pads"]).run(ops::Pad),
            "Range" => self.check_scalars()?.run(ops::Range),
            "OneHot" => self.run(ops::OneHot { axis: int("axis").unwrap_or(-1) }),
            "NonZero" => self.run(ops::NonZero),
            "TopK" => self.run(ops::TopK { axis: int("axis") }),
            "DepthToSpace" => self.run(ops::DepthToSpace { block_size: unsigned("blocksize")? }),
            "GridSample" => self.run(ops::GridSample),
            "Einsum" => self.run(ops::Einsum { equation: node.text("equation")? }),
            "Gemm" | "FusedGemm" => self.run(ops::Gemm {
                transpose_a: node.flag("transA"),
                transpose_b: node.flag("transB"),
            }),
            "Conv" | "FusedConv" | "ConvInteger" | "ConvTranspose" => self.windows(),
            "MaxPool" | "AveragePool" | "LpPool" => self.windows(),
            "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" => self.run(ops::GlobalPool),
            "DynamicQuantizeLinear" => self.run(ops::DynamicQuantizeLinear),
            "SkipLayerNormalization" | "SkipSimplifiedLayerNormalization" => {
                self.run(ops::SkipLayerNormalization)
            }
            "LSTM" | "GRU" => self.recurrent(),
            "MultiHeadAttention" => {
                self.run(ops::MultiHeadAttention { num_heads: unsigned("num_heads")? })
            }
            "GroupQueryAttention" => self.run(ops::GroupQueryAttention {
                num_heads: unsigned("num_heads")?,
                kv_num_heads: unsigned("kv_num_heads")?,
            }),
            "Attention" => self.run(ops::Attention {
                q_num_heads: unsigned("q_num_heads"),
                kv_num_heads: unsigned("kv_num_heads"),
            }),
            "ArgMax" | "ArgMin" => self.reduce(&[node.int("axis").unwrap_or(0)]),
            op if op.starts_with("Reduce") => self.reduce(node.ints("axes").unwrap_or_default()),
            op if operators::broadcasts(op) => self.run(VariadicOp),
            op if operators::keeps_shape(op) => self.run(UnaryOp),
            _ => None,
        }
    }

    pub fn run(&mut self, rule: impl InferShapes) -> Outputs {
        rule.infer_shapes(self.inputs.clone().into(), self.fresh).ok()
    }

    pub fn input(&self, index: usize) -> Option<&SymTensor> {
        self.inputs.get(index)?.as_ref()
    }

    pub fn sizes(&self, index: usize) -> Option<Vec<SymExpr>> {
        Some(self.input(index)?.shape()?.collect())
    }

    /// The values of an input that are known numbers.
    fn numbers(&self, index: usize) -> Vec<i32> {
        numbers(self.input(index).and_then(SymTensor::values).unwrap_or_default())
    }

    /// Older operator sets have attributes in place of the inputs from `first` on.
    pub fn with_old_attributes(&mut self, first: usize, attributes: &[&str]) -> &mut Self {
        if self.inputs.len() == first {
            self.inputs.extend(attributes.iter().map(|name| self.node.ints(name).map(vector)));
        }
        self
    }

    /// Refuses a list of sizes that would give the output more than [`VALUE_LIMIT`] axes.
    pub fn check_rank(&mut self, index: usize) -> Option<&mut Self> {
        let length = numbers(&self.sizes(index)?).into_iter().max();
        length.is_none_or(|length| length as usize <= VALUE_LIMIT).then_some(self)
    }

    /// The number of elements of the first input. A size of 0 counts as 1, since the crate may
    /// multiply the others first.
    fn count(&self) -> SymExpr {
        let sizes = self.sizes(0).unwrap_or_default().into_iter().filter(|it| *it != 0.into());
        sizes.fold(1.into(), |count, size| count * size)
    }

    /// Refuses a first input whose elements an `i32` cannot count.
    fn check_count(&mut self) -> Option<&mut Self> {
        can_fold(&self.count()).then_some(self)
    }

    /// Refuses inputs that have axes.
    fn check_scalars(&mut self) -> Option<&mut Self> {
        self.inputs.iter().flatten().all(|it| it.size(0).is_none()).then_some(self)
    }

    /// Refuses new axes that are named twice.
    fn check_distinct(&mut self, index: usize) -> Option<&mut Self> {
        let mut axes = self.numbers(index);
        let (count, rank) = (axes.len(), (self.input(0)?.ndim()? + axes.len()) as i32);
        axes.iter_mut().for_each(|axis| *axis = axis.rem_euclid(rank));
        axes.sort_unstable();
        axes.dedup();
        (axes.len() == count).then_some(self)
    }

    /// Gives values only where `i32` arithmetic is exact, and otherwise only the shape.
    fn arithmetic(&mut self, rule: impl InferShapes) -> Outputs {
        let operands = [0, 1].map(|index| self.numbers(index));
        let [x, y] = operands.each_ref().map(|it| it.iter().map(|&it| i64::from(it).abs()).max());
        let is_float = matches!(self.data_type, DataType::Float | DataType::Double);
        let is_exact = match (self.node.op(), &operands.each_ref().map(Vec::as_slice)) {
            ("Mul", _) => x.unwrap_or(0) * y.unwrap_or(0) < i32::MAX.into(),
            ("Div", [[x], [y]]) if is_float => x.checked_rem(*y) == Some(0),
            ("Div", _) if is_float => false,
            _ => x.unwrap_or(0) + y.unwrap_or(0) < i32::MAX.into(),
        };
        if !is_exact {
            self.inputs.iter_mut().flatten().for_each(|it| *it = without_values(it));
        }
        self.run(rule)
    }

    /// For a size of -1, the crate divides the count of elements by the other sizes.
    fn reshape(&mut self) -> Outputs {
        let (data, allow_zero) = (self.input(0)?, self.node.flag("allowzero"));
        let size = |(axis, size): (usize, &SymExpr)| {
            data.size(axis).filter(|_| *size == 0.into()).unwrap_or_else(|| size.clone())
        };
        let sizes = self.input(1)?.values().unwrap_or_default().iter().enumerate().map(size);
        // With a symbol in it, no division folds before the divisors have been multiplied.
        let rest = sizes.fold(self.count() * SymExpr::var(""), |rest, size| rest / size);
        can_fold(&rest).then(|| self.check_rank(1)?.run(ops::Reshape { allow_zero }))?
    }

    fn transpose(&mut self) -> Outputs {
        let rank = self.input(0)?.ndim().or(self.node.ints("perm").map(<[_]>::len))?;
        self.run(ops::Transpose { perm: Some(&self.node.permutation(rank)?) })
    }

    fn slice(&mut self) -> Outputs {
        let is_valid = self.input(0)?.ndim()? > 0 && !self.numbers(4).contains(&0);
        is_valid.then(|| self.run(ops::Slice))?
    }

    fn reduce(&mut self, attribute: &[i64]) -> Outputs {
        let keep_dims = self.node.int("keepdims") != Some(0);
        if !attribute.is_empty() {
            self.inputs.resize(2, None);
            self.inputs[1] = Some(vector(attribute));
        }
        if self.input(1).is_none_or(|axes| axes.size(0) == Some(0.into())) {
            self.inputs.truncate(1);
            if self.node.flag("noop_with_empty_axes") {
                return self.run(UnaryOp);
            }
        }
        self.run(ReductionOp { axes: None, keep_dims })
    }

    /// The crate's rules know one spatial axis or two.
    fn windows(&mut self) -> Outputs {
        let (node, axes) = (self.node, self.input(0)?.ndim()?.checked_sub(2)?);
        let window = Window::of(node, axes).filter(|_| matches!(axes, 1 | 2))?;
        let (strides, dilations) = (&window.strides[..], &window.dilations[..]);
        let padding = match &window.padding {
            Padding::Given(pads) => ops::Padding::Fixed(pads),
            Padding::Same { .. } => ops::Padding::Same,
        };
        if node.op().ends_with("Pool") {
            let kernel_size = &window::sizes(node, "kernel_shape", axes, 1)?;
            let ceil_mode = node.flag("ceil_mode");
            self.run(ops::Pool { dilations, kernel_size, padding, strides, ceil_mode })
        } else if node.op() == "ConvTranspose" {
            let output_padding = window::sizes(node, "output_padding", axes, 0)?;
            let groups = u16::try_from(node.int("group").unwrap_or(1)).ok()?.into();
            let output_padding = Some(&output_padding[..]);
            let rule = ops::ConvTranspose { groups, padding, strides, dilations, output_padding };
            let is_plain = matches!(window.padding, Padding::Given(_))
                && node.attribute("output_shape").is_none();
            is_plain.then(|| self.run(rule))?
        } else {
            self.run(ops::Conv { dilations, padding, strides })
        }
    }

    fn recurrent(&mut self) -> Outputs {
        let direction = match self.node.text("direction") {
            Some("bidirectional") => ops::Direction::Bidirectional,
            _ => ops::Direction::Unidirectional,
        };
        match self.node.op() {
            _ if self.node.flag("layout") => None,
            "GRU" => self.run(ops::GRU { direction }),
            _ => self.run(ops::LSTM { direction }),
        }
    }
}

fn numbers(values: &[SymExpr]) -> Vec<i32> {
    values
        .iter()
        .filter_map(|it| if let SymExpr::Value(it) = *it { Some(it) } else { None })
        .collect()
}
