//! Chooses how a config cuts a call into parts, for a number of threads.
//!
//! A call takes as long as its largest part. Each part also fetches, and perhaps packs, its own
//! slices of A and B. So many threads get a grid of near-square parts, as in Smith et al., "Anatomy
//! of High-Performance Many-Threaded Matrix Multiplication" (2014).

use crate::{Config, Isa, Knob, Packing, Problem, Size, canonical, plan::Side};

/// A part must take several microseconds, or handing it to a thread costs more than it saves.
const LEAST_FLOPS_PER_PART: f64 = 4e5;

/// Fetching an element from a shared cache takes as long as so many multiply-adds, and packing it
/// as long as so many more.
const FETCH_COST: f64 = 8.0;
const PACKING_COST: f64 = 8.0;

/// The most parts that are each worth handing to a thread.
pub fn worthwhile_parts(problem: &Problem) -> u32 {
    ((problem.largest_sizes().flops() / LEAST_FLOPS_PER_PART) as u32).clamp(1, 1024)
}

/// The config with a part for each thread, as far as the problem is large enough.
pub fn cut_for_threads(problem: &Problem, config: &Config, isa: Isa, threads: u32) -> Config {
    let parts = threads.min(worthwhile_parts(problem));
    if parts < 2 {
        return config.clone();
    }
    let [parts_batch, parts_m, parts_n] = best_grid(problem, config, parts);
    let cut = Config { parts_batch, parts_m, parts_n, ..config.clone() };
    canonical(problem, &cut, isa).unwrap_or_else(|_| config.clone())
}

/// A tuned config with other parts, for so many threads. Each variant gets the grid that suits the
/// middle of its own sizes, since few rows cannot be cut along M.
pub fn recut_for_threads(problem: &Problem, config: &Config, isa: Isa, threads: u32) -> Config {
    let grid = |config: &Config, above: u64, up_to: u64| {
        let parts = threads.min(worthwhile_parts(&narrowed(problem, above, up_to, Size::largest)));
        best_grid(&narrowed(problem, above, up_to, Size::middle), config, parts)
    };
    let (mut cut, mut above) = (config.clone(), 0);
    for variant in &mut cut.variants {
        let mut own = config.without_variants();
        // The overrides of a legal config always apply.
        _ = variant.overrides.apply(&mut own);
        let values = grid(&own, above, variant.up_to).map(Into::into);
        variant
            .overrides
            .0
            .extend([Knob::PartsBatch, Knob::PartsM, Knob::PartsN].into_iter().zip(values));
        above = variant.up_to;
    }
    [cut.parts_batch, cut.parts_m, cut.parts_n] = grid(config, above, u64::MAX);
    canonical(problem, &cut, isa).unwrap_or_else(|_| config.clone())
}

/// The problem with each dynamic size fixed at one `point` of its range. The range that chooses the
/// variant is first cut to the sizes above `above` and up to `up_to`.
fn narrowed(problem: &Problem, above: u64, up_to: u64, point: fn(Size) -> u64) -> Problem {
    let mut sizes = problem.dimensions();
    if let Some(Size::Dynamic { min, max }) = problem.variant_dimension().map(|at| &mut sizes[at]) {
        *max = up_to.min(*max).max(1);
        *min = (above + 1).max(*min).min(*max);
    }
    let [batch, m, n, k] = sizes.map(|size| point(size).into());
    Problem { batch, m, n, k, ..problem.clone() }
}

/// Parts along the batch, M and N, at most so many in all.
fn best_grid(problem: &Problem, config: &Config, parts: u32) -> [u32; 3] {
    let grids = (1..=parts)
        .rev()
        .flat_map(|batch| (1..=parts / batch).map(move |rows| [batch, rows, parts / batch / rows]));
    let costs = grids.map(|grid| (largest_part(problem, config, grid), grid));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([1; 3], |(_, grid)| grid)
}

/// The cost of a grid's largest part, in multiply-adds for each value of K.
fn largest_part(problem: &Problem, config: &Config, [batch, rows, columns]: [u32; 3]) -> f64 {
    let extent = |side: Side| {
        let (size, tile) = (side.size(problem).largest(), part_unit(problem, config, side).into());
        size.min(size.div_ceil(tile).div_ceil([rows, columns][side].into()) * tile) as f64
    };
    let loading = |side: Side| {
        let is_packed =
            side.settings(config).pack != Packing::None && !side.operand(problem).is_constant;
        extent(side) * (FETCH_COST + f64::from(is_packed) * PACKING_COST)
    };
    let members = problem.batch.largest().div_ceil(batch.into()) as f64;
    members * (extent(Side::A) * extent(Side::B) + loading(Side::A) + loading(Side::B))
}

/// Parts are cut at multiples of so many rows or columns of C.
fn part_unit(problem: &Problem, config: &Config, side: Side) -> u32 {
    let tile = side.settings(config).tile.max(1);
    match (problem.windowed(), side) {
        // A tile counts patches of four pixels.
        (Some(_), Side::A) if config.winograd => tile.saturating_mul(4),
        (Some(conv), Side::A) => conv.output()[1],
        (Some(conv), Side::B) if conv.groups > 1 && !conv.is_depthwise() => conv.group_filters(),
        _ => tile,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Target, Variant, default_config, generate};

    fn parts(problem: Problem, threads: u32) -> [u32; 3] {
        let config = default_config(&problem, &Target::typical(Isa::Avx2));
        let cut = cut_for_threads(&problem, &config, Isa::Avx2, threads);
        [cut.parts_batch, cut.parts_m, cut.parts_n]
    }

    #[test]
    fn only_problems_that_are_worth_it_are_cut() {
        assert_eq!(parts(Problem::new(16, 16, 16), 4), [1, 1, 1]);
        assert_eq!(parts(Problem::new(1, 4096, 4096), 4), [1, 1, 4]);
        assert_eq!(parts(Problem::new(3000, 24, 144), 4), [1, 4, 1]);
        assert_eq!(parts(Problem { batch: 12.into(), ..Problem::new(64, 64, 64) }, 4), [4, 1, 1]);
    }

    #[test]
    fn a_recut_variant_of_one_row_is_cut_along_n() {
        let problem: Problem = "1..4096x512x2048 const_b".parse().unwrap();
        let mut config = default_config(&problem, &Target::typical(Isa::Avx2));
        config.variants = [1, 2048].map(|up_to| Variant::new(up_to, Default::default())).into();
        let cut = recut_for_threads(&problem, &config, Isa::Avx2, 2);
        let mut one_row = cut.without_variants();
        cut.variants[0].overrides.apply(&mut one_row).unwrap();
        assert_eq!(
            [(cut.parts_m, cut.parts_n), (one_row.parts_m, one_row.parts_n)],
            [(2, 1), (1, 2)]
        );
        assert_eq!(
            generate(&problem, &recut_for_threads(&problem, &cut, Isa::Avx2, 1), Isa::Avx2)
                .unwrap()
                .parts(),
            1
        );
    }

    #[test]
    fn many_threads_get_a_grid() {
        let [batch, rows, columns] = parts(Problem::new(1536, 1536, 1536), 64);
        assert!(batch == 1 && rows * columns == 64 && rows.min(columns) >= 4, "{rows}x{columns}");
        let [batch, rows, columns] =
            parts(Problem { batch: 2.into(), ..Problem::new(96, 96, 512) }, 8);
        assert_eq!((batch, rows * columns), (2, 4));
    }
}
