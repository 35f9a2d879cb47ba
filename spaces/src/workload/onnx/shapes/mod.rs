//! Infers the type and the shape of each value, since exported models seldom state them.
//!
//! The graph is evaluated three times. With symbols for the inputs' open sizes, the result holds
//! for every run of the model. With the lower and the upper ends of `--dim`, it gives the sizes to
//! tune for. The rules of most operators are those of `rten-shape-inference`: see [`rules`].
//!
//! What cannot be inferred stays unknown, and names the node that is to blame.

mod axis;
mod composed;
mod overflow;
mod pads;
mod rules;
mod types;
mod values;

use std::{
    array,
    collections::{BTreeSet, HashMap},
};

use rten_shape_inference::{SymExpr, SymTensor, SymbolGen};
use tilewright_kernels::Size;

pub(super) use self::{axis::Axis, composed::operand_order};
use self::{
    rules::Call,
    values::{VALUE_LIMIT, has_sizes, unknown},
};
use super::{
    Dims, Graph,
    proto::{DataType, Dimension, Node, Tensor, ValueInfo},
};

/// The evaluations, as indexes: for every run, and for the two ends of the given sizes.
const ALWAYS: usize = 0;
const LOW: usize = 1;
const HIGH: usize = 2;

#[derive(Clone)]
struct Inferred {
    data_type: DataType,
    tensors: [SymTensor; 3],
    /// The node at which the shape was lost.
    blame: Option<usize>,
}

pub(super) struct Shapes<'a> {
    graph: &'a Graph<'a>,
    dims: &'a Dims,
    values: HashMap<&'a str, Inferred>,
    /// The names of the inputs' open sizes.
    pub symbols: BTreeSet<String>,
    fresh: SymbolGen,
}

impl<'a> Shapes<'a> {
    pub fn infer(graph: &'a Graph<'a>, dims: &'a Dims) -> Self {
        let (values, symbols) = Default::default();
        // This prefix keeps new symbols apart from the model's.
        let fresh = SymbolGen::with_prefix("\0".into());
        let mut shapes = Self { graph, dims, values, symbols, fresh };
        let proto = &graph.file.graph;
        for tensor in &proto.initializer {
            shapes.add_constant(&tensor.name, tensor);
        }
        graph.inputs().for_each(|input| shapes.add_input(input));
        let declared: HashMap<&str, &ValueInfo> =
            proto.value_info.iter().chain(&proto.output).map(|it| (&*it.name, it)).collect();
        for &index in &graph.order {
            let node = graph.node(index);
            match graph.constant(node.result()) {
                Some(tensor) => shapes.add_constant(node.result(), tensor),
                None => shapes.add_outputs(index, &declared),
            }
        }
        shapes
    }

    /// If a caller may replace the initializer, its values hold only for tuning, not in every run.
    fn add_constant(&mut self, name: &'a str, tensor: &Tensor) {
        let value = values::of_constant(self.graph.file, tensor);
        let mut tensors = array::from_fn(|_| value.clone());
        if self.graph.constant(name).is_none() {
            tensors[ALWAYS] = values::without_values(&value);
        }
        self.values.insert(name, Inferred { data_type: tensor.data_type(), tensors, blame: None });
    }

    /// An open size without a name is called after its input and its axis.
    fn add_input(&mut self, input: &'a ValueInfo) {
        let Some(declared) = input.tensor() else { return };
        let mut size = |(axis, dim): (usize, &Dimension)| match fixed_size(dim) {
            Some(size) => Ok(size),
            None if dim.param.is_empty() => Err(self.add_symbol(format!("{}.{axis}", input.name))),
            None => Err(self.add_symbol(dim.param.clone())),
        };
        let dims = declared.shape.as_ref().filter(|shape| shape.dim.len() <= VALUE_LIMIT);
        let sizes = dims.map(|shape| Vec::from_iter(shape.dim.iter().enumerate().map(&mut size)));
        let tensor = |evaluation| {
            let size = |it: &Result<i32, String>| match it {
                Ok(size) => SymExpr::Value(*size),
                Err(symbol) => {
                    self.bound(symbol, evaluation).unwrap_or_else(|| SymExpr::pos_var(symbol))
                }
            };
            sizes
                .as_ref()
                .map_or_else(unknown, |it| SymTensor::from_shape(it.iter().map(size).collect()))
        };
        let (data_type, tensors) = (declared.elem_type(), array::from_fn(tensor));
        self.values.insert(&input.name, Inferred { data_type, tensors, blame: None });
    }

    fn add_symbol(&mut self, name: String) -> String {
        self.symbols.insert(name.clone());
        name
    }

    /// The size that `--dim` gives a symbol in one evaluation.
    fn bound(&self, symbol: &str, evaluation: usize) -> Option<SymExpr> {
        let size = match (*self.dims.get(symbol)?, evaluation) {
            (_, ALWAYS) => return None,
            (Size::Dynamic { min, .. }, LOW) => min,
            (size, _) => size.largest(),
        };
        size.try_into().ok().map(SymExpr::Value)
    }

