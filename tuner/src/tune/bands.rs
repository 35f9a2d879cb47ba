//! The sizes at which a dynamic problem is tuned, and the bands of them that get their own variant.

use tilewright_kernels::{Config, Knob, Overrides, Problem, Size, Sizes, Variant};

/// One row, a few rows, and some: each is bound by something else than many rows are.
const BAND_ENDS: [u64; 3] = [1, 4, 16];

/// A stretch of the dimension that chooses among variants.
#[derive(Clone, Debug)]
pub(super) struct Band {
    /// The problem with that dimension's range narrowed to the band.
    pub problem: Problem,
    /// `None` for the last band, which has the config's own knobs.
    pub up_to: Option<u64>,
    pub sizes: Vec<Sizes>,
}

/// A static problem has one.
pub(super) fn bands(problem: &Problem) -> Vec<Band> {
    let dimensions = problem.dimensions();
    let Some((dim, Size::Dynamic { min, max })) =
        problem.variant_dimension().map(|dim| (dim, dimensions[dim]))
    else {
        return vec![Band::new(problem, dimensions, None)];
    };
    let ends = BAND_ENDS.into_iter().filter(|end| (min..max).contains(end)).map(Some);
    let mut first = min.max(1);
    let band = |up_to: Option<u64>| {
        let (mut narrowed, last) = (dimensions, up_to.unwrap_or(max));
        narrowed[dim] = Size::Dynamic { min: first, max: last };
        first = last + 1;
        Band::new(problem, narrowed, up_to)
    };
    ends.chain([None]).map(band).collect()
}

/// The largest sizes come last.
pub(super) fn all_sizes(problem: &Problem) -> Vec<Sizes> {
    bands(problem).into_iter().flat_map(|band| band.sizes).collect()
}

impl Band {
    /// It is timed at the end of its ranges, and at odd sizes in their middle, which leave rests.
    fn new(problem: &Problem, dimensions: [Size; 4], up_to: Option<u64>) -> Self {
        let mut problem = problem.clone();
        [problem.batch, problem.m, problem.n, problem.k] = dimensions;
        let middle = |size| match size {
            Size::Static(size) => size,
            Size::Dynamic { min, max } => ((min * max).isqrt() | 1).clamp(min, max),
        };
        let mut sizes = vec![dimensions.map(middle).into(), problem.largest_sizes()];
        sizes.dedup();
        Self { problem, up_to, sizes }
    }

    /// The knobs that a config has for this band.
    pub fn part_of(&self, config: &Config) -> Config {
        let mut part = config.without_variants();
        if self.problem.const_b {
            part.panel_n = panel_width(config);
        }
        let variant = config.variants.iter().find(|variant| Some(variant.up_to) == self.up_to);
        // The overrides of a legal config have the right types.
        variant.inspect(|variant| _ = variant.overrides.apply(&mut part));
        part
    }
}

pub(super) fn panel_width(config: &Config) -> u32 {
    if config.panel_n > 0 { config.panel_n } else { config.tile_n }
}

/// The config that has `part` for one of the bands, and is like `config` for the others.
pub(super) fn replace(bands: &[Band], config: &Config, index: usize, part: &Config) -> Config {
    let mut parts: Vec<Config> = bands.iter().map(|band| band.part_of(config)).collect();
    parts[index] = part.clone();
    let mut main = parts.pop().unwrap_or_default();
    let variant = |(band, part): (&Band, Config)| {
        let mut overrides = Overrides::between(&main, &part);
        if band.problem.const_b {
            overrides.0.remove(&Knob::PanelN);
        }
        Some(Variant::new(band.up_to?, overrides))
    };
    let mut variants: Vec<Variant> = bands.iter().zip(parts).filter_map(variant).collect();
    // A variant without overrides matters only for keeping its sizes from the next one.
    while variants.pop_if(|variant| variant.overrides.0.is_empty()).is_some() {}
    main.variants = variants;
    main
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn with_rows(tile_m: u32) -> Config {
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
    fn replacing_one_band_leaves_the_others() {
        let bands = bands(&rows(1, 256));
        let config = replace(&bands, &with_rows(6), 1, &with_rows(4));
        let config = replace(&bands, &config, 3, &with_rows(5));
        assert_eq!(
            bands.iter().map(|band| band.part_of(&config).tile_m).collect::<Vec<_>>(),
            [6, 4, 6, 5]
        );
    }
}
