//! End-to-end tests: each module runs some commands of the program as a user would.

mod blas;
mod completions;
mod consumers;
mod convolutions;
mod export;
mod far;
mod faults;
#[cfg(feature = "report")]
mod figures;
mod fleet;
mod foreign;
mod fortran;
mod interference;
mod iree;
mod iree_layers;
mod later;
mod limits;
mod lock;
mod lost_database;
#[cfg(feature = "report")]
mod manual;
mod merge;
mod onnx;
mod overnight;
mod pack;
mod python;
mod query;
mod readers;
mod released;
mod replay;
#[cfg(feature = "report")]
mod report;
mod resume;
mod scripts;
mod space;
mod support;
mod threads;
mod tune;
mod tuning_file;
mod workload;
