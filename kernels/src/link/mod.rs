//! Puts the code of several kernels together: in one image, in an object file, and behind a choice
//! among targets.

mod dispatch;
mod elf;
mod image;

pub use self::{
    dispatch::{CpuModel, FleetTarget, chooser},
    elf::{ObjectError, fleet_object_file, object_file},
    image::Image,
};
