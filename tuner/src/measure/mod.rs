//! Checks and times kernels in a pinned worker process, so that a crash or a hang costs one trial.
//!
//! A machine's speed drifts, so kernels are only ever compared with others that ran beside them.
//! Every request says all that the worker needs, and a new worker can take over at any time.

mod bench;
mod client;
mod cores;
mod limits;
mod protocol;
mod rounds;
mod runner;
mod worker;

pub use self::{client::WorkerCommand, worker::serve};
pub(crate) use self::{
    client::{Client, Trouble},
    cores::Cores,
    protocol::{RaceLength, Setup},
    rounds::Rounds,
    runner::sample_seconds,
};
