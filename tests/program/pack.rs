//! `pack` and `unpack`.

use std::fs;

use crate::support::{Outcome, Sandbox};

const ROW_PAIRS: &str = r#"--encoding {"inner_dims_pos":[0],"inner_tiles":[2]}"#;

/// A `.npy` file of version 1.
pub fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}}}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

fn bytes_3x2() -> Vec<u8> {
    npy("'|i1'", "False", "(3, 2)", &[1, 2, 3, 4, 5, 6])
}

#[track_caller]
pub fn assert_holds(sandbox: &Sandbox, name: &str, shape: &str, data: &[u8]) {
    let file = fs::read(sandbox.path(name)).unwrap();
    let (header, found) = file.split_at(file.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    let header = String::from_utf8_lossy(header);
    assert!(header.contains(shape) && header.contains("False"), "{header}");
    assert_eq!(found, data);
}

#[test]
fn both_orders_pack_alike_and_unpack_again() {
    let sandbox = Sandbox::new();
    for input in [bytes_3x2(), npy("'|i1'", "True", "(3, 2)", &[1, 3, 5, 2, 4, 6])] {
        sandbox.write("in.npy", input);
        sandbox.run(&format!("pack in.npy packed.npy {ROW_PAIRS} --padding -1"));
        assert_holds(&sandbox, "packed.npy", "(2, 2, 2)", &[1, 3, 2, 4, 5, 255, 6, 255]);
        sandbox.run(&format!("unpack packed.npy out.npy {ROW_PAIRS} --shape 3,2"));
        assert_holds(&sandbox, "out.npy", "(3, 2)", &[1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn an_encoding_from_a_query_is_taken_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", bytes_3x2());
    let encoding = r#"{"inner_dims_pos":[1],"inner_tiles":[2],"swizzle":null,"element_type":"i8"}"#;
    sandbox.run(&format!("pack in.npy out.npy --encoding {encoding}"));
    assert_holds(&sandbox, "out.npy", "(3, 1, 2)", &[1, 2, 3, 4, 5, 6]);
}

#[test]
fn bad_files_are_refused() {
    let sandbox = Sandbox::new();
    let good = bytes_3x2();
    for (contents, cause) in [
        (good[..good.len() - 1].to_vec(), "in.npy: the file is truncated"),
        (good[..40].to_vec(), "truncated"),
        ([&good[..], b"xy"].concat(), "more bytes follow"),
        (b"1,2,3\n4,5,6\n".to_vec(), "not a .npy file"),
        (npy("'<U1'", "False", "(1,)", &[0; 4]), "the dtype '<U1' is not supported"),
        (npy("[('x', '<f4')]", "False", "(1,)", &[0; 4]), "is not supported"),
        (npy("'<f4'", "False", "(9999999999, 9999999999)", &[]), "truncated"),
    ] {
        sandbox.write("in.npy", contents);
        sandbox.refuses(&format!("pack in.npy out.npy {ROW_PAIRS}"), cause);
    }
    sandbox.refuses(&format!("pack missing.npy out.npy {ROW_PAIRS}"), "missing.npy");
}

#[test]
fn bad_options_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("in.npy", bytes_3x2());
    for (fields, cause) in [
        ("[0]", "a tile of 0"),
        ("[-1]", "-1"),
        ("[1000000000000000000]", "too large for memory"),
        (r#"[2],"outer_dims_perm":[0,0]"#, "is not a permutation"),
        (r#"[2],"outer_dim_perm":[1,0]"#, "unknown field `outer_dim_perm`"),
        (r#"[4],"swizzle":{"expand_shape":[[2,3]],"permutation":[1,0]}"#, "do not multiply"),
    ] {
        let encoding = format!(r#"{{"inner_dims_pos":[0],"inner_tiles":{fields}}}"#);
        sandbox.refuses(&format!("pack in.npy out.npy --encoding {encoding}"), cause);
    }
    sandbox
        .refuses(&format!("pack in.npy out.npy {ROW_PAIRS} --padding 0.5"), "the padding \"0.5\"");
    sandbox.refuses(&format!("pack in.npy ./in.npy {ROW_PAIRS}"), "overwrite the input");
    sandbox.refuses(&format!("unpack in.npy out.npy {ROW_PAIRS} --shape 7"), "packs to [4, 2]");
    sandbox.refuses(&format!("unpack in.npy out.npy {ROW_PAIRS} --shape 5,a"), "whole numbers");
}

#[test]
#[ignore = "needs Python with NumPy"]
fn random_layouts_agree_with_numpy() {
    let sandbox = Sandbox::new();
    let mut python = sandbox.tool("python3", "-c");
    python.args([include_str!("pack_with_numpy.py"), env!("CARGO_BIN_EXE_tilewright")]);
    assert_eq!(Outcome::of(&mut python, 0).stdout, "200 cases agree\n");
}
