//! Workloads: the problems that a user cares about, each with a name and a weight.
//!
//! A reader turns one source into [`Item`]s and warnings. [`Workload::new`] then makes the names
//! distinct C identifiers, whichever readers they came from.
//!
//! Every reader keeps three rules. Each problem that it returns is valid and normalised. Whatever
//! it leaves out gets a warning with its line. No input makes it panic.

mod benchdnn;
mod built_in;
mod conventions;
mod error;
mod findings;
mod format;
mod items;
mod layout;
mod lines;
mod log;
mod mlir;
mod names;
mod onednn;
#[cfg(feature = "onnx")]
#[doc(hidden)]
pub mod onnx;
mod shape;
mod source;
mod strided;
mod table;
#[cfg(test)]
mod tests;

use std::{ffi::OsStr, mem};

use tilewright_kernels::{Coefficient, Epilogue, Problem};

pub use self::{
    built_in::built_in_names,
    error::{Place, Warning, WorkloadError},
    table::OutsideTime,
};
use self::{
    error::Cause,
    items::{Items, add_up},
    table::Columns,
};

/// What only Tilewright's other crates use. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use super::{
        error::Cause,
        mlir::{Constant, Elementwise, FUSED_STEP_LIMIT, Input, NamedConvolution, Spelling, Term},
        names::{CPU_CHECK, CPU_CHOICE, is_free_identifier},
        source::is_file,
        table::{Journal, Stream},
    };
}

/// A problem as one workload uses it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// A C identifier, from which the kernel's symbols are made.
    pub name: String,
    /// The name as the user wrote it. It may hold any text.
    pub label: String,
    /// What to compute.
    pub problem: Problem,
    /// Calls for each run of the model.
    pub weight: f64,
    /// It is a BLAS call whose source does not show `alpha` and `beta`.
    hides_coefficients: bool,
    /// The epilogues that follow some of its calls in a model, each with the weight of those calls.
    fusions: Vec<(Epilogue, f64)>,
}

impl Item {
    /// An item of weight 1. With an empty label, it is named after its shape.
    pub fn new(label: &str, problem: Problem) -> Self {
        let label = if label.is_empty() { names::of_shape(&problem) } else { label.to_owned() };
        Self { name: names::identifier(&label), label, ..Self::unnamed(problem) }
    }

    /// An item for each epilogue that follows it, and itself for the calls that none follows.
    fn fused(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        for (epilogue, weight) in mem::take(&mut self.fusions) {
            let mut problem = self.problem.clone();
            problem.epilogue = epilogue;
            let label = names::with_epilogue(&self.label, &problem.epilogue);
            items.push(Self { weight, ..Self::new(&label, problem) });
            self.weight -= weight;
        }
        if items.is_empty() || self.weight > 0.0 {
            items.insert(0, self);
        }
        items
    }

    /// For a reader to fill in.
    fn unnamed(problem: Problem) -> Self {
        let (name, label) = (String::new(), String::new());
        Self { name, label, problem, weight: 1.0, hides_coefficients: false, fusions: Vec::new() }
    }
}

/// Items in the user's order, whose symbols cannot collide.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    items: Vec<Item>,
}

impl Workload {
    /// Adds up the items that have the same name and problem, and renames those that collide.
    pub fn new(items: Vec<Item>) -> Self {
        Self { items: names::make_distinct(items) }
    }

    /// Reads each source: `MxNxK`, `BxMxNxK`, a problem as text, the name of a built-in workload,
    /// the path of a file, or `-` for standard input. `warn` hears of whatever is left out.
    ///
    /// ```
    /// # use tilewright_spaces::workload::Workload;
    /// let workload = Workload::read(["64x32x16", "bert-base"], |warning| eprintln!("{warning}"))?;
    /// assert_eq!(workload.items()[0].name, "mm_64x32x16");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(
        sources: impl IntoIterator<Item: AsRef<OsStr>>,
        mut warn: impl FnMut(Warning),
    ) -> Result<Self, WorkloadError> {
        let mut items = Items::default();
        for source in sources {
            let place = Place::whole(&source.as_ref().to_string_lossy());
            for item in source::read(source.as_ref(), &mut warn)? {
                items.add(item).map_err(|cause| place.error(cause))?;
            }
        }
        Ok(Self::new(items.into_vec()))
    }

    /// The workload with `alpha` and `beta` as arguments wherever its source does not show them.
    /// Only such kernels can take the calls that an MKL log describes.
    #[doc(hidden)]
    pub fn for_blas_calls(mut self) -> Self {
        for Item { problem, .. } in self.items.iter_mut().filter(|item| item.hides_coefficients) {
            (problem.alpha, problem.beta) = (Coefficient::Dynamic, Coefficient::Dynamic);
        }
        self
    }

    /// The workload in which a model's products have the bias and the activation that follow them
    /// as their epilogues.
    pub fn fused(self) -> Self {
        Self::new(self.items.into_iter().flat_map(Item::fused).collect())
    }

    /// The workload whose convolutions rule out Winograd's algorithm.
    pub fn without_winograd(mut self) -> Self {
        self.items.iter_mut().for_each(|item| item.problem.rule_out_winograd());
        self
    }

    /// Every item. Several may have the same problem.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// One item for each problem, with the first of its names and the sum of its weights.
    pub fn distinct(&self) -> Vec<Item> {
        add_up(self.items.iter().cloned(), |item| item.problem.clone())
    }

    /// The workload as CSV, which reads back as the same names and problems. It has the columns of
    /// products, of convolutions, for coefficients and for quantisation only if some problem needs
    /// them.
    pub fn to_csv(&self) -> String {
        table::write(&self.items, Columns::for_items(&self.items))
    }

    /// The same with only the columns of a BLAS call, for a workload of such calls.
    #[doc(hidden)]
    pub fn to_blas_csv(&self) -> String {
        table::write(&self.items, Columns::Blas)
    }
}
