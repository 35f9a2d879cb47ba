//! The checks themselves: they must fail for a kernel that is wrong.

use super::*;
#[cfg(target_arch = "x86_64")]
use crate::operand::Role;

/// A kernel for `problem` that runs the code of one for `other`.
#[allow(unsafe_code, reason = "planting a wrong kernel")]
fn impostor(problem: &Problem, other: &Problem, entry: Entry) -> Kernel {
    let code = kernel(other, "{}");
    // SAFETY: each of these tests picks an `other` that stays within the same pages.
    unsafe { kernel(problem, "{}").with_code(entry, code_of(&code, Entry::Run)) }
}

fn verdict(kernel: &Kernel) -> Result<(), Mismatch> {
    load(kernel, kernel.problem.largest_sizes(), TestValues::Exact, Placement::Start)
        .check()
        .map(drop)
}

#[test]
fn a_missing_product_is_found() {
    let short = Problem { lda: Some(9), ..Problem::new(4, 16, 8) };
    let kernel = impostor(&Problem::new(4, 16, 9), &short, Entry::Run);
    assert!(matches!(verdict(&kernel), Err(Mismatch::Element { .. })));
}

#[test]
fn a_write_between_the_rows_of_c_is_found() {
    let narrow = Problem { ldb: Some(16), ldc: Some(16), ..Problem::new(4, 15, 8) };
    let kernel = impostor(&narrow, &Problem::new(4, 16, 8), Entry::Run);
    assert_eq!(verdict(&kernel), Err(Mismatch::Stray("the rows of C")));
}

#[test]
fn a_read_of_c_beside_a_beta_of_zero_is_found() {
    let [dynamic, reading] =
        ["beta=?", "beta=0.5"].map(|it| format!("4x16x8 {it}").parse().unwrap());
    let kernel = impostor(&dynamic, &reading, Entry::Run);
    let verdict = load(&kernel, dynamic.largest_sizes(), TestValues::Real, Placement::End).check();
    assert!(matches!(verdict, Err(Mismatch::Element { found, .. }) if found.is_nan()));
}

#[test]
fn parts_that_differ_from_the_whole_are_found() {
    let kernel = impostor(&Problem::new(4, 16, 8), &Problem::new(3, 16, 8), Entry::Part);
    assert_eq!(verdict(&kernel), Err(Mismatch::Parts));
}

