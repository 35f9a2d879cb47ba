//! Links the code of several kernels: into one image, into an ELF object, and behind a run-time
//! choice among the targets of a *fleet*.
//!
//! A kernel's bytes are copied unchanged and keep their alignment, so exported code is the code
//! that was timed.

mod dispatch;
mod elf;
mod image;

pub use self::{
    dispatch::{CpuModel, FleetTarget, chooser},
    elf::{ObjectError, fleet_object_file, object_file},
    image::Image,
};
