//! Products in every form that linalg has, on tensors and on strided memrefs.

use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::{mlir::function, *};

const MULTIPLY_ADD: &str = "%p = arith.mulf %x, %y : f32\n%s = arith.addf %z, %p : f32";

fn operands([a, b, c]: [&str; 3]) -> String {
    format!("ins(%a, %b : {a}, {b}) outs(%c : {c})")
}

/// Each map is given by the letters of its results.
fn maps(results: [&str; 3]) -> String {
    let list = |letters: &str| Vec::from_iter(letters.chars().map(String::from)).join(", ");
    let loops =
        list(&String::from_iter("bhmnkrxy".chars().filter(|&it| results.concat().contains(it))));
    let maps = results.map(|it| format!("affine_map<({loops}) -> ({})>", list(it)));
    format!("indexing_maps = [{}]", maps.join(", "))
}

fn generic(results: [&str; 3], types: [&str; 3], body: &str) -> String {
    let (maps, operands) = (maps(results), operands(types));
    format!(
        "linalg.generic {{{maps}, iterator_types = [\"reduction\"]}} {operands} {{
         ^bb0(%x: X, %y: Y, %z: Z):\n{body}\nlinalg.yield %s : Z\n}}"
    )
}

fn tensors(shapes: [&str; 3]) -> [String; 3] {
    shapes.map(|it| format!("tensor<{it}{}>", if it.contains(['f', 'i']) { "" } else { "xf32" }))
}

fn contraction(results: [&str; 3], shapes: [&str; 3], body: &str) -> String {
    generic(results, tensors(shapes).each_ref().map(String::as_str), body)
}

fn named(name: &str, types: [&str; 3]) -> String {
    format!("linalg.{name} {}", operands(types))
}

/// The one problem, and the one warning or nothing.
#[track_caller]
fn outcome(operation: &str) -> (String, String) {
    let other = named("dot", ["tensor<2xf32>", "tensor<2xf32>", "tensor<f32>"]);
    let (mut problems, warnings) = read(function(&format!("{operation}\n{other}"))).unwrap();
    problems.pop();
    (problems.concat().replace(" accumulate", ""), warnings.concat().replace("w, line 2: ", ""))
}

#[test]
fn the_layout_of_a_memref_gives_transpositions_and_leading_dimensions() {
    for ([a, b, c], expected) in [
        (
            ["strided<[512, 1], offset: ?>", "strided<[1, 64]>", "strided<[1024, 1]>"],
            "trans_b lda=512 ldb=64 ldc=1024",
        ),
        (["strided<[1, 24]>", "1", "strided<[?, 1], offset: ?>"], "trans_a ldc=?"),
        (["affine_map<(i, j) -> (j, i)>", "#hal.descriptor_type<storage_buffer>", "3"], "trans_a"),
        (
            [
                "affine_map<(d0, d1)[s0] -> (d0 * 48 + s0 + d1)>",
                "affine_map<(d0, d1)[s0] -> (s0 * d0 + d1)>",
                "1",
            ],
            "lda=48 ldb=?",
        ),
        (
            [
                "offset: ?, strides: [40, 1]",
                "strided<[56, 1], offset: 7>, 1",
                "offset: 0, strides: [99, 1]",
            ],
            "ldc=99",
        ),
    ] {
        let types = [
            format!("memref<24x40xf32, {a}>"),
            format!("memref<40x56xf32, {b}>"),
            format!("memref<24x56xf32, {c}>"),
        ];
        let found = outcome(&named("matmul", types.each_ref().map(String::as_str)));
        assert_eq!(found, (format!("1: 24x56x40 f32 {expected}"), String::new()));
    }
}

#[test]
fn a_layout_that_cannot_be_stated_is_named() {
    let with = |layout| {
        let c = format!("memref<2x3xf32, {layout}>");
        outcome(&named("matmul", ["memref<2x4xf32>", "memref<4x3xf32>", &c]))
    };
    for (layout, problem, warning) in [
        ("strided<[1, 2]>", "1: 3x2x4 f32 trans_a trans_b", "exchanged A and B"),
        ("strided<[?, ?], offset: ?>", "1: 2x3x4 f32 ldc=?", "took a memref's last stride"),
        ("strided<[6, 2]>", "", "skipped a product of a matrix that has no stride of 1"),
        ("strided<[-3, 1]>", "", "skipped a product of a sparse, tiled or reversed operand"),
        ("affine_map<(i, j) -> (i, j floordiv 2, j mod 2)>", "", "skipped a product of a sparse"),
        ("#sparse_tensor.encoding<{}>", "", "skipped a product of a sparse"),
    ] {
        let (found, said) = with(layout);
        assert!(found == problem && said.starts_with(warning), "{layout}: {found}, {said}");
    }
}

