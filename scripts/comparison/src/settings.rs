//! What scripts/compare asks for, and whether this machine and these shapes allow it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::{
    cold, machine,
    shape::{C, Shape},
};

#[derive(Parser)]
pub struct Settings {
    /// Has kernels.json and kernels.so, and gets times.csv and chart.svg
    pub export: PathBuf,
    /// The folder of the other libraries' shared objects
    pub libraries: PathBuf,
    /// The folder of ggml's, if it races
    #[arg(long)]
    pub ggml: Option<PathBuf>,
    /// The folder of ONNX Runtime's, if it races
    #[arg(long)]
    pub onnxruntime: Option<PathBuf>,
    /// Take turns among copies of the weights
    #[arg(long)]
    pub cold: bool,
    #[arg(long)]
    pub threads: usize,
    /// Bytes from a page to A, B and C
    #[arg(long, required = true, num_args = 1..)]
    pub offsets: Vec<usize>,
    #[arg(long)]
    pub runs: usize,
    /// The least time of a race, for each shape
    #[arg(long)]
    pub seconds: f64,
    /// How the kernels were tuned, for the heading. Without it they have the default configs
    #[arg(long)]
    pub tuning: Option<String>,
    /// The libraries' versions, for the heading
    #[arg(long, default_value = "")]
    pub versions: String,
    /// Only check the settings, and print the optional libraries that the shapes need
    #[arg(long)]
    pub check: bool,
    /// Race once at this offset, and print the times as JSON
    #[arg(long, hide = true)]
    pub one_run: Option<usize>,
}

impl Settings {
    pub fn validate(&self, shapes: &[Shape]) -> Result<()> {
        machine::Vectors::detect()?;
        machine::cpus(self.threads)?;
        if self.cold {
            shapes.iter().try_for_each(|shape| cold::count(shape).map(drop))?;
        }
        let fits_all = |&offset| shapes.iter().try_for_each(|shape| check_offset(offset, shape));
        self.offsets.iter().try_for_each(fits_all)
    }
}

/// No operand has larger elements than C.
fn check_offset(offset: usize, shape: &Shape) -> Result<()> {
    let (name, dtype) = (&shape.name, shape.storage()[C].dtype);
    ensure!(
        offset.is_multiple_of(dtype.bytes()),
        "OFFSETS has {offset}, which is no multiple of the {} bytes of an {dtype} in {name}",
        dtype.bytes()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::Dtype;

    #[test]
    fn an_offset_must_suit_every_operand() {
        let fits = |offset, dtype| check_offset(offset, &Shape::example(dtype)).is_ok();
        assert!(fits(0, Dtype::F64) && fits(4, Dtype::F32) && fits(4, Dtype::I8));
        assert!(!fits(4, Dtype::F64) && !fits(2, Dtype::F32) && !fits(1, Dtype::U8));
    }
}
