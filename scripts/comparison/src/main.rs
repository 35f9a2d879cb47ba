//! Races exported kernels against other libraries, in one process and on one thread.
//!
//!     comparison EXPORT LIBRARIES
//!
//! EXPORT has `kernels.json` and `kernels.so`, and gets `times.csv` and `chart.svg`. LIBRARIES is
//! the folder of the others' shared objects. The table goes to standard output.

mod chart;
mod contenders;
mod operands;
mod race;
mod shape;
mod table;

use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};

use self::{
    contenders::{Libraries, OURS},
    operands::{Operands, Real},
    shape::Shape,
    table::Row,
};

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [export, others] = &paths[..] else { bail!("usage: comparison EXPORT LIBRARIES") };
    let shapes = shape::read(&export.join("kernels.json"))?;
    let libraries = Libraries::open(&export.join("kernels.so"), others)?;
    let row = |shape: Shape| {
        eprintln!("racing {}", shape.name);
        let race = if shape.is_double { race_on::<f64> } else { race_on::<f32> };
        let times = race(&shape, &libraries).with_context(|| shape.name.clone())?;
        Row::new(shape, times)
    };
    let rows = shapes.into_iter().map(row).collect::<Result<Vec<_>>>()?;
    print!("{}", table::markdown(&rows));
    table::write_csv(&rows, &export.join("times.csv"))?;
    chart::draw(&rows, &export.join("chart.svg"))
}

/// The seconds for one call of each contender whose result is right. Ours must be.
fn race_on<T: Real>(shape: &Shape, libraries: &Libraries) -> Result<Vec<(&'static str, f64)>> {
    let operands = Operands::<T>::random(shape)?;
    let mut field = Vec::new();
    for mut contender in libraries.contenders(&operands)? {
        match operands.is_product_of(|| contender.call(1)) {
            true => field.push(contender),
            false if contender.library == OURS => bail!("the exported kernel is wrong"),
            false => eprintln!("{} is wrong here, and is left out", contender.library),
        }
    }
    let times = race::run(&mut field);
    Ok(field.iter().map(|contender| contender.library).zip(times).collect())
}
