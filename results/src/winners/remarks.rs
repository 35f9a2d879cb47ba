//! Tells a user which answers were not measured for their target, and what they are instead.

use std::{borrow::Borrow, collections::BTreeSet};

use super::Winners;
use crate::{Answer, Machine, NamedAnswer, Origin, Query, Source};

/// How many names a message lists.
const NAME_LIMIT: usize = 8;

impl Winners {
    /// A sentence for each way in which these answers to the query fall short of exact.
    pub fn shortcomings(&self, query: &Query, answers: &[NamedAnswer]) -> Vec<String> {
        let untuned = match &self.lock_file {
            Some(path) => {
                format!("{} has no entry for {}", path.display(), conditions(query))
            }
            None => format!("not tuned for {}", conditions(query)),
        };
        let origins: BTreeSet<String> = (answers.iter().map(|named| &named.answer))
            .filter(|answer| answer.source == Source::Nearest)
            .filter_map(|answer| Some(describe_origin(answer.origin.as_ref()?, query)))
            .collect();
        let nearest = format!("the nearest config, from {}", Vec::from_iter(origins).join(" or "));
        let illegal = "stale winners are no longer legal";
        let sentence = |reason: &str, source, stale, outcome: &str| {
            let fits = |answer: &Answer| (answer.source, answer.stale) == (source, stale);
            let names = answers.iter().filter(|named| fits(&named.answer));
            let names = Vec::from_iter(names.map(|named| named.name.as_str()));
            let verb = if names.len() == 1 { "gets" } else { "get" };
            Some(format!("{reason}, so {} {verb} {outcome}", listed(&names)?))
        };
        let choice = query.platform.stand_in.as_ref().map(|machine| {
            let (name, isa) = (machine.name(), query.platform.target.isa);
            format!("{name} stands in: of the machines that fit, it has the most {isa} winners")
        });
        let sentences = [
            choice,
            sentence(&untuned, Source::Nearest, false, &nearest),
            sentence(&untuned, Source::Default, false, "the default config"),
            sentence("the generator has changed", Source::Exact, true, "a stale config"),
            sentence("winners are stale", Source::Nearest, true, &nearest),
            sentence(illegal, Source::Default, true, "the default config"),
        ];
        sentences.into_iter().flatten().collect()
    }
}

fn describe_origin(Origin { machine, threads, cache, .. }: &Origin, query: &Query) -> String {
    match (*threads, *cache) == (query.threads, query.cache) {
        true => machine.clone(),
        false => format!("{machine} with threads {threads}, cache {cache}"),
    }
}

fn conditions(Query { platform, threads, cache }: &Query) -> String {
    let machine = platform.machine.as_ref().map(Machine::name).map(|name| name + " with ");
    let isa = platform.target.isa;
    format!("{}{isa}, threads {threads}, cache {cache}", machine.unwrap_or_default())
}

/// Names for a message, such as "a, b and 3 more". `None` if there are none.
pub fn listed(names: &[impl Borrow<str>]) -> Option<String> {
    match names.split_at(names.len().min(NAME_LIMIT)) {
        ([], _) => None,
        (all, []) => Some(all.join(", ")),
        (some, rest) => Some(format!("{} and {} more", some.join(", "), rest.len())),
    }
}
