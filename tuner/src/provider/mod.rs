//! The seam between the tuner and whatever it tunes.
//!
//! A provider turns a problem and a config into something that can be checked and timed. The
//! built-in generator is one provider, and a tuning file's commands are another. Search,
//! scheduling, racing and reports use these traits alone.
//!
//! On this side of the seam a config is the text of a JSON object, knob to value. A provider gives
//! equal configs equal text, and may be handed any text at all, since configs come from databases.

mod description;
#[cfg(test)]
mod example;
mod runner;
#[cfg(test)]
pub mod simulated;
mod value;
mod work;

use std::{ops::RangeInclusive, rc::Rc};

use serde_json::Value as Json;
use tilewright_results::internal::{Key, Trial, Version};
use tilewright_spaces::space::{Point, Space};

pub use self::{
    description::{Description, Knobs, Layout},
    runner::{Disturbance, Failure, Runner, Supervisor, Trouble},
    value::{Kind, Value},
    work::Work,
};

/// One problem of a run.
pub struct Job {
    /// Its name, as the user wrote it.
    pub label: String,
    /// Calls for each run of the user's program.
    pub weight: f64,
    /// What its results are stored under.
    pub key: Key,
    /// What a call does, if the provider knows.
    pub work: Option<Work>,
    /// Who builds and times its configs.
    pub provider: Box<dyn Provider>,
}

/// What a provider knows of one problem. Only [`Self::runner`] leads to anything being run.
pub trait Provider {
    /// The problem, for those who read the database.
    fn definition(&self) -> Json;

    /// What its code depends on, beside the config.
    fn version(&self) -> Version;

    /// The configs to search, or why there are none.
    fn space(&self) -> Result<Rc<dyn ConfigSpace>, String>;

    /// What a user gets without tuning. Speed-ups are over this config.
    fn default_config(&self) -> String;

    /// The one text for a legal config and all that mean the same. It need not be in the space.
    fn canonical(&self, config: &str) -> Option<String>;

    /// A hash of the code that a config gives, never 0; or why it gives none. Configs with one
    /// fingerprint are timed once, and a record with another is stale.
    fn fingerprint(&self, config: &str) -> Result<u64, String>;

    /// How unlike this problem another is. `None` if its winner is not worth an early trial.
    fn distance(&self, other: &Key) -> Option<f64>;

    /// The ranges of sizes that may each have knobs of their own, if there are several.
    fn buckets(&self) -> Option<&dyn Buckets> {
        None
    }

    /// Whether the environment, such as a missing library, can make every config fail. A failure
    /// then counts against its config only if another passed later in that run.
    fn depends_on_environment(&self) -> bool {
        false
    }

    /// Whether a config might pass now that the conditions of its failure have changed.
    fn may_pass_now(&self, _failed: &Trial) -> bool {
        false
    }

    /// Gets ready to measure.
    fn runner<'a>(&'a self, supervisor: Supervisor<'a>) -> Result<Box<dyn Runner + 'a>, Trouble>;
}

/// A [`Space`] whose points are configs.
pub trait ConfigSpace: Space {
    /// The default config, adapted to the values that the user chose.
    fn start(&self) -> &Point;

    /// The config of a canonical point.
    fn config(&self, point: &Point) -> String;

    /// The canonical point of a config, if it is in the space.
    fn point(&self, config: &str) -> Option<Point>;

    /// The canonical point that is most like a config, which may be one for another problem.
    fn nearest(&self, config: &str) -> Option<Point>;

    /// The provider's own guesses, the best first.
    fn guesses(&self) -> Vec<String> {
        Vec::new()
    }

    /// The axes whose values each call for other values of many further knobs. A local search does
    /// not cross from one of them to another.
    fn structural_axes(&self) -> Vec<usize> {
        Vec::new()
    }
}

/// A bucket of sizes.
#[derive(Clone)]
pub struct SizeRange {
    /// The name of the dimension by which a kernel chooses its variant.
    pub dimension: String,
    pub sizes: RangeInclusive<u64>,
    /// How many of a race's sizes are its own. They follow those of the buckets before it.
    pub timed: usize,
}

/// The buckets of a problem with a dynamic size, from small sizes to large. A config has a part for
/// each: the knobs that apply there, as a config of their own. All parts share one *layout*, such
/// as that of packed weights.
pub trait Buckets {
    fn ranges(&self) -> Vec<SizeRange>;

    /// Equal for configs whose parts can be mixed.
    fn layout(&self, config: &str) -> String;

    /// A config for each layout in the space, the likeliest first. `None` stands for one that
    /// proved illegal, so that no step takes long.
    fn layouts(&self) -> Box<dyn Iterator<Item = Option<String>> + '_>;

    /// The parts for one bucket that have this config's layout. `None` if there are none.
    fn space(&self, bucket: usize, config: &str) -> Option<Rc<dyn ConfigSpace>>;

    /// A config's part for each bucket.
    fn parts(&self, config: &str) -> Option<Vec<String>>;

    /// The canonical config with another part for one bucket, if that is legal.
    fn with_part(&self, config: &str, bucket: usize, part: &str) -> Option<String>;
}
