//! What single knobs do, seen in the loop nest, the scratch and the result.

use super::*;

fn explained(problem: &Problem, knobs: &str) -> String {
    explain(problem, &configured(problem, knobs, Isa::Avx2), Isa::Avx2).unwrap()
}

fn loop_nest(explanation: &str) -> &str {
    explanation.split_once("Loop nest\n").unwrap().1.split_once("\nDisassembly").unwrap().0
}

fn scratch_bytes(kernel: &Kernel) -> usize {
    load(kernel, kernel.problem.largest_sizes(), TestValues::Exact, Placement::End).scratch_bytes()
}

fn quantised_weights(b_scale: Scale) -> Problem {
    let problem = Problem::new(Size::UNKNOWN, 40, 24);
    Problem { b_dtype: ElementType::I8, const_b: true, trans_b: true, b_scale, ..problem }
}

#[test]
fn scalarized_dynamic_sizes_leave_the_static_one_vectorised() {
    let problem = Problem::new(Size::UNKNOWN, 2000, Size::UNKNOWN);
    let knobs = r#"{"tile_m":1,"tile_n":16,"unroll_k":4,"remainder_k":"scalarize",
        "pack_b":"none","block_m":0,"block_n":1024,"block_k":0,"tile_order":"mn","prefetch_b":0,
        "prefetch_c":false,"prefetch_next":0,"misaligned":"ignore"}"#;
    insta::assert_snapshot!(loop_nest(&explained(&problem, knobs)));
    let kernel = kernel(&problem, knobs);
    for (m, k) in (0..=40).flat_map(|m| (0..=40).map(move |k| (m, k))) {
        let verdict = load(&kernel, [1, m, 2000, k].into(), TestValues::Exact, Placement::End)
            .check()
            .map(drop);
        assert_eq!(verdict, Ok(()), "{m}x2000x{k}");
    }
}

#[test]
fn a_single_row_is_not_packed_while_the_registers_are_full() {
    let knobs = r#"{"tile_m":16,"tile_n":14,"vectorize":"m","unroll_k":8,"accumulators":2,
        "pack_a":"fused","remainder_m":"scalarize"}"#;
    let refusal =
        crate::validate(&Problem::new(1, 768, 3072), &knobs.parse().unwrap(), Isa::Avx512);
    assert!(refusal.unwrap_err().to_string().starts_with("pack_a is fused"));
}

#[test]
fn a_config_that_the_first_release_stored_gains_no_later_knob() {
    let (problem, target) = (Problem::new(64, 256, 512), Target::typical(Isa::Avx2));
    let old = Config { tile_m: 6, tile_n: 16, ..Config::default() };
    let knobs = Knob::all().filter(|&it| it <= Knob::PartsN).map(|it| (it, it.get(&old)));
    let stored = PartialConfig::from(Overrides(knobs.collect()));
    for problem in [problem, Problem::new(56, 17, 256), Problem::new(9000, 16, 1000)] {
        let completed = complete_config(&problem, &target, &stored);
        assert_eq!(completed, canonical(&problem, &old, Isa::Avx2));
    }
}

