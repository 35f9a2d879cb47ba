//! The limit that memory sets: merely reading the inputs. Software prefetches can beat it a little.

use super::Contender;
use crate::{
    operands::Operands,
    shape::{A, B},
    team::Team,
};

pub const NAME: &str = "reading";

/// Unless they are cold, smaller inputs stay in the caches near a core, where reading is no limit.
const LEAST_READ_BYTES: usize = 1 << 20;

const LINE: usize = 64;
const PAGE: usize = 4096;

/// Ways to read large or cold inputs once. Some CPUs prefetch one stream best, and others several.
pub fn readers<'a>(on: &'a Operands, team: Team, is_cold: bool) -> Vec<Contender<'a>> {
    let inputs = Runs::of_inputs(on);
    if !is_cold && inputs.iter().map(Runs::all_bytes).sum::<usize>() <= LEAST_READ_BYTES {
        return Vec::new();
    }
    vec![reader::<1>(&inputs, team), reader::<4>(&inputs, team), reader::<8>(&inputs, team)]
}

fn reader<'a, const STREAMS: usize>(inputs: &[Runs], team: Team) -> Contender<'a> {
    let inputs = inputs.to_vec();
    let work = move |_, share| inputs.iter().for_each(|runs| runs.read::<STREAMS>(share, team));
    // SAFETY: the threads only read.
    Contender::new(NAME, move || unsafe { team.share(team.threads, &work) })
}

/// An operand as equal runs of bytes: its rows if whole cache lines lie between them, else pages.
#[derive(Clone, Copy)]
struct Runs {
    start: *const u8,
    count: usize,
    bytes: usize,
    pitch: usize,
}

impl Runs {
    /// Of A, unless a convolution reads only some of it, and of B, the scales and the zero points.
    fn of_inputs(on: &Operands) -> Vec<Self> {
        let [scales, zeros] = on.shape.scale_and_zero_bytes();
        let dense = [Self::dense(on.scales.start(), scales), Self::dense(on.zeros.start(), zeros)];
        let skips_pixels = on.shape.conv.as_ref().is_some_and(|conv| conv.skips_pixels());
        let first = if skips_pixels { B } else { A };
        let all = (first..=B).map(|operand| Self::of(on, operand)).chain(dense);
        all.flatten().filter(|runs| runs.all_bytes() > 0).collect()
    }

    fn of(on: &Operands, operand: usize) -> Vec<Self> {
        let (start, storage) = (on.memories[operand].start(), on.shape.storage()[operand]);
        let [bytes, pitch] = [storage.columns, storage.leading].map(|n| n * storage.dtype.bytes());
        let count = on.shape.members(operand) * storage.rows;
        if pitch - bytes >= LINE {
            vec![Self { start, count, bytes, pitch }]
        } else {
            Self::dense(start, count * pitch)
        }
    }

    /// The whole pages, and what is left.
    fn dense(start: *const u8, bytes: usize) -> Vec<Self> {
        let (count, rest) = (bytes / PAGE, bytes % PAGE);
        let pages = Self { start, count, bytes: PAGE, pitch: PAGE };
        vec![
            pages,
            Self { start: start.wrapping_add(count * PAGE), count: 1, bytes: rest, ..pages },
        ]
    }

    fn all_bytes(&self) -> usize {
        self.count * self.bytes
    }

    /// Loads a byte of each cache line in one thread's share, which brings in the whole line.
    fn read<const STREAMS: usize>(self, share: usize, team: Team) {
        let [first, end] = [share, share + 1].map(|share| share * self.count / team.threads);
        let length = (end - first).div_ceil(STREAMS);
        for step in 0..length {
            let runs: [usize; STREAMS] =
                std::array::from_fn(|stream| (first + stream * length + step).min(end - 1));
            let starts = runs.map(|run| self.start.wrapping_add(run * self.pitch));
            for line in 0..self.bytes.div_ceil(LINE) {
                for start in starts {
                    // SAFETY: every run lies within the operand, which outlives its reader.
                    unsafe { start.add(line * LINE).read_volatile() };
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::shape::Shape;

    #[test]
    fn nibbles_scales_and_zero_points_are_all_read() {
        let shape = Shape::grouped_example(json!({"b_zero": true, "scale_dtype": "f16"}));
        let on = Operands::random(&shape, 0).unwrap();
        let bytes: usize = Runs::of_inputs(&on).iter().map(Runs::all_bytes).sum();
        assert_eq!(bytes, 3 * 1000 * 4 + 20 * 32 * (16 + 2 + 1));
    }
}
