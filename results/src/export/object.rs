//! `kernels.o`: the object file of a fleet. With one member it has no run-time choice.

use tilewright_kernels::{
    Kernel, ObjectError,
    internal::{fleet_object_file, object_file},
};
use tilewright_spaces::workload::internal::CPU_CHOICE;

use super::fleet::Fleet;

pub(super) fn object(fleet: &Fleet) -> Result<Vec<u8>, ObjectError> {
    let [only] = fleet.members else {
        return object_with_choice(fleet, &format!("{}{CPU_CHOICE}", fleet.prefix));
    };
    let kernels = kernels(fleet).into_iter().map(|(name, versions)| (name, versions[0]));
    object_file(only.platform.target.isa, &Vec::from_iter(kernels))
}

/// With a function of this name that gives the target in use, even if there is only one.
pub(super) fn object_with_choice(fleet: &Fleet, choice: &str) -> Result<Vec<u8>, ObjectError> {
    fleet_object_file(&fleet.targets(), choice, &kernels(fleet))
}

/// Each symbol, with each member's kernel.
fn kernels<'a>(fleet: &'a Fleet) -> Vec<(&'a str, Vec<&'a Kernel>)> {
    let versions = |index| fleet.answers(index).iter().map(|answer| &answer.kernel).collect();
    fleet.symbols.iter().enumerate().map(|(at, name)| (name.as_str(), versions(at))).collect()
}