#[test]
fn a_dynamic_size_fits_in_its_strides() {
    let types = ["memref<?x?xf32, strided<[64, 1]>>", "memref<?x8xf32>", "memref<?x8xf32>"];
    assert_eq!(outcome(&named("matmul", types)).0, "1: 1..512x8x1..64 f32 lda=64");
    let types =
        ["memref<4x?x16xf32, strided<[1024, 16, 1]>>", "memref<4x16x8xf32>", "memref<4x?x8xf32>"];
    assert_eq!(outcome(&named("batch_matmul", types)).0, "1: 4x1..64x8x16 f32 stride_a=1024");
}

#[test]
fn the_maps_give_each_loop_its_role() {
    for (results, shapes, expected) in [
        (["mk", "nk", "mn"], ["2x4", "3x4", "2x3"], "1: 2x3x4 f32 trans_b"),
        (["bmk", "kn", "bmn"], ["5x2x4", "4x3", "5x2x3"], "1: 10x3x4 f32"),
        (["bmk", "kn", "bmn"], ["?x?x4", "4x3", "?x?x3"], "1: 1..512x3x4 f32"),
        (["bmk", "kn", "bmn"], ["?x7x4", "4x3", "?x7x3"], "1: 7..512x3x4 f32"),
        (["bhmk", "bhnk", "bhmn"], ["6x5x2x4", "6x5x3x4", "6x5x2x3"], "1: 30x2x3x4 f32 trans_b"),
        (["mkr", "hnkr", "mhn"], ["2x4x8", "5x3x4x8", "2x5x3"], "1: 2x15x32 f32 trans_b"),
        (["0mk", "kn", "mn"], ["1x2x4", "4x3", "2x3"], "1: 2x3x4 f32"),
        (
            ["mhk", "nhk", "hmn"],
            ["2x5x4", "3x5x4", "5x2x3"],
            "1: 5x2x3x4 f32 trans_b lda=20 ldb=20 stride_a=4 stride_b=4",
        ),
    ] {
        let expected = (expected.to_owned(), String::new());
        assert_eq!(outcome(&contraction(results, shapes, MULTIPLY_ADD)), expected);
        let operands = operands(tensors(shapes).each_ref().map(String::as_str));
        assert_eq!(outcome(&format!("linalg.contract {}\n{operands}", maps(results))), expected);
    }
}

#[test]
fn a_body_may_widen_and_commute_but_do_no_more() {
    let with = |types: [&str; 3], body: &str| {
        let shapes =
            [format!("2x4x{}", types[0]), format!("4x3x{}", types[1]), format!("2x3x{}", types[2])];
        outcome(&contraction(["mk", "kn", "mn"], shapes.each_ref().map(String::as_str), body))
    };
    let bytes = "%u = arith.extui %x : i8 to i32\n%v = arith.extsi %y : i8 to i32
                 %p = arith.muli %v, %u : i32\n%s = arith.addi %p, %z : i32";
    assert_eq!(with(["i8", "i8", "i32"], bytes).0, "1: 2x3x4 u8 b_dtype=i8");
    let fused = "%w = arith.extf %y : bf16 to f32\n%s = math.fma %x, %w, %z : f32";
    assert_eq!(with(["f32", "bf16", "f32"], fused).0, "1: 2x3x4 f32 b_dtype=bf16");
    for (old, new) in [("addf", "maximumf"), ("%x, %y", "%x, %x"), ("%z, %p", "%p, %p")] {
        let said = with(["f32"; 3], &MULTIPLY_ADD.replace(old, new)).1;
        assert!(said.starts_with("skipped a linalg.generic that does more"), "{new}: {said}");
    }
    let window = contraction(["mk", "kn", "mn"], ["5x4", "4x3", "2x3"], MULTIPLY_ADD);
    assert!(outcome(&window.replace("(m, k)", "(m + k, k)")).1.contains("as of a convolution"));
}

#[test]
fn the_other_named_forms_say_what_they_lose() {
    for (name, shapes, problem, warning) in [
        ("batch_reduce_matmul", ["5x2x4", "5x4x3", "2x3"], "5: 2x3x4 f32", "split a product"),
        (
            "mmt4d",
            ["2x4x8x1", "3x4x16x1", "2x3x8x16"],
            "1: 16x48x4 f32 trans_b",
            "left out the tiles",
        ),
        (
            "batch_mmt4d",
            ["5x2x4x8x2", "5x3x4x4x2", "5x2x3x8x4"],
            "1: 5x16x12x8 f32 trans_b",
            "left out the tiles",
        ),
        (
            "matmul_unsigned",
            ["2x4xi8", "4x3xi8", "2x3xi32"],
            "",
            "skipped a product of which dtype u8",
        ),
    ] {
        let (found, said) = outcome(&named(name, tensors(shapes).each_ref().map(String::as_str)));
        assert!(found == problem && said.starts_with(warning), "{name}: {found}, {said}");
    }
    let quantized = |zero_point| {
        outcome(&format!(
            "%z = arith.constant {zero_point} : i32\nlinalg.quantized_matmul \
             ins(%a, %b, %z, %z : tensor<2x4xi8>, tensor<4x3xi8>, i32, i32) outs(%c : tensor<2x3xi32>)"
        ))
    };
    assert_eq!(quantized(0), ("1: 2x3x4 i8".into(), String::new()));
    assert!(quantized(3).1.contains("left out the zero points"));
}

