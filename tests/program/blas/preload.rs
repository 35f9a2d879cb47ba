//! `export --format blas`

use super::*;

#[test]
fn every_family_of_names_is_taken_and_passed_on() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas(&every_call(&["f64"]));
    let taken = "gemm,f,t,N,9,7,5,2,6,8,-1,11 gemm,r,N,T,9,7,5,1,6,8,0,11 gemm,c,T,T,9,7,5,-1,6,8,1,11 \
                 gemv,f,N,N,9,7,1,2,11,1,0,1 gemv,r,N,N,9,7,1,1,11,3,2,1 gemv,c,T,N,9,7,1,1,11,2,1,3";
    let too_large =
        "gemm,f,N,N,71,2,2,1,71,2,0,71 gemm,r,N,N,2,71,2,1,2,71,0,71 gemv,r,T,N,71,2,1,1,2,1,0,1";
    for family in FAMILIES {
        sandbox.build_client(family);
        assert_eq!(sandbox.counts(&format!("{taken} {too_large}")), [6, 3], "{family:?}");
    }
}

#[test]
fn a_static_kernel_takes_only_its_own_calls() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("layout,dtype,m,n,k,lda,alpha,beta\ncolumn,f64,4,3,2,6,-1,1\nrow,f32,5,5,5\nrow,f64,1,8,3\n");
    for (call, is_taken) in [
        ("gemm,f,N,N,4,3,2,-1,6,2,1,4", true),
        ("gemm,r,N,N,3,4,2,-1,2,6,1,4", true),
        ("gemm,f,N,N,4,3,3,-1,6,3,1,4", false),
        ("gemm,f,T,N,4,3,2,-1,6,2,1,4", false),
        ("gemm,f,N,N,4,3,2,1,6,2,1,4", false),
        ("gemm,f,N,N,4,3,2,-1,6,2,0,4", false),
        ("gemm,f,N,N,4,3,2,-1,7,2,1,4", false),
        ("gemm,f,N,N,4,3,2,-1,6,3,1,4", false),
        ("gemm,f,N,N,4,3,2,-1,6,2,1,5", false),
        ("gemm,r,N,N,5,5,5,1,5,5,0,5", false),
        // A single row has no leading dimension.
        ("gemm,r,N,N,1,8,3,1,50,8,0,60", true),
        ("gemv,f,N,N,8,3,1,1,8,1,0,1", true),
    ] {
        assert_eq!(sandbox.counts(call), [is_taken, !is_taken].map(u64::from), "{call}");
    }
}

#[test]
fn what_blas_does_not_read_is_not_read() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas(&every_call(&["f64"]));
    let calls = "gemm,f,N,N,5,4,3,0,5,3,2,6 gemm,f,N,N,5,4,3,0,5,3,0,6 gemm,f,N,N,5,4,3,1,5,3,-0,6 \
                 gemm,f,N,N,5,4,0,1,5,1,3,6 gemm,f,N,N,0,4,3,1,1,3,0,1 gemm,r,N,N,5,0,3,1,3,1,0,1";
    assert_eq!(sandbox.counts(calls), [6, 0]);
}

#[test]
fn bad_arguments_reach_the_library_unchanged() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas(&every_call(&["f64"]));
    let refusals = |calls| Outcome::of(&mut sandbox.preloaded("./client", calls), 0).stdout;
    let calls = "bad,f,X,N,2,2,2,1,2,2,0,2 bad,c,X,N,2,2,2,1,2,2,0,2 bad,c,N,N,-1,2,2,1,2,2,0,2 \
                 bad,f,N,N,3,2,2,1,2,2,0,3 bad,f,N,N,0,2,2,1,1,2,0,0";
    let expected =
        "refused X 2 2 2\nrefused X 2 2 2\nrefused N -1 2 2\nrefused N 3 2 3\nrefused N 0 1 0\n";
    assert_eq!(refusals(calls), expected);
    // The low half of this size is 2.
    sandbox.build_client(ILP64);
    let calls = "bad,f,N,N,4294967298,2,2,1,2,2,0,2 bad,c,N,N,4294967298,2,2,1,2,2,0,2";
    assert_eq!(refusals(calls), "refused N 4294967298 2 2\n".repeat(2));
}

