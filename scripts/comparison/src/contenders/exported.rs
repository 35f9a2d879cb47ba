//! Our kernel, through the C interface that a user calls.

use anyhow::Result;

use super::{Contender, OURS};
use crate::{
    operands::{Memory, Operands},
    shared::Shared,
    team::Team,
};

type Count = unsafe extern "C" fn() -> usize;
type Pack = unsafe extern "C" fn(*const u8, *mut u8);
type Kernel = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8);
type Part = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8, usize);

pub fn kernel<'a>(library: Shared, on: &'a Operands, team: Team) -> Result<Contender<'a>> {
    let (symbol, [a, b, c]) = (&on.shape.symbol, on.starts());
    // SAFETY: these are the signatures of a static problem without an epilogue, and the memories
    // have the sizes that the kernel asks for. Parts write disjoint elements of C, and each thread
    // has its own scratch.
    unsafe {
        let count = |what| library.function::<Count>(&format!("{symbol}_{what}")).map(|get| get());
        let memory = |what| Memory::new(count(what)?);
        let scratch = (0..team.threads).map(|_| memory("scratch_bytes"));
        let scratch = scratch.collect::<Result<Vec<_>>>()?;
        let packed = on.shape.const_b.then(|| memory("packed_b_bytes")).transpose()?;
        if let Some(packed) = &packed {
            library.function::<Pack>(&format!("{symbol}_pack_b"))?(b, packed.start());
        }
        let b = move || packed.as_ref().map_or(b, Memory::start);
        let parts = count("parts")?;
        if team.threads == 1 || parts == 1 {
            let kernel = library.function::<Kernel>(symbol)?;
            return Ok(Contender::new(OURS, move || kernel(a, b(), c, scratch[0].start())));
        }
        let part = library.function::<Part>(&format!("{symbol}_part"))?;
        let work = move |thread: usize, index| part(a, b(), c, scratch[thread].start(), index);
        Ok(Contender::new(OURS, move || team.share(parts, &work)))
    }
}
