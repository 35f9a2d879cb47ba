//! The values of one function, with their uses, and the definitions of those that a kernel may take
//! in: pads, reshapes, constants and elementwise operations.
//!
//! A name always means its latest definition, so sibling regions may reuse it.

use std::collections::HashMap;

use super::{
    elementwise::{self, Generic},
    lexer::{literal, names},
    statement::Statement,
};

/// The number of a value.
pub(super) type ValueId = usize;

#[derive(Default)]
pub(super) enum Definition {
    #[default]
    Other,
    /// A scalar, or a tensor with one value throughout.
    Constant {
        value: f32,
        is_tensor: bool,
    },
    /// A `tensor.pad` with zeros: the amounts before and after each dimension.
    ZeroPad([Vec<u32>; 2]),
    /// An `expand_shape` or a `collapse_shape` of this value, with its reassociation.
    Reshape(ValueId, String),
    Elementwise(Generic<ValueId>),
}

#[derive(Default)]
pub(super) struct Node {
    pub definition: Definition,
    pub uses: usize,
    /// The result of each operation that uses it, as far as those have one.
    pub users: Vec<ValueId>,
    /// How many regions are open around its definition.
    pub depth: usize,
}

#[derive(Default)]
pub(super) struct Graph {
    ids: HashMap<String, ValueId>,
    pub nodes: Vec<Node>,
    /// A pad whose value is yet to come, in its region.
    open_pad: Option<(ValueId, [Vec<u32>; 2])>,
}

impl Graph {
    /// The number of a value. One that has not been defined, such as an argument, gets a new one.
    pub fn id(&mut self, name: &str) -> ValueId {
        self.ids.get(name).copied().unwrap_or_else(|| self.define(name, Node::default()))
    }

    pub fn definition(&self, id: ValueId) -> &Definition {
        &self.nodes[id].definition
    }

    /// The value that this one is a reshape of, with this reassociation.
    pub fn reshaped(&self, id: ValueId, reassociation: &[Vec<usize>]) -> Option<ValueId> {
        let Definition::Reshape(source, given) = self.definition(id) else { return None };
        (*given == format!("{reassociation:?}").replace(' ', "")).then_some(*source)
    }

    /// Adds an operation, and gives its first result.
    pub fn record(&mut self, statement: &Statement) -> Option<ValueId> {
        let used = statement.uses().filter_map(|name| self.ids.get(name).copied());
        let (used, definition) = (Vec::from_iter(used), self.read(statement));
        let node = Node { definition, depth: statement.depth, ..Node::default() };
        let result = statement.results().next().map(|name| self.define(name, node));
        statement.results().skip(1).for_each(|name| _ = self.define(name, Node::default()));
        for id in used {
            self.nodes[id].uses += 1;
            self.nodes[id].users.extend(result);
        }
        self.follow_pad(statement, result);
        result
    }

    fn define(&mut self, name: &str, node: Node) -> ValueId {
        self.nodes.push(node);
        self.ids.insert(name.to_owned(), self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn scalar(&self, name: &str) -> Option<f32> {
        match self.definition(*self.ids.get(name)?) {
            &Definition::Constant { value, is_tensor: false } => Some(value),
            _ => None,
        }
    }

    fn read(&mut self, statement: &Statement) -> Definition {
        let rest = statement.rest();
        let definition = match statement.operation() {
            "arith.constant" => literal(rest)
                .map(|value| Definition::Constant { value, is_tensor: rest.starts_with("dense") }),
            "tensor.expand_shape" | "tensor.collapse_shape" => {
                let groups =
                    rest.find("[[").and_then(|at| Some(&rest[at..at + rest[at..].find("]]")? + 2]));
                let (source, groups) =
                    (statement.uses().next(), groups.map(|it| it.replace(' ', "")));
                source.zip(groups).map(|(source, it)| Definition::Reshape(self.id(source), it))
            }
            _ => elementwise::read(statement, |name| self.scalar(name)).map(|generic| {
                let Generic { inputs, body, rank } = generic;
                let inputs =
                    inputs.into_iter().map(|(name, access)| (self.id(name), access)).collect();
                Definition::Elementwise(Generic { inputs, body, rank })
            }),
        };
        definition.unwrap_or_default()
    }

    /// A pad is one of zeros once its region yields a zero.
    fn follow_pad(&mut self, statement: &Statement, result: Option<ValueId>) {
        if statement.operation() == "tensor.pad" {
            let amounts = statement.integers("low").zip(statement.integers("high"));
            self.open_pad = result.zip(amounts.map(Into::into));
        }
        if let Some((_, yielded)) = statement.text.split_once("tensor.yield")
            && let Some((pad, amounts)) = self.open_pad.take()
            && names(yielded, '%').next().and_then(|name| self.scalar(name)) == Some(0.0)
        {
            self.nodes[pad].definition = Definition::ZeroPad(amounts);
        }
    }
}
