//! `pack_b` writes what the reported encodings say, and nothing else.

use super::{properties::samples, random::Sample, *};
use crate::{
    operand::Role,
    plan::{Plan, Plans},
    run::data::TestOperands,
};

/// The packed B of one case, put together from its operands by [`Tiling`].
struct Expectation<'a> {
    plan: &'a Plan<'a>,
    operands: TestOperands,
    /// The different Bs, N and K.
    sizes: [usize; 3],
}

impl Expectation<'_> {
    fn bytes(&self, Encodings { b, b_groups, .. }: &Encodings) -> Vec<u8> {
        let (problem, [_, _, k]) = (&*self.plan.problem, self.sizes);
        // The padding of the last group is the caller's.
        let group = problem.b_group.unwrap_or(1) as usize;
        let (rows, b) = (k.next_multiple_of(group), b.as_ref().unwrap());
        let weights = self.tiles(b, rows, |position| self.weight(position));
        let Some(GroupEncodings { inline, scales, zeros }) = b_groups else {
            return [weights.concat(), self.unapplied_scales().to_vec()].concat();
        };
        let of_groups = |(encoding, role): (&TypedEncoding, Role)| {
            self.tiles(encoding, rows / group, |[member, _, column, index]| {
                self.operands[role].get([member, 0, column, index * group])
            })
        };
        let kept = [(scales, Role::BScale)].into_iter().chain(zeros.iter().zip([Role::BZero]));
        let all = Vec::from_iter([weights].into_iter().chain(kept.map(of_groups)));
        let in_turns = (0..all[0].len()).flat_map(|tile| all.iter().flat_map(move |it| &it[tile]));
        if *inline { in_turns.copied().collect() } else { all.concat().concat() }
    }

    fn weight(&self, position: [usize; 4]) -> f64 {
        let (problem, level) = (&*self.plan.problem, self.operands[Role::B].get(position));
        if !self.plan.hoisting.hoists_scale() {
            return level;
        }
        let own_zero = || self.operands[Role::BZero].get(position);
        let zero = problem.common_zero_point().map_or_else(own_zero, f64::from);
        (level - zero) * self.operands[Role::BScale].get(position)
    }

    /// The bytes of each tile of each member. `value` takes a position as an operand does.
    fn tiles(
        &self,
        typed: &TypedEncoding,
        rows: usize,
        value: impl Fn([usize; 4]) -> f64,
    ) -> Vec<Vec<u8>> {
        let ([members, n, _], TypedEncoding { encoding, element_type }) = (self.sizes, typed);
        let tiling = Tiling::new(encoding, &[rows, n]).unwrap();
        let of_member = |member| {
            let plain = Vec::from_iter((0..rows * n).map(|at| value([member, 0, at % n, at / n])));
            let packed = tiling.pack(&plain, 0.0).unwrap();
            let tiles = packed.chunks(encoding.inner_tiles.iter().product());
            Vec::from_iter(tiles.map(|tile| stored(*element_type, tile)))
        };
        (0..members).flat_map(of_member).collect()
    }

    fn unapplied_scales(&self) -> &[u8] {
        let is_kept =
            self.plan.problem.b_scale == Scale::Const && !self.plan.hoisting.hoists_scale();
        if is_kept { &self.operands[Role::BScale].bytes } else { &[] }
    }
}

fn stored(element: ElementType, values: &[f64]) -> Vec<u8> {
    let mut bytes = vec![0; values.len() * element.bits() as usize / 8];
    values.iter().enumerate().for_each(|(index, &value)| element.write(&mut bytes, index, value));
    bytes
}

#[test]
fn pack_b_writes_the_reported_encoding() {
    let samples = samples(host(), 800).filter(|(sample, ..)| sample.problem.const_b);
    for (Sample { problem, config, sizes }, kernel, name) in samples {
        let (sizes, plans) = (sizes[0], Plans::new(&problem, &config, host()).unwrap());
        let members = if problem.stride_b == Some(0) { 1 } else { sizes.batch };
        let expectation = Expectation {
            plan: &plans.main,
            operands: TestOperands::random(&problem, sizes, TestValues::Exact, 7).unwrap(),
            sizes: [members, sizes.n, sizes.k].map(|size| size as usize),
        };
        let loaded = load(&kernel, sizes, TestValues::Exact, Placement::End);
        let (found, expected) = (loaded.packed_b().unwrap(), expectation.bytes(kernel.encodings()));
        // The sign of a zero is unspecified.
        let floats = |bytes: &[u8]| {
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it)))
        };
        let is_scaled = plans.main.hoisting.hoists_scale();
        assert!(found == expected || (is_scaled && floats(found) == floats(&expected)), "{name}");
    }
}

/// Winograd's weights are transformed, so only running the kernel checks those.
#[test]
fn pack_b_writes_the_reported_encoding_of_a_convolution() {
    for (Sample { problem, config, sizes }, kernel, name) in convolutions::samples(host(), 300) {
        if canonical(&problem, &config, host()).unwrap().winograd {
            continue;
        }
        let (conv, sizes) = (problem.conv.unwrap(), sizes[0]);
        let operands = TestOperands::random(&problem, sizes, TestValues::Exact, 7).unwrap();
        let [height, width] = conv.kernel;
        let shape = [conv.groups, conv.group_filters(), conv.group_channels(), height, width];
        let encoding = &kernel.encodings().b.as_ref().unwrap().encoding;
        let tiling = Tiling::new(encoding, &shape.map(|size| size as usize)).unwrap();
        let weights = operands[Role::B].bytes.as_chunks::<4>().0;
        let expected = tiling.pack(weights, [0; 4]).unwrap();
        let loaded = load(&kernel, sizes, TestValues::Exact, Placement::End);
        assert!(loaded.packed_b().unwrap() == expected.as_flattened(), "{name}");
    }
}
