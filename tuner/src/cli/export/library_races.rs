//! What a BLAS export says of its kernels' races against the library.

use tilewright_kernels::internal::Dimension;
use tilewright_results::{Member, NamedAnswer};

use crate::{cli::output, units};

/// Says which calls are passed on although the workload has them, and which kernels nobody raced.
pub fn announce(members: &[Member]) {
    for Member { platform, answers, .. } in members {
        let place = if members.len() > 1 { format!("on {platform}, ") } else { String::new() };
        answers
            .iter()
            .filter_map(loss)
            .for_each(|loss| output::note(format_args!("note: {place}{loss}")));
        let unraced = answers.iter().filter(|named| named.answer.library.is_none());
        output::warn_of(
            &format!("{place}no `tune --library` has shown that the library is slower than"),
            &Vec::from_iter(unraced.map(|named| named.name.as_str())),
        );
        if answers.iter().all(|it| it.answer.has_lost_to_library()) {
            output::warn(format_args!(
                "{place}no kernel beat the library, so every call is passed on"
            ));
        }
    }
}

fn loss(NamedAnswer { name, answer, .. }: &NamedAnswer) -> Option<String> {
    let verdict = answer.library.as_ref().filter(|it| it.has_loss())?;
    let dimension = answer.problem.variant_dimension().map(|it| Dimension::ALL[it].to_string());
    let bucket = |&(first, last): &(u64, u64)| {
        units::sizes(dimension.as_deref().unwrap_or_default(), first, last)
    };
    let buckets = Vec::from_iter(verdict.except.iter().map(bucket)).join(" and ");
    let sizes = if verdict.faster { format!(" at {buckets}") } else { String::new() };
    Some(format!("{name} did not beat {}{sizes}, so those calls are passed on", verdict.name))
}
