//! Grouped weights as ggml's blocks. A group that is longer than a block repeats its scale.

use half::f16;

use crate::groups::Weights;

/// The weights in a block.
pub const LENGTH: usize = 32;

// Values of `enum ggml_type`.
const Q4_0: i32 = 2;
const Q8_0: i32 = 8;

pub struct Blocks {
    pub kind: i32,
    pub bytes: Vec<u8>,
}

/// A block is its scale, then its levels. Q4_0 has the second half of those in the high nibbles.
pub fn encode(weights: &Weights, n: usize, k: usize) -> Blocks {
    let (has_nibbles, mut bytes) = (weights.groups.has_nibbles, Vec::new());
    for j in 0..n {
        for first in (0..k).step_by(LENGTH) {
            let level = |i| weights.level(first + i, j) as u8;
            bytes.extend(f16::from_f32(weights.scale(first, j)).to_ne_bytes());
            match has_nibbles {
                true => {
                    bytes.extend((0..LENGTH / 2).map(|i| level(i) | level(i + LENGTH / 2) << 4))
                }
                false => bytes.extend((0..LENGTH).map(level)),
            }
        }
    }
    Blocks { kind: if has_nibbles { Q4_0 } else { Q8_0 }, bytes }
}
