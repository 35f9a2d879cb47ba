//! Weights quantised in groups along K: their format, and the numbers that their bytes stand for.

use std::fmt;

use half::f16;
use rand::{RngExt, rngs::StdRng};
use serde::Deserialize;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ScaleType {
    #[default]
    F32,
    F16,
}

impl ScaleType {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
        }
    }

    /// Of either sign, and far enough apart that a neighbour's scale spoils the result.
    pub fn randomize(self, scales: &mut [u8], rng: &mut StdRng) {
        for bytes in scales.chunks_exact_mut(self.bytes()) {
            let scale = rng.random_range(0.01..0.04f32) * if rng.random() { 1.0 } else { -1.0 };
            match self {
                Self::F32 => bytes.copy_from_slice(&scale.to_ne_bytes()),
                Self::F16 => bytes.copy_from_slice(&f16::from_f32(scale).to_ne_bytes()),
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> f32 {
        match self {
            Self::F32 => bytemuck::pod_read_unaligned(bytes),
            Self::F16 => f16::from_bits(bytemuck::pod_read_unaligned(bytes)).to_f32(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Groups {
    /// So many weights share a scale.
    pub size: usize,
    /// Of each column of B. The last is padded.
    pub count: usize,
    /// `u4`, two a byte with the low nibble first. Otherwise `i8`.
    pub has_nibbles: bool,
    /// A byte for each group, of the weights' own signedness.
    pub has_zeros: bool,
    pub scale_type: ScaleType,
    /// Whether A may be rounded to 8 bits.
    pub rounds_a: bool,
}

impl Groups {
    pub fn bits(self) -> usize {
        if self.has_nibbles { 4 } else { 8 }
    }

    /// Of one group's weights.
    pub fn bytes(self) -> usize {
        self.size * self.bits() / 8
    }
}

impl fmt::Display for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", if self.has_nibbles { "u4" } else { "i8" }, self.size)?;
        let flags = [
            (self.scale_type == ScaleType::F16, "f16"),
            (self.has_zeros, "b_zero"),
            (self.rounds_a, "a_quant"),
        ];
        flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, flag)| write!(f, " {flag}"))
    }
}

/// The contents of a grouped B. A weight is its level less the zero point, times the scale.
pub struct Weights<'a> {
    pub groups: Groups,
    pub levels: &'a [u8],
    pub scales: &'a [u8],
    pub zeros: &'a [u8],
}

/// `k` and `j` are a row and a column of B.
impl Weights<'_> {
    pub fn level(&self, k: usize, j: usize) -> i16 {
        let index = j * self.groups.count * self.groups.size + k;
        match self.groups.has_nibbles {
            true => (self.levels[index / 2] >> (index % 2 * 4) & 15).into(),
            false => self.levels[index].cast_signed().into(),
        }
    }

    pub fn zero(&self, k: usize, j: usize) -> i16 {
        match (self.groups.has_zeros, self.groups.has_nibbles) {
            (true, true) => self.zeros[self.group(k, j)].into(),
            (true, false) => self.zeros[self.group(k, j)].cast_signed().into(),
            (false, true) => 8,
            (false, false) => 0,
        }
    }

    pub fn scale(&self, k: usize, j: usize) -> f32 {
        let size = self.groups.scale_type.bytes();
        self.groups.scale_type.decode(&self.scales[self.group(k, j) * size..][..size])
    }

    pub fn value(&self, k: usize, j: usize) -> f64 {
        f64::from(self.level(k, j) - self.zero(k, j)) * f64::from(self.scale(k, j))
    }

    /// Of the level and the zero point together, since a kernel may sum the two apart.
    pub fn magnitude(&self, k: usize, j: usize) -> f64 {
        let levels = self.level(k, j).abs() + self.zero(k, j).abs();
        f64::from(levels) * f64::from(self.scale(k, j).abs())
    }

    fn group(&self, k: usize, j: usize) -> usize {
        j * self.groups.count + k / self.groups.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(has_nibbles: bool, levels: &[u8], zeros: &[u8]) -> [f64; 4] {
        let (has_zeros, scale_type) = (!zeros.is_empty(), ScaleType::F32);
        let groups =
            Groups { size: 2, count: 1, has_nibbles, has_zeros, scale_type, rounds_a: false };
        let scales = bytemuck::cast_slice(&[1.0f32, -0.5]);
        let weights = Weights { groups, levels, scales, zeros };
        [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(k, j)| weights.value(k, j))
    }

    #[test]
    fn the_low_nibble_comes_first() {
        assert_eq!(values(true, &[0xf0, 0x29], &[]), [-8.0, 7.0, -0.5, 3.0]);
        assert_eq!(values(true, &[0xf0, 0x29], &[15, 1]), [-15.0, 0.0, -4.0, -0.5]);
    }

    #[test]
    fn bytes_and_their_zero_points_are_signed() {
        assert_eq!(values(false, &[0x80, 1, 0xfe, 4], &[]), [-128.0, 1.0, 1.0, -2.0]);
        assert_eq!(values(false, &[0x80, 1, 0xfe, 4], &[127, 0xfe]), [-255.0, -126.0, 0.0, -3.0]);
    }
}
