//! benchdnn's shape files.

use super::*;

pub const SAMPLE: &str = include_str!("samples/benchdnn.txt");
pub const CONVOLUTIONS: &str = include_str!("samples/benchdnn-convolutions.txt");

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
    let (_, warnings) = read("--mode=P \\\n2x3:3x4\n0x3:3x4").unwrap();
    let skipped = "w, line 3: skipped an empty product (once)";
    assert_eq!(warnings, ["w, line 1: ignored the option --mode=P (once)", skipped]);
    assert!(refusal("2x3:3x4\n\n2x3:4x5").starts_with("w, line 3: expected sizes that agree"));
    assert!(refusal("2x3:3x4\n2x3").starts_with("w, line 2: expected [Bx]MxK:[Bx]KxN"));
}

#[test]
fn convolutions_have_names_and_weights_too() {
    let expected = [
        "1: conv 2x3x224x224 filters=64 kernel=7 stride=2 pad=3",
        "3: conv 256x56x56 filters=256 kernel=3 pad=1 groups=32",
        "1: conv 8x1x50 filters=8 kernel=1x5 dilation=1x2",
    ];
    assert_eq!(problems(CONVOLUTIONS), expected);
    let items = format::read(CONVOLUTIONS.as_bytes(), &Place::whole("w"), &mut drop).unwrap();
    assert!(items.iter().map(|it| &it.label).eq(["stem", "block 1:grouped", "sound"]));
}

#[test]
fn the_output_and_the_padding_follow_from_each_other() {
    for (axes, expected) in [
        ("ih8kh3", "8x8 filters=4 kernel=3"),
        ("ih8oh8kh3", "8x8 filters=4 kernel=3 pad=1"),
        ("ih8oh4kh3sh2", "8x8 filters=4 kernel=3 stride=2 pad=0x0x1x1"),
        ("ih8oh4kh1sh2", "8x8 filters=4 kernel=1 stride=2"),
        ("ih8oh8kh3dh1", "8x8 filters=4 kernel=3 dilation=2 pad=2"),
        ("ih8iw9kh1kw7pw3", "8x9 filters=4 kernel=1x7 pad=0x3"),
    ] {
        assert_eq!(problems(&format!("mb1ic3oc4{axes}")), [format!("1: conv 3x{expected}")]);
    }
}

#[test]
fn other_operations_are_not_taken_for_convolutions() {
    assert_eq!(problems("mb8ic256ih6oc1000n\"kh3\""), ["1: 8x1000x9216 f32 trans_b"]);
    let pooling = "mb1ic8ih8oh4kh2sh2";
    assert!(refusal(pooling).contains("its format is not known"));
    assert!(refusal(&format!("ic3ih8oc4kh3\n{pooling}")).starts_with("w, line 2: expected"));
    for wrong in ["ic3ih8oc4kh3zz1", "ic3oc4kh3", "ic3ih8oc4kh3kw3", "ic3ih8oc4kh3sh0"] {
        assert!(refusal(wrong).starts_with("w, line 1: expected a convolution"), "{wrong}");
    }
    let text = "--deconv ic3ih8oc4kh3\n--conv ic3id8oc4kd3\ng2ic3ih8oc4kh3 ic3ih8oc4kh1";
    let expected = [
        "w, line 1: skipped a problem of the driver --deconv (once)",
        "w, line 2: skipped a 3-D convolution (once)",
        "w, line 3: skipped a convolution, since groups is 2, which does not divide the 3 channels (once)",
    ];
    assert_eq!(read(text).unwrap().1, expected);
}

#[test]
fn the_largest_numbers_do_not_overflow() {
    let numbers = [i32::MIN, -1, i32::MAX];
    for case in 0..3usize.pow(6) {
        let [i, o, k, s, d, p] = [0, 1, 2, 3, 4, 5].map(|at| numbers[case / 3usize.pow(at) % 3]);
        for rest in [format!("oh{o}ph{p}"), format!("oh{o}"), format!("ph{p}")] {
            assert!(read(format!("ic1oc1ih{i}kh{k}sh{s}dh{d}{rest}")).is_err());
        }
    }
}
