//! Each library's ways to compute a product. All that is known ahead is prepared before the race.

mod blas;
mod exported;
mod faer;
mod onednn;
mod xsmm;

use std::{marker::PhantomData, path::Path};

use anyhow::{Context, Result};
use libloading::Library;

use crate::operands::{Operands, Real};

pub const OURS: &str = "Tilewright";

/// One way of one library to compute a product. The operands and the library outlive it.
pub struct Contender<'a> {
    pub library: &'static str,
    repeat: Box<dyn FnMut(usize)>,
    borrowed: PhantomData<&'a ()>,
}

impl Contender<'_> {
    fn new(library: &'static str, product: impl Fn() + 'static) -> Self {
        let repeat = Box::new(move |calls| (0..calls).for_each(|_| product()));
        Self { library, repeat, borrowed: PhantomData }
    }

    pub fn call(&mut self, times: usize) {
        (self.repeat)(times);
    }
}

pub struct Libraries {
    exported: Shared,
    openblas: Shared,
    blis: Shared,
    onednn: Shared,
    mkl: Shared,
    xsmm: Shared,
}

impl Libraries {
    pub fn open(exported: &Path, others: &Path) -> Result<Self> {
        let other = |file| Shared::open(&others.join(file));
        Ok(Self {
            exported: Shared::open(exported)?,
            openblas: other("libopenblas.so.0")?,
            blis: other("libblis.so")?,
            onednn: other("libdnnl.so")?,
            mkl: other("libmkl_rt.so")?,
            xsmm: other("libxsmm.so")?,
        })
    }

    pub fn contenders<'a, T: Real>(&self, on: &'a Operands<T>) -> Result<Vec<Contender<'a>>> {
        let mut field = vec![exported::kernel(self.exported, on)?, faer::matmul(on)];
        for (name, library) in [("OpenBLAS", self.openblas), ("BLIS", self.blis), ("MKL", self.mkl)]
        {
            field.push(blas::gemm(name, library, on)?);
            field.extend(blas::gemv(name, library, on)?);
        }
        field.extend(blas::packed_gemm(self.mkl, on)?);
        field.extend(xsmm::kernel(self.xsmm, on)?);
        field.extend(onednn::matmuls(self.onednn, on)?);
        Ok(field)
    }
}

/// A shared object that stays loaded, so that its functions stay valid.
#[derive(Clone, Copy)]
struct Shared(&'static Library);

impl Shared {
    fn open(path: &Path) -> Result<Self> {
        // SAFETY: these libraries' initialisers are made to run in any program.
        let library = unsafe { Library::new(path) }.with_context(|| path.display().to_string())?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    ///
    /// `F` is the type of that function.
    unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type.
        Ok(*unsafe { self.0.get::<F>(name) }.with_context(|| name.to_owned())?)
    }
}
