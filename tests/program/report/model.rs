//! Made-up results for a model with every kind of problem, in `tilewright.db` and in `old.db`.

use serde_json::json;
use tilewright_kernels::Config;
use tilewright_results::{
    Machine, Query, RunId, Winners,
    internal::{
        LibraryRatio, LibraryTiming, ProductKey, Status, Timing, Trial, Version, Winner, Writer,
    },
};

use crate::support::{
    Sandbox,
    records::{host_key, set_winner, timing},
};

pub const LONG_NAME: &str =
    "model.encoder.layers.11.attention.self.query_key_value_projection.weight_matmul_fused_bias";

/// Each with its peak in GFLOP/s, and the microseconds of its winner.
const LAYERS: [(&str, &str, f64, f64); 8] = [
    ("gate", "4x4x4 f32", 100.0, 0.01),
    ("solver", "100x100x100 f64", 50.0, 80.0),
    (LONG_NAME, "100x100x100 f32 const_b bias", 100.0, 40.0),
    ("ffn", "200x100x100 f32 const_b bias+gelu", 100.0, 400.0),
    ("int8", "100x100x100 u8 b_dtype=i8 const_b", 200.0, 20.0),
    ("q4", "100x100x128 f32 b_dtype=u4 trans_b const_b b_group=32", 100.0, 64.0),
    ("q4_a8", "100x100x128 f32 b_dtype=u4 trans_b const_b b_group=32 a_quant=i8", 400.0, 16.0),
    ("stem", "conv 16x28x28 filters=16 kernel=3 pad=1 bias+relu", 100.0, 32.0),
];

/// Beside the layers, this many heads whose dots lie on each other.
const HEADS: u64 = 16;

pub struct Run {
    database: Writer,
    run: RunId,
    pub machine: Machine,
}

impl Run {
    pub fn new(sandbox: &Sandbox, database: &str) -> Self {
        let database = Writer::open(sandbox.path(database)).unwrap();
        Self { run: database.begin_run("random", 0).unwrap(), database, machine: Machine::host() }
    }

    fn key(&self, problem: &str) -> ProductKey {
        ProductKey { machine: self.machine.clone(), ..host_key(problem.parse().unwrap()) }
    }

    /// A raced winner with twice the default's speed, and no trial of its own.
    pub fn winner(problem: &str, peak: f64, micros: f64) -> Winner {
        let winners = Winners::default();
        let query = Query::new(winners.platform("host").unwrap());
        let answer = winners.answer(&problem.parse().unwrap(), &query).unwrap();
        let (hash, seconds) = (answer.kernel.hash(), micros * 1e-6);
        let timing = Timing { reference_hash: hash, ..timing(seconds) };
        Winner {
            interval: Some((seconds, seconds)),
            ratio_interval: Some((0.49, 0.51)),
            misaligned_ratio: Some(0.5),
            default_seconds: Some(2.0 * seconds),
            peak_flops: Some(peak * 1e9),
            read_seconds: Some(seconds / 20.0),
            ..Winner::new(answer.config.to_compact_json(), hash, Version::default(), timing)
        }
    }

    pub fn claim(&self, name: &str, problem: &str, winner: &Winner) {
        let key = self.key(problem);
        self.database.describe(&key.stored(), name, &json!(key.problem)).unwrap();
        set_winner(&self.database, self.run, &key, winner);
    }

    /// A trial of the winner's config with another `tile_m`.
    pub fn trial(&self, problem: &str, winner: &Winner, tile_m: u32, ratio: Result<f64, Status>) {
        let mut config: Config = winner.config.parse().unwrap();
        config.tile_m = tile_m;
        let trial = Trial {
            config: config.to_compact_json(),
            code_hash: tile_m.into(),
            generator: 1,
            status: ratio.err().unwrap_or(Status::Ok),
            detail: String::new(),
            timing: ratio.ok().map(|ratio| Timing { ratio, ..winner.timing }),
        };
        self.database.record(self.run, &self.key(problem).stored(), &trial).unwrap();
    }
}

/// Since `old.db`, `q4` has become a quarter slower and `solver` a fifth faster. The search for
/// `ffn` has just gained, with two lucky trials. `solver` beats the library, and `gate` loses.
pub fn model() -> Sandbox {
    let sandbox = Sandbox::new();
    let [new, old] = ["tilewright.db", "old.db"].map(|database| Run::new(&sandbox, database));
    let layers =
        LAYERS.map(|(name, problem, peak, us)| (name.to_owned(), problem.to_owned(), peak, us));
    let heads = (0..HEADS)
        .map(|it| (format!("head{it}"), format!("64x64x64 f32 lda={}", 65 + it), 100.0, 8.0));
    for (name, problem, peak, micros) in layers.into_iter().chain(heads) {
        let mut winner = Run::winner(&problem, peak, micros);
        let (old_ratio, over_library) = match name.as_str() {
            "q4" => (0.4, None),
            "solver" => (0.625, Some(0.25)),
            "gate" => (0.5, Some(2.0)),
            _ => (0.5, None),
        };
        let timing = Timing { ratio: old_ratio, ..winner.timing };
        old.claim(&name, &problem, &Winner { code_hash: 1, timing, ..winner.clone() });
        winner.library = over_library.map(library);
        new.claim(&name, &problem, &winner);
        let trials = if name == "ffn" { &[1.0, 1.0, 0.4, 0.3][..] } else { &[1.0] };
        for (&ratio, tile_m) in trials.iter().zip(101..) {
            new.trial(&problem, &winner, tile_m, Ok(ratio));
        }
    }
    sandbox
}

fn library(ratio: f64) -> LibraryTiming {
    let whole = LibraryRatio { mean: ratio, interval: (ratio * 0.9, ratio * 1.1), worst: ratio };
    LibraryTiming { name: "libblas.so".to_owned(), whole, buckets: Vec::new() }
}
