//! Chooses how a config cuts a call into parts, for a number of threads.
//!
//! A call takes as long as its largest part. Each part also fetches, and perhaps packs, its own
//! slices of A and B. So many threads get a grid of near-square parts, as in Smith et al., "Anatomy
//! of High-Performance Many-Threaded Matrix Multiplication" (2014).

use crate::{Config, Isa, Packing, Problem, canonical, plan::Side};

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
    let grids = (1..=parts)
        .rev()
        .flat_map(|batch| (1..=parts / batch).map(move |rows| [batch, rows, parts / batch / rows]));
    let costs = grids.map(|grid| (largest_part(problem, config, grid), grid));
    let best = costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([1; 3], |(_, grid)| grid);
    let [parts_batch, parts_m, parts_n] = best;
    let cut = Config { parts_batch, parts_m, parts_n, ..config.clone() };
    canonical(problem, &cut, isa).unwrap_or_else(|_| config.clone())
}

/// Its cost in multiply-adds, for each value of K.
fn largest_part(problem: &Problem, config: &Config, [batch, rows, columns]: [u32; 3]) -> f64 {
    let extent = |side: Side| {
        let (size, tile) = (side.size(problem).largest(), lot(problem, config, side).into());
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

/// The rows or columns of C that no part divides.
fn lot(problem: &Problem, config: &Config, side: Side) -> u32 {
    let tile = side.settings(config).tile.max(1);
    match (problem.windowed(), side) {
        (Some(_), Side::A) if config.winograd => tile.saturating_mul(4),
        (Some(conv), Side::A) => conv.output()[1],
        (Some(conv), Side::B) if conv.groups > 1 && !conv.is_depthwise() => conv.group_filters(),
        _ => tile,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Target, default_config};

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
    fn many_threads_get_a_grid() {
        let [batch, rows, columns] = parts(Problem::new(1536, 1536, 1536), 64);
        assert!(batch == 1 && rows * columns == 64 && rows.min(columns) >= 4, "{rows}x{columns}");
        let [batch, rows, columns] =
            parts(Problem { batch: 2.into(), ..Problem::new(96, 96, 512) }, 8);
        assert_eq!((batch, rows * columns), (2, 4));
    }
}
