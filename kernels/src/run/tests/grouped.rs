//! Quantised products at the edges of their types, and faults that their checks must find.

use super::*;
use crate::{
    operand::Role::{self, A, B, BScale, BZero},
    run::{data::TestOperands, expected::Expected},
};

const ROWS: usize = 5;
const COLUMNS: usize = 19;

/// Every kind of weights, with rounding allowed. K ends within the third group.
fn problems() -> impl Iterator<Item = Problem> {
    let weights =
        ["u4 b_group=32", "u4 b_group=256 b_zero", "i8 b_group=256", "i8 b_group=16 b_zero"];
    weights.into_iter().map(|weights| {
        let mut problem: Problem =
            format!("{ROWS}x{COLUMNS}x1 trans_b const_b a_quant=i8 b_dtype={weights}")
                .parse()
                .unwrap();
        problem.k = (3 * u64::from(problem.b_group.unwrap()) - 5).into();
        problem
    })
}

/// Of bytes and of floats, decoded by tiles and by panels.
fn kernels(problem: &Problem) -> impl Iterator<Item = (bool, Kernel)> {
    let ways = [true, false].into_iter().flat_map(|bytes| ["whole", "panel"].map(|it| (bytes, it)));
    ways.map(move |(bytes, pack_b)| {
        (bytes, kernel(problem, &format!(r#"{{"byte_products":{bytes},"pack_b":"{pack_b}"}}"#)))
    })
}

fn operands(problem: &Problem, values: TestValues) -> TestOperands {
    TestOperands::random(problem, problem.largest_sizes(), values, 1).unwrap()
}

fn testbed(problem: &Problem, operands: TestOperands, values: TestValues) -> Arc<Testbed> {
    let sizes = problem.largest_sizes();
    Testbed::holding(problem, sizes, operands, values, Placement::End).unwrap().into()
}

fn set_row(
    operands: &mut TestOperands,
    problem: &Problem,
    row: usize,
    value: impl Fn(usize) -> f64,
) {
    (0..problem.k.largest() as usize).for_each(|k| operands[A].set([0, row, 0, k], value(k)));
}

/// The verdict on a kernel, and the rows of its C.
fn run(testbed: &Arc<Testbed>, kernel: &Kernel) -> (Result<(), Mismatch>, Vec<Vec<f64>>) {
    let verdict = testbed.load(kernel).unwrap().check().map(drop);
    let c = testbed.lock_c();
    let element = |index| ElementType::F32.read(c.bytes(), index);
    (verdict, (0..ROWS).map(|row| (row * COLUMNS..).take(COLUMNS).map(element).collect()).collect())
}

#[test]
fn zeros_outliers_and_tiny_values_keep_the_bound() {
    for problem in problems() {
        let mut operands = operands(&problem, TestValues::Real);
        set_row(&mut operands, &problem, 0, |_| 0.0);
        set_row(&mut operands, &problem, 1, |k| k as f64 * 1e-42);
        set_row(&mut operands, &problem, 2, |k| k as f64 * 1e-32);
        operands[A].set([0, 3, 0, 7], 1e30);
        let testbed = testbed(&problem, operands, TestValues::Real);
        for (_, kernel) in kernels(&problem) {
            let (verdict, c) = run(&testbed, &kernel);
            assert_eq!((verdict, &c[0][..]), (Ok(()), &[0.0; COLUMNS][..]), "{problem}");
        }
    }
}

/// Its group meets weights that are all zero, so the tolerance has nothing of the outlier in it.
#[test]
fn an_outlier_spoils_only_its_own_group() {
    for problem in problems() {
        let mut operands = operands(&problem, TestValues::Exact);
        operands[A].set([0; 4], 3.3e30);
        for (column, k) in
            (0..COLUMNS).flat_map(|it| (0..problem.b_group.unwrap()).map(move |k| (it, k)))
        {
            let position = [0, 0, column, k as usize];
            let zero = problem
                .common_zero_point()
                .map_or_else(|| operands[BZero].get(position), f64::from);
            operands[B].set(position, zero);
        }
        let testbed = testbed(&problem, operands, TestValues::Exact);
        kernels(&problem).for_each(|(_, it)| assert_eq!(run(&testbed, &it).0, Ok(()), "{problem}"));
    }
}

#[test]
fn nan_and_infinity_fill_their_own_row_and_no_other() {
    for problem in problems() {
        let clean = testbed(&problem, operands(&problem, TestValues::Real), TestValues::Real);
        let mut operands = operands(&problem, TestValues::Real);
        operands[A].set([0, 1, 0, problem.k.largest() as usize - 1], f64::NAN);
        operands[A].set([0, 3, 0, 2], f64::NEG_INFINITY);
        let spoilt = testbed(&problem, operands, TestValues::Real);
        for (is_rounded, kernel) in kernels(&problem) {
            let ((_, c), (_, usual)) = (run(&spoilt, &kernel), run(&clean, &kernel));
            assert!([0, 2, 4].iter().all(|&row| c[row] == usual[row]), "{problem}");
            assert!(c[1].iter().all(|it| it.is_nan()), "{problem}");
            assert!(
                c[3].iter().all(|it| it.is_nan() || (!is_rounded && it.is_infinite())),
                "{problem}"
            );
        }
    }
}

#[test]
fn the_extremes_of_levels_do_not_saturate() {
    for (problem, byte) in
        problems().flat_map(|it| [0, 0x7f, 0x80, 0xff].map(|byte| (it.clone(), byte)))
    {
        let mut operands = operands(&problem, TestValues::Exact);
        (0..ROWS)
            .for_each(|row| set_row(&mut operands, &problem, row, |_| [127.0, -127.0][row % 2]));
        operands[B].bytes.fill(byte);
        // With other scales, such sums would have more than 24 bits.
        operands[BScale].bytes.as_chunks_mut().0.fill(1_f32.to_ne_bytes());
        let testbed = testbed(&problem, operands, TestValues::Exact);
        kernels(&problem).for_each(|(_, it)| assert_eq!(run(&testbed, &it).0, Ok(()), "{problem}"));
    }
}

/// With a single weight in each column, the bound is that of one value of A.
#[test]
fn a_is_rounded_to_the_nearest_step() {
    let problem: Problem =
        format!("{ROWS}x{COLUMNS}x32 trans_b const_b a_quant=i8 b_dtype=i8 b_group=32")
            .parse()
            .unwrap();
    let mut operands = operands(&problem, TestValues::Real);
    operands[B].bytes.fill(0);
    (0..COLUMNS).for_each(|column| operands[B].set([0, 0, column, column], 1.0));
    let testbed = testbed(&problem, operands, TestValues::Real);
    kernels(&problem).for_each(|(_, kernel)| assert_eq!(run(&testbed, &kernel).0, Ok(())));
}

/// A kernel that misreads one value gives what a right one gives for operands with that fault.
fn assert_found(problem: &Problem, faults: impl IntoIterator<Item = (Role, [usize; 4])>) {
    let (sizes, values) = (problem.largest_sizes(), TestValues::Exact);
    let expected = Expected::new(problem, sizes, &operands(problem, values), values).unwrap();
    let kernel = kernel(problem, "{}");
    let verdict = |operands| {
        let testbed = testbed(problem, operands, values);
        testbed.load(&kernel).unwrap().check().unwrap();
        expected.compare(testbed.lock_c().bytes())
    };
    assert_eq!(verdict(operands(problem, values)), Ok(()));
    for (role, position) in faults {
        let mut operands = operands(problem, values);
        let right = operands[role].get(position);
        operands[role].set(position, if right > 0.0 { right - 1.0 } else { right + 1.0 });
        let is_found = matches!(verdict(operands), Err(Mismatch::Element { .. }));
        assert!(is_found, "{problem} {role:?} {position:?}");
    }
}

#[test]
fn one_wrong_nibble_scale_or_zero_point_is_found() {
    let positions = [[0, 0, 0, 0], [0, 0, 7, 2051], [0, 0, 18, 4095]];
    for problem in problems().filter(|it| it.b_zero) {
        let faults = [B, BScale, BZero].map(|role| positions.map(|at| (role, at)));
        assert_found(&Problem { k: 4096.into(), ..problem }, faults.concat());
    }
}

#[test]
fn a_lone_row_shows_a_wrong_nibble_at_every_depth() {
    for a_quant in ["i8", "none"] {
        let words = format!("1x3x128 trans_b const_b b_dtype=u4 b_group=32 a_quant={a_quant}");
        assert_found(&words.parse().unwrap(), (0..128).map(|k| (B, [0, 0, 1, k])));
    }
}

/// A result that saturates would hide any fault in its sum.
#[test]
fn most_requantised_results_are_short_of_saturating() {
    let columns = Problem { b_group: None, a_quant: None, ..problems().nth(2).unwrap() };
    for problem in problems().chain([columns]) {
        let problem = Problem { epilogue: "requant".parse().unwrap(), ..problem };
        let (sizes, values) = (problem.largest_sizes(), TestValues::Exact);
        let c = Expected::new(&problem, sizes, &operands(&problem, values), values).unwrap().c;
        let results = (0..ROWS * COLUMNS).map(|at| c.get([0, at / COLUMNS, at % COLUMNS, 0]));
        let saturated = results.filter(|it| it.abs() >= 127.0).count();
        assert!(saturated < ROWS * COLUMNS / 2, "{problem}: {saturated}");
    }
}

/// Each has the `pack_b` of a kernel that lays one thing out otherwise, in a buffer of the same size.
#[test]
#[allow(unsafe_code, reason = "planting a wrong kernel")]
fn a_kernel_that_misreads_its_layout_is_found() {
    let words = "3x32x256 trans_b const_b a_quant=i8 b_dtype=u4 b_group=32 b_zero";
    let problem: Problem = words.parse().unwrap();
    let with = |knobs: &str| {
        kernel(&problem, &format!(r#"{{"tile_m":1,"tile_n":32,"panel_n":32,{knobs}}}"#))
    };
    let sound = with(r#""nibbles":"k","group_scales":"apart""#);
    assert_eq!(check(&sound, problem.largest_sizes()), Ok(()));
    for knobs in
        [r#""nibbles":"n","group_scales":"apart""#, r#""nibbles":"k","group_scales":"inline""#]
    {
        let other = with(knobs);

        // SAFETY: both layouts have the same size.
        let planted =
            unsafe { sound.clone().with_code(Entry::PackB, code_of(&other, Entry::PackB)) };
        assert!(
            matches!(check(&planted, problem.largest_sizes()), Err(Mismatch::Element { .. })),
            "{knobs}"
        );
    }
}