#[test]
fn threads_and_forked_children_each_get_right_results_and_their_own_counts() {
    let sandbox = Sandbox::with_client();
    sandbox.write("shapes.csv", every_call(&["f64"]));
    sandbox.run(r#"export shapes.csv --format blas --out fast --config {"pack_b":"whole"}"#);
    let calls = "threads gemm,f,T,N,9,7,5,2,6,8,1,11 gemm,r,N,T,40,33,60,1,60,60,0,33 gemm,f,N,N,71,1,1,1,71,1,0,71";
    let outcome = Outcome::of(&mut sandbox.preloaded("./client", calls), 0);
    assert_eq!(outcome.counts(), [400, 200]);
    assert_eq!(outcome.stderr.matches("tilewright: 2 calls taken, 1 passed on").count(), 5);
}

#[test]
fn a_call_that_the_library_would_share_among_threads_is_left_to_it() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("dtype,m,n,k\nf64,1..100,1..100,1..100\n");
    let calls = "gemm,r,N,N,64,64,64,1,64,64,0,64 gemm,r,N,N,65,64,64,1,64,64,0,64 gemv,r,T,N,99,99,1,1,99,1,0,1";
    let with =
        |threads| Outcome::of(sandbox.preloaded("./client", calls).env("MOCK_THREADS", threads), 0);
    assert_eq!([with("1").counts(), with("2").counts()], [[3, 0], [1, 2]]);
    let mut newer = sandbox.preloaded("./client", calls);
    newer.env("MOCK_THREADS", "2").env("MOCK_VERSION", "OpenBLAS 0.3.27.dev");
    let expected = if cfg!(target_arch = "x86_64") { [2, 1] } else { [1, 2] };
    assert_eq!(Outcome::of(&mut newer, 0).counts(), expected);
    assert!(with("2").stderr.contains("2 covered calls were left to the library's threads"));
}

#[test]
fn each_locally_loaded_module_keeps_its_own_library() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("dtype,m,n,k\nf64,2,2,2\n");
    sandbox.write("loader.c", include_str!("loader.c"));
    sandbox.compile(ILP64, "library.c -shared -o libwide.so");
    sandbox.compile(ILP64, "client.c -shared -lwide -lm -o wide.so");
    sandbox.compile(PLAIN, "client.c -shared -lmock -lm -o narrow.so");
    sandbox.compile(PLAIN, "loader.c -ldl -o loader");
    let calls = "./wide.so ./narrow.so gemm,f,N,N,2,2,2,1,2,2,0,2 bad,f,N,N,-1,2,2,1,2,2,0,2 bad,f,N,N,4294967295,2,2,1,2,2,0,2";
    let outcome = Outcome::of(&mut sandbox.preloaded("./loader", calls), 0);
    let expected =
        "refused N -1 2 2\nrefused N 4294967295 2 2\nrefused N -1 2 2\nrefused N -1 2 2\n";
    assert_eq!((outcome.counts(), outcome.stdout), ([4, 8], expected.repeat(2)));
}

