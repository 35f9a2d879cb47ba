//! Each library's ways to compute a product. All that is known ahead is prepared before the race.

mod blas;
mod exported;
mod faer;
pub mod limit;
mod mkl;
mod mkl_integer;
mod onednn;
mod xsmm;

use std::{marker::PhantomData, path::Path};

use anyhow::Result;

use crate::{
    dtype::{Dtype, Real},
    operands::Operands,
    shared::Shared,
    team::Team,
};

pub const OURS: &str = "Tilewright";

/// One way of one library to compute a product. The operands and the library outlive it.
pub struct Contender<'a> {
    pub library: &'static str,
    repeat: Box<dyn FnMut(usize)>,
    borrowed: PhantomData<&'a ()>,
}

impl<'a> Contender<'a> {
    fn new(library: &'static str, product: impl Fn() + 'static) -> Self {
        let repeat = Box::new(move |calls| (0..calls).for_each(|_| product()));
        Self { library, repeat, borrowed: PhantomData }
    }

    /// Computes a batch by a product of single matrices, one member after another.
    fn looping<T: 'static>(
        library: &'static str,
        on: &'a Operands,
        product: impl Fn([*mut T; 3]) + 'static,
    ) -> Self {
        let (members, batch) = (on.members(), on.shape.batch);
        Self::new(library, move || (0..batch).map(members).for_each(&product))
    }

    /// Spreads a batch over the threads, as a user would whose members are too small to split.
    ///
    /// # Safety
    ///
    /// `product` may run on several members at once.
    unsafe fn spreading<T: 'static>(
        library: &'static str,
        on: &'a Operands,
        team: Team,
        product: impl Fn([*mut T; 3]) + 'static,
    ) -> Option<Self> {
        let (members, batch) = (on.members(), on.shape.batch);
        // One range for each thread, since a counter would cost more than a tiny product.
        let range = move |share: usize| share * batch / team.threads;
        let work = move |_, share| (range(share)..range(share + 1)).map(members).for_each(&product);
        // SAFETY: the ranges are disjoint, and the caller vouches for `product`.
        let call = move || unsafe { team.share(team.threads, &work) };
        (batch > 1 && team.threads > 1).then(|| Self::new(library, call))
    }

    pub fn call(&mut self, times: usize) {
        (self.repeat)(times);
    }
}

pub struct Libraries {
    pub team: Team,
    exported: Shared,
    openblas: Shared,
    blis: Shared,
    onednn: Shared,
    mkl: Shared,
    xsmm: Shared,
}

/// The OpenMP runtime hangs at exit if its workers are paused.
impl Drop for Libraries {
    fn drop(&mut self) {
        self.team.wake();
    }
}

impl Libraries {
    pub fn open(exported: &Path, others: &Path, cpus: &[usize]) -> Result<Self> {
        let other = |file| Shared::open(&others.join(file));
        Ok(Self {
            exported: Shared::open(exported)?,
            openblas: other("libopenblas.so.0")?,
            blis: other("libblis.so")?,
            onednn: other("libdnnl.so")?,
            mkl: other("libmkl_rt.so")?,
            xsmm: other("libxsmm.so")?,
            // Last, since a library that loads on a pinned thread may count only one CPU.
            team: Team::start(others, cpus)?,
        })
    }

    pub fn contenders<'a>(&self, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
        let mut field = vec![exported::kernel(self.exported, on, self.team)?];
        field.extend(match on.shape.dtype {
            Dtype::F32 => self.for_floats::<f32>(on)?,
            Dtype::F64 => self.for_floats::<f64>(on)?,
            _ => mkl_integer::gemms(self.mkl, on, self.team)?,
        });
        field.extend(onednn::matmuls(self.onednn, on)?);
        Ok(field)
    }

    fn for_floats<'a, T: Real>(&self, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
        let mut field = faer::matmuls::<T>(on, self.team);
        for (name, library) in [("OpenBLAS", self.openblas), ("BLIS", self.blis), ("MKL", self.mkl)]
        {
            field.extend(blas::gemms::<T>(name, library, on, self.team)?);
            field.extend(blas::gemvs::<T>(name, library, on, self.team)?);
        }
        field.extend(mkl::extensions::<T>(self.mkl, on, self.team)?);
        field.extend(xsmm::kernels::<T>(self.xsmm, on, self.team)?);
        Ok(field)
    }
}
