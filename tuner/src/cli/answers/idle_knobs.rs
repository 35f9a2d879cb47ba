//! Points out the values of `--config` that have no effect.

use tilewright_kernels::{Knob, PartialConfig, Value};
use tilewright_results::NamedAnswer;

/// A remark on each given value that changes none of the kernels.
pub(super) fn remarks(given: &PartialConfig, answers: &[NamedAnswer]) -> Vec<String> {
    let suits_winograd =
        |named: &NamedAnswer| named.answer.problem.conv.is_some_and(|it| it.suits_winograd());
    let remark = |(knob, &value): (&Knob, &Value)| {
        let is_kept = |named: &NamedAnswer| knob.get(&named.answer.config) == value;
        let used =
            knob.get(&answers.first().filter(|_| !answers.iter().any(is_kept))?.answer.config);
        if *knob == Knob::Winograd && !answers.iter().any(suits_winograd) {
            return Some("winograd needs a 3x3 kernel without stride, dilation or groups".into());
        }
        Some(format!("with the other knobs, {knob} {value} gives the same kernel as {used}"))
    };
    given.knobs.0.iter().filter_map(remark).collect()
}
