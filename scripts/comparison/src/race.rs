//! Times contenders in shuffled rounds, so that a machine whose speed drifts treats them alike.

use std::{process, time::Instant};

use anyhow::Result;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::{contenders::Contender, team::Team};

const LEAST_ROUNDS: usize = 15;
const SAMPLE_SECONDS: f64 = 1e-3;

/// A contender's own copy of the weights takes several passes to return to the last-level cache.
const WARM_UP_SECONDS: f64 = 4e-3;

/// The lower quartile of each contender's times for one call. Interruptions only ever add time.
pub fn run(field: &mut [Contender], team: Team, least_seconds: f64) -> Result<Vec<f64>> {
    let calls =
        field.iter_mut().map(|contender| team.rest().map(|()| calls_in_a_sample(contender)));
    let calls = calls.collect::<Result<Vec<usize>>>()?;
    // Each run is a process, and so has an order of its own.
    let (mut order, mut rng) =
        (Vec::from_iter(0..field.len()), StdRng::seed_from_u64(process::id().into()));
    let (mut times, start) = (vec![Vec::new(); field.len()], Instant::now());
    while times[0].len() < LEAST_ROUNDS || start.elapsed().as_secs_f64() < least_seconds {
        order.shuffle(&mut rng);
        for &place in &order {
            team.rest()?;
            times[place].push(warm_sample(&mut field[place], calls[place]));
        }
    }
    let lower_quartile = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 4]
    };
    Ok(times.into_iter().map(lower_quartile).collect())
}

fn calls_in_a_sample(contender: &mut Contender) -> usize {
    // Waking the workers is no part of a call.
    contender.call(1);
    let mut calls = 1;
    while seconds(contender, calls) < SAMPLE_SECONDS {
        calls *= 2;
    }
    calls
}

fn warm_sample(contender: &mut Contender, calls: usize) -> f64 {
    let mut warmed = 0.0;
    while warmed < WARM_UP_SECONDS {
        warmed += seconds(contender, calls);
    }
    seconds(contender, calls) / calls as f64
}

fn seconds(contender: &mut Contender, calls: usize) -> f64 {
    let start = Instant::now();
    contender.call(calls);
    start.elapsed().as_secs_f64()
}
