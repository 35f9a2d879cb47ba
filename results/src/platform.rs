//! What a user's `--target` stands for.
//!
//! `host` or a machine's name means the best instruction set that the machine runs. A release that
//! adds a better one changes that meaning. So a platform also remembers what the name meant to
//! earlier releases, and the winners for those instruction sets stay exact.
//!
//! `MACHINE:ISA` names both. It means that instruction set and no other, in every release.

use std::{fmt, iter};

use strum::VariantNames;
use tilewright_kernels::{Isa, Target, UnknownName};

use crate::machine::Machine;

/// The colon of `MACHINE:ISA`. No name of a machine or an instruction set has one.
pub(crate) const ISA_SEPARATOR: char = ':';

/// Where kernels are to run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Platform {
    /// The machine whose measurements count; `None` if only the instruction set is known.
    pub machine: Option<Machine>,
    /// What the generator needs to know.
    pub target: Target,
    /// Another machine, whose winners are taken first. They are never exact.
    pub(crate) stand_in: Option<Machine>,
    /// It was named by its instruction set, so it is meant for every CPU that has that.
    pub(crate) is_any_model: bool,
    /// The instruction sets that the same name meant to earlier releases, the latest first.
    pub(crate) earlier_isas: Vec<Isa>,
}

/// Why a name gives no platform, or none that can be measured here.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum PlatformError {
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error("{model} has none of the supported instruction sets: {}", Isa::VARIANTS.join(", "))]
    Unsupported { model: String },
    #[error("this CPU cannot run {isa} kernels: it lacks {}", missing.join(", "))]
    MissingFeatures { isa: Isa, missing: Vec<&'static str> },
    #[error("{machine} cannot run {isa} kernels: it lacks {}", missing.join(", "))]
    LimitedMachine { machine: String, isa: Isa, missing: Vec<&'static str> },
    #[error("{wanted} can only be measured on that machine, and this one is {host}")]
    OtherMachine { wanted: String, host: String },
}

impl Platform {
    /// Resolves `host`, an instruction set, or the name of the host or of a `known` machine.
    /// An instruction set that the host can run means the host, limited to that set.
    /// `MACHINE:ISA`, such as `host:avx2`, limits any machine so.
    pub fn named(name: &str, host: &Machine, known: &[Machine]) -> Result<Self, PlatformError> {
        if let Some((machine, isa)) = name.split_once(ISA_SEPARATOR) {
            let machine = find(machine, host, known)
                .ok_or_else(|| unknown("machine", machine, &[], known))?;
            let unknown = |_| UnknownName::new("instruction set", isa, Isa::VARIANTS);
            return Self::limited(machine, normalized(isa).parse().map_err(unknown)?);
        }
        if let Ok(isa) = normalized(name).parse() {
            let here = Self { is_any_model: true, ..Self::of(host, isa) };
            return Ok(if host.missing(isa).is_empty() { here } else { Self::any(isa) });
        }
        let machine = find(name, host, known);
        Self::best_of(machine.ok_or_else(|| unknown("target", name, Isa::VARIANTS, known))?)
    }

    fn limited(machine: &Machine, isa: Isa) -> Result<Self, PlatformError> {
        match machine.missing(isa) {
            missing if missing.is_empty() => Ok(Self::of(machine, isa)),
            missing => Err(PlatformError::LimitedMachine { machine: machine.name(), isa, missing }),
        }
    }

    /// The machine, with its best instruction set.
    pub fn best_of(machine: &Machine) -> Result<Self, PlatformError> {
        let unsupported = || PlatformError::Unsupported { model: machine.model.clone() };
        let best = machine.best_isa().ok_or_else(unsupported)?;
        let earlier_isas = earlier_bests(best, machine, Isa::edition);
        Ok(Self { earlier_isas, ..Self::of(machine, best) })
    }

    pub(crate) fn of(machine: &Machine, isa: Isa) -> Self {
        let target = machine.target(isa);
        Self { machine: Some(machine.clone()), target, is_any_model: false, ..Self::any(isa) }
    }

    pub(crate) fn any(isa: Isa) -> Self {
        let (target, earlier_isas) = (Target::typical(isa), Vec::new());
        Self { machine: None, target, stand_in: None, is_any_model: true, earlier_isas }
    }

    /// The instruction sets whose winners count as this platform's, the preferred one first. A CPU
    /// that runs the first runs them all.
    pub(crate) fn isas(&self) -> impl Iterator<Item = Isa> {
        let best = self.target.isa;
        let is_subset = move |&isa: &Isa| isa != best && best.includes(isa);
        iter::once(best).chain(self.earlier_isas.iter().copied().filter(is_subset))
    }

    /// The CPU model that its kernels were made for, unless they are for any.
    pub(crate) fn model(&self) -> Option<&Machine> {
        self.stand_in.as_ref().or(self.machine.as_ref()).filter(|_| !self.is_any_model)
    }

    /// Checks that times taken on `host` are times of this platform.
    #[doc(hidden)]
    pub fn check_is(&self, host: &Machine) -> Result<(), PlatformError> {
        let isa = self.target.isa;
        match &self.machine {
            Some(machine) if machine == host => Ok(()),
            Some(other) => {
                Err(PlatformError::OtherMachine { wanted: other.name(), host: host.name() })
            }
            None => Err(PlatformError::MissingFeatures { isa, missing: host.missing(isa) }),
        }
    }
}

fn normalized(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The machine that `host` or a short name stands for.
pub(crate) fn find<'a>(name: &str, host: &'a Machine, known: &'a [Machine]) -> Option<&'a Machine> {
    match normalized(name) {
        word if word == "host" => Some(host),
        word => iter::once(host).chain(known).find(|machine| machine.name() == word),
    }
}

/// `others` are the words that would have done, beside the machines.
fn unknown(kind: &str, name: &str, others: &[&str], known: &[Machine]) -> UnknownName {
    let words = ["host"].iter().chain(others).map(ToString::to_string);
    UnknownName::new(kind, name, words.chain(known.iter().map(Machine::name)))
}

/// The instruction sets that were the machine's best before `best` was added, the latest first.
/// `edition` numbers the releases that added instruction sets.
fn earlier_bests(best: Isa, machine: &Machine, edition: impl Fn(Isa) -> u32) -> Vec<Isa> {
    let before = |&later: &Isa| machine.runnable().rfind(|&isa| edition(isa) < edition(later));
    iter::successors(Some(best), before).skip(1).collect()
}

/// The instruction set, after the machine if it is meant for one.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.model() {
            Some(machine) => write!(f, "{} ({})", machine.name(), self.target.isa),
            None => self.target.isa.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_set_means_the_host_if_the_host_runs_it() {
        let host = Machine::example();
        let narrow = Platform::named("AVX2", &host, &[]).unwrap();
        assert_eq!((narrow.check_is(&host), narrow.target.caches), (Ok(()), host.caches));
        let wide = Platform::named("avx512", &host, &[]).unwrap();
        assert_eq!((&wide.machine, wide.target), (&None, Target::typical(Isa::Avx512)));
        assert!(wide.check_is(&host).unwrap_err().to_string().contains("it lacks avx512f"));
    }

    #[test]
    fn another_machine_can_be_named_but_not_measured() {
        let (host, other) =
            (Machine::example(), Machine { model: "Z".into(), ..Machine::example() });
        let platform = Platform::named(&other.name(), &host, std::slice::from_ref(&other)).unwrap();
        assert_eq!(platform.machine, Some(other));
        assert!(matches!(platform.check_is(&host), Err(PlatformError::OtherMachine { .. })));
    }

    #[test]
    fn a_machine_can_be_limited_to_an_instruction_set_that_it_runs() {
        let features = Isa::Avx512.features().iter().map(ToString::to_string).collect();
        let (host, known) = (Machine::example(), [Machine { features, ..Machine::example() }]);
        let (name, named) = (known[0].name(), |name: &str| Platform::named(name, &host, &known));
        let limited = named(&format!("{name}: AVX2")).unwrap();
        assert_eq!((limited.model(), limited.target.isa), (Some(&known[0]), Isa::Avx2));
        assert_eq!(named("host:avx2"), named("host"));
        for (name, message) in [
            (format!("{name}:avx512-vnni"), "cannot run avx512-vnni kernels: it lacks avx512vnni"),
            (format!("{name}:avx3"), r#"unknown instruction set "avx3"; did you mean avx2?"#),
            (format!("{name}:"), r#"unknown instruction set ""; expected one of avx2"#),
            (format!("avx2:{name}"), r#"unknown machine "avx2"; expected one of host, intel"#),
        ] {
            assert!(named(&name).unwrap_err().to_string().contains(message), "{name}");
        }
    }

    #[test]
    fn a_name_keeps_what_it_meant_before_an_instruction_set_was_added() {
        let features = Isa::Avx512Vnni.features().iter().map(ToString::to_string).collect();
        let machine = Machine { features, ..Machine::example() };
        let earlier = |editions: [u32; 3]| {
            earlier_bests(Isa::Avx512Vnni, &machine, |isa| editions[isa as usize])
        };
        assert_eq!(earlier([1, 1, 1]), []);
        assert_eq!(earlier([1, 1, 2]), [Isa::Avx512]);
        assert_eq!(earlier([1, 2, 3]), [Isa::Avx512, Isa::Avx2]);
        assert_eq!(earlier([1, 3, 2]), [Isa::Avx2]);
    }

    #[test]
    fn a_cpu_with_avx_vnni_keeps_its_winners_for_avx2() {
        let features = Isa::AvxVnni.features().iter().map(ToString::to_string).collect();
        let platform = Platform::best_of(&Machine { features, ..Machine::example() }).unwrap();
        assert_eq!(Vec::from_iter(platform.isas()), [Isa::AvxVnni, Isa::Avx2]);
    }

    #[test]
    fn an_old_cpu_is_told_so() {
        let old = Machine { features: Vec::new(), ..Machine::example() };
        let message = Platform::named("host", &old, &[]).unwrap_err().to_string();
        assert!(message.contains("has none of the supported instruction sets: avx2"));
    }
}