    fn add_outputs(&mut self, index: usize, declared: &HashMap<&str, &ValueInfo>) {
        let node = self.graph.node(index);
        let types = Vec::from_iter(node.input.iter().map(|name| self.data_type(name)));
        let mut results = [ALWAYS, LOW, HIGH]
            .map(|evaluation| self.evaluate(node, &types, evaluation).into_iter());
        let inherited = node.input.iter().find_map(|name| self.values.get(&**name)?.blame);
        for (place, name) in node.output.iter().enumerate() {
            let tensors = results.each_mut().map(|it| it.next().unwrap_or_else(unknown));
            let data_type = types::of_output(node, &types, place);
            let mut value = Inferred { data_type, tensors, blame: None };
            if let Some(info) = declared.get(&**name) {
                self.complete(&mut value, info);
            }
            if !has_sizes(&value.tensors[HIGH]) {
                value.blame = inherited.or(Some(index));
            }
            self.values.extend((!name.is_empty()).then_some((&**name, value)));
        }
    }

    fn evaluate(
        &mut self,
        node: &'a Node,
        types: &[DataType],
        evaluation: usize,
    ) -> Vec<SymTensor> {
        let pairs = pads::source(self.graph, node)
            .and_then(|name| self.values.get(name)?.tensors[evaluation].as_vector());
        if let Some(pairs) = pairs {
            return vec![pads::reordered(pairs)];
        }
        let input = |name: &String| {
            let known = self.values.get(&**name).map(|it| it.tensors[evaluation].clone());
            known.or_else(|| (!name.is_empty()).then(unknown))
        };
        let inputs = node.input.iter().map(input).collect();
        let data_type = types::of_output(node, types, 0);
        Call { graph: self.graph, node, data_type, inputs, fresh: &mut self.fresh }
            .evaluate(composed::outputs)
    }

    /// Fills gaps from what the model declares. Exporters declare the sizes of their example as if
    /// they were fixed, so a declaration gives only the rank for other runs.
    fn complete(&mut self, value: &mut Inferred, info: &ValueInfo) {
        let Some(declared) = info.tensor() else { return };
        if value.data_type == DataType::Undefined {
            value.data_type = declared.elem_type();
        }
        let Some(shape) = declared.shape.as_ref().filter(|it| it.dim.len() <= VALUE_LIMIT) else {
            return;
        };
        if value.tensors[ALWAYS].ndim().is_none() {
            value.tensors[ALWAYS] = SymTensor::from_shape(self.fresh.gen_shape(shape.dim.len()));
        }
        for evaluation in [LOW, HIGH] {
            let tensor = &mut value.tensors[evaluation];
            let size = |(axis, dim): (usize, &Dimension)| {
                let inferred = tensor.size(axis).filter(|it| matches!(it, SymExpr::Value(_)));
                inferred
                    .or(fixed_size(dim).map(SymExpr::Value))
                    .or_else(|| self.bound(&dim.param, evaluation))
            };
            if !has_sizes(tensor)
                && tensor.ndim().is_none_or(|rank| rank == shape.dim.len())
                && let Some(sizes) = shape.dim.iter().enumerate().map(size).collect()
            {
                *tensor = SymTensor::from_shape(sizes);
            }
        }
    }

    pub fn data_type(&self, value: &str) -> DataType {
        self.values.get(value).map_or(DataType::Undefined, |it| it.data_type)
    }

    /// `None` if even the rank is unknown.
    pub fn axes(&self, value: &str) -> Option<Vec<Axis>> {
        let [always, low, high] = &self.values.get(value)?.tensors;
        let rank = high.ndim()?;
        let size =
            |tensor: &SymTensor, axis| tensor.size(axis).filter(|_| tensor.ndim() == Some(rank));
        let axis = |at| Axis::new(size(always, at), [size(low, at), size(high, at)]);
        Some((0..rank).map(axis).collect())
    }

    /// The same, unless another input could change the rank.
    pub fn axes_of_fixed_rank(&self, value: &str) -> Option<Vec<Axis>> {
        self.values.get(value)?.tensors[ALWAYS].ndim().and(self.axes(value))
    }

    /// The shape that a value has in every run, as a model declares it.
    pub fn declaration(&self, value: &str) -> Option<Vec<Dimension>> {
        let dimension = |size| match size {
            SymExpr::Value(size) => Dimension { value: Some(size.into()), param: String::new() },
            SymExpr::Var(it) if !it.synthetic => Dimension { value: None, param: it.name.clone() },
            _ => Dimension::default(),
        };
        Some(self.values.get(value)?.tensors[ALWAYS].shape()?.map(dimension).collect())
    }

    /// The one value of a tensor, if it is the same integer in every run.
    pub fn integer(&self, value: &str) -> Option<i32> {
        match self.values.get(value)?.tensors[ALWAYS].values()? {
            // A larger one may have saturated.
            &[SymExpr::Value(number)] if number.unsigned_abs() < 1 << 24 => Some(number),
            _ => None,
        }
    }

    /// The node at which a value's shape was lost.
    pub fn blame(&self, value: &str) -> Option<&'a Node> {
        self.values.get(value)?.blame.map(|index| self.graph.node(index))
    }
}

/// Some exporters write -1 for an open size.
fn fixed_size(dimension: &Dimension) -> Option<i32> {
    dimension.value.and_then(|size| size.try_into().ok()).filter(|&size| size >= 0)
}
