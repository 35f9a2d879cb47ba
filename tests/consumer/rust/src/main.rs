//! Runs a two-layer network on batches of several sizes, and compares it with plain loops.
//! Small whole numbers make every sum exact, in any order.

use rayon::prelude::*;

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use kernels::{Error, Part, hidden, output};

const INPUTS: usize = 40;
const HIDDEN: usize = 96;
const OUTPUTS: usize = 10;

struct Layer {
    weights: Vec<f32>,
    bias: Vec<f32>,
}

impl Layer {
    fn new(inputs: usize, outputs: usize) -> Self {
        Self { weights: numbers(inputs * outputs), bias: numbers(outputs) }
    }

    fn by_loops(&self, input: &[f32], floor: f32) -> Vec<f32> {
        let outputs = self.bias.len();
        let value = |row: &[f32], column: usize| {
            let weights = self.weights[column..].iter().step_by(outputs);
            let sum: f32 = row.iter().zip(weights).map(|(x, weight)| x * weight).sum();
            floor.max(sum + self.bias[column])
        };
        let rows = input.chunks(self.weights.len() / outputs);
        rows.flat_map(|row| (0..outputs).map(move |column| value(row, column))).collect()
    }
}

fn numbers(count: usize) -> Vec<f32> {
    (0..count).map(|index| ((index * index + count) % 1009 % 9) as f32 - 4.0).collect()
}

fn main() -> Result<(), Error> {
    let (first, second) = (Layer::new(INPUTS, HIDDEN), Layer::new(HIDDEN, OUTPUTS));
    let packed = (hidden::pack_b(&first.weights)?, output::pack_b(&second.weights)?);
    println!("kernels for {}", kernels::target()?);

    for batch in [0, 1, 7, 64, 150] {
        let input = numbers(batch * INPUTS);
        let (mut middle, mut result) =
            (vec![f32::NAN; batch * HIDDEN], vec![f32::NAN; batch * OUTPUTS]);
        let parts = hidden::parts(&input, &packed.0, &mut middle, &first.bias, batch)?;
        parts.into_par_iter().for_each(Part::run);
        output::run(&middle, &packed.1, &mut result, &second.bias, batch)?;

        assert_eq!(result, second.by_loops(&first.by_loops(&input, 0.0), f32::MIN));
        println!("batch {batch}: right");
    }
    Ok(())
}
