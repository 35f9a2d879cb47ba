//! Tunes an ordinary Rust function, a blocked transpose, over a space of its own.
//!
//!     cargo run --release --example tune_a_function

use std::{hint::black_box, rc::Rc, time::Instant};

use tilewright::search::{Outcome, StrategyKind};
use tilewright_spaces::space::{Axis, Blame, Point, Space};

const SIZE: usize = 1024;
const BLOCK_SIDES: [u32; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const TRIALS: usize = 40;

#[derive(Debug)]
struct Schedule {
    rows: usize,
    columns: usize,
    write_in_order: bool,
}

impl From<&Point> for Schedule {
    fn from(point: &Point) -> Self {
        let side = |knob| BLOCK_SIDES[point.get(knob)] as usize;
        Self { rows: side(0), columns: side(1), write_in_order: point.get(2) == 1 }
    }
}

struct Schedules([Axis; 3]);

impl Space for Schedules {
    fn axes(&self) -> &[Axis] {
        &self.0
    }

    fn canonical(&self, point: &Point) -> Result<Point, Blame> {
        match Schedule::from(point) {
            Schedule { rows, columns, .. } if rows * columns > 8192 => Err(Blame(vec![0, 1])),
            // A block of one row or column can be walked in only one order.
            Schedule { rows: 1, .. } | Schedule { columns: 1, .. } => Ok(point.with(2, 0)),
            _ => Ok(point.clone()),
        }
    }
}

fn transpose(input: &[f32], output: &mut [f32], schedule: &Schedule) {
    let mut copy =
        |row: usize, column: usize| output[column * SIZE + row] = input[row * SIZE + column];
    for top in (0..SIZE).step_by(schedule.rows) {
        for left in (0..SIZE).step_by(schedule.columns) {
            let (rows, columns) = (top..top + schedule.rows, left..left + schedule.columns);
            if schedule.write_in_order {
                columns.for_each(|column| rows.clone().for_each(|row| copy(row, column)));
            } else {
                rows.for_each(|row| columns.clone().for_each(|column| copy(row, column)));
            }
        }
    }
}

fn main() {
    let sides = Axis::Ordered(BLOCK_SIDES.map(f64::from).to_vec());
    let space = Schedules([sides.clone(), sides, Axis::Categorical(2)]);
    let mut strategy = StrategyKind::Model.start(Rc::new(space), 0);
    let (input, mut output) = (vec![1.0; SIZE * SIZE], vec![2.0; SIZE * SIZE]);
    let mut best = f64::INFINITY;
    for trial in 1..=TRIALS {
        let Some(point) = strategy.propose() else { break };
        let (schedule, start) = (Schedule::from(&point), Instant::now());
        transpose(&input, black_box(&mut output), &schedule);
        let seconds = start.elapsed().as_secs_f64();
        strategy.observe(point, Outcome::Cost(seconds));
        if seconds < best {
            best = seconds;
            println!("trial {trial:2}: {:5.2} ms with {schedule:?}", seconds * 1e3);
        }
    }
}
