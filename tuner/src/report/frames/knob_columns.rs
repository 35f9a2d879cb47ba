//! A typed column for each knob of any of a report's problems. It is null where a config lacks the
//! knob, or cannot be read.

use std::borrow::Cow;

use indexmap::IndexMap;
use polars::prelude::Column;
use tilewright_results::{Database, DatabaseError};

use crate::{
    generator,
    provider::{Kind, Knobs, Value},
    report::subject::Subject,
};

/// The knobs, in the order in which they turn up.
pub(super) type KnobKinds = IndexMap<Cow<'static, str>, Kind>;

/// Where a provider has no fixed knobs, its trials are read to find them.
pub(super) fn kinds(database: &Database, subjects: &[Subject]) -> Result<KnobKinds, DatabaseError> {
    let mut kinds = KnobKinds::new();
    let mut add = |name, kind: Kind| {
        kinds.entry(name).and_modify(|known| *known = known.join(kind)).or_insert(kind);
    };
    // The columns of an empty report are the generator's.
    let fixed = subjects.iter().map(|subject| subject.description.fixed_knobs());
    let fixed =
        Vec::from_iter(fixed.chain(subjects.is_empty().then(|| Some(generator::fixed_knobs()))));
    fixed.iter().flatten().flatten().for_each(|&(name, kind)| add(name.into(), kind));
    for (subject, _) in subjects.iter().zip(&fixed).filter(|(_, fixed)| fixed.is_none()) {
        subject.for_each_trial(database, |trial| {
            let knobs = subject.description.knobs(&trial.record.config).into_iter();
            knobs.flat_map(|it| it.values).for_each(|(name, value)| add(name, value.kind()));
        })?;
    }
    Ok(kinds)
}

enum Cells {
    Count(Vec<Option<u32>>),
    Integer(Vec<Option<i64>>),
    Flag(Vec<Option<bool>>),
    Text(Vec<Option<Cow<'static, str>>>),
}

impl Cells {
    fn new(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Count => Self::Count(vec![None; rows]),
            Kind::Integer => Self::Integer(vec![None; rows]),
            Kind::Flag => Self::Flag(vec![None; rows]),
            Kind::Text => Self::Text(vec![None; rows]),
        }
    }

    fn set(&mut self, row: usize, value: Value) {
        match (self, value) {
            (Self::Count(cells), Value::Integer(it)) => cells[row] = it.try_into().ok(),
            (Self::Integer(cells), Value::Integer(it)) => cells[row] = Some(it),
            (Self::Flag(cells), Value::Flag(it)) => cells[row] = Some(it),
            (Self::Text(cells), Value::Text(it)) => cells[row] = Some(it),
            (Self::Text(cells), other) => cells[row] = Some(other.to_string().into()),
            // A tuner has added the trial since the kinds were found.
            _ => {}
        }
    }

    fn into_column(self, name: &str) -> Column {
        match self {
            Self::Count(cells) => Column::new(name.into(), cells),
            Self::Integer(cells) => Column::new(name.into(), cells),
            Self::Flag(cells) => Column::new(name.into(), cells),
            Self::Text(cells) => {
                Column::new(name.into(), Vec::from_iter(cells.iter().map(Option::as_deref)))
            }
        }
    }
}

/// Appends the knobs' columns and `variants`. A knob whose name is taken gets `knob_` before it.
pub(super) fn append(
    columns: &mut Vec<Column>,
    kinds: &KnobKinds,
    configs: impl ExactSizeIterator<Item = Option<Knobs>>,
) {
    let mut all = Vec::from_iter(kinds.values().map(|&kind| Cells::new(kind, configs.len())));
    let mut variants = vec![None; configs.len()];
    for (row, knobs) in configs.enumerate().filter_map(|(row, knobs)| Some((row, knobs?))) {
        variants[row] = knobs.variants;
        for (place, (name, value)) in knobs.values.into_iter().enumerate() {
            let is_in_place = kinds.get_index(place).is_some_and(|(own, _)| *own == name);
            let place = if is_in_place { Some(place) } else { kinds.get_index_of(&name) };
            place.inspect(|&place| all[place].set(row, value));
        }
    }
    let variants = Column::new("variants".into(), variants);
    for (name, cells) in kinds.keys().zip(all) {
        let mut name = name.to_string();
        while columns.iter().chain([&variants]).any(|column| *column.name() == name) {
            name.insert_str(0, "knob_");
        }
        columns.push(cells.into_column(&name));
    }
    columns.push(variants);
}
