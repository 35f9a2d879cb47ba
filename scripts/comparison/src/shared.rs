//! A shared object that stays loaded, so that its functions stay valid.

use std::path::Path;

use anyhow::{Context, Result};
use libloading::Library;

#[derive(Clone, Copy)]
pub struct Shared(&'static Library);

impl Shared {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: these libraries' initialisers are made to run in any program.
        let library = unsafe { Library::new(path) }.with_context(|| path.display().to_string())?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    ///
    /// `F` is the type of that function.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type.
        Ok(*unsafe { self.0.get::<F>(name) }.with_context(|| name.to_owned())?)
    }
}
