//! The built-in provider: matrix products from `tilewright-kernels`, timed in a worker process. A
//! convolution counts as the product that it amounts to.
//!
//! A config's text is its compact JSON, and its fingerprint is the hash of its machine code. All
//! products of a run share one [`Generator`], and with it one worker.

mod buckets;
mod code_size;
mod corners;
mod description;
mod library;
mod measurer;
mod runner;
mod settings;
mod slice;
mod space;
mod weight_layouts;
mod work;
mod worker;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use serde_json::{Value as Json, json};
use tilewright_kernels::{
    Config, GENERATOR_VERSION, Overrides, Problem, canonical, complete_config, default_config,
    generate, internal::cut_for_threads,
};
use tilewright_results::internal::{Key, ProductKey, Version};
use tilewright_spaces::workload::Item;

#[cfg(feature = "report")]
pub use self::description::fixed_knobs;
use self::{
    buckets::SizeBucket,
    runner::{KernelRunner, SharedWorker},
    space::ProductSpace,
};
pub use self::{
    description::{describe, value},
    library::Library,
    settings::Settings,
    worker::serve,
};
use crate::provider::{
    Buckets, ConfigSpace, Job, Provider, Runner, SizeRange, Supervisor, Trouble,
};

/// What the products of a run share.
pub struct Generator {
    settings: Settings,
    worker: SharedWorker,
    /// Each problem compares itself with every key, so each is parsed only once.
    known_keys: RefCell<HashMap<Key, Option<ProductKey>>>,
}

impl Generator {
    /// A job for each item.
    pub fn jobs(settings: Settings, items: Vec<Item>) -> Vec<Job> {
        let (worker, known_keys) = Default::default();
        let generator = Rc::new(Self { settings, worker, known_keys });
        let job = |Item { label, weight, problem, .. }| {
            let (key, buckets) = (generator.settings.key(&problem), buckets::of(&problem));
            let (stored, work) = (key.stored(), Some(work::of(&problem)));
            let provider = Box::new(Product { generator: generator.clone(), key, buckets });
            Job { label, weight, key: stored, work, provider }
        };
        items.into_iter().map(job).collect()
    }
}

/// The provider of one matrix product.
struct Product {
    generator: Rc<Generator>,
    key: ProductKey,
    buckets: Vec<SizeBucket>,
}

impl Product {
    fn problem(&self) -> &Problem {
        &self.key.problem
    }

    fn canonical_text(&self, config: &Config) -> Option<String> {
        Some(canonical(self.problem(), config, self.key.isa).ok()?.to_compact_json())
    }
}

impl Provider for Product {
    fn definition(&self) -> Json {
        json!(self.problem())
    }

    fn version(&self) -> Version {
        Version { generator: GENERATOR_VERSION, sources: 0 }
    }

    fn space(&self) -> Result<Rc<dyn ConfigSpace>, String> {
        let space = ProductSpace::new(self.problem(), &self.generator.settings, &[]);
        Ok(Rc::new(space.map_err(|empty| empty.to_string())?))
    }

    fn default_config(&self) -> String {
        let config = default_config(self.problem(), &self.generator.settings.target);
        cut_for_threads(self.problem(), &config, self.key.isa, self.key.threads).to_compact_json()
    }

    fn canonical(&self, config: &str) -> Option<String> {
        self.canonical_text(&config.parse().ok()?)
    }

    fn fingerprint(&self, config: &str) -> Result<u64, String> {
        let config = config.parse::<Config>().map_err(|error| error.to_string())?;
        let kernel = generate(self.problem(), &config, self.key.isa);
        kernel.map(|kernel| kernel.hash()).map_err(|illegal| illegal.to_string())
    }

    /// Configs carry over to other machines, but not to other types or instruction sets.
    fn distance(&self, other: &Key) -> Option<f64> {
        let mut known = self.generator.known_keys.borrow_mut();
        if !known.contains_key(other) {
            known.insert(other.clone(), ProductKey::read(other));
        }
        let kind = |key: &ProductKey| (key.isa, key.problem.number_formats());
        let other = known[other].as_ref().filter(|other| kind(other) == kind(&self.key))?;
        Some(self.key.distance(other))
    }

    fn buckets(&self) -> Option<&dyn Buckets> {
        (self.buckets.len() > 1).then_some(self)
    }

    fn runner<'a>(&'a self, supervisor: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble> {
        let Generator { settings, worker, .. } = &*self.generator;
        Ok(Box::new(KernelRunner::new(self.problem(), settings, worker, supervisor)?))
    }
}

impl Buckets for Product {
    fn ranges(&self) -> Vec<SizeRange> {
        self.buckets.iter().filter_map(SizeBucket::range).collect()
    }

    fn layout(&self, config: &str) -> String {
        let config = config.parse().ok().filter(|_| self.problem().const_b);
        format!("{:?}", config.as_ref().map(weight_layouts::of))
    }

    fn layouts(&self) -> Box<dyn Iterator<Item = Option<String>> + '_> {
        let (problem, settings) = (self.problem(), &self.generator.settings);
        let space = problem.const_b.then(|| ProductSpace::new(problem, settings, &[]).ok());
        let layouts = space.flatten().iter().flat_map(weight_layouts::all).collect::<Vec<_>>();
        Box::new(layouts.into_iter().map(|layout| {
            let knobs = Overrides(weight_layouts::KNOBS.into_iter().zip(layout).collect());
            let config = complete_config(problem, &settings.target, &knobs.into()).ok()?;
            Some(config.to_compact_json())
        }))
    }

    fn space(&self, bucket: usize, config: &str) -> Option<Rc<dyn ConfigSpace>> {
        let (problem, config) = (&self.buckets[bucket].problem, config.parse().ok()?);
        let space =
            |problem, pinned| ProductSpace::new(problem, &self.generator.settings, pinned).ok();
        if problem.const_b && !weight_layouts::is_in(&space(self.problem(), &[])?, &config) {
            return None;
        }
        let shared = if problem.const_b { weight_layouts::settings_for(&config) } else { vec![] };
        Some(Rc::new(space(problem, &shared)?))
    }

    fn parts(&self, config: &str) -> Option<Vec<String>> {
        let config = config.parse().ok()?;
        Some(self.buckets.iter().map(|bucket| bucket.part_of(&config).to_compact_json()).collect())
    }

    fn with_part(&self, config: &str, bucket: usize, part: &str) -> Option<String> {
        let (config, part) = (config.parse().ok()?, part.parse().ok()?);
        self.canonical_text(&buckets::replace(&self.buckets, &config, bucket, &part))
    }
}
