//! What must hold for every format.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

const SAMPLES: [&str; 11] = [
    benchdnn_options::SAMPLE,
    mlir_text::MEMREFS,
    other_tables::SAMPLE,
    benchdnn::SAMPLE,
    benchdnn::CONVOLUTIONS,
    convolution_log::SAMPLE,
    convolution_table::SAMPLE,
    mkl::SAMPLE,
    mlir::SAMPLE,
    mlir_convolutions::SAMPLE,
    onednn::SAMPLE,
];

#[test]
fn line_ends_and_encodings_make_no_difference() {
    for sample in SAMPLES {
        let marked = format!("\u{feff}{}", sample.replace('\n', "\r\n"));
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for variant in [marked.as_bytes(), &wide, sample.replace('\n', "\r").as_bytes()] {
            assert_eq!(read(variant).unwrap(), read(sample).unwrap());
        }
    }
}

#[test]
fn damage_gives_an_error_or_valid_problems() {
    let insertions =
        ["", "0", "1", "x", "x1", ",", ":", "(", "é", "\n", "\"", "18446744073709551615"];
    let mut rng = StdRng::seed_from_u64(0);
    for sample in SAMPLES.iter().cycle().take(8800) {
        let mut bytes = sample.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..4) {
            let start = rng.random_range(0..bytes.len());
            let end = bytes.len().min(start + rng.random_range(0..4));
            bytes.splice(start..end, insertions.choose(&mut rng).unwrap().bytes());
        }
        for item in format::read(&bytes[..], &Place::whole("w"), &mut drop).unwrap_or_default() {
            assert_eq!(item.problem.clone().normalized(), Ok(item.problem));
            assert!(item.weight > 0.0 && item.weight.is_finite());
        }
    }
}
