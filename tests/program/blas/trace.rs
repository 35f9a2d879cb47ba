//! `trace`

use std::{fs, io::Write, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Each row of the trace, as its weight and its problem.
fn rows(sandbox: &Sandbox) -> Vec<String> {
    let workload =
        tilewright_spaces::workload::Workload::read([sandbox.path("shapes.csv")], |it| {
            panic!("{it}")
        });
    workload
        .unwrap()
        .items()
        .iter()
        .map(|item| format!("{}: {}", item.weight, item.problem))
        .collect()
}

#[test]
fn every_family_of_names_is_seen_once_as_a_row_major_product() {
    let sandbox = Sandbox::with_client();
    let calls = "gemm,f,t,N,9,7,5,2,6,5,1,9 gemm,r,N,T,7,9,5,3,5,6,1,9 gemm,c,N,N,4,3,2,-1,4,2,0.5,4 \
                 gemv,r,N,N,8,3,1,1,3,1,0,1 gemv,f,N,N,2,3,1,1,2,1,0,5 \
                 gemm,f,N,N,0,3,2,1,1,2,0,1 bad,f,X,N,2,2,2,1,2,2,0,2";
    for family in FAMILIES {
        sandbox.build_client(family);
        let outcome = sandbox.run(&format!("trace --out shapes.csv -- ./client {calls}"));
        let expected = [
            "2: 7x9x5 f64 trans_b ldb=6 accumulate alpha=?",
            "1: 1x8x3 f64 trans_b",
            "1: 3x4x2 f64 alpha=-1 beta=?",
            "1: 2x1x3 f64 trans_a ldc=5",
        ];
        assert_eq!(rows(&sandbox), expected, "{family:?}");
        assert_eq!(outcome.stdout, "refused X 2 2 2\n");
        let [.., next, share] = Vec::from_iter(outcome.stderr.lines())[..] else { panic!() };
        assert!(
            next.ends_with("libmock.so")
                && share.starts_with("Products took")
                && share.contains('%')
        );
    }
}

#[test]
fn threads_forks_and_children_count_and_a_crash_loses_nothing() {
    let (sandbox, call) = (Sandbox::with_client(), "gemm,r,N,N,2,3,4,1,4,3,0,3");
    sandbox
        .write("job.sh", format!("./client threads {call}\nexec ./client {call} crash {call}\n"));
    let outcome = Outcome::of(&mut sandbox.command("trace --out shapes.csv -- sh job.sh"), 128 + 9);
    assert!(outcome.stderr.contains("SIGKILL"), "{}", outcome.stderr);
    assert_eq!(rows(&sandbox), ["206: 2x3x4 f64"]);
}

#[test]
fn shrinking_sizes_become_a_few_ranges_whose_kernels_take_every_call() {
    let sandbox = Sandbox::with_client();
    let call = |index| format!("gemm,f,N,N,{},{},4,-1,64,64,1,64 ", 1 + index % 60, 1 + index / 60);
    let calls = String::from_iter((0..2400).map(call));
    sandbox.run(&format!("trace --out shapes.csv -- ./client {calls}"));
    assert!(rows(&sandbox).len() <= 8, "{:?}", rows(&sandbox));
    sandbox.run("export shapes.csv --format blas --out fast");
    assert_eq!(sandbox.counts(&calls), [2400, 0]);

    // A program that has the export preloaded can be traced again.
    let first = sandbox.read("shapes.csv");
    let mut trace = sandbox.command(&format!("trace --out shapes.csv -- ./client {calls}"));
    let notes = Outcome::of(trace.env("LD_PRELOAD", sandbox.path(EXPORT)), 0).stderr;
    assert!(notes.contains("/libmock.so\n"), "{notes}");
    assert_eq!(sandbox.read("shapes.csv"), first);
}

#[test]
fn calls_beyond_the_tables_room_are_counted_and_still_made() {
    let sandbox = Sandbox::with_client();
    sandbox.write(
        "many.c",
        "void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *,
                     int *, double *, double *, int *);
         int main(void) {
             double one = 1, sum = 0;
             for (int size = 1, ld = 1; ld <= 300000; ld++)
                 dgemm_(\"N\", \"N\", &size, &size, &size, &one, &one, &ld, &one, &ld, &one, &sum, &ld);
             return sum != 300000;
         }",
    );
    sandbox.compile(PLAIN, "many.c -lmock -o many");
    let notes = sandbox.run("trace --out shapes.csv -- ./many").stderr;
    let number_before =
        |text: &str| text.rsplit([' ', ',']).next().unwrap().parse::<u32>().expect(&notes);
    let left_out = number_before(notes.split_once(" calls were left out").expect(&notes).0);
    let kept = number_before(rows(&sandbox)[0].split_once(':').unwrap().0);
    assert!(kept > 240_000 && kept + left_out == 300_000, "{notes}");
}

#[test]
fn streams_status_and_signals_are_the_programs() {
    let sandbox = Sandbox::with_client();
    let script = "./client gemm,r,N,N,2,3,4,1,4,3,0,3\ntrap 'exit 7' TERM\ntrap 'touch saved' USR1\nread line\necho \"$line\"\n\
                  touch ready\nwhile :; do sleep 0.05; done\n";
    sandbox.write("job.sh", script);
    let mut command = sandbox.command("trace --out shapes.csv -- sh job.sh");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"hello\n").unwrap();
    for (file, signal) in [("ready", Signal::USR1), ("saved", Signal::TERM)] {
        while !sandbox.path(file).exists() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(7), &b"hello\n"[..]));
    assert_eq!(rows(&sandbox), ["1: 2x3x4 f64"]);
}

