//! Maps a kernel's bytes as executable memory, and calls its functions.
//!
//! The memory is never writable and executable at once.

#![allow(unsafe_code, reason = "calling generated code")]

use std::mem::transmute;

use memmap2::{Mmap, MmapMut};

use super::RunError;
use crate::{Entry, Isa, Kernel, ir::Function, isa::Code, kernel::FunctionSpan};

/// Enough for any entry, even with the longest epilogue and every number dynamic.
const MOST_ARGUMENTS: usize = 32;

/// The bits of an argument, by the kind of register in which it is passed.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Word(usize),
    Float(u64),
}

impl Argument {
    pub fn bits(self) -> u64 {
        match self {
            Self::Word(word) => word as u64,
            Self::Float(bits) => bits,
        }
    }
}

impl From<usize> for Argument {
    fn from(word: usize) -> Self {
        Self::Word(word)
    }
}

/// Mapped code. It exists only if this CPU has the code's instruction set.
pub(super) struct Executable {
    code: Mmap,
    spans: Vec<FunctionSpan>,
}

/// An entry with its arguments.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    code: &'a [u8],
    arguments: [usize; MOST_ARGUMENTS],
    count: usize,
    floats: [f64; 2],
}

impl Executable {
    pub fn new(kernel: &Kernel) -> Result<Self, RunError> {
        Self::map(kernel.isa, &kernel.bytes, kernel.spans.clone())
    }

    /// Maps a single function, as [`Entry::Run`]. It must be valid, and fit the registers.
    pub fn of_function(isa: Isa, function: &Function) -> Result<Self, RunError> {
        let Code { bytes, text_len } =
            isa.encode(function).expect("the loops of `limits` are valid");
        let whole = FunctionSpan { entry: Entry::Run, span: 0..bytes.len(), text_end: text_len };
        Self::map(isa, &bytes, vec![whole])
    }

    fn map(isa: Isa, bytes: &[u8], spans: Vec<FunctionSpan>) -> Result<Self, RunError> {
        let missing = isa.missing_on_host();
        if !missing.is_empty() {
            return Err(RunError::Unsupported { isa, missing });
        }
        let mut code = MmapMut::map_anon(bytes.len())?;
        code.copy_from_slice(bytes);
        let code = code.make_exec()?;
        #[cfg(target_arch = "aarch64")]
        flush_instructions(&code);
        Ok(Self { code, spans })
    }

    /// The code of an entry that the kernel has.
    pub fn code(&self, entry: Entry) -> &[u8] {
        let found = self.spans.iter().find(|known| known.entry == entry);
        &self.code[found.expect("the problem has this entry").span.clone()]
    }

    pub fn call(&self, entry: Entry, values: impl IntoIterator<Item: Into<Argument>>) -> Call<'_> {
        Call::new(self.code(entry), values)
    }
}

/// Makes freshly written code visible to instruction fetches, as x86 does by itself.
#[cfg(target_arch = "aarch64")]
fn flush_instructions(code: &[u8]) {
    unsafe extern "C" {
        /// From the C compiler's run-time library.
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped and readable, and its contents do not change.
    unsafe { __clear_cache(range.start, range.end) }
}

impl<'a> Call<'a> {
    /// Of the function that starts at this code.
    pub fn new(code: &'a [u8], values: impl IntoIterator<Item: Into<Argument>>) -> Self {
        let mut call = Self { code, arguments: [0; MOST_ARGUMENTS], count: 0, floats: [0.0; 2] };
        let mut floats = 0;
        for value in values {
            match value.into() {
                Argument::Word(word) => {
                    call.arguments[call.count] = word;
                    call.count += 1;
                }
                Argument::Float(bits) => {
                    call.floats[floats] = f64::from_bits(bits);
                    floats += 1;
                }
            }
        }
        call
    }

    /// The same call, with another value for one argument.
    pub fn with(mut self, position: usize, value: usize) -> Self {
        self.arguments[position] = value;
        self
    }

    /// Calls it several times, and returns the last result. Callers clean up the stack in both
    /// calling conventions, and count floats apart from integers, so spare arguments do no harm.
    ///
    /// # Safety
    /// The arguments must be as the entry's contract asks, and nothing else may use what it writes.
    pub unsafe fn repeat(&self, times: usize) -> usize {
        macro_rules! call_with {
            ($($index:literal)*) => {{
                type Function = unsafe extern "C" fn(f64, f64, $(call_with!(@word $index)),*) -> usize;
                // SAFETY: the code is executable and follows the C convention; the caller
                // vouches for the arguments.
                (0..times).fold(0, |_, _| unsafe {
                    let function = transmute::<*const u8, Function>(self.code.as_ptr());
                    function(self.floats[0], self.floats[1], $(self.arguments[$index]),*)
                })
            }};
            (@word $index:literal) => { usize };
        }
        // A tiny kernel takes nanoseconds, so it is not handed many more arguments than it has.
        match self.count {
            ..=6 => call_with!(0 1 2 3 4 5),
            7..=10 => call_with!(0 1 2 3 4 5 6 7 8 9),
            11..=14 => call_with!(0 1 2 3 4 5 6 7 8 9 10 11 12 13),
            _ => call_with!(
                0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
            ),
        }
    }
}

impl Kernel {
    /// The kernel with other machine code for one entry. It lets a test of the checks plant a
    /// kernel that is wrong, crashes or hangs.
    ///
    /// # Safety
    /// Loading and running the result runs that code.
    #[doc(hidden)]
    pub unsafe fn with_code(mut self, entry: Entry, code: &[u8]) -> Self {
        self.spans.retain(|known| known.entry != entry);
        self.append(entry, &Code { bytes: code.to_vec(), text_len: code.len() });
        self
    }
}