#[test]
fn a_call_that_is_remembered_as_uncovered_hides_no_other() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("layout,dtype,m,n,k\ncolumn,f64,4,3,2\n");
    // Nothing is remembered while calls are counted, so the library's fault shows which it got.
    let status = |calls: &str| {
        let mut client = sandbox.preloaded("./client", calls);
        client.env("TILEWRIGHT_BLAS_STATS", "0").env("MOCK_FAULT", "wrong").status().unwrap().code()
    };
    let covered = "gemm,f,N,N,4,3,2,1,4,2,0,4";
    for uncovered in [
        "N,N,4,3,2,2,4,2,0,4",
        "N,N,4,3,2,1,4,2,1,4",
        "N,N,4,3,2,1,5,2,0,4",
        "N,N,4,3,2,1,4,3,0,4",
        "N,N,4,3,2,1,4,2,0,5",
        "N,N,3,3,2,1,4,2,0,4",
        "N,N,4,2,2,1,4,2,0,4",
        "N,N,4,3,1,1,4,2,0,4",
        "T,N,4,3,2,1,4,2,0,4",
    ] {
        assert_eq!(
            status(&format!("blind,f,{uncovered} blind,f,{uncovered} {covered}")),
            Some(0),
            "{uncovered}"
        );
        assert_eq!(
            status(&format!("blind,f,{uncovered} gemm,f,{uncovered}")),
            Some(3),
            "{uncovered}"
        );
    }
    sandbox.export_blas("dtype,m,n,k\nf64,70,70,70\n");
    let calls = "threads gemm,f,T,N,9,7,5,2,6,8,1,11 gemm,r,N,T,4,3,6,1,6,6,0,3 gemv,f,N,N,9,7,1,2,11,1,0,1 gemv,r,N,N,9,7,1,1,11,3,2,1";
    Outcome::of(sandbox.preloaded("./client", calls).env_remove("TILEWRIGHT_BLAS_STATS"), 0);
}

#[test]
fn a_first_call_needs_no_lock_of_the_dynamic_linker() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("dtype,m,n,k\nf64,2,2,2\n");
    sandbox.write("loader.c", include_str!("loader.c"));
    sandbox.write("plugin.c", include_str!("plugin.c"));
    sandbox.compile(PLAIN, "plugin.c -shared -lmock -o plugin.so");
    sandbox.compile(PLAIN, "loader.c -ldl -Wl,--no-as-needed -lmock -o loader");
    let outcome =
        Outcome::of(&mut sandbox.preloaded("timeout", "60 ./loader ./plugin.so ./plugin.so"), 0);
    assert!(outcome.stderr.contains("0 calls taken, 1 passed on"));
}

