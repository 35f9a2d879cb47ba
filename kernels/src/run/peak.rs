//! A loop of nothing but multiply-adds, which shows how fast the machine can be.

#![allow(unsafe_code, reason = "calling generated code")]

use super::{RunError, call::Executable};
use crate::{
    ElementType, Entry, Isa,
    ir::{BinaryOp, Builder, Op, Source, Type},
};

/// Runs as many operations a second as this host can, for one type on one instruction set.
pub struct Peak {
    executable: Executable,
    /// The multiplications and additions in a trip.
    pub flops_per_trip: f64,
}

impl Peak {
    /// The loop for products with an A of this type.
    pub fn new(isa: Isa, dtype: ElementType) -> Result<Self, RunError> {
        let (mac, traits) = (isa.mac(dtype), isa.traits());
        let ty = Type { element: mac.sum, bytes: traits.vector_bytes };
        let mut b = Builder::new();
        let trips = b.parameter();
        let input = b.splat(ty, 1.0);
        let sums: Vec<_> = (0..traits.registers * 3 / 4).map(|_| b.vector(ty, Op::Zero)).collect();
        b.repeat("trips", trips, &[], |b, _| {
            for &sum in &sums {
                if mac.fused {
                    b.update(sum, ty, Op::MulAdd(mac, input, Source::Reg(input)));
                } else {
                    let products = b.vector(ty, Op::Product(mac, input, Source::Reg(input)));
                    b.update(sum, ty, Op::Binary(BinaryOp::Add, sum, Source::Reg(products)));
                }
            }
        });
        let code = isa.encode(&b.finish(None)).expect("a quarter of the registers is spare").bytes;
        Ok(Self {
            executable: Executable::new(isa, &code, &[(Entry::Run, 0, code.len())])?,
            flops_per_trip: f64::from(2 * ty.lanes() * mac.depth) * sums.len() as f64,
        })
    }

    /// Runs the loop.
    pub fn run(&self, trips: u32) {
        // SAFETY: the code only counts, and touches no memory but its constants.
        unsafe { self.executable.call(Entry::Run, [trips as usize]).repeat(1) };
    }
}
