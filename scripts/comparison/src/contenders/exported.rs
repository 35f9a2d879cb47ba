//! Our kernel, through the C interface that a user calls.

use std::rc::Rc;

use anyhow::Result;

use super::{Contender, OURS};
use crate::{
    operands::{Memory, Operands},
    shape::Shape,
    shared::Shared,
    team::Team,
};

type Count = unsafe extern "C" fn() -> usize;
type Pack = unsafe extern "C" fn(*const u8, *mut u8);
type PackScaled = unsafe extern "C" fn(*const u8, *mut u8, *const u8);
type PackWithZeros = unsafe extern "C" fn(*const u8, *mut u8, *const u8, *const u8);
type Kernel = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8);
type Part = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8, usize);

/// The functions of one shape, with each thread's scratch, which all copies of the weights share.
pub struct Exported<'a> {
    library: Shared,
    shape: &'a Shape,
    team: Team,
    scratch: Rc<[Memory]>,
}

impl<'a> Exported<'a> {
    pub fn new(library: Shared, shape: &'a Shape, team: Team) -> Result<Self> {
        let bytes = count(library, shape, "scratch_bytes")?;
        let scratch = (0..team.threads).map(|_| Memory::new(bytes)).collect::<Result<_>>()?;
        Ok(Self { library, shape, team, scratch })
    }

    /// On operands of that shape.
    pub fn kernel(&self, on: &'a Operands) -> Result<Contender<'a>> {
        let (&Self { library, shape, team, .. }, [a, b, c]) = (self, on.starts());
        let packed = shape.const_b.then(|| self.pack(on)).transpose()?;
        let b = move || packed.as_ref().map_or(b, Memory::start);
        let (parts, scratch) = (count(library, shape, "parts")?, self.scratch.clone());
        // SAFETY: these are the signatures of a static problem without an epilogue, and the
        // memories have the sizes that the kernel asks for. Parts write disjoint elements of C, and
        // each thread has its own scratch.
        unsafe {
            if team.threads == 1 || parts == 1 {
                let kernel = library.function::<Kernel>(&shape.symbol)?;
                return Ok(Contender::new(OURS, move || kernel(a, b(), c, scratch[0].start())));
            }
            let part = library.function::<Part>(&format!("{}_part", shape.symbol))?;
            let work = move |thread: usize, index| part(a, b(), c, scratch[thread].start(), index);
            Ok(Contender::new(OURS, move || team.share(parts, &work)))
        }
    }

    fn pack(&self, on: &Operands) -> Result<Memory> {
        let (library, name) = (self.library, format!("{}_pack_b", self.shape.symbol));
        let packed = Memory::new(count(library, self.shape, "packed_b_bytes")?)?;
        let (b, to, scales, zeros) =
            (on.starts()[1], packed.start(), on.scales.start(), on.zeros.start());
        // SAFETY: the problem decides the signature, and `packed` has the size that it asks for.
        unsafe {
            match self.shape.groups.map(|groups| groups.has_zeros) {
                None => library.function::<Pack>(&name)?(b, to),
                Some(false) => library.function::<PackScaled>(&name)?(b, to, scales),
                Some(true) => library.function::<PackWithZeros>(&name)?(b, to, scales, zeros),
            }
        }
        Ok(packed)
    }
}

fn count(library: Shared, shape: &Shape, what: &str) -> Result<usize> {
    // SAFETY: a static problem's counts take no arguments.
    unsafe { Ok(library.function::<Count>(&format!("{}_{what}", shape.symbol))?()) }
}
