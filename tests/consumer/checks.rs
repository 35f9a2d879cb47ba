//! Calls the Rust module of checks.csv, rightly and wrongly.

#![deny(warnings)]

#[path = "out/kernels.rs"]
mod kernels;

use kernels::{Error, bytes, halves, heads, nibbles, r#type, update};

fn main() {
    if let Err(error) = kernels::target() {
        assert_eq!(r#type::pack_b(&[], 0, 0).unwrap_err(), error);
        return println!("{error}");
    }
    dense_slices_must_be_exact();
    strides_limit_the_sizes();
    every_operand_has_its_type();
    leading_dimensions_and_coefficients_are_arguments();
    grouped_weights_have_whole_groups();
    println!("{}", kernels::target().unwrap());
}

fn dense_slices_must_be_exact() {
    let (b, mut c) = (r#type::pack_b(&[1., 2., 3., 4., 5., 6.], 2, 3).unwrap(), [0.; 2]);
    r#type::run(&[1., 10., 100.], &b, &mut c, 1, 2, 3).unwrap();
    assert_eq!(c, [531., 642.]);
    for found in [2, 4] {
        let outcome = r#type::run(&vec![0.; found], &b, &mut c, 1, 2, 3);
        assert_eq!(outcome, Err(Error::Length { operand: "a", needed: 3, found }));
    }
    assert!(r#type::parts(&[0.; 6], &b, &mut c, 2, 2, 3).is_err());
    assert_eq!(r#type::run(&[0.; 4], &b, &mut c, 1, 2, 4), Err(Error::PackedForOtherSizes));
    assert_eq!(r#type::run(&[], &b, &mut [], 1 << 63, 2, 0), Err(Error::TooLarge(1 << 63)));
    r#type::run(&[], &r#type::pack_b(&[], 2, 0).unwrap(), &mut c, 1, 2, 0).unwrap();
    assert_eq!(c, [0.; 2]);
}

fn strides_limit_the_sizes() {
    let (b, mut c) = (heads::pack_b(&[1.; 6], 3).unwrap(), [9.; 60]);
    std::thread::scope(|scope| {
        for part in heads::parts(&[1.; 20], &b, &mut c, 2, 3).unwrap() {
            scope.spawn(|| part.run());
        }
    });
    assert_eq!(c[..], [2., 2., 2., 9., 2., 2., 2., 9., 9., 9., 9., 9.].repeat(5));
    let short = heads::run(&[1.; 20], &b, &mut c[..54], 2, 3);
    assert_eq!(short, Err(Error::Length { operand: "c", needed: 55, found: 54 }));
    assert_eq!(heads::run(&[1.; 40], &b, &mut [0.; 99], 4, 3), Err(Error::Overlap("c")));
    let wide = heads::pack_b(&[1.; 26], 13).unwrap();
    assert_eq!(heads::run(&[1.; 10], &wide, &mut [0.; 99], 1, 13), Err(Error::Overlap("c")));
}

fn leading_dimensions_and_coefficients_are_arguments() {
    let (a, b, mut c) = ([1., 2., 0., 3., 4.], [1., 10.], [100., 9., 200.]);
    update::run(&a, &b, &mut c, 3, 2, -1., 2.).unwrap();
    assert_eq!(c, [179., 9., 357.]);
    assert_eq!(update::run(&a, &b, &mut c, 1, 2, 1., 0.), Err(Error::Overlap("a")));
    assert_eq!(update::run(&a, &b, &mut c, 3, 1 << 63, 1., 0.), Err(Error::TooLarge(1 << 63)));
    assert!(matches!(update::run(&a, &b, &mut c, 4, 2, 1., 0.), Err(Error::Length { .. })));
}

fn grouped_weights_have_whole_groups() {
    let (b, mut c) = (nibbles::pack_b(&[0x53; 16], &[1., 100.], &[2, 1], 17).unwrap(), [0.]);
    nibbles::run(&[1.; 17], &b, &mut c, 17).unwrap();
    assert_eq!(c, [8. * (1. + 3.) + 100. * 2.]);
    let short = nibbles::pack_b(&[0x53; 9], &[1., 100.], &[2, 1], 17).unwrap_err();
    assert_eq!(short, Error::Length { operand: "b", needed: 16, found: 9 });
    let short = nibbles::pack_b(&[0x53; 16], &[1.], &[2, 1], 17).unwrap_err();
    assert_eq!(short, Error::Length { operand: "b_scale", needed: 2, found: 1 });
}

fn every_operand_has_its_type() {
    let mut c = [0_i8; 6];
    bytes::run(&[200; 8], &[-1; 12], &mut c, &[0, 400, 800], &[0.125; 3], &[1]).unwrap();
    assert_eq!(c, [-99, -49, 1, -99, -49, 1]);

    let (one, mut c) = (0x3f80_u16, [0.; 12]);
    let b = halves::pack_b(&[one; 24], &[1., 2., 3.]).unwrap();
    halves::run(&[1.; 16], &b, &mut c, &[1.; 12], &[1., -1.]).unwrap();
    assert_eq!(c[..], [5., 9., 13., -5., -9., -13.].repeat(2));
}
