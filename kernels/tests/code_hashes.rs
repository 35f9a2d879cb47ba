//! Holds the generated code still, since a stored winner is a measurement of exactly those bytes.
//!
//! `code_hashes.txt` starts with the generator's version. Each further line is
//! `HASH | ISA | PROBLEM | CONFIG`, with the config written out, so that no heuristic and no random
//! generator has a say. To add a kernel, append a line with `-` as its hash, and renew the file.

use std::{collections::BTreeSet, env, fmt, fs};

use strum::VariantArray;
use tilewright_kernels::{
    Config, GENERATOR_VERSION, Isa, Knob, KnobKind, Problem, Remainder, Value, generate,
};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/code_hashes.txt");
const VERSION_PREFIX: &str = "GENERATOR_VERSION ";
const NO_HASH: &str = "-";
const RENEW: &str = "TILEWRIGHT_RENEW_HASHES";

struct Line {
    hash: String,
    isa: Isa,
    problem: Problem,
    config: Config,
}

impl Line {
    fn parse(text: &str) -> Self {
        let [hash, isa, problem, config] = text.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("expected HASH | ISA | PROBLEM | CONFIG, not {text:?}");
        };
        Self {
            hash: hash.to_owned(),
            isa: isa.parse().unwrap(),
            problem: problem.parse().unwrap(),
            config: config.parse().unwrap(),
        }
    }

    fn regenerated(&self) -> Self {
        let kernel = generate(&self.problem, &self.config, self.isa).unwrap_or_else(|why| {
            panic!("a config that users may have stored fails: {why}\n{self}")
        });
        let (problem, config) = (self.problem.clone(), self.config.clone());
        Self { hash: format!("{:016x}", kernel.hash()), isa: self.isa, problem, config }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { hash, isa, problem, config } = self;
        write!(f, "{hash} | {isa} | {problem} | {}", config.to_compact_json())
    }
}

fn fixture() -> (u32, Vec<Line>) {
    let text = fs::read_to_string(PATH).unwrap();
    let (version, lines) = text.strip_prefix(VERSION_PREFIX).unwrap().split_once('\n').unwrap();
    (version.parse().unwrap(), lines.lines().map(Line::parse).collect())
}

/// Replaces the file in one step, since the other test may be reading it.
fn write_fixture(lines: &[Line]) {
    let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let draft = format!("{PATH}.new");
    fs::write(&draft, format!("{VERSION_PREFIX}{GENERATOR_VERSION}\n{lines}")).unwrap();
    fs::rename(draft, PATH).unwrap();
}

#[test]
fn generated_code_changes_only_with_the_generator_version() {
    let how_to_renew = format!("{RENEW}=1 cargo test -p tilewright-kernels --test code_hashes");
    let (version, old) = fixture();
    let new: Vec<Line> = old.iter().map(Line::regenerated).collect();
    let differing = || old.iter().zip(&new).filter(|(old, new)| old.hash != new.hash);
    let changed: Vec<_> = differing().filter(|(old, _)| old.hash != NO_HASH).collect();
    assert!(
        changed.is_empty() || version < GENERATOR_VERSION,
        "The code of {} of {} kernels has changed, first that of\n    {}\n\
         Users' stored winners were timed with the old code, so this change makes them stale.\n\
         If it is not meant to, undo it. If it is, GENERATOR_VERSION must rise: raise it in\n\
         kernels/src/kernel.rs, and then renew the hashes with\n    {how_to_renew}",
        changed.len(),
        old.len(),
        changed[0].0,
    );
    if env::var_os(RENEW).is_some() {
        return write_fixture(&new);
    }
    let is_current = version == GENERATOR_VERSION && differing().next().is_none();
    assert!(is_current, "The hashes are incomplete or of another version. Run\n    {how_to_renew}");
}

#[test]
fn the_hashes_cover_every_knob_and_named_value_on_every_instruction_set() {
    let (_, lines) = fixture();
    for &isa in Isa::VARIANTS {
        let configs = || lines.iter().filter(|line| line.isa == isa).map(|line| &line.config);
        assert!(configs().any(|config| !config.variants.is_empty()), "no variants on {isa}");
        for knob in Knob::all() {
            let seen: BTreeSet<Value> = configs().map(|config| knob.get(config)).collect();
            assert!(seen.len() > 1, "{knob} has one value on {isa}");
            let KnobKind::Name(names) = knob.kind() else { continue };
            for value in names.iter().map(|name| Value::Name(name)) {
                let is_impossible = value == Remainder::Mask.into() && !has_masks(isa);
                assert!(seen.contains(&value) || is_impossible, "no {knob}={value} on {isa}");
            }
        }
    }
}

fn has_masks(isa: Isa) -> bool {
    !isa.features().contains(&"neon")
}
