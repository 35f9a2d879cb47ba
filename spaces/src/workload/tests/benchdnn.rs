//! benchdnn's shape files.

use super::*;

pub const SAMPLE: &str = include_str!("samples/benchdnn.txt");

#[test]
fn names_carry_weights() {
    assert_eq!(problems(SAMPLE), ["4: 6x20x30x8 f32", "3: 5x9x7 f32"]);
    let items = format::read(SAMPLE.as_bytes(), &Place::whole("w"), &mut drop).unwrap();
    assert_eq!(items[0].label, "block 1:scores");
}

#[test]
fn broadcasts_become_rows_shared_operands_or_calls() {
    assert_eq!(problems("3x5x7:1x7x9"), ["1: 15x9x7 f32"]);
    assert_eq!(problems("1x5x7:3x7x9"), ["1: 3x5x9x7 f32 stride_a=0"]);
    assert_eq!(problems("2x3x4x5x7:2x3x1x7x9"), ["1: 6x20x9x7 f32"]);
    assert_eq!(problems("2x3x5x7:1x3x7x9"), ["2: 3x5x9x7 f32"]);
}

#[test]
fn options_are_named_and_mistakes_have_their_line() {
    let (_, warnings) = read("--dt=u8:s8:f32 \\\n2x3:3x4\n0x3:3x4").unwrap();
    let skipped = "w, line 3: skipped an empty product (once)";
    assert_eq!(warnings, ["w, line 1: ignored the option --dt=u8:s8:f32 (once)", skipped]);
    assert!(refusal("2x3:3x4\n\n2x3:4x5").starts_with("w, line 3: expected sizes that agree"));
    assert!(refusal("2x3:3x4\n2x3").starts_with("w, line 2: expected [Bx]MxK:[Bx]KxN"));
}
