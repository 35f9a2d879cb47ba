//! A primitive's attributes, in one spelling.
//!
//! Logs up to version 2.2 have `oscale:0:2;post_ops:'sum;eltwise_relu;';`, and later ones
//! `attr-oscale:0:2 attr-post-ops:sum+eltwise_relu`. benchdnn has the latter as options.

/// The attributes that only allow what an exact kernel does anyway, or concern oneDNN's own memory.
const HARMLESS: [&str; 6] =
    ["scratchpad", "scratchpad-mode", "deterministic", "fpmath", "fpmath-mode", "acc-mode"];

/// Those that are read. The BLAS interface lists its leading dimensions here.
const READ: [&str; 6] = ["scales", "oscale", "zero-points", "post-ops", "lda", "ldb"];

/// Each entry of each attribute, with the attribute's name.
#[derive(Default)]
pub(in crate::workload) struct Attributes(Vec<(String, String)>);

impl Attributes {
    /// From the field of a log.
    pub fn parse(text: &str) -> Self {
        let (mut attributes, mut is_quoted) = (Self::default(), false);
        let parts = text.split(|c| {
            is_quoted ^= c == '\'';
            c == ' ' || c == ';' && !is_quoted
        });
        for part in parts.filter(|part| !part.is_empty()) {
            let (name, value) = part.split_once(':').unwrap_or((part, ""));
            attributes.add(name, value);
        }
        attributes
    }

    pub fn add(&mut self, name: &str, value: &str) {
        let name = name.trim_start_matches("attr-").replace('_', "-");
        // Within quotes, `_` joined the entries of all attributes but the post-ops.
        let joiner = if value.starts_with('\'') && name != "post-ops" { '_' } else { ';' };
        // The `+` of an exponent, as in `3.4e+38`, joins nothing.
        let (mut earlier, mut last) = (' ', ' ');
        let entries = value.trim_matches(['\'', '"', ';']).split(|c| {
            let is_sign = last == 'e' && earlier.is_ascii_digit();
            (earlier, last) = (last, c);
            c == joiner || c == '+' && !is_sign
        });
        self.0.extend(entries.map(|entry| (name.clone(), entry.trim_matches('\'').to_owned())));
    }

    /// Those of one attribute, in order.
    pub fn entries(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let own = self.0.iter().filter(move |(known, entry)| known == name && !entry.is_empty());
        own.map(|(_, entry)| entry.as_str())
    }

    /// The names of those that may change the result, and are not read.
    pub(super) fn unknown(&self) -> impl Iterator<Item = &str> {
        let names = self.0.chunk_by(|a, b| a.0 == b.0).map(|entries| entries[0].0.as_str());
        names.filter(|name| !HARMLESS.contains(name) && !READ.contains(name))
    }
}

/// A mask, or one of benchdnn's policies as it applies to a post-op's operand.
pub(super) fn mask(text: &str) -> Option<u32> {
    match text {
        "common" | "host_scalar" => Some(0),
        "per_oc" => Some(2),
        "per_tensor" => Some(u32::MAX),
        _ => match text.strip_prefix("per_dim_") {
            Some(dims) => dims.chars().try_fold(0, |mask, dim| Some(mask | 1 << dim.to_digit(10)?)),
            None => text.parse().ok(),
        },
    }
}
