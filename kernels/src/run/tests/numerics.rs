//! Results at the edges of each type.

use super::*;
use crate::{
    ElementType::*,
    operand::Role::{self, A, B},
    run::data::TestOperands,
};

/// Checks likely configs of each family on operands that `fill` has changed.
fn check_on(problem: &Problem, fill: impl Fn(&mut TestOperands)) -> f64 {
    let sizes = problem.largest_sizes();
    let mut operands = TestOperands::random(problem, sizes, TestValues::Exact, 3).unwrap();
    fill(&mut operands);
    let testbed = Arc::new(
        Testbed::holding(problem, sizes, operands, TestValues::Exact, Placement::End).unwrap(),
    );
    for config in likely_configs(problem, &Target::typical(host()), 7) {
        let verdict =
            testbed.load(&generate(problem, &config, host()).unwrap()).unwrap().check().map(drop);
        assert_eq!(verdict, Ok(()), "{problem} {config}");
    }
    testbed.expected.c.get([0; 4])
}

fn bytes(dtype: ElementType, k: u64) -> Problem {
    Problem { dtype, b_dtype: I8, ..Problem::new(3, 17, k) }
}

fn fill_with(a: u8, b: u8) -> impl Fn(&mut TestOperands) {
    move |operands| {
        operands[A].bytes.fill(a);
        operands[B].bytes.fill(b);
    }
}

#[test]
fn the_extremes_of_bytes_do_not_saturate() {
    assert_eq!(check_on(&bytes(I8, 67), fill_with(0x80, 0x80)), 67.0 * 128.0 * 128.0);
    assert_eq!(check_on(&bytes(U8, 67), fill_with(0xff, 0x80)), 67.0 * 255.0 * -128.0);
    assert_eq!(check_on(&bytes(U8, 67), fill_with(0xff, 0x7f)), 67.0 * 255.0 * 127.0);
}

/// K is three times as deep as a split sum may be.
#[test]
fn the_extremes_of_7_bits_do_not_saturate() {
    for (dtype, a, b) in
        [(U8, 0xff, 64), (U8, 0xff, -64), (U8, 0xff, 1), (I8, 0x7f, 64), (I8, 0x80, -64_i8)]
    {
        let problem = Problem { b_bits: 7, ..bytes(dtype, 1536) };
        let expected = 1536.0 * dtype.read(&[a], 0) * f64::from(b);
        assert_eq!(check_on(&problem, fill_with(a, b.cast_unsigned())), expected);
    }
}

#[test]
fn a_sum_beyond_i32_wraps() {
    assert_eq!(check_on(&bytes(I8, 1 << 17), fill_with(0x80, 0x80)), f64::from(i32::MIN));
}

#[test]
fn requant_rounds_halves_to_even() {
    let problem = Problem { epilogue: "requant".parse().unwrap(), ..bytes(I8, 1) };
    let [scales, zero_point] =
        ["requant", "zero_point"].map(|name| Role::Epilogue { name, earlier: 0 });
    for (product, rounded) in [(1, 0.0), (3, 2.0), (5, 2.0), (-3i8, -2.0)] {
        let result = check_on(&problem, |operands| {
            fill_with(product.cast_unsigned(), 1)(operands);
            (0..17).for_each(|column| operands[scales].set([0, 0, column, 0], 0.5));
            operands[zero_point].set([0; 4], 0.0);
        });
        assert_eq!(result, rounded);
    }
}

/// The reference has them only in their own row and column, so padding must not spread them.
#[test]
fn nan_and_infinity_propagate_and_stay_in_place() {
    for epilogue in ["none", "relu", "clamp(-1:1)"] {
        let problem = Problem { epilogue: epilogue.parse().unwrap(), ..Problem::new(7, 19, 11) };
        let first = check_on(&problem, |operands| {
            operands[A].set([0, 0, 0, 10], f64::NAN);
            operands[A].set([0, 6, 0, 0], f64::INFINITY);
            operands[B].set([0, 0, 18, 10], f64::NEG_INFINITY);
        });
        assert!(first.is_nan());
    }
}

/// Winograd's transforms mix the pixels of several windows.
#[test]
fn a_nan_stays_in_the_windows_that_hold_it() {
    let problem: Problem = "conv 32x10x10 filters=32 kernel=3 pad=1".parse().unwrap();
    assert!(likely_configs(&problem, &Target::typical(host()), 7).iter().any(|it| it.winograd));
    let first = check_on(&problem, |operands| {
        [0, 35, 72].into_iter().for_each(|pixel| operands[A].set([0, pixel, 0, 3], f64::NAN));
    });
    assert!(first.is_nan());
}

/// The reference allows the documented error, and one rounding of the result.
#[test]
fn the_smooth_activations_keep_their_error_bound() {
    const POINTS: usize = 100_001;
    let steps = [("gelu", 12.5), ("gelu_tanh", 12.5), ("silu", 12.5), ("silu", 100.0)];
    for ((step, end), dtype) in steps.into_iter().flat_map(|it| [(it, F32), (it, F64)]) {
        let epilogue = step.parse().unwrap();
        let problem =
            Problem { dtype, b_dtype: dtype, epilogue, ..Problem::new(1, POINTS as u64, 1) };
        check_on(&problem, |operands| {
            operands[A].set([0; 4], 1.0);
            let x = |index: usize| (index as f64 / 5e4 - 1.0) * end;
            (0..POINTS).for_each(|index| operands[B].set([0, 0, index, 0], x(index)));
            [1e30, -1e30, 1e-30, f64::NAN]
                .into_iter()
                .enumerate()
                .for_each(|(index, x)| operands[B].set([0, 0, index, 0], x));
        });
    }
}
