//! The memory on which kernels are timed, shared by all kernels, sizes and problems.
//!
//! Its values mean nothing, so it serves any layout, and B need not be packed. All contenders of a
//! race get the same addresses, so that none is favoured by its pages.
//!
//! For cold caches, each call takes its operands from the next stretch of a ring that is larger
//! than the caches. So no flush has to be timed or subtracted.

use std::{collections::HashMap, io};

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::{
    filler::Filler,
    footprint::{Footprint, LINE},
};

const PAGE: usize = 4096;

/// How far past a page boundary glibc's `malloc` puts a large block.
const MALLOC_OFFSET: usize = 16;

/// Where operands start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    /// On a page boundary.
    Page,
    /// On a random cache line, as a tensor library's allocator has it.
    Line,
    /// 16 bytes past a page boundary, as a large block from `malloc` does.
    Malloc,
}

/// What a stretch of the arena is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Use {
    /// The nth operand of a problem.
    Input(usize),
    PackedB,
    /// It has slots of its own, since results that came back as inputs could turn subnormal.
    Output,
    /// Of the nth thread.
    Scratch(usize),
}

/// What a call needs for one of its pointers.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub purpose: Use,
    pub footprint: Footprint,
    /// The contract asks for a whole cache line's alignment.
    pub is_aligned: bool,
}

/// Memory for timing.
pub struct Arena {
    /// These stay for the whole run, so that a trial maps nothing.
    lasting: HashMap<Use, Slot>,
    /// These are mapped again after each [`Self::relocate`].
    fresh: HashMap<Use, Slot>,
    rings: HashMap<Use, Slot>,
    /// `None` while the lasting slots are in use.
    alignment: Option<Alignment>,
    rng: SmallRng,
}

#[derive(Default)]
struct Slot {
    filler: Filler,
    /// Where its operand starts, or how far a ring's pieces have moved on.
    offset: usize,
    is_placed: bool,
}

impl Default for Arena {
    fn default() -> Self {
        let (lasting, fresh, rings) = Default::default();
        Self { lasting, fresh, rings, alignment: None, rng: SmallRng::seed_from_u64(0) }
    }
}

impl Arena {
    /// Moves hot operands to newly mapped pages, as another process would have. `None` moves them
    /// back to the pages of the first timings.
    pub fn relocate(&mut self, alignment: Option<Alignment>) {
        self.fresh.values_mut().for_each(|slot| slot.is_placed = false);
        self.alignment = alignment;
    }

    /// Whether operands lie where `malloc` puts them, which is the least kind to a kernel.
    pub(super) fn is_misaligned(&self) -> bool {
        self.alignment == Some(Alignment::Malloc)
    }

    /// The offsets that calls add to the operands' addresses, in turn. On the lasting pages half of
    /// the calls are misaligned, so that a search sees what that costs.
    pub(super) fn shifts(&self) -> &'static [usize] {
        if self.alignment.is_none() { &[0, MALLOC_OFFSET] } else { &[0] }
    }

    /// The address for a call. With a `ring_bytes` of 0 it is that of the call before. Otherwise it
    /// comes up again only after so many other bytes. It holds until a request for the same use has
    /// another footprint, or the arena is relocated.
    pub(super) fn address(&mut self, request: Request, ring_bytes: usize) -> io::Result<usize> {
        if ring_bytes == 0 { self.hot(request) } else { self.cold(request, ring_bytes) }
    }

    fn hot(&mut self, request: Request) -> io::Result<usize> {
        let reach = |offset: usize| request.footprint.widened(offset + LINE).backed();
        let Some(alignment) = self.alignment else {
            let slot = self.lasting.entry(request.purpose).or_default();
            return slot.filler.cover(reach(MALLOC_OFFSET));
        };
        let slot = self.fresh.entry(request.purpose).or_default();
        if !slot.is_placed {
            let offset = match alignment {
                Alignment::Page => 0,
                Alignment::Line => self.rng.random_range(1..PAGE / LINE) * LINE,
                Alignment::Malloc if request.is_aligned => LINE,
                Alignment::Malloc => MALLOC_OFFSET,
            };
            // The old pages go last, or the system would hand the same ones back.
            let mut filler = Filler::default();
            filler.cover(reach(offset))?;
            *slot = Slot { filler, offset, is_placed: true };
        }
        Ok(slot.filler.cover(reach(slot.offset))? + slot.offset)
    }

    fn cold(&mut self, request: Request, ring_bytes: usize) -> io::Result<usize> {
        // Gaps never pass through the caches, so only the pieces count towards the ring.
        let footprint = request.footprint;
        let step = footprint.piece_bytes().next_multiple_of(LINE);
        let last = ring_bytes / footprint.count() + step;
        let is_misaligned = self.is_misaligned() && !request.is_aligned;
        let slot = self.rings.entry(request.purpose).or_default();
        let start = if slot.offset > last { 0 } else { slot.offset };
        slot.offset = start + step;
        let whole = footprint.widened(footprint.place_of_copy(last) + LINE).backed();
        let ring = slot.filler.cover(whole)?;
        Ok(ring + footprint.place_of_copy(start) + if is_misaligned { MALLOC_OFFSET } else { 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(bytes: usize, is_aligned: bool) -> Request {
        let purpose = Use::Input(is_aligned.into());
        Request { purpose, footprint: Footprint::dense(bytes), is_aligned }
    }

    #[test]
    fn each_alignment_has_its_offsets_and_pages_of_its_own() {
        let mut arena = Arena::default();
        let mut place = |alignment| {
            arena.relocate(alignment);
            [false, false, true].map(|aligned| arena.address(request(999, aligned), 0).unwrap())
        };
        let [first, page, line, malloc, last] =
            [None, Some(Alignment::Page), Some(Alignment::Line), Some(Alignment::Malloc), None]
                .map(&mut place);
        assert!(first == last && page[0] != first[0] && page[0] / PAGE != line[0] / PAGE);
        assert_eq!([page, malloc].map(|it| it.map(|at| at % PAGE)), [[0; 3], [16, 16, 64]]);
        assert!(line[0] == line[1] && line.iter().all(|at| at % LINE == 0 && at % PAGE > 0));
    }

    #[test]
    fn a_cold_address_comes_back_only_after_the_whole_ring() {
        let mut arena = Arena::default();
        let mut next = || arena.address(request(1000, true), 100_000).unwrap();
        let first = next();
        let others = std::iter::repeat_with(next).take_while(|&it| it != first).count();
        assert!((100_000..103_000).contains(&(others * 1024)), "{others}");
    }

    #[test]
    fn gaps_do_not_count_towards_the_ring() {
        for stride in [192, 4096, 1 << 30] {
            let footprint = Footprint::of_rows((1, 0), (16, stride), 64);
            let (mut arena, request) =
                (Arena::default(), Request { footprint, ..request(0, true) });
            let mut next = || arena.address(request, 100_000).unwrap();
            let first = next();
            let others = std::iter::repeat_with(next).take_while(|&it| it != first).count();
            assert!((100_000..103_000).contains(&(others * 1024)), "{stride}: {others}");
        }
    }
}
