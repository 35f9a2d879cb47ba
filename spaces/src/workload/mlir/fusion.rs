//! Finds the epilogue that follows a product or a convolution in a function's [`Graph`].
//!
//! A step is taken only if nothing else needs the value before it. Each operation goes to one
//! kernel, so a sum of two convolutions goes to the first.

use std::collections::HashSet;

use tilewright_kernels::Step;

use super::{
    elementwise::{Access, BodyOperation},
    graph::{Definition, Graph, ValueId},
    spellings::{Constant, Elementwise, Input, SPELLINGS, Spelling, Term},
};
use crate::workload::conventions::as_written;

pub(super) struct Fuser<'a> {
    graph: &'a Graph,
    /// The results of the steps that have been taken.
    taken: HashSet<ValueId>,
}

/// An attempt to find one spelling after one value.
struct Attempt<'a> {
    graph: &'a Graph,
    /// The value that the step would be applied to.
    running: ValueId,
    /// The dimension of the columns or the filters, if there is one.
    columns: Option<usize>,
    /// The uses of the running value that it has accounted for.
    uses: usize,
    /// Of a clamp.
    bounds: [f32; 2],
}

impl<'a> Fuser<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, taken: HashSet::new() }
    }

    /// At most `limit` steps that follow a value.
    pub fn steps(&mut self, mut value: ValueId, columns: Option<usize>, limit: usize) -> Vec<Step> {
        let next = || {
            let (step, result) = SPELLINGS.iter().find_map(|it| self.find(it, value, columns))?;
            self.taken.insert(result);
            value = result;
            Some(step)
        };
        std::iter::from_fn(next).take(limit).collect()
    }

    /// The step and its result, if it is spelt like this.
    fn find(
        &self,
        spelling: &Spelling,
        running: ValueId,
        columns: Option<usize>,
    ) -> Option<(Step, ValueId)> {
        let (graph, node) = (self.graph, &self.graph.nodes[running]);
        // The operations from the first that reads the value on are each other's only users.
        let first = spelling.operations.iter().position(|it| it.0.contains(&Input::Running))?;
        let next = |id: ValueId| graph.nodes[id].users.first().copied();
        let last = (first..spelling.operations.len()).try_fold(running, |id, _| next(id))?;
        let mut attempt = Attempt { graph, running, columns, uses: 0, bounds: [0.0; 2] };
        let is_found = attempt.matches(spelling.operations, last)
            && attempt.uses == node.uses
            && graph.nodes[last].depth == node.depth
            && !self.taken.contains(&last);
        let [low, high] = attempt.bounds.map(as_written);
        match spelling.step {
            Step::Clamp { .. } => {
                (is_found && low <= high).then_some((Step::Clamp { low, high }, last))
            }
            step => is_found.then_some((step, last)),
        }
    }
}

impl Attempt<'_> {
    /// Whether this value is the result of these operations.
    fn matches(&mut self, operations: &[Elementwise], id: ValueId) -> bool {
        let (Some(((inputs, body), earlier)), Definition::Elementwise(generic)) =
            (operations.split_last(), self.graph.definition(id))
        else {
            return false;
        };
        (inputs.len(), body.len()) == (generic.inputs.len(), generic.body.len())
            && body
                .iter()
                .zip(&generic.body)
                .all(|(wanted, found)| self.is_operation(wanted, found))
            && inputs.iter().zip(&generic.inputs).all(|(&input, &(id, access))| match input {
                Input::Bias => is_bias(access, generic.rank, self.columns) && id != self.running,
                Input::Scalar(constant) => access == Access::Scalar && self.is_splat(id, constant),
                _ => access == Access::Identity && self.is_input(input, id, earlier),
            })
    }

    /// For an input of the result's shape.
    fn is_input(&mut self, input: Input, id: ValueId, earlier: &[Elementwise]) -> bool {
        match input {
            Input::Running => {
                self.uses += 1;
                id == self.running
            }
            Input::Previous => {
                // Layers may share the broadcast of a bias, which no kernel computes.
                let is_computed = earlier.iter().any(|it| it.0.contains(&Input::Running));
                (!is_computed || self.graph.nodes[id].uses == 1) && self.matches(earlier, id)
            }
            Input::Splat(constant) => self.is_splat(id, constant),
            _ => true,
        }
    }

    fn is_operation(&mut self, (name, terms): &(&str, &[Term]), found: &BodyOperation) -> bool {
        (*name, terms.len()) == (found.0, found.1.len())
            && terms.iter().zip(&found.1).all(|terms| match terms {
                (&Term::Number(wanted), &Term::Number(Constant::Is(value))) => {
                    self.is(wanted, value)
                }
                (wanted, found) => wanted == found,
            })
    }

    fn is_splat(&mut self, id: ValueId, wanted: Constant) -> bool {
        matches!(self.graph.definition(id), &Definition::Constant { value, is_tensor: true } if self.is(wanted, value))
    }

    fn is(&mut self, wanted: Constant, value: f32) -> bool {
        match wanted {
            Constant::Is(wanted) => return wanted.to_bits() == value.to_bits(),
            Constant::Low => self.bounds[0] = value,
            Constant::High => self.bounds[1] = value,
        }
        true
    }
}

/// Whether an input of an operation of this rank runs along the columns alone.
pub(super) fn is_bias(access: Access, rank: usize, columns: Option<usize>) -> bool {
    columns
        .is_some_and(|dim| access == if rank == 1 { Access::Identity } else { Access::Along(dim) })
}
