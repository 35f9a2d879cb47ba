//! Our kernel, through the C interface that a user calls.

use anyhow::Result;

use super::{Contender, OURS, Shared};
use crate::operands::{Memory, Operands, Real};

type Bytes = unsafe extern "C" fn() -> usize;
type Pack<T> = unsafe extern "C" fn(*const T, *mut T);
type Kernel<T> = unsafe extern "C" fn(*const T, *const T, *mut T, *mut u8);

pub fn kernel<'a, T: Real>(library: Shared, on: &'a Operands<T>) -> Result<Contender<'a>> {
    let (symbol, [a, b, c]) = (&on.shape.symbol, on.starts);
    // SAFETY: these are the signatures of a static problem without an epilogue, and the memories
    // have the sizes that the kernel asks for.
    unsafe {
        let memory = |what| Memory::new(library.function::<Bytes>(&format!("{symbol}_{what}"))?());
        let scratch = memory("scratch_bytes")?;
        let packed = on.shape.const_b.then(|| memory("packed_b_bytes")).transpose()?;
        if let Some(packed) = &packed {
            library.function::<Pack<T>>(&format!("{symbol}_pack_b"))?(b, packed.start());
        }
        let kernel = library.function::<Kernel<T>>(symbol)?;
        let call = move || {
            let b = packed.as_ref().map_or(b, Memory::start);
            kernel(a, b, c, scratch.start());
        };
        Ok(Contender::new(OURS, call))
    }
}
