//! `kernels.o`: the object file of a fleet. With one member it has no run-time choice.

use tilewright_kernels::{
    Kernel, ObjectError,
    internal::{fleet_object_file, object_file},
};
use tilewright_spaces::workload::internal::CPU_CHOICE;

use super::fleet::Fleet;

pub(super) fn object(fleet: &Fleet) -> Result<Vec<u8>, ObjectError> {
    let versions = |index| fleet.answers(index).iter().map(|answer| &answer.kernel).collect();
    let named = fleet.symbols.iter().enumerate().map(|(at, name)| (name.as_str(), versions(at)));
    let kernels: Vec<(&str, Vec<&Kernel>)> = named.collect();
    if let [only] = fleet.members {
        let kernels: Vec<_> = kernels.iter().map(|(name, versions)| (*name, versions[0])).collect();
        return object_file(only.platform.target.isa, &kernels);
    }
    fleet_object_file(&fleet.targets(), &format!("{}{CPU_CHOICE}", fleet.prefix), &kernels)
}
