//! Turns labels into C identifiers whose symbols cannot collide.
//!
//! A kernel exports several symbols, each its name and a suffix. So `fc` and `fc_part` collide too.
//! A clash is resolved by a hash of the problem, not by a counter, so that names do not depend on
//! the order of the items.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use tilewright_kernels::{Convolution, Entry, Epilogue, Problem, Size};
use xxhash_rust::xxh3::xxh3_64;

use super::{Item, add_up};

/// The function of an exported header that checks the CPU. No problem gets this name.
pub const CPU_CHECK: &str = "kernels_supported";

/// The function of a fleet's object that says which target is in use. No problem gets this name.
pub const CPU_CHOICE: &str = "kernels_target";

/// The keywords of C and C++, what their compilers and `stddef.h` define, and the functions of
/// the C library that a kernel of the same name would most likely replace.
static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("reserved.txt").split_ascii_whitespace().chain([CPU_CHECK, CPU_CHOICE]).collect()
});

/// What a kernel's other symbols add to its name. A name avoids all of them, whatever its problem.
fn suffixes() -> impl Iterator<Item = &'static str> {
    Entry::ALL.into_iter().map(Entry::suffix).filter(|suffix| !suffix.is_empty())
}

/// `mm_MxNxK` or `mm_BxMxNxK`, with a range as `1to512`.
pub(super) fn of_shape(problem: &Problem) -> String {
    let [batch, m, n, k] = problem.dimensions().map(|size| size.to_string().replace("..", "to"));
    let batch = if problem.batch == Size::Static(1) { String::new() } else { batch + "x" };
    match &problem.conv {
        Some(conv) => of_convolution(&batch, conv, &problem.epilogue),
        None => format!("mm_{batch}{m}x{n}x{k}"),
    }
}

/// `conv_64x56x56_f128_k3`, and then the stride, the dilation and the groups unless they are 1,
/// and any epilogue. A network often has one shape with several epilogues.
fn of_convolution(batch: &str, conv: &Convolution, epilogue: &Epilogue) -> String {
    let Convolution { channels, height, width, .. } = conv;
    let [filters, kernel, stride, dilation, _, groups, ..] = conv.settings();
    let mut name = format!("conv_{batch}{channels}x{height}x{width}_f{filters}_k{kernel}");
    for (prefix, value) in [("_s", stride), ("_d", dilation), ("_g", groups)] {
        if value != "1" {
            name.extend([prefix, &value]);
        }
    }
    if epilogue.0.is_empty() { name } else { with_epilogue(&name, epilogue) }
}

/// The name, and then the steps. C++ reserves the double underscores that a clamp's brackets and
/// signs would give.
pub(super) fn with_epilogue(name: &str, epilogue: &Epilogue) -> String {
    format!("{name}_{epilogue}")
        .replace(')', "")
        .replace("(-", "(m")
        .replace(":-", ":m")
        .replace(['(', ':'], "_")
}

/// The label with `_` for each other character, and a prefix if C would still refuse it.
pub(super) fn identifier(label: &str) -> String {
    let name = label.replace(|c| !is_identifier_character(c), "_");
    if is_free_identifier(&name) { name } else { format!("mm_{name}") }
}

/// Whether a C or C++ program may give a function this name.
pub fn is_free_identifier(name: &str) -> bool {
    let starts_well = match name.as_bytes() {
        // The other symbols of `_` would start with two underscores.
        [] | [b'_'] | [b'0'..=b'9', ..] | [b'_', b'_' | b'A'..=b'Z', ..] => false,
        _ => name.chars().all(is_identifier_character),
    };

    starts_well && !RESERVED.contains(name) && !belongs_to_stdint(name)
}

fn is_identifier_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether C reserves the name for `stdint.h`.
fn belongs_to_stdint(name: &str) -> bool {
    let matches = |starts: &[&str], ends: &[&str]| {
        starts.iter().any(|start| name.starts_with(start))
            && ends.iter().any(|end| name.ends_with(end))
    };
    let macros = ["INT", "UINT", "SIZE_", "PTRDIFF_", "SIG_ATOMIC_", "WCHAR_", "WINT_"];
    matches(&["int", "uint"], &["_t"]) || matches(&macros, &["_MIN", "_MAX", "_WIDTH", "_C"])
}

