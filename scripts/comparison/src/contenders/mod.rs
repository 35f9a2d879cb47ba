//! Each library's ways to compute a shape. All that is known ahead is prepared before the race.

mod blas;
mod exported;
mod faer;
mod ggml;
mod mkl;
mod mkl_integer;
mod onednn;
mod onnxruntime;
pub mod peak;
pub mod reading;
mod xsmm;

use std::{cell::Cell, marker::PhantomData, rc::Rc};

use anyhow::Result;

use self::{exported::Exported, ggml::Ggml, onnxruntime::Runtime};
use crate::{
    cold::Turns,
    dtype::{Dtype, Real},
    operands::Operands,
    settings::Settings,
    shape::Shape,
    shared::Shared,
    team::Team,
};

pub const OURS: &str = "Tilewright";

/// One way of one library to compute a shape. The operands and the library outlive it.
pub struct Contender<'a> {
    pub library: &'static str,
    repeat: Box<dyn FnMut(usize)>,
    conversions: Conversions,
    borrowed: PhantomData<&'a ()>,
}

/// What must surround a call for its result to be in C. The race leaves it out.
#[derive(Clone, Default)]
struct Conversions {
    before: Option<Rc<dyn Fn()>>,
    after: Option<Rc<dyn Fn()>>,
}

impl<'a> Contender<'a> {
    pub fn new(library: &'static str, product: impl Fn() + 'static) -> Self {
        let repeat = Box::new(move |calls| (0..calls).for_each(|_| product()));
        Self { library, repeat, conversions: Conversions::default(), borrowed: PhantomData }
    }

    fn with_conversions(self, conversions: Conversions) -> Self {
        Self { conversions, ..self }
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

    /// Gives each call to the next of one form's contenders, of which there is at least one.
    pub fn alternating(mut copies: Vec<Self>, turn: Rc<Cell<usize>>) -> Self {
        if copies.len() == 1 {
            return copies.remove(0);
        }
        let (library, conversions) = (copies[0].library, copies[0].conversions.clone());
        let mut copies = Vec::from_iter(copies.into_iter().map(|copy| copy.repeat));
        let repeat = Box::new(move |calls| {
            for _ in 0..calls {
                let copy = turn.replace((turn.get() + 1) % copies.len());
                copies[copy](1);
            }
        });
        Self { library, repeat, conversions, borrowed: PhantomData }
    }

    pub fn call(&mut self, times: usize) {
        (self.repeat)(times);
    }

    /// One call, whose result is to be checked.
    pub fn compute_c(&mut self) {
        self.conversions.before.iter().for_each(|convert| convert());
        self.call(1);
        self.conversions.after.iter().for_each(|convert| convert());
    }
}

/// The libraries that only some workloads need, by the names that scripts/compare installs.
pub fn optional_libraries(shapes: &[Shape]) -> impl Iterator<Item = &'static str> {
    let ggml = shapes.iter().any(ggml::suits).then_some("ggml");
    ggml.into_iter().chain(shapes.iter().any(onnxruntime::suits).then_some("onnxruntime"))
}

pub struct Libraries {
    pub team: Team,
    exported: Shared,
    openblas: Shared,
    blis: Shared,
    onednn: Shared,
    mkl: Shared,
    xsmm: Shared,
    ggml: Option<Ggml>,
    onnxruntime: Option<Runtime>,
}

/// The OpenMP runtime hangs at exit if its workers are paused.
impl Drop for Libraries {
    fn drop(&mut self) {
        self.team.wake();
    }
}

impl Libraries {
    pub fn open(settings: &Settings, cpus: &[usize]) -> Result<Self> {
        let Settings { export, libraries: others, ggml, onnxruntime, .. } = settings;
        let other = |file| Shared::open(&others.join(file));
        Ok(Self {
            exported: Shared::open(&export.join("kernels.so"))?,
            openblas: other("libopenblas.so.0")?,
            blis: other("libblis.so")?,
            onednn: other("libdnnl.so")?,
            mkl: other("libmkl_rt.so")?,
            xsmm: other("libxsmm.so")?,
            // After oneDNN, which has loaded LLVM's OpenMP under the name of GCC's that ggml asks for.
            ggml: ggml.as_ref().map(|folder| Ggml::open(folder, cpus.len())).transpose()?,
            onnxruntime: onnxruntime
                .as_ref()
                .map(|folder| Runtime::open(folder, cpus))
                .transpose()?,
            // Last, since a library that loads on a pinned thread may count only one CPU.
            team: Team::start(others, cpus)?,
        })
    }

    /// Each takes turns among these copies of a shape's operands.
    pub fn contenders<'a>(
        &self,
        copies: &'a [Operands],
        turns: &Turns,
    ) -> Result<Vec<Contender<'a>>> {
        let exported = Exported::new(self.exported, copies[0].shape, self.team)?;
        let convolutions = onednn::convolutions(self.onednn, &copies[0])?;
        turns.join(copies.iter().map(|on| {
            let mut field = vec![exported.kernel(on)?];
            for form in &convolutions {
                field.push(form.contender(on)?);
            }
            if on.shape.groups.is_none() && on.shape.conv.is_none() {
                field.extend(self.for_plain_weights(on)?);
            }
            if let Some(ggml) = &self.ggml {
                field.extend(ggml::products(ggml, on)?);
            }
            if let Some(runtime) = &self.onnxruntime {
                field.extend(onnxruntime::products(runtime, on)?);
            }
            Ok(field)
        }))
    }

    fn for_plain_weights<'a>(&self, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
        let mut field = match on.shape.dtype {
            Dtype::F32 => self.for_floats::<f32>(on)?,
            Dtype::F64 => self.for_floats::<f64>(on)?,
            _ => mkl_integer::gemms(self.mkl, on, self.team)?,
        };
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