#[test]
fn a_dynamic_batch_that_shares_b_is_more_rows() {
    let copies = "%b = linalg.broadcast ins(%w : tensor<30x40xf16>) outs(%e : tensor<?x30x40xf16>)\n  dimensions = [0]";
    let product =
        named("batch_matmul", ["tensor<?x?x30xf32>", "tensor<?x30x40xf16>", "tensor<?x?x40xf32>"]);
    assert_eq!(outcome(&format!("{copies}\n{product}")).0, "1: 1..512x40x30 f32 b_dtype=f16");
}

/// The offsets in A, B and C of each multiplication of one call.
fn offsets(problem: &Problem) -> Vec<[u64; 3]> {
    let [batch, m, n, k] = problem.largest_sizes().to_array();
    let operand =
        |[rows, columns]: [u64; 2], is_transposed: bool, ld: Option<u64>, stride: Option<u64>| {
            let [outer, inner] = if is_transposed { [columns, rows] } else { [rows, columns] };
            let ld = ld.unwrap_or(inner);
            let [down, across] = if is_transposed { [1, ld] } else { [ld, 1] };
            move |member: u64, row: u64, column: u64| {
                member * stride.unwrap_or(outer * ld) + row * down + column * across
            }
        };
    let a = operand([m, k], problem.trans_a, problem.lda, problem.stride_a);
    let b = operand([k, n], problem.trans_b, problem.ldb, problem.stride_b);
    let c = operand([m, n], false, problem.ldc, problem.stride_c);
    let point = |it: u64| [it / (m * n * k), it / (n * k) % m, it / k % n, it % k];
    (0..batch * m * n * k)
        .map(point)
        .map(|[s, i, j, p]| [a(s, i, p), b(s, p, j), c(s, i, j)])
        .collect()
}

#[test]
fn a_problem_multiplies_only_what_its_contraction_does() {
    let (mut rng, mut read_ones) = (StdRng::seed_from_u64(0), 0);
    for _ in 0..1500 {
        let counts = [(); 8].map(|()| rng.random_range(1..4u64));
        let count = |letter| counts["bhmnkrxy".find(letter).unwrap()];
        let loops = String::from_iter(
            "bhmnkrxy".chars().filter(|it| "mnk".contains(*it) || rng.random_bool(0.3)),
        );
        let operands = ["bhmxkr", "bhnykr", "bhmxny"].map(|own| {
            let mut letters = Vec::from_iter(own.chars().filter(|&it| loops.contains(it)));
            _ = letters.partial_shuffle(&mut rng, 2);
            let mut stride = 1;
            let mut strided = Vec::from_iter(letters.into_iter().rev().map(|letter| {
                let own = stride;
                stride = stride * count(letter) + u64::from(rng.random_bool(0.2));
                (letter, own)
            }));
            strided.reverse();
            strided
        });
        let types = operands.each_ref().map(|dims| {
            let sizes =
                String::from_iter(dims.iter().map(|&(letter, _)| format!("{}x", count(letter))));
            format!("memref<{sizes}f32, strided<{:?}>>", Vec::from_iter(dims.iter().map(|it| it.1)))
        });
        let results = operands.each_ref().map(|dims| String::from_iter(dims.iter().map(|it| it.0)));
        let text = generic(
            results.each_ref().map(String::as_str),
            types.each_ref().map(String::as_str),
            MULTIPLY_ADD,
        );
        let mut is_exchanged = false;
        let mut warn = |it: Warning| is_exchanged |= it.message.starts_with("exchanged");
        let Ok(items) = format::read(text.as_bytes(), &Place::whole("w"), &mut warn) else {
            continue;
        };

        let mut wanted = vec![[0; 3]];
        for letter in loops.chars() {
            let strides = operands
                .each_ref()
                .map(|dims| dims.iter().find(|it| it.0 == letter).map_or(0, |it| it.1));
            let steps = |at: [u64; 3]| {
                (0..count(letter)).map(move |step| [0, 1, 2].map(|it| at[it] + step * strides[it]))
            };
            wanted = wanted.into_iter().flat_map(steps).collect();
        }
        let found = offsets(&items[0].problem).into_iter();
        let found = HashSet::<_>::from_iter(
            found.map(|[a, b, c]| if is_exchanged { [b, a, c] } else { [a, b, c] }),
        );
        assert_eq!(found.len() as f64 * items[0].weight, wanted.len() as f64, "{text}");
        assert!(found.is_subset(&HashSet::from_iter(wanted)), "{text}");
        read_ones += 1;
    }
    assert!(read_ones > 700, "{read_ones}");
}
