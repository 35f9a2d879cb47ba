//! The facts about a CPU core from which the default config is derived.
//!
//! Ports and ways are as in the vendors' optimisation manuals. A core is found by its family and model
//! numbers, not by asking the host, so a machine has the same defaults wherever it is queried.

use crate::host::parse_signature;

/// Execution ports of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ports {
    count: u32,
    /// What all of them take in a cycle.
    bytes: u32,
}

impl Ports {
    /// The operations in a cycle. Wide vectors may take several ports, or one for several cycles.
    pub fn rate(self, vector_bytes: u32) -> f64 {
        f64::from(self.count).min(f64::from(self.bytes) / f64::from(vector_bytes))
    }
}

/// One kind of core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Core {
    pub multiply_adds: Ports,
    /// Those that multiply integers.
    pub integer_multiplies: Ports,
    /// Cycles from one multiply-add to the next on the same accumulator.
    pub latency: u32,
    /// For vectors, from the first-level cache.
    pub loads: Ports,
    /// The size of the first-level cache over its ways. Addresses this far apart share a set.
    pub way_bytes: u64,
    /// The bytes in a cycle that the second level and the last sustain for one core, roughly.
    pub cache_bandwidths: [u32; 2],
    /// The sequential streams that its prefetchers follow. Only Intel states this. The others get
    /// what Zen 2 shows.
    pub streams: u32,
}

const fn ports(count: u32, bytes: u32) -> Ports {
    Ports { count, bytes }
}

pub(crate) const SKYLAKE: Core = Core {
    multiply_adds: ports(2, 64),
    integer_multiplies: ports(2, 64),
    latency: 4,
    loads: ports(2, 64),
    way_bytes: 4096,
    cache_bandwidths: [29, 18],
    streams: 32,
};
const HASWELL: Core =
    Core { integer_multiplies: ports(1, 32), latency: 5, cache_bandwidths: [25, 14], ..SKYLAKE };
const ICE_LAKE: Core = Core { loads: ports(2, 128), cache_bandwidths: [48, 21], ..SKYLAKE };
pub(crate) const ALDER_LAKE: Core = Core { loads: ports(3, 96), ..ICE_LAKE };
/// Ice Lake's servers too. Their mesh makes the last level slow for a single core.
pub(crate) const SKYLAKE_SERVER: Core = Core {
    multiply_adds: ports(2, 128),
    integer_multiplies: ports(2, 128),
    cache_bandwidths: [48, 8],
    ..ICE_LAKE
};
const SAPPHIRE_RAPIDS: Core = Core { loads: ports(3, 128), ..SKYLAKE_SERVER };

/// Zen 4 too, which runs AVX-512 on these same units.
const ZEN_3: Core = Core { cache_bandwidths: [32, 24], streams: 8, ..SKYLAKE };
const ZEN_2: Core = Core { integer_multiplies: ports(1, 32), latency: 5, ..ZEN_3 };
const ZEN: Core = Core {
    multiply_adds: ports(2, 32),
    integer_multiplies: ports(1, 16),
    loads: ports(2, 32),
    ..ZEN_2
};
const ZEN_5: Core = Core {
    multiply_adds: ports(2, 128),
    integer_multiplies: ports(2, 128),
    loads: ports(2, 128),
    cache_bandwidths: [64, 24],
    ..ZEN_3
};

pub(crate) const NEOVERSE_N1: Core = Core {
    multiply_adds: ports(2, 32),
    integer_multiplies: ports(2, 32),
    latency: 4,
    loads: ports(2, 32),
    way_bytes: 16384,
    cache_bandwidths: [20, 8],
    streams: 8,
};
/// Apple's large cores are alike.
const NEOVERSE_V1: Core = Core {
    multiply_adds: ports(4, 64),
    integer_multiplies: ports(4, 64),
    loads: ports(3, 48),
    cache_bandwidths: [32, 12],
    ..NEOVERSE_N1
};

impl Core {
    /// By its family and model, as `host::signature` writes them.
    pub fn of_x86(signature: &str) -> Option<Self> {
        Some(match parse_signature(signature)? {
            [6, 0x3c | 0x3d | 0x3f | 0x45 | 0x46 | 0x47 | 0x4f | 0x56] => HASWELL,
            [6, 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6] => SKYLAKE,
            [6, 0x55 | 0x6a | 0x6c] => SKYLAKE_SERVER,
            [6, 0x7d | 0x7e | 0x8c | 0x8d | 0xa7] => ICE_LAKE,
            [6, 0x97 | 0x9a | 0xaa | 0xb7 | 0xba | 0xbf] => ALDER_LAKE,
            [6, 0x8f | 0xad | 0xae | 0xcf] => SAPPHIRE_RAPIDS,
            [0x17, ..0x30] => ZEN,
            [0x17, _] => ZEN_2,
            [0x19, _] => ZEN_3,
            [0x1a, _] => ZEN_5,
            _ => return None,
        })
    }

    /// By its implementer and part.
    pub fn of_arm(signature: &str) -> Option<Self> {
        Some(match parse_signature(signature)? {
            [0x41, 0xd0b | 0xd0c | 0xd49] => NEOVERSE_N1,
            [0x41, 0xd40 | 0xd4f] | [0x61, _] => NEOVERSE_V1,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_vectors_halve_the_rate_only_where_the_units_are_narrow() {
        let rates = |signature| {
            let core = Core::of_x86(signature).unwrap();
            [32, 64].map(|bytes| core.multiply_adds.rate(bytes))
        };
        assert_eq!([rates("25-17"), rates("6-85")], [[2.0, 1.0], [2.0, 2.0]]);
    }

    #[test]
    fn a_hidden_or_foreign_signature_is_no_core() {
        for signature in ["", "6", "6-x", "65-3340", "99-1"] {
            assert_eq!(Core::of_x86(signature), None);
        }
    }
}