/// Appends a hash of its problem to each name that several problems share, or that is a symbol of
/// another name. The new name may be taken too, hence the loop.
pub(super) fn make_distinct(mut items: Vec<Item>) -> Vec<Item> {
    loop {
        items = add_up(items, |item| (item.name.clone(), item.problem.clone()));
        let mut uses: HashMap<String, usize> = HashMap::new();
        items.iter().for_each(|item| *uses.entry(item.name.clone()).or_default() += 1);
        let collides = |name: &str| {
            let mut stems = suffixes().filter_map(|suffix| name.strip_suffix(suffix));
            uses[name] > 1 || stems.any(|stem| uses.contains_key(stem))
        };
        if !items.iter().any(|item| collides(&item.name)) {
            return items;
        }
        for item in items.iter_mut().filter(|item| collides(&item.name)) {
            add_suffix(item);
        }
    }
}

fn add_suffix(item: &mut Item) {
    let hash = xxh3_64(format!("{} {}", item.name, item.problem).as_bytes());
    item.name = identifier(&format!("{}_{:06x}", item.name, hash >> 40));
}

/// The names that a stream has given out. Unlike [`make_distinct`], it cannot rename an earlier
/// item.
#[derive(Default)]
pub(super) struct NameRegistry(HashMap<String, Problem>);

impl NameRegistry {
    /// The item, under a name whose symbols no earlier item of another problem has.
    pub fn register(&mut self, mut item: Item) -> Item {
        while self.collides(&item) {
            add_suffix(&mut item);
        }
        self.0.insert(item.name.clone(), item.problem.clone());
        item
    }

    fn collides(&self, Item { name, problem, .. }: &Item) -> bool {
        let shares_symbol = |suffix: &str| {
            self.0.contains_key(&format!("{name}{suffix}"))
                || name.strip_suffix(suffix).is_some_and(|stem| self.0.contains_key(stem))
        };
        self.0.get(name).is_some_and(|known| known != problem) || suffixes().any(shares_symbol)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(rows: &[(&str, u64)]) -> Vec<String> {
        let items = rows.iter().map(|&(label, m)| Item::new(label, Problem::new(m, 1, 1)));
        make_distinct(items.collect()).into_iter().map(|item| item.name).collect()
    }

    #[test]
    fn any_label_gives_an_identifier() {
        let cases = [
            ("layer.0/q", "layer_0_q"),
            ("größe */", "gr__e___"),
            ("3x3", "mm_3x3"),
            ("class", "mm_class"),
            ("uint8_t", "mm_uint8_t"),
            ("_Bool", "mm__Bool"),
            ("ä", "mm__"),
            ("gemm_t", "gemm_t"),
        ];
        for (label, name) in cases {
            assert_eq!(identifier(label), name);
        }
    }

    #[test]
    fn suffixes_do_not_depend_on_the_order() {
        let forward = names(&[("a.b", 1), ("a-b", 2), ("c", 3)]);
        let mut backward = names(&[("c", 3), ("a-b", 2), ("a.b", 1)]);
        backward.reverse();
        assert_eq!(forward, backward);
        assert_ne!(forward[0], forward[1]);
        assert_eq!(forward[2], "c");
    }

    #[test]
    fn a_name_avoids_the_symbols_of_another() {
        let found = names(&[("fc_part", 1), ("fc", 2)]);
        assert!(found[0].starts_with("fc_part_"));
        assert_eq!(found[1], "fc");
    }

    #[test]
    fn a_suffixed_name_may_be_taken_already() {
        let taken = names(&[("a", 1), ("a", 2)]).remove(0);
        let mut found = names(&[("a", 1), ("a", 2), (&taken, 3)]);
        found.sort();
        found.dedup();
        assert_eq!(found.len(), 3);
    }
}
