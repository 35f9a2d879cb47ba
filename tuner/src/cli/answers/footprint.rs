//! Refuses a workload whose kernels would not fit in memory, before they have filled it.

use tilewright_results::NamedAnswer;

use crate::{cli::Failure, memory};

/// What an answer takes beside its code, and how often an export copies the code.
const BYTES_BESIDE_CODE: u64 = 8 << 10;
const COPIES: u64 = 5;

/// Finding the free memory reads several files, so that is done once for this much growth.
const BYTES_BETWEEN_CHECKS: u64 = 16 << 20;

/// The memory that answers take, with the copies of their code that an export makes.
#[derive(Default)]
pub(super) struct Footprint {
    bytes: u64,
    checked: u64,
}

impl Footprint {
    pub fn add(&mut self, named: &NamedAnswer) -> Result<(), Failure> {
        self.bytes += BYTES_BESIDE_CODE + COPIES * named.answer.kernel.code().len() as u64;
        if self.bytes - self.checked < BYTES_BETWEEN_CHECKS {
            return Ok(());
        }
        self.checked = self.bytes;
        memory::check(self.bytes).map_err(|shortage| {
            Failure::BadInput(format!(
                "the workload is too large for memory: up to {}, {shortage}",
                named.name
            ))
        })
    }
}
