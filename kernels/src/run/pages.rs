//! What the system knows about pages: their size, and which ones have been touched.

#![allow(unsafe_code, reason = "system calls")]

use std::{mem, ops::Range};

use memmap2::{MmapMut, UncheckedAdvice};

/// The system is asked about so many pages at a time.
const BATCH: usize = 1 << 16;

pub(super) fn size() -> usize {
    // SAFETY: asking for the page size has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The page faults of this thread so far. Code that adds none has touched no new page.
pub(super) fn faults() -> i64 {
    // SAFETY: the structure holds only integers, and the call writes nothing else.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage
    };
    usage.ru_minflt + usage.ru_majflt
}

/// Whether any of these whole pages was read or written since it was mapped or discarded.
pub(super) fn any_touched(map: &MmapMut, pages: Range<usize>) -> bool {
    let page = size();
    map[pages].chunks(BATCH * page).any(|chunk| {
        let mut states = vec![0_u8; chunk.len() / page];
        // SAFETY: the pages are mapped, and there is a byte for each.
        unsafe {
            libc::mincore(chunk.as_ptr().cast_mut().cast(), chunk.len(), states.as_mut_ptr())
        };
        states.iter().fold(0, |all, state| all | state) & 1 != 0
    })
}

/// Makes these whole pages untouched, and zero, again.
///
/// # Safety
/// Nothing may rely on what they hold.
pub(super) unsafe fn discard(map: &MmapMut, pages: Range<usize>) {
    // SAFETY: the caller vouches for that. It fails only for locked pages, and we lock none.
    _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, pages.start, pages.len()) };
}
