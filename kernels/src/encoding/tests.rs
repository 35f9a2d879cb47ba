//! Packing and unpacking, compared with a scatter that is written straight from the definition.

use std::{borrow::Cow, thread};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use super::*;

const PADDING: i32 = -1;
const UNWRITTEN: i32 = -2;

fn encoding(json: &str) -> Encoding {
    serde_json::from_str(json).unwrap()
}

fn permutation(count: usize, rng: &mut StdRng) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(rng);
    order
}

fn random_case(rng: &mut StdRng) -> (Encoding, Vec<usize>) {
    let rank = rng.random_range(0..=4);
    let shape = (0..rank).map(|_| rng.random_range(0..=24usize).div_ceil(4)).collect();
    let mut inner_dims_pos = permutation(rank, rng);
    inner_dims_pos.truncate(rng.random_range(0..=rank.min(3)));
    let factors = |_| (0..rng.random_range(1..=2)).map(|_| rng.random_range(1..=3)).collect();
    let expand_shape: Vec<Vec<usize>> = inner_dims_pos.iter().map(factors).collect();
    let inner_tiles = expand_shape.iter().map(|factors| factors.iter().product()).collect();
    let outer_dims_perm = if rng.random() { permutation(rank, rng) } else { Vec::new() };
    let permutation = permutation(expand_shape.iter().map(Vec::len).sum(), rng);
    let swizzle = rng.random_bool(0.5).then_some(TileSwizzle { expand_shape, permutation });
    (Encoding { inner_dims_pos, inner_tiles, outer_dims_perm, swizzle }, shape)
}

/// Packs the array 0, 1, 2, ... by sending each element to its tile and its offset there.
fn scatter(encoding: &Encoding, shape: &[usize]) -> Vec<i32> {
    let mut tiles = vec![1; shape.len()];
    for (&dim, &tile) in encoding.inner_dims_pos.iter().zip(&encoding.inner_tiles) {
        tiles[dim] = tile;
    }
    let counts: Vec<usize> = shape.iter().zip(&tiles).map(|(s, &t)| s.div_ceil(t)).collect();
    let tile_len: usize = tiles.iter().product();
    let mut packed = vec![PADDING; counts.iter().product::<usize>() * tile_len];
    for element in 0..shape.iter().product() {
        let index = |dim: usize| element / shape[dim + 1..].iter().product::<usize>() % shape[dim];
        let outer = (0..shape.len()).map(|at| *encoding.outer_dims_perm.get(at).unwrap_or(&at));
        let tile = outer.fold(0, |tile, dim| tile * counts[dim] + index(dim) / tiles[dim]);
        let inner: Vec<_> = encoding.inner_dims_pos.iter().map(|&d| index(d) % tiles[d]).collect();
        packed[tile * tile_len + encoding.offset_in_tile(&inner)] = element as i32;
    }
    packed
}

/// Cuts an array of `len` elements at random, and has one thread write each part.
fn in_parts(len: usize, rng: &mut StdRng, write: impl Fn(usize, &mut [i32]) + Sync) -> Vec<i32> {
    let mut starts = [0, rng.random_range(0..=len), rng.random_range(0..=len)];
    starts.sort_unstable();
    let mut array = vec![UNWRITTEN; len];
    thread::scope(|scope| {
        let mut rest = array.as_mut_slice();
        for &start in starts.iter().rev() {
            let (part, write) = (rest.split_off_mut(start..).unwrap(), &write);
            scope.spawn(move || write(start, part));
        }
    });
    array
}

#[test]
fn random_layouts_pack_and_unpack_whole_and_in_parts() {
    let rng = &mut StdRng::seed_from_u64(1);
    for _ in 0..600 {
        let (encoding, shape) = random_case(rng);
        let case = format!("{encoding:?} on {shape:?}");
        let tiling = Tiling::new(&encoding, &shape).unwrap();
        let plain: Vec<i32> = (0..tiling.plain_len() as i32).collect();
        let expected = scatter(&encoding, &shape);

        let packed = tiling.pack(&plain, PADDING).unwrap();
        let unpacked = tiling.unpack(&expected).unwrap();
        assert_eq!((&*packed, &*unpacked), (&*expected, &*plain), "{case}");
        for result in [packed, unpacked] {
            assert_eq!(matches!(result, Cow::Borrowed(_)), expected == plain, "{case}");
        }

        let pack = |start, part: &mut _| tiling.pack_part(&plain, PADDING, start, part).unwrap();
        assert_eq!(in_parts(expected.len(), rng, pack), expected, "{case}");
        let unpack = |start, part: &mut _| tiling.unpack_part(&expected, start, part).unwrap();
        assert_eq!(in_parts(plain.len(), rng, unpack), plain, "{case}");
    }
}

#[test]
fn a_swizzle_interleaves_rows() {
    let json = concat!(
        r#"{"inner_dims_pos":[0,1],"inner_tiles":[4,2],"outer_dims_perm":[1,0],"#,
        r#""swizzle":{"expand_shape":[[2,2],[2]],"permutation":[1,2,0]}}"#
    );
    let swizzled = encoding(json);
    assert_eq!(serde_json::to_string(&swizzled).unwrap(), json);
    assert_eq!(
        Tiling::new(&swizzled, &[5, 6]).map(|it| it.packed_shape()).unwrap(),
        [3, 2, 2, 2, 2]
    );
    let plain: Vec<i32> = (0..30).collect();
    let packed = Tiling::new(&swizzled, &[5, 6]).unwrap().pack(&plain, -1).unwrap();
    assert_eq!(packed[..16], [0, 12, 1, 13, 6, 18, 7, 19, 24, -1, 25, -1, -1, -1, -1, -1]);
}

#[test]
fn mistakes_are_named() {
    let check = |fields: &str, expected: &str| {
        let encoding = encoding(&format!(r#"{{"inner_dims_pos":{fields}}}"#));
        let message =
            Tiling::new(&encoding, &[5, 6]).map(|it| it.packed_shape()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    check(r#"[0],"inner_tiles":[]"#, "inner_tiles needs one entry");
    check(r#"[2],"inner_tiles":[1]"#, "has rank 2");
    check(r#"[1,1],"inner_tiles":[1,1]"#, "dimension 1 twice");
    check(r#"[1],"inner_tiles":[0]"#, "a tile of 0");
    check(r#"[0,1],"inner_tiles":[4294967296,4294967296]"#, "more elements than");
    check(r#"[],"inner_tiles":[],"outer_dims_perm":[1,1]"#, "[1, 1] is not a permutation");
    let swizzle = |swizzle: &str| format!(r#"[0],"inner_tiles":[4],"swizzle":{{{swizzle}}}"#);
    check(&swizzle(r#""expand_shape":[],"permutation":[]"#), "expand_shape needs one entry");
    check(&swizzle(r#""expand_shape":[[2,3]],"permutation":[0,1]"#), "do not multiply");
    check(&swizzle(r#""expand_shape":[[2,2]],"permutation":[0]"#), "[0] is not a permutation");
}

#[test]
fn arrays_and_parts_must_fit() {
    let tiling = Tiling::new(&Encoding::default(), &[2, 2]).unwrap();
    assert_eq!(tiling.pack(&[0; 3], 0), Err(EncodingError::Length { expected: 4, found: 3 }));
    let outside = EncodingError::PartOutside { start: 3, len: 2, total: 4 };
    assert_eq!(tiling.unpack_part(&[0; 4], 3, &mut [0; 2]), Err(outside));
}
