//! Resolves a target's name to a [`Platform`], and picks the machine whose winners it gets.
//!
//! If the name identifies no machine, or a lock file lacks the host, a tuned machine *stands in*.
//! Its configs are used, but the answers are never exact.

use std::{cmp::Reverse, collections::HashMap};

use strum::VariantArray;
use tilewright_kernels::{Architecture, Isa, Target};

use super::Winners;
use crate::{
    Machine, Platform, PlatformError,
    platform::{self, ISA_SEPARATOR},
};

impl Winners {
    /// Resolves `host`, an instruction set, the name of a machine, or `MACHINE:ISA`.
    ///
    /// Where that leaves open whose winners to take, the machine that has the most stands in.
    /// With a lock file, the code for any name but `host` is the same on every host.
    pub fn platform(&self, name: &str) -> Result<Platform, PlatformError> {
        self.platform_on(name, &Machine::host())
    }

    /// The machine that a name stands for, whatever instruction sets it runs. `None` for an
    /// instruction set that the host lacks.
    #[doc(hidden)]
    pub fn machine(&self, name: &str) -> Result<Option<Machine>, PlatformError> {
        let host = Machine::host();
        match platform::find(name, &host, &self.machines) {
            Some(machine) => Ok(Some(machine.clone())),
            None => Ok(Platform::named(name, &host, &self.machines)?.machine),
        }
    }

    /// The same as [`Self::platform`] for several names. Those that mean the same count once.
    pub fn platforms(&self, names: &[String]) -> Result<Vec<Platform>, PlatformError> {
        let (host, mut platforms) = (Machine::host(), Vec::new());
        for name in names {
            let platform = self.platform_on(name, &host)?;
            if !platforms.contains(&platform) {
                platforms.push(platform);
            }
        }
        Ok(platforms)
    }

    pub(super) fn platform_on(
        &self,
        name: &str,
        host: &Machine,
    ) -> Result<Platform, PlatformError> {
        let mut platform = Platform::named(name, host, &self.machines)?;
        let (isa, is_lock) = (platform.target.isa, self.lock_file.is_some());
        let is_known = platform.machine.as_ref().is_some_and(|m| self.machines.contains(m));
        let tuned_for = |isa| self.tuned_targets().into_iter().find(|&(_, tuned)| tuned == isa);
        let chosen = if platform.is_any_model && (is_lock || platform.machine.is_none()) {
            platform.target = Target::typical(isa);
            tuned_for(isa)
        } else if is_lock && !is_known && name.contains(ISA_SEPARATOR) {
            tuned_for(isa)
        } else if is_lock && !is_known {
            let runnable =
                self.tuned_targets().into_iter().filter(|&(_, isa)| host.missing(isa).is_empty());
            runnable.min_by_key(|&(_, isa)| Reverse(isa))
        } else {
            None
        };
        if let Some((machine, isa)) = chosen {
            platform.target = machine.target(isa);
            platform.stand_in =
                Some(machine).filter(|&m| Some(m) != platform.machine.as_ref()).cloned();
        }
        Ok(platform)
    }

    /// A platform for each machine of the architecture and each instruction set that it has
    /// winners for, those with the most first. If there is none, one for each instruction set.
    pub fn fleet(&self, architecture: Architecture) -> Vec<Platform> {
        let belongs = |isa: &Isa| isa.architecture() == architecture;
        let tuned = self.tuned_targets().into_iter().filter(|(_, isa)| belongs(isa));
        let fleet: Vec<Platform> = tuned.map(|(machine, isa)| Platform::of(machine, isa)).collect();
        if fleet.is_empty() {
            return Isa::VARIANTS.iter().copied().filter(belongs).map(Platform::any).collect();
        }
        fleet
    }

    /// Each machine and instruction set with winners, those with the most first. Ties go to the
    /// better instruction set, and then by the machine's name.
    fn tuned_targets(&self) -> Vec<(&Machine, Isa)> {
        let mut counts: HashMap<(usize, Isa), usize> = HashMap::new();
        self.products
            .iter()
            .for_each(|best| *counts.entry((best.machine, best.isa)).or_default() += 1);
        let mut pairs: Vec<(usize, Isa)> = counts.keys().copied().collect();
        pairs.sort_by_cached_key(|pair| {
            (Reverse((counts[pair], pair.1)), self.machines[pair.0].name())
        });
        pairs.into_iter().map(|(machine, isa)| (&self.machines[machine], isa)).collect()
    }
}
