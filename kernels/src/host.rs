//! What the CPU on which Tilewright itself runs says about itself.

/// This CPU's vector features, by the names of Rust's `target_feature`. The list may grow, but
/// must not shrink: a machine's name depends on some of these.
pub fn features() -> Vec<&'static str> {
    native::features()
}

/// The numbers of this CPU's model, without the stepping or revision, which differs within one
/// delivery of nodes. It is empty if the system hides them.
pub fn signature() -> String {
    let version = native::version();
    version.map(|[family, model]| format!("{family}-{model}")).unwrap_or_default()
}

/// The two numbers of a [`signature`].
pub(crate) fn parse_signature(signature: &str) -> Option<[u16; 2]> {
    let (family, model) = signature.split_once('-')?;
    Some([family.parse().ok()?, model.parse().ok()?])
}

macro_rules! detected {
    ($is_detected:ident: $($name:tt)*) => {
        [$(std::arch::$is_detected!($name).then_some($name)),*].into_iter().flatten().collect()
    };
}

#[cfg(target_arch = "x86_64")]
mod native {
    pub fn features() -> Vec<&'static str> {
        detected!(is_x86_feature_detected: "avx2" "fma" "f16c" "avxvnni"
            "avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512vnni" "avx512bf16")
    }

    /// Family and model.
    pub fn version() -> Option<[u32; 2]> {
        let version = std::arch::x86_64::__cpuid(1).eax;
        let field = |shift: u32, bits: u32| (version >> shift) & ((1 << bits) - 1);
        Some([field(8, 4) + field(20, 8), field(16, 4) << 4 | field(4, 4)])
    }
}

#[cfg(target_arch = "aarch64")]
mod native {
    /// The first core stands for all, so that a CPU with two kinds of core has one identity.
    const MAIN_ID: &str = "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1";

    pub fn features() -> Vec<&'static str> {
        detected!(is_aarch64_feature_detected: "neon" "dotprod" "fp16" "bf16" "i8mm" "sve" "sve2")
    }

    /// Implementer and part.
    pub fn version() -> Option<[u32; 2]> {
        let text = std::fs::read_to_string(MAIN_ID).ok()?;
        let id = u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()?;
        Some([id >> 24, (id >> 4) & 0xfff])
    }
}
