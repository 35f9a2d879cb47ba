//! Our kernel, through the C interface that a user calls.

use std::{array, ptr::null, rc::Rc};

use anyhow::Result;

use super::{Contender, OURS};
use crate::{
    convolution::MOST_OPERANDS,
    operands::{Memory, Operands},
    shape::{B, Shape},
    shared::Shared,
    team::Team,
};

type Count = unsafe extern "C" fn() -> usize;
type Pack = unsafe extern "C" fn(*const u8, *mut u8);
type PackScaled = unsafe extern "C" fn(*const u8, *mut u8, *const u8);
type PackWithZeros = unsafe extern "C" fn(*const u8, *mut u8, *const u8, *const u8);
type Kernel = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8);
type Part = unsafe extern "C" fn(*const u8, *const u8, *mut u8, *mut u8, usize);

/// A function with an epilogue: A, B, C and the scratch, then perhaps the part, then the operands.
/// In x86-64's convention all of those are words, and a function ignores any that it does not take.
#[rustfmt::skip]
type Fused = unsafe extern "C" fn(
    *const u8, *const u8, *mut u8, *mut u8,
    Word, Word, Word, Word, Word, Word, Word, Word, Word,
);
type Word = *const u8;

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
        if !on.epilogue.is_empty() {
            return self.fused_kernel(on);
        }
        let (&Self { library, shape, team, .. }, [a, b, c]) = (self, on.starts());
        let packed = shape.const_b.then(|| self.pack(on)).transpose()?;
        let b = move || packed.as_ref().map_or(b, Memory::start);
        let (parts, scratch) = (count(library, shape, "parts")?, self.scratch.clone());
        // SAFETY: these are the signatures of a static problem without further operands, and the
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

    /// The same for a convolution whose epilogue has operands. Other kernels do not take this path,
    /// since its spare arguments would add to the time of a tiny product.
    fn fused_kernel(&self, on: &'a Operands) -> Result<Contender<'a>> {
        let (&Self { library, shape, team, .. }, [a, _, c]) = (self, on.starts());
        let (packed, scratch) = (self.pack(on)?, self.scratch.clone());
        let [o0, o1, o2, o3, o4, o5, o6, o7]: [Word; MOST_OPERANDS] =
            array::from_fn(|at| on.epilogue.get(at).map_or(null(), |it| it.start()));
        let parts = count(library, shape, "parts")?;
        // SAFETY: as in `kernel`, and the operands are those of the epilogue, in order.
        unsafe {
            if team.threads == 1 || parts == 1 {
                let kernel = library.function::<Fused>(&shape.symbol)?;
                return Ok(Contender::new(OURS, move || {
                    let (b, scratch) = (packed.start(), scratch[0].start());
                    kernel(a, b, c, scratch, o0, o1, o2, o3, o4, o5, o6, o7, null())
                }));
            }
            let part = library.function::<Fused>(&format!("{}_part", shape.symbol))?;
            let work = move |thread: usize, index: usize| {
                let (b, scratch) = (packed.start(), scratch[thread].start());
                part(a, b, c, scratch, index as Word, o0, o1, o2, o3, o4, o5, o6, o7)
            };
            Ok(Contender::new(OURS, move || team.share(parts, &work)))
        }
    }

    fn pack(&self, on: &Operands) -> Result<Memory> {
        let (library, name) = (self.library, format!("{}_pack_b", self.shape.symbol));
        let packed = Memory::new(count(library, self.shape, "packed_b_bytes")?)?;
        let (b, to, scales, zeros) =
            (on.starts()[B], packed.start(), on.scales.start(), on.zeros.start());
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
