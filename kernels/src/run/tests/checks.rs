//! The checks themselves: they must fail for a kernel that is wrong.

use super::*;

/// A kernel for `problem` that runs the code of one for `other`.
#[allow(unsafe_code, reason = "planting a wrong kernel")]
fn impostor(problem: &Problem, other: &Problem, entry: Entry) -> Kernel {
    let code = kernel(other, "{}");
    let run = code.spans.iter().find(|known| known.entry == Entry::Run).unwrap();
    // SAFETY: each of these tests picks an `other` that stays within the same pages.
    unsafe { kernel(problem, "{}").with_code(entry, &code.bytes[run.span.clone()]) }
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
fn parts_that_differ_from_the_whole_are_found() {
    let kernel = impostor(&Problem::new(4, 16, 8), &Problem::new(3, 16, 8), Entry::Part);
    assert_eq!(verdict(&kernel), Err(Mismatch::Parts));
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

#[test]
fn timing_on_several_threads_computes_all_of_c() {
    let problem = Problem::new(48, 48, 20);
    let kernel = kernel(&problem, r#"{"parts_m":3,"parts_n":2,"pack_b":"whole"}"#);
    let mut loaded = load(&kernel, problem.largest_sizes(), TestValues::Exact, Placement::End);
    loaded.time(3, Conditions { threads: 2, prepare_thread: &|_| {}, cold_bytes: 0 }).unwrap();
    assert_eq!(loaded.testbed.expected.compare(loaded.testbed.lock_c().bytes()), Ok(()));
}
