//! End-to-end tests: each module runs some commands of the program as a user would.

mod export;
mod pack;
mod query;
mod replay;
#[cfg(feature = "report")]
mod report;
mod space;
mod support;
mod tune;
mod workload;