#[test]
fn it_can_be_linked_ahead_of_the_library_and_shows_only_blas_symbols() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("name,dtype,m,n,k\ndgemm_,f64,2,2,2\n");
    let libraries =
        "-Lfast -Wl,-rpath,$ORIGIN/fast -ltilewright_blas -Wl,--no-as-needed -lmock -lm";
    sandbox.compile(PLAIN, &format!("client.c {libraries} -o linked"));
    let mut linked =
        sandbox.tool("./linked", "gemm,f,N,N,2,2,2,1,2,2,0,2 gemm,f,N,N,3,2,2,1,3,2,0,3");
    assert_eq!(Outcome::of(&mut linked, 0).stderr, "");
    assert_eq!(Outcome::of(linked.env("TILEWRIGHT_BLAS_STATS", "1"), 0).counts(), [1, 1]);

    let symbols =
        Outcome::of(&mut sandbox.tool("nm", &format!("-D --defined-only {EXPORT}")), 0).stdout;
    let others = symbols
        .lines()
        .filter(|it| it.contains(" T ") && (!it.contains("gem") || it.contains("kernel")));
    assert_eq!(Vec::from_iter(others), [""; 0]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_fleet_uses_the_kernels_that_the_cpu_runs_and_else_none() {
    let (sandbox, call) = (Sandbox::with_client(), "gemm,r,N,N,2,3,4,1,4,3,0,3");
    sandbox.write("shapes.csv", "dtype,m,n,k\nf64,2,3,4\n");
    sandbox.run("export shapes.csv --format blas --out fast --target avx512 --target avx2");
    assert_eq!(sandbox.counts(call), [1, 0]);
    sandbox.run("export shapes.csv --format blas --out fast --target avx512-vnni");
    let runs = is_x86_feature_detected!("avx512vnni");
    assert_eq!(sandbox.counts(call), [runs, !runs].map(u64::from));
}

#[test]
#[ignore = "needs qemu-user and a C compiler for AArch64"]
fn it_works_on_aarch64() {
    let (sandbox, compiler) = (Sandbox::with_client(), "aarch64-linux-gnu-gcc");
    sandbox.write("shapes.csv", every_call(&["f64"]));
    let mut export = sandbox.command("export shapes.csv --format blas --out fast --target neon");
    Outcome::of(export.env("CC", compiler), 0);
    let calls = "gemm,f,t,N,9,7,5,2,6,8,-1,11 gemm,r,N,T,9,7,5,1,6,8,0,11 gemv,c,T,N,9,7,1,1,11,2,1,3 \
                 gemm,r,N,N,2,71,2,3,2,71,2,71 gemm,r,N,N,2,71,2,3,2,71,2,71";
    for family in [PLAIN, ILP64] {
        sandbox.compile_with(compiler, family, "library.c -shared -o libmock.so");
        sandbox.compile_with(compiler, family, "client.c -lmock -lm -o client");
        let arguments =
            format!("-L /usr/aarch64-linux-gnu -E LD_PRELOAD=./{EXPORT} ./client {calls}");
        let mut emulator = sandbox.tool("qemu-aarch64", &arguments);
        Outcome::of(&mut emulator, 0);
        assert_eq!(Outcome::of(emulator.env("TILEWRIGHT_BLAS_STATS", "1"), 0).counts(), [3, 2]);
    }
}

#[test]
fn the_calls_of_an_mkl_log_are_taken_with_any_coefficients() {
    let sandbox = Sandbox::with_client();
    sandbox.export_blas("MKL_VERBOSE DGEMM(T,N,6,5,4,0x10,0x20,4,0x30,4,0x40,0x50,6) 1.5ms\n");
    assert_eq!(sandbox.counts("gemm,f,T,N,6,5,4,2,4,4,1,6 gemm,f,T,N,6,5,4,1,4,4,0,6"), [2, 0]);
    assert!(sandbox.run("workload shapes.csv").stdout.ends_with(",0,none,1\n"));
    assert!(sandbox.run("workload shapes.csv --blas").stdout.ends_with(",?,?\n"));
    sandbox.run("tune shapes.csv --trials 1 --library libmock.so");
    assert!(sandbox.run("lock shapes.csv --out my.lock").stdout.contains("1 winner"));
    #[cfg(feature = "report")]
    assert!(sandbox.run("report shapes.csv").stdout.contains("libmock.so"));
}

#[test]
fn what_it_cannot_export_gets_its_reason() {
    let sandbox = Sandbox::new();
    let warnings = sandbox
        .export_blas("name,m,n,k,batch,epilogue\nok,2,2,2\nmany,2,2,2,3\nfused,2,2,2,1,relu\n")
        .stderr;
    assert!(
        warnings.contains("many is left to BLAS: gemm has no batch")
            && warnings.contains("fused is left")
    );
    sandbox.refuses("export 2x2x2x2 --format blas --out other", "none of the problems");
    sandbox.refuses("export 2x2x2 --format blas --out other --threads 2", "--threads must be 1");
    sandbox.refuses("export 2x2x2 --format blas --out other --prefix p", "no --prefix");
    let mut export = sandbox.command("export 2x2x2 --format blas --out other");
    for (compiler, cause) in
        [("absent-cc", "needs a C compiler, but absent-cc"), ("true", "it wrote no library")]
    {
        assert!(Outcome::of(export.env("CC", compiler), 1).stderr.contains(cause), "{compiler}");
    }
    export.args(["--target", if cfg!(target_arch = "x86_64") { "neon" } else { "avx2" }]);
    assert!(Outcome::of(export.env("CC", ""), 1).stderr.contains("needs a C compiler for it"));
    assert!(!sandbox.path("other").exists());
}
