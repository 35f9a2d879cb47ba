//! The options that several commands share.

use std::{ffi::OsString, path::PathBuf, str::FromStr};

use clap::{
    Args, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use strum::VariantNames;
use tilewright_kernels::Target;
use tilewright_results::{
    CacheMode, Database, DatabaseError, Fault, Machine, Platform, Winners, internal::Writer,
};
use tilewright_spaces::workload::onnx::Model;

use super::Failure;

const DEFAULT_DATABASE: &str = "tilewright.db";

/// No core's own cache holds more. It is a constant, so that every host asks for the same results.
const HOT_WEIGHT_BYTES: u64 = 2 << 20;

/// `--db`
#[derive(Args)]
pub struct DatabaseOptions {
    /// The database of results [default: tilewright.db]
    #[arg(long, value_name = "FILE", env = "TILEWRIGHT_DB", value_hint = ValueHint::FilePath)]
    db: Option<OsString>,
}

impl DatabaseOptions {
    /// An empty variable counts as unset.
    fn named(&self) -> Option<&OsString> {
        self.db.as_ref().filter(|path| !path.is_empty())
    }

    /// The database, whether it exists or not.
    pub fn path(&self) -> PathBuf {
        self.named().map_or(DEFAULT_DATABASE.into(), PathBuf::from)
    }

    /// What to tell the user if there is no database.
    pub fn absence(&self) -> String {
        format!("there is no {}", self.path().display())
    }

    /// Opens the database for reading; `None` if the user named none and there is no default one.
    pub fn open(&self) -> Result<Option<Database>, Failure> {
        self.if_present(Database::open(self.path()))
    }

    /// The same, for its winners alone.
    pub fn winners(&self) -> Result<Option<Winners>, Failure> {
        self.if_present(Winners::from_database(self.path()))
    }

    fn if_present<T>(&self, opened: Result<T, DatabaseError>) -> Result<Option<T>, Failure> {
        match opened {
            Err(error) if matches!(error.fault, Fault::Missing) && self.named().is_none() => {
                Ok(None)
            }
            outcome => Ok(Some(outcome?)),
        }
    }

    /// Opens the database for writing, or creates it. Check all other input first.
    pub fn create(&self) -> Result<Writer, Failure> {
        Ok(Writer::open(self.path())?)
    }
}

/// `--target`
#[derive(Args)]
pub struct TargetOptions {
    /// host, an instruction set such as avx2, a machine in the database, or MACHINE:ISA
    #[arg(long, default_value = "host")]
    pub target: String,
}

impl TargetOptions {
    /// What the name stands for. The database is opened only to look for a machine.
    pub fn resolve(&self, database: &DatabaseOptions) -> Result<Platform, Failure> {
        let host = Machine::host();
        let mut platform = Platform::named(&self.target, &host, &[]);
        if platform.is_err() && database.path().exists() {
            let known = Database::open(database.path())?.machines()?;
            platform = Platform::named(&self.target, &host, &known);
        }
        platform.map_err(Failure::bad_input)
    }

    /// The same, for a command that measures: any target but this machine is refused.
    pub fn resolve_on_host(
        &self,
        database: &DatabaseOptions,
    ) -> Result<(Machine, Target), Failure> {
        let (host, platform) = (Machine::host(), self.resolve(database)?);
        platform.check_is(&host).map_err(Failure::bad_input)?;
        Ok((host, platform.target))
    }
}

/// `--threads` and `--cache`
#[derive(Args)]
pub struct CallOptions {
    /// Threads that share the parts of one call
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=4096))]
    pub threads: u32,

    /// Whether a call finds its weights in the caches [default: hot; cold for an ONNX model with
    /// more than 2 MiB of weights beside its largest layer]
    #[arg(long, value_parser = by_name::<CacheMode>())]
    cache: Option<CacheMode>,
}

impl CallOptions {
    pub fn cache(&self) -> CacheMode {
        self.cache.unwrap_or_default()
    }

    /// Without `--cache`, takes the mode in which these models run. Says whether it chose cold.
    pub fn choose_cache_for(&mut self, models: &[Model]) -> bool {
        let is_cold =
            self.cache.is_none() && models.iter().any(|it| it.evicting_bytes() > HOT_WEIGHT_BYTES);
        self.cache = self.cache.or(is_cold.then_some(CacheMode::Cold));
        is_cold
    }
}

/// Reads a variant of an enum, in a way that help, suggestions and completions know of.
pub fn by_name<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