#[test]
fn it_warns_of_calls_that_an_export_would_leave_to_threads() {
    let sandbox = Sandbox::with_client();
    let mut trace =
        sandbox.command("trace --out shapes.csv -- ./client gemm,r,N,N,65,64,64,1,64,64,0,64");
    let mut warns = |threads| {
        Outcome::of(trace.env("MOCK_THREADS", threads), 0)
            .stderr
            .contains("100% of the products' time")
    };
    assert_eq!([warns("1"), warns("2")], [false, true]);
}

#[test]
fn silence_is_explained_and_keeps_an_earlier_trace() {
    let sandbox = Sandbox::with_client();
    sandbox.write("shapes.csv", "earlier");
    sandbox.compile(PLAIN, "client.c library.c -lm -o inside");
    let notes = sandbox.run("trace --out shapes.csv -- ./inside gemm,r,N,N,2,3,4,1,4,3,0,3").stderr;
    assert!(notes.contains("still the older file") && notes.contains("statically linked BLAS"));
    assert_eq!(sandbox.read("shapes.csv"), "earlier");
}

#[test]
#[ignore = "needs the static C library"]
fn a_static_program_is_told_apart() {
    let sandbox = Sandbox::with_client();
    sandbox.compile(PLAIN, "client.c library.c -lm -static -o static");
    assert!(
        sandbox
            .run("trace --out shapes.csv -- ./static")
            .stderr
            .contains("did not load the tracer")
    );
}

#[test]
fn a_program_that_fails_early_is_not_blamed_on_its_blas() {
    let outcome = Outcome::of(&mut Sandbox::new().command("trace --out s.csv -- false"), 1);
    assert!(outcome.stderr.contains("failed before any call") && !outcome.stderr.contains("dlsym"));
}

#[test]
fn mistakes_are_refused_before_the_program_runs() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("folder")).unwrap();
    sandbox.write("input.csv", "the program's");
    sandbox.refuses("trace --out shapes.csv -- ./absent", "cannot run ./absent");
    sandbox.refuses("trace --out - -- touch ran", "needs a file");
    sandbox.refuses("trace --out folder -- touch ran", "folder: is a directory");
    sandbox.refuses("trace --out input.csv -- cat input.csv", "would overwrite");
}