#[test]
fn a_given_remedy_for_misalignment_gets_an_operand_that_it_applies_to() {
    let config = configured(&Problem::new(512, 512, 512), r#"{"misaligned":"peel"}"#, Isa::Avx512);
    assert_eq!((config.misaligned, config.pack_b), (Misaligned::Peel, Packing::None));
    let dot = configured(&"1x1x4096".parse().unwrap(), r#"{"misaligned":"peel"}"#, Isa::Avx2);
    assert_eq!(dot.misaligned, Misaligned::Peel);
}

#[test]
fn a_knob_that_needs_one_operand_in_place_leaves_the_other_packed() {
    let knobs = r#"{"cyclic_m":true,"vectorize":"n"}"#;
    let config = configured(&Problem::new(2048, 2048, 2048), knobs, Isa::Avx2);
    assert!(config.cyclic_m && config.pack_b != Packing::None, "{config}");
}

#[test]
fn a_knob_that_needs_another_lane_layout_gets_it() {
    let problem = "512x512x64 trans_b".parse().unwrap();
    assert!(configured(&problem, r#"{"cyclic_n":true}"#, Isa::Avx2).cyclic_n);
}

#[test]
fn the_default_config_needs_little_scratch_however_large_the_problem() {
    let problems = ["512x128256x4096 const_b", "512x128256x4096 trans_b", "2x64x9999999 trans_b"];
    for isa in [Isa::Avx2, Isa::Avx512, Isa::Neon] {
        for problem in problems.map(|it| it.parse().unwrap()) {
            let config = default_config(&problem, &Target::typical(isa));
            let bytes = generate(&problem, &config, isa).unwrap().scratch_bytes().unwrap();
            assert!(bytes < 8 << 20, "{bytes} for {problem} on {isa}");
        }
    }
}

#[test]
fn the_default_for_a_range_from_one_row_does_not_vectorise_the_rows() {
    for isa in [Isa::Avx2, Isa::Avx512] {
        for shape in ["1..512x4096x4096", "1..64x11008x4096", "1..256x768x3072"] {
            let problem = format!("{shape} const_b").parse().unwrap();
            assert_ne!(
                default_config(&problem, &Target::typical(isa)).vectorize,
                Dim::M,
                "{shape}"
            );
        }
    }
}

#[test]
fn the_default_for_a_wide_range_of_columns_still_vectorises_them() {
    for isa in [Isa::Avx2, Isa::Avx512, Isa::Neon] {
        for shape in ["?x?x?", "1..512x1..512x64", "12x1..512x1..512x64 trans_b", "128x?x64"] {
            let config = default_config(&shape.parse().unwrap(), &Target::typical(isa));
            assert_eq!((config.vectorize, config.tile_k), (Dim::N, 1), "{shape} on {isa}");
        }
    }
}

#[test]
fn the_default_for_few_rows_sweeps_along_short_cached_rows_of_b() {
    let sweeps = |shape: &str, is_cold| {
        let target = Target { is_cold, ..Target::typical(Isa::Avx2) };
        let config = default_config(&shape.parse().unwrap(), &target);
        (config.block_k, config.prefetch_b, config.prefetch_next) == (64, 8, 0)
    };
    assert!(sweeps("3x160x6000", false));
    assert!(!sweeps("3x160x6000", true), "B comes from memory");
    assert!(!sweeps("3x3200x300", false), "its rows are long");
}

#[test]
fn the_default_never_widens_a_broadcast_b_in_the_microkernel() {
    for (rows, form) in [16, 32, 256].into_iter().flat_map(|it| [(it, "const_b"), (it, "trans_b")])
    {
        let problem: Problem = format!("{rows}x1536x576 f32 {form} b_dtype=bf16").parse().unwrap();
        let target = Target { is_cold: problem.const_b, ..Target::typical(Isa::Avx2) };
        let config = default_config(&problem, &target);
        let is_widened_before = match problem.const_b {
            true => config.hoist != Hoist::Layout,
            false => config.pack_b != Packing::None,
        };
        assert!(config.vectorize != Dim::M || is_widened_before, "{problem}: {config:?}");
    }
}

#[test]
fn a_tiny_kernel_is_straight_code() {
    let explanation = explained(&Problem::new(2, 12, 2), r#"{"tile_m":2,"tile_n":16}"#);
    insta::assert_snapshot!(explanation);
}

#[test]
fn a_fused_pad_copies_only_slices_and_needs_no_guard() {
    let problem = Problem::new(19, 17, 17);
    let knobs = |fuse_pad: bool| {
        format!(
            r#"{{"tile_m":6,"tile_n":16,"tile_k":8,"remainder_m":"pad","remainder_n":"pad",
            "remainder_k":"pad","pack_a":"none","pack_b":"none","fuse_pad":{fuse_pad}}}"#
        )
    };
    let explanation = explained(&problem, &knobs(true));
    assert!(explanation.contains("no empty-slice guard") && !explanation.contains("pack all of"));
    insta::assert_snapshot!(loop_nest(&explanation));
    assert!(explained(&problem, &knobs(false)).contains("pack all of A"));

    let [fused, up_front] = [true, false].map(|fuse_pad| kernel(&problem, &knobs(fuse_pad)));
    assert_eq!(fused.encodings(), &Encodings { a: None, b: None, c: None, b_groups: None });
    // One panel and one tile along K of each, against 24 x 24 and 24 x 32.
    assert_eq!(
        [&fused, &up_front].map(scratch_bytes),
        [4 * (6 + 16) * (24 + 8), 4 * 24 * (24 + 32)]
    );
    let [fused, up_front] = [fused, up_front].map(|kernel| {
        let mut loaded = load(&kernel, problem.largest_sizes(), TestValues::Real, Placement::End);
        assert_eq!(loaded.check().map(drop), Ok(()));
        loaded.testbed.lock_c().bytes().to_vec()
    });
    assert_eq!(fused, up_front);
}

#[test]
fn a_fused_pad_has_a_guard_only_if_a_whole_vector_can_be_empty() {
    let problem = Problem::new(4, Size::UNKNOWN, 9);
    let knobs = |tile_n: u32| {
        format!(
            r#"{{"tile_m":4,"tile_n":{tile_n},"remainder_n":"pad","fuse_pad":true,"pack_b":"none"}}"#
        )
    };
    assert!(explained(&problem, &knobs(8)).contains("no empty-slice guard"));
    let guarded = explained(&problem, &knobs(16));
    assert!(
        guarded.contains("empty-slice guard: needed")
            && guarded.contains("if the slice is not empty:")
    );
    let kernel = kernel(&problem, &knobs(16));
    (0..=33).for_each(|n| assert_eq!(check(&kernel, [1, 4, n, 9].into()), Ok(()), "n = {n}"));
}

#[test]
fn constant_scales_hoist_whole_beside_a_dynamic_m() {
    let problem = quantised_weights(Scale::Const);
    let explanation = explained(&problem, r#"{"hoist":"all"}"#);
    assert!(
        explanation.contains("moved into pack_b: read, transpose, widen i8 to f32, scale, pack")
    );
    assert!(!loop_nest(&explanation).contains("i8 to") && !explanation.contains("in the call"));
    for (hoist, element) in [("layout", "i8"), ("widen", "f32"), ("all", "f32")] {
        let kernel = kernel(&problem, &format!(r#"{{"hoist":"{hoist}"}}"#));
        assert_eq!(kernel.encodings().b.as_ref().unwrap().element_type.to_string(), element);
        assert_eq!(check(&kernel, [1, 13, 40, 24].into()), Ok(()));
    }
}

#[test]
fn run_time_scales_stay_in_the_call() {
    let problem = quantised_weights(Scale::Runtime);
    let explanation = explained(&problem, r#"{"hoist":"all"}"#);
    assert!(explanation.contains("moved into pack_b: read, transpose, widen i8 to f32, pack"));
    assert!(explanation.contains("in the call, because b_scale is a run-time value: scale"));
    assert_eq!(check(&kernel(&problem, r#"{"hoist":"all"}"#), [1, 13, 40, 24].into()), Ok(()));
}

#[test]
fn narrow_weights_can_be_widened_once_for_a_panel_and_keep_their_layout() {
    let problem = quantised_weights(Scale::Const);
    let knobs = |hoist: &str, pack_b: &str| {
        format!(
            r#"{{"tile_m":4,"tile_n":16,"pack_a":"none","hoist":"{hoist}","pack_b":"{pack_b}"}}"#
        )
    };
    let [by_load, by_panel] = ["whole", "panel"].map(|it| kernel(&problem, &knobs("layout", it)));
    assert_eq!(by_load.encodings(), by_panel.encodings());
    assert_eq!([&by_load, &by_panel].map(scratch_bytes), [0, 4 * 16 * 24]);
    assert_eq!(check(&by_panel, [1, 13, 40, 24].into()), Ok(()));
    assert!(explained(&problem, &knobs("layout", "panel")).contains("widen a panel of B"));
    let [whole, panel] = ["whole", "panel"].map(|it| kernel(&problem, &knobs("widen", it)));
    assert_eq!(whole.hash(), panel.hash());
}

#[test]
fn an_identity_layout_moves_no_data() {
    let kernel =
        kernel(&Problem::new(20, 16, 30), r#"{"tile_n":16,"vectorize":"n","pack_b":"whole"}"#);
    assert!(kernel.encodings().b.is_some());
    assert_eq!(scratch_bytes(&kernel), 0);
}

#[test]
fn balance_has_near_equal_tiles() {
    let explanation =
        explained(&Problem::new(19, 16, 40), r#"{"tile_m":6,"tile_n":16,"remainder_m":"balance"}"#);
    let tiles: Vec<&str> = explanation
        .lines()
        .map(str::trim)
        .filter(|line| line.contains("tile ") || line.contains("tiles of M"))
        .collect();
    assert_eq!(tiles, ["for 3 tiles of M:", "# tile 5x16", "# tile 4x16"]);
}

#[test]
fn every_knob_changes_the_code() {
    let problem = Problem {
        batch: 2.into(),
        m: 203.into(),
        n: 333.into(),
        k: 301.into(),
        ..quantised_weights(Scale::Const)
    };
    let plain = Problem {
        const_b: false,
        b_scale: Scale::None,
        trans_b: false,
        b_dtype: ElementType::F32,
        ..problem.clone()
    };
    let (regular, transposed) = (Problem::new(64, 64, 64), "64x64x64 trans_b".parse().unwrap());
    let fringed = Problem::new(64, 17, 64);
    let grouped = "8x64x64 b_dtype=u4 b_group=32 a_quant=i8 trans_b const_b".parse().unwrap();
    let narrow = "8x64x64 u8 b_dtype=i8 b_bits=7 const_b".parse().unwrap();
    let convolution = "conv 8x9x9 filters=16 kernel=3 pad=1".parse().unwrap();
    let bases = [
        (&convolution, r#"{"tile_m":2,"tile_n":16}"#),
        (&narrow, r#"{"tile_n":8,"tile_k":4,"swizzle_b":"k_interleave","byte_products":true}"#),
        (&grouped, r#"{"tile_m":2,"tile_n":16}"#),
        (&regular, r#"{"tile_m":2,"tile_n":16}"#),
        (&fringed, r#"{"tile_m":2,"tile_n":16}"#),
        (&transposed, r#"{"tile_m":2,"tile_n":2,"tile_k":8,"vectorize":"k"}"#),
        (
            &problem,
            r#"{"tile_m":2,"tile_n":16,"tile_k":2,"unroll_k":2,"block_m":48,"block_k":64,"pack_a":"block","pack_c":true}"#,
        ),
        (&plain, r#"{"tile_m":2,"tile_n":16,"remainder_m":"pad"}"#),
    ];
    for knob in Knob::all() {
        let changes_code = |&(problem, base): &(&Problem, &str)| {
            let base: Config = base.parse().unwrap();
            let isa = if knob == Knob::VectorBits { Isa::Avx512 } else { Isa::Avx2 };
            let hash = |config: &Config| generate(problem, config, isa).ok().map(|it| it.hash());
            knob_values(problem, &Target::typical(isa), knob).into_iter().any(|value| {
                let mut config = base.clone();
                knob.set(&mut config, value).unwrap();
                hash(&config).zip(hash(&base)).is_some_and(|(changed, old)| changed != old)
            })
        };
        // Lanes along M need a tile that suits both.
        let square = (&plain, r#"{"tile_m":8,"tile_n":8,"pack_a":"whole"}"#);
        assert!(bases.iter().chain([&square]).any(changes_code), "{knob}");
    }
}

#[test]
fn contradictions_are_named() {
    let refusal = |problem: &Problem, knobs: &str| {
        complete_config(problem, &Target::typical(Isa::Avx2), &knobs.parse().unwrap())
            .unwrap_err()
            .to_string()
    };
    let (fixed, dynamic) = (Problem::new(70, 100, 64), quantised_weights(Scale::None));
    for (problem, knobs, cause) in [
        (&fixed, r#"{"tile_m":0}"#, "tile_m is 0"),
        (&fixed, r#"{"tile_m":16,"tile_n":32}"#, "vector registers"),
        (&fixed, r#"{"tile_n":7,"vectorize":"n"}"#, "must be a multiple of 8"),
        (&fixed, r#"{"tile_m":14,"tile_n":7}"#, "must be a multiple of 8"),
        // These also conflict with the default config, but that alone could be repaired.
        (&fixed, r#"{"tile_m":64,"tile_k":64,"vectorize":"n"}"#, "vector registers"),
        (&fixed, r#"{"tile_m":3,"tile_n":32,"swizzle_b":"k_interleave"}"#, "vector registers"),
        (&fixed, r#"{"accumulators":16}"#, "with accumulators 16 needs"),
        (&fixed, r#"{"swizzle_b":"k_interleave","pack_b":"none"}"#, "swizzle_b needs"),
        (&fixed, r#"{"swizzle_c":"register_order","pack_c":false}"#, "swizzle_c needs pack_c"),
        (
            &fixed,
            r#"{"tile_n":24,"panel_n":8,"pack_b":"whole","remainder_n":"balance"}"#,
            "within a packed panel",
        ),
        (&fixed, r#"{"variants":[{"up_to":1,"overrides":{}}]}"#, "need a dynamic size"),
        (&dynamic, r#"{"remainder_m":"balance"}"#, "needs a static size"),
        (
            &dynamic,
            r#"{"tile_k":1,"variants":[{"up_to":1,"overrides":{"tile_k":4}}]}"#,
            "share the packed B",
        ),
    ] {
        let message = refusal(problem, knobs);
        assert!(message.contains(cause), "{knobs}: {message}");
    }
}

#[test]
fn any_one_value_can_be_completed() {
    let target = Target::typical(host());
    for problem in [
        Problem::new(67, 45, 99),
        Problem { trans_a: true, trans_b: true, ..Problem::new(35, 70, 9) },
    ] {
        for knob in Knob::all().filter(|knob| !matches!(knob, Knob::TileM | Knob::TileN)) {
            for value in knob_values(&problem, &target, knob) {
                let given = PartialConfig {
                    knobs: Overrides([(knob, value)].into()),
                    variants: Vec::new(),
                };
                let completed = complete_config(&problem, &target, &given);
                assert!(completed.is_ok(), "{problem}, {knob}={value}: {completed:?}");
            }
        }
    }
}
