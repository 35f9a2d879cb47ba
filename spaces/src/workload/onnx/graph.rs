//! Indexes a model's main graph: who makes and who uses each value, and which values are constant.
//!
//! Nodes keep their numbers from the file. [`Graph::order`] lists each after those that it uses,
//! which not every tool's files do.

use std::{
    borrow::Cow,
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, HashSet},
};

use super::{
    ModelError, ModelFile,
    proto::{DataType, Node, Tensor, ValueInfo},
};

/// Since this IR version, a caller may replace an initializer that is also an input.
const OVERRIDES_SINCE: i64 = 4;

/// The most nodes that are looked through for one operand, since many layers may share them.
pub(super) const CHAIN_LIMIT: usize = 8;

/// The main graph of a model.
pub struct Graph<'a> {
    pub(super) file: &'a ModelFile,
    /// The numbers of all nodes, in an order in which they can run.
    pub order: Vec<usize>,
    producers: HashMap<&'a str, usize>,
    /// With an entry for each use.
    consumers: HashMap<&'a str, Vec<usize>>,
    outputs: HashSet<&'a str>,
    constants: HashMap<&'a str, Cow<'a, Tensor>>,
    /// The values that depend on constants alone.
    folded: HashSet<&'a str>,
}

impl<'a> Graph<'a> {
    /// Fails if a value is made twice, or depends on itself.
    pub fn new(file: &'a ModelFile) -> Result<Self, ModelError> {
        let (mut producers, mut consumers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, node) in file.graph.node.iter().enumerate() {
            node.uses().into_iter().for_each(|name| consumers.entry(name).or_default().push(index));
            let mut outputs = node.output.iter().filter(|name| !name.is_empty());
            if let Some(name) =
                outputs.find(|name| producers.insert(name.as_str(), index).is_some())
            {
                return Err(ModelError::Damaged(format!("two nodes make {name:?}")));
            }
        }
        let outputs = file.graph.output.iter().map(|it| it.name.as_str()).collect();
        let (order, constants, folded) = Default::default();
        let mut graph = Self { file, order, producers, consumers, outputs, constants, folded };
        graph.sort()?;
        graph.find_constants();
        Ok(graph)
    }

    /// Kahn's algorithm, which keeps the file's order where it can.
    fn sort(&mut self) -> Result<(), ModelError> {
        let nodes = &self.file.graph.node;
        let pending =
            |node: &Node| node.uses().iter().filter(|&&it| self.producer(it).is_some()).count();
        let mut waiting = Vec::from_iter(nodes.iter().map(pending));
        let mut ready: BinaryHeap<_> =
            (0..nodes.len()).filter(|&it| waiting[it] == 0).map(Reverse).collect();
        while let Some(Reverse(index)) = ready.pop() {
            self.order.push(index);
            for &user in nodes[index].output.iter().flat_map(|name| self.consumers(name)) {
                waiting[user] -= 1;
                ready.extend((waiting[user] == 0).then_some(Reverse(user)));
            }
        }
        let stuck = nodes.iter().zip(waiting).find(|(_, waiting)| *waiting > 0);
        stuck.map_or(Ok(()), |(node, _)| {
            Err(ModelError::Damaged(format!("{:?} waits for a cycle of nodes", node.label())))
        })
    }

    fn find_constants(&mut self) {
        let ModelFile { graph, proto, .. } = self.file;
        self.constants.extend(graph.initializer.iter().map(|it| (&*it.name, Cow::Borrowed(it))));
        if proto.ir_version >= OVERRIDES_SINCE {
            graph.input.iter().for_each(|input| _ = self.constants.remove(&*input.name));
        }
        self.folded.extend(self.constants.keys());
        for node in self.order.iter().map(|&index| &graph.node[index]) {
            self.constants.extend(value_of(node).map(|value| (node.result(), value)));
            if node.uses().iter().all(|name| self.folded.contains(name)) {
                self.folded.extend(node.output.iter().map(String::as_str));
            }
        }
    }

    /// The node with this number.
    pub fn node(&self, index: usize) -> &'a Node {
        &self.file.graph.node[index]
    }

    /// The inputs that a caller must give.
    pub(super) fn inputs(&self) -> impl Iterator<Item = &'a ValueInfo> + use<'a> {
        let graph = &self.file.graph;
        let given: HashSet<&str> = graph.initializer.iter().map(|it| it.name.as_str()).collect();
        graph.input.iter().filter(move |input| !given.contains(&*input.name))
    }

    pub(super) fn producer(&self, value: &str) -> Option<usize> {
        self.producers.get(value).copied()
    }

    /// The nodes that read a value.
    pub fn consumers(&self, value: &str) -> &[usize] {
        self.consumers.get(value).map_or(&[], Vec::as_slice)
    }

    /// Whether the model gives this value to its caller.
    pub fn is_output(&self, value: &str) -> bool {
        self.outputs.contains(value)
    }

    /// The one use of a value that is no output of the model.
    pub(super) fn sole_consumer(&self, value: &str) -> Option<usize> {
        match self.consumers(value) {
            &[only] if !self.is_output(value) => Some(only),
            _ => None,
        }
    }

    /// An initializer that no caller can replace, or the value of a `Constant`.
    pub fn constant(&self, value: &str) -> Option<&Tensor> {
        self.constants.get(value).map(AsRef::as_ref)
    }

    /// The value under the name that its first producer gives it, before any `Identity`.
    pub(super) fn original<'name>(&self, mut value: &'name str) -> &'name str
    where
        'a: 'name,
    {
        for _ in 0..CHAIN_LIMIT {
            let node = self.producer(value).map(|index| self.node(index));
            value = node.filter(|it| it.op() == "Identity").map_or(value, |it| it.input(0));
        }
        value
    }

    /// Whether it is the same in every run.
    pub(super) fn is_folded(&self, value: &str) -> bool {
        self.folded.contains(value)
    }
}

/// The value of a `Constant`, in any of its numeric spellings.
fn value_of(node: &Node) -> Option<Cow<'_, Tensor>> {
    let attribute = node.attribute.first().filter(|_| node.op() == "Constant")?;
    let mut tensor = Tensor::default();
    match attribute.name.as_str() {
        "value" => return attribute.t.as_deref().map(Cow::Borrowed),
        "value_float" => tensor.float_data.push(attribute.f.unwrap_or(0.0)),
        "value_int" => tensor.int64_data.push(attribute.i.unwrap_or(0)),
        "value_floats" => tensor.float_data.clone_from(&attribute.floats),
        "value_ints" => tensor.int64_data.clone_from(&attribute.ints),
        _ => return None,
    }
    if attribute.name.ends_with('s') {
        tensor.dims.push((tensor.float_data.len() + tensor.int64_data.len()) as i64);
    }
    let is_float = attribute.name.contains("float");
    tensor.set_data_type(if is_float { DataType::Float } else { DataType::Int64 });
    Some(Cow::Owned(tensor))
}