#[test]
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "planting a wrong kernel")]
fn a_fault_that_only_misaligned_inputs_reach_is_found() {
    let problem: Problem = "4x16x8 f32".parse().unwrap();
    let peeling =
        kernel(&problem, r#"{"misaligned":"peel","tile_m":4,"tile_n":16,"vector_bits":256}"#);
    assert_eq!(verdict(&peeling), Ok(()));

    // `test sil, 16`, `jz` over the next instruction, and `ret`.
    let early_return = [0x40, 0xf6, 0xc6, 0x10, 0x74, 0x01, 0xc3];
    let code = [&early_return, code_of(&peeling, Entry::Run)].concat();
    // SAFETY: it is the kernel's own code, or none of it.
    let faulty = unsafe { peeling.with_code(Entry::Run, &code) };
    assert_eq!(verdict(&faulty), Err(Mismatch::Misaligned(16)));
}

#[test]
fn a_testbed_takes_only_kernels_and_sizes_of_its_problem() {
    let problem = Problem::new(4, 4, 4);
    let testbed = |sizes: [u64; 4]| {
        Testbed::new(&problem, sizes.into(), TestValues::Exact, Placement::End, 0)
    };
    assert!(matches!(testbed([1, 5, 4, 4]), Err(RunError::OtherProblem)));
    let other = kernel(&Problem::new(5, 4, 4), "{}");
    assert!(matches!(
        Arc::new(testbed([1, 4, 4, 4]).unwrap()).load(&other),
        Err(RunError::OtherProblem)
    ));
}

/// B spans 2.4 GB and C 2.8 GB, nearly all of it gaps.
fn with_huge_strides(n: u64) -> Problem {
    format!("140x{n}x120 f64 ldb=2500000 ldc=2500000").parse().unwrap()
}

#[test]
fn only_the_touched_pages_of_huge_strides_count() {
    let problem = with_huge_strides(48);
    let (kernel, sizes) = (kernel(&problem, r#"{"parts_m":2}"#), problem.largest_sizes());
    assert!(Testbed::memory_bytes(&problem, sizes) < 50 << 20);
    assert_eq!(check(&kernel, sizes), Ok(()));
}

#[test]
fn a_write_past_a_row_is_found_within_huge_strides() {
    let kernel = impostor(&with_huge_strides(47), &with_huge_strides(48), Entry::Run);
    assert_eq!(verdict(&kernel), Err(Mismatch::Stray("the rows of C")));
}

#[test]
fn members_of_a_batch_may_lie_far_apart_or_side_by_side() {
    for text in [
        "5x9x20x7 stride_a=900000000 stride_b=800000000 stride_c=700000000 accumulate",
        "5x30x20x7 lda=2000000 stride_a=7 ldc=2000000 stride_c=24 bias",
        "3x30x20x7 lda=2000000 stride_a=3000001 ldc=2000000 stride_c=99000000",
        "40x9x20x7 lda=2000000 stride_a=1999970",
        "3x30x20x9 i8 trans_a lda=9000001 ldb=5000003 ldc=7000001 const_b requant",
    ] {
        let problem: Problem = text.parse().unwrap();
        let (kernel, sizes) = (kernel(&problem, r#"{"parts_m":2}"#), problem.largest_sizes());
        assert!(Testbed::memory_bytes(&problem, sizes) < 20 << 20, "{text}");
        assert_eq!(check(&kernel, sizes), Ok(()), "{text}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn many_short_rows_cost_their_pages() {
    let problem: Problem = "100000x8x8 lda=2500000 ldc=2500000".parse().unwrap();
    let per_row = |bytes: u64| bytes / pages::size() as u64 / 100_000;
    // A and C each have a page and a page table for a row, in five and in four copies.
    assert_eq!(per_row(Testbed::gap_bytes(&problem, problem.largest_sizes())), 4);
    assert_eq!(per_row(Testbed::memory_bytes(&problem, problem.largest_sizes())), 18);
}

/// The kernel is right, but for one access of a byte at some distance from an operand's start.
#[test]
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "planting a wrong kernel")]
fn an_access_anywhere_in_a_wide_gap_is_found_and_forgotten() {
    // `mov byte [rdx + distance], 0`, and `mov al, [rdi + distance]`.
    let write_c = |distance: u32| [&[0xc6, 0x82], &distance.to_le_bytes()[..], &[0]].concat();
    let read_a = |distance: u32| [&[0x8a, 0x87], &distance.to_le_bytes()[..]].concat();
    let problem: Problem = "4x16x8 lda=25000000 ldc=25000001".parse().unwrap();
    let (sound, sizes) = (kernel(&problem, "{}"), problem.largest_sizes());
    let testbed = Testbed::new(&problem, sizes, TestValues::Exact, Placement::Start, 0).unwrap();
    let testbed = Arc::new(testbed);
    let verdict = |kernel: &Kernel| testbed.load(kernel).unwrap().check().map(drop);
    let writes = [64, 4000, 4096, 50_000_000, 100_000_003].map(write_c);
    let cases = writes.into_iter().map(|code| (code, Mismatch::Stray("the rows of C")));
    for (mut code, mismatch) in cases.chain([(read_a(150_000_000), Mismatch::Gap(Role::A))]) {
        // `nop`, so that the kernel's constants keep their alignment.
        code.resize(Kernel::ALIGNMENT, 0x90);
        code.extend(code_of(&sound, Entry::Run));
        // SAFETY: the access is within the operand's span.
        let faulty = unsafe { sound.clone().with_code(Entry::Run, &code) };
        let verdicts = [&faulty, &faulty, &sound].map(verdict);
        assert_eq!(verdicts, [Err(mismatch.clone()), Err(mismatch), Ok(())]);
    }
}

#[test]
fn every_kind_of_problem_can_be_timed_in_one_arena() {
    let mut arena = Arena::default();
    let others = [
        "1..48x48x20 f32 b_dtype=bf16 const_b bias+add",
        "3x48x48x20 i8 accumulate",
        "2x9x48x20 f64 lda=? ldb=? ldc=? alpha=? beta=?",
    ];
    for problem in others.map(|it| it.parse().unwrap()).into_iter().chain([with_huge_strides(48)]) {
        let kernel = TimedKernel::new(&kernel(&problem, r#"{"parts_m":3}"#)).unwrap();
        for alignment in [None, Some(Alignment::Line), Some(Alignment::Malloc)] {
            arena.relocate(alignment);
            for (threads, cold_bytes) in [(1, 0), (2, 0), (1, 1 << 16), (2, 1 << 16)] {
                let conditions = Conditions { threads, prepare_thread: &|_| {}, cold_bytes };
                let calls = Calls { warm_up: 1, timed: 9 };
                let time = kernel.time(problem.largest_sizes(), calls, &mut arena, conditions);
                assert!(!time.unwrap().is_zero());
            }
        }
    }
}
