//! Collects items, and adds up the weights of those that repeat.

use std::{collections::HashMap, hash::Hash};

use tilewright_kernels::Problem;

use super::{Cause, Item};

/// The most distinct items in a workload. A sweep over all M, N and K up to 32 takes a third of it.
pub(super) const ITEM_LIMIT: usize = 100_000;

/// Items in the order of their first mention. Repeats take no memory, and do not count against
/// the limit.
#[derive(Default)]
pub(super) struct Items(WeightSums<(String, Problem)>);

impl Items {
    pub fn add(&mut self, item: Item) -> Result<(), Cause> {
        self.0.add((item.name.clone(), item.problem.clone()), item);
        if self.0.items.len() > ITEM_LIMIT { Err(Cause::TooVaried(ITEM_LIMIT)) } else { Ok(()) }
    }

    pub fn into_vec(self) -> Vec<Item> {
        self.0.items
    }

    /// The items, of which a source must have at least one.
    pub fn finish(self) -> Result<Vec<Item>, Cause> {
        Some(self.into_vec()).filter(|items| !items.is_empty()).ok_or(Cause::Empty)
    }
}

/// Keeps the first item of each key, with the weights of all of them.
pub(super) fn add_up<K: Eq + Hash>(
    items: impl IntoIterator<Item = Item>,
    key: impl Fn(&Item) -> K,
) -> Vec<Item> {
    let mut sums = WeightSums::default();
    items.into_iter().for_each(|item| sums.add(key(&item), item));
    sums.items
}

/// The first item of each key, in order, with the sum of that key's weights.
struct WeightSums<K> {
    items: Vec<Item>,
    positions: HashMap<K, usize>,
}

impl<K> Default for WeightSums<K> {
    fn default() -> Self {
        Self { items: Vec::new(), positions: HashMap::new() }
    }
}

impl<K: Eq + Hash> WeightSums<K> {
    fn add(&mut self, key: K, item: Item) {
        let position = *self.positions.entry(key).or_insert(self.items.len());
        match self.items.get_mut(position) {
            Some(sum) => {
                sum.weight += item.weight;
                sum.hides_coefficients |= item.hides_coefficients;
                sum.fusions.extend(item.fusions);
            }
            None => self.items.push(item),
        }
    }
}
