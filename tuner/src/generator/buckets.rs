//! The sizes at which a dynamic product is timed, in buckets that each get a variant of the config.
//!
//! The buckets cover the range of one dimension without gaps. All variants read one packed B.

use tilewright_kernels::{
    Config, Knob, Overrides, Problem, Size, Sizes, Variant, internal::Dimension,
};

use crate::provider::SizeRange;

/// Upper ends of the buckets of M. At M = 1 memory bandwidth sets the speed, up to 16 the loads of
/// B do, and beyond that the FMA units. So each bucket gets its own tile.
const BUCKET_ENDS: [u64; 3] = [1, 4, 16];

/// A range of the dimension by which a kernel chooses among its variants.
#[derive(Clone, Debug)]
pub(super) struct SizeBucket {
    /// The problem with that dimension's range narrowed to the bucket.
    pub problem: Problem,
    /// `None` for the last bucket, which has the config's own knobs.
    pub up_to: Option<u64>,
    pub sizes: Vec<Sizes>,
}

/// A static problem has one.
pub(super) fn of(problem: &Problem) -> Vec<SizeBucket> {
    let dimensions = problem.dimensions();
    let Some((dim, Size::Dynamic { min, max })) =
        problem.variant_dimension().map(|dim| (dim, dimensions[dim]))
    else {
        return vec![SizeBucket::new(problem, dimensions, None)];
    };
    let ends = BUCKET_ENDS.into_iter().filter(|end| (min..max).contains(end)).map(Some);
    let mut first = min.max(1);
    let bucket = |up_to: Option<u64>| {
        let (mut narrowed, last) = (dimensions, up_to.unwrap_or(max));
        narrowed[dim] = Size::Dynamic { min: first, max: last };
        first = last + 1;
        SizeBucket::new(problem, narrowed, up_to)
    };
    ends.chain([None]).map(bucket).collect()
}

/// The largest sizes come last.
pub(super) fn all_sizes(problem: &Problem) -> Vec<Sizes> {
    of(problem).into_iter().flat_map(|bucket| bucket.sizes).collect()
}

impl SizeBucket {
    /// It is timed at the end of its ranges, and at odd sizes in their middle, which leave remainders.
    fn new(problem: &Problem, dimensions: [Size; 4], up_to: Option<u64>) -> Self {
        let mut problem = problem.clone();
        [problem.batch, problem.m, problem.n, problem.k] = dimensions;
        let mut sizes = vec![dimensions.map(Size::middle).into(), problem.largest_sizes()];
        sizes.dedup();
        Self { problem, up_to, sizes }
    }

    /// `None` for a static problem.
    pub fn range(&self) -> Option<SizeRange> {
        let dimension = self.problem.variant_dimension()?;
        let Size::Dynamic { min, max } = self.problem.dimensions()[dimension] else { return None };
        Some(SizeRange {
            dimension: Dimension::ALL[dimension].to_string(),
            sizes: min..=max,
            timed: self.sizes.len(),
        })
    }

    /// The knobs that a config has for this bucket.
    pub fn part_of(&self, config: &Config) -> Config {
        let mut part = config.without_variants();
        if self.problem.const_b {
            part.panel_n = config.panel_width();
        }
        let variant = config.variants.iter().find(|variant| Some(variant.up_to) == self.up_to);
        // The overrides of a legal config have the right types.
        variant.inspect(|variant| _ = variant.overrides.apply(&mut part));
        part
    }
}

/// The config that has `part` for one of the buckets, and is like `config` for the others.
pub(super) fn replace(
    buckets: &[SizeBucket],
    config: &Config,
    index: usize,
    part: &Config,
) -> Config {
    let mut parts: Vec<Config> = buckets.iter().map(|bucket| bucket.part_of(config)).collect();
    parts[index] = part.clone();
    let mut main = parts.pop().unwrap_or_default();
    let variant = |(bucket, part): (&SizeBucket, Config)| {
        let mut overrides = Overrides::between(&main, &part);
        if bucket.problem.const_b {
            overrides.0.remove(&Knob::PanelN);
        }
        Some(Variant::new(bucket.up_to?, overrides))
    };
    let mut variants: Vec<Variant> = buckets.iter().zip(parts).filter_map(variant).collect();
    // A variant without overrides matters only for keeping its sizes from the next one.
    while variants.pop_if(|variant| variant.overrides.0.is_empty()).is_some() {}
    main.variants = variants;
    main
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_rows(tile_m: u32) -> Config {
        format!(r#"{{"tile_m":{tile_m}}}"#).parse().unwrap()
    }

    fn rows(min: u64, max: u64) -> Problem {
        Problem::new(Size::Dynamic { min, max }, 64, 64)
    }

    #[test]
    fn a_range_is_timed_from_its_small_end_to_its_large_one() {
        let sizes = |problem| all_sizes(&problem).iter().map(|sizes| sizes.m).collect::<Vec<_>>();
        assert_eq!(sizes(rows(1, 256)), [1, 3, 4, 9, 16, 65, 256]);
        assert_eq!(sizes(rows(100, 128)), [113, 128]);
        assert_eq!(sizes(Problem::new(5, 6, 7)), [5]);
    }

    #[test]
    fn replacing_one_bucket_leaves_the_others() {
        let buckets = of(&rows(1, 256));
        let config = replace(&buckets, &with_rows(6), 1, &with_rows(4));
        let config = replace(&buckets, &config, 3, &with_rows(5));
        assert_eq!(
            buckets.iter().map(|bucket| bucket.part_of(&config).tile_m).collect::<Vec<_>>(),
            [6, 4, 6, 5]
        );
    }
}
