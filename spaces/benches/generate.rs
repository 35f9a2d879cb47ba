//! The time to generate the default kernel of each problem of a workload.
//!
//! `TILEWRIGHT_WORKLOAD` names the workload; it is `bert-base` otherwise.

use std::{env, time::Duration};

use criterion::Criterion;
use tilewright_kernels::{Isa, Target, default_config, generate};
use tilewright_spaces::workload::Workload;

fn main() {
    let source = env::var_os("TILEWRIGHT_WORKLOAD").unwrap_or("bert-base".into());
    let workload = Workload::read([source], |warning| eprintln!("{warning}")).unwrap();
    let target = Target::typical(Isa::best_on_host().unwrap_or(Isa::Avx2));
    let brief = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    let mut criterion = brief.sample_size(20).configure_from_args();
    for item in workload.distinct() {
        let config = default_config(&item.problem, &target);
        criterion.bench_function(&format!("generate/{}", item.name), |bencher| {
            bencher.iter(|| generate(&item.problem, &config, target.isa).unwrap());
        });
    }
    criterion.final_summary();
}
