//! `--shard`: a workload in shares of equal cost.
//!
//! The split depends on the set of problems alone, and is made in integers. So
//! nodes agree on it whatever their CPUs, their databases and the order of the rows.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet},
    str::FromStr,
};

use tilewright_spaces::workload::Item;

use crate::tuning_file::FileProblem;

/// What a trial costs however small its kernel, in multiply-adds.
const TRIAL_OVERHEAD: u128 = 1 << 24;

/// What a user's commands cost is not known beforehand. They count like a product of 2048 cubed.
const COMMANDS_COST: u128 = (1u128 << 33).isqrt();

/// One of several shares.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Keeps its share of these distinct problems.
    pub fn select(self, items: &mut Vec<Item>, problems: &mut Vec<FileProblem>) {
        let products = items.iter().map(|item| (cost(item), item.problem.to_string()));
        let files = problems.iter().map(|problem| (COMMANDS_COST, problem.text()));
        let members = self.members(products.chain(files).collect());
        items.retain(|item| members.contains(&item.problem.to_string()));
        problems.retain(|problem| members.contains(&problem.text()));
    }

    /// Takes the cost and the text of each problem, and gives the texts of its own.
    fn members(self, mut problems: Vec<(u128, String)>) -> HashSet<String> {
        problems.sort_by(|a, b| (Reverse(a.0), &a.1).cmp(&(Reverse(b.0), &b.1)));
        let shards = 0..self.count.min(problems.len());
        let mut loads: BinaryHeap<_> = shards.map(|shard| Reverse((0, shard))).collect();
        let mut members = HashSet::new();
        // The costliest that is left goes to the shard with the least load.
        for (cost, text) in problems {
            let Some(Reverse((load, shard))) = loads.pop() else { break };
            members.extend((shard == self.index).then_some(text));
            loads.push(Reverse((load + cost, shard)));
        }
        members
    }
}

/// The time that tuning it takes. A slow kernel gets fewer trials, hence the root.
fn cost(item: &Item) -> u128 {
    let sizes = item.problem.largest_sizes().to_array().map(u128::from);
    sizes.into_iter().fold(1, u128::saturating_mul).saturating_add(TRIAL_OVERHEAD).isqrt()
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').map(|(i, n)| (i.trim().parse(), n.trim().parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            Some((Ok(_), Ok(count @ 1..))) => {
                Err(format!("shards count from 0, so the last is {}/{count}", count - 1))
            }
            _ => Err("expected a shard and the number of shards, such as 0/4".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tilewright_kernels::Problem;

    use super::*;

    fn split(sizes: &[u64], count: usize) -> Vec<Vec<u64>> {
        let items =
            Vec::from_iter(sizes.iter().map(|&m| Item::new("", Problem::new(m, 1024, 1024))));
        let shard = |index| {
            let mut own = items.clone();
            Shard { index, count }.select(&mut own, &mut Vec::new());
            let mut sizes = Vec::from_iter(own.iter().map(|item| item.problem.m.largest()));
            sizes.sort_unstable();
            sizes
        };
        (0..count).map(shard).collect()
    }

    #[test]
    fn one_dear_problem_weighs_as_much_as_several_cheap_ones() {
        assert_eq!(split(&[1, 2, 1000, 3, 4], 2), [vec![1000], vec![1, 2, 3, 4]]);
    }

    #[test]
    fn each_problem_has_one_shard_whatever_the_order() {
        let sizes = Vec::from_iter(1..40);
        for count in [1, 3, 7, 50] {
            let shards = split(&sizes, count);
            assert_eq!(shards, split(&Vec::from_iter((1..40).rev()), count));
            let mut all = shards.concat();
            all.sort_unstable();
            assert_eq!(all, sizes);
        }
    }
}
