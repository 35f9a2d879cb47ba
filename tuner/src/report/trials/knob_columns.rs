//! A typed column for each knob of any of a report's problems, and then one for the variants. A
//! knob's is null where a config lacks the knob, or cannot be read.

use polars::prelude::{DataType, Schema};
use tilewright_results::{Database, DatabaseError};

use crate::{
    generator,
    provider::{Kind, Knobs, Value},
    report::{
        knob_map::{KnobMap, index_of},
        records::Field,
        subject::Subject,
    },
};

const VARIANTS: &str = "variants";

pub(super) struct KnobColumns(KnobMap<Kind>);

impl KnobColumns {
    /// Where a provider has no fixed knobs, its trials are read to find them.
    pub fn find(database: &Database, subjects: &[Subject]) -> Result<Self, DatabaseError> {
        let mut kinds = KnobMap::<Kind>::new();
        let mut add = |name, kind: Kind| {
            kinds.entry(name).and_modify(|known| *known = known.join(kind)).or_insert(kind);
        };
        // The columns of an empty report are the generator's.
        let fixed = subjects.iter().map(|subject| subject.description.fixed_knobs());
        let fixed = fixed.chain(subjects.is_empty().then(|| Some(generator::fixed_knobs())));
        let fixed = Vec::from_iter(fixed);
        fixed.iter().flatten().flatten().for_each(|&(name, kind)| add(name.into(), kind));
        for (subject, _) in subjects.iter().zip(&fixed).filter(|(_, fixed)| fixed.is_none()) {
            subject.for_each_trial(database, |trial| {
                let knobs = subject.description.knobs(&trial.record.config).into_iter();
                knobs.flat_map(|it| it.values).for_each(|(name, value)| add(name, value.kind()));
            })?;
        }
        Ok(Self(kinds))
    }

    /// A knob whose name is taken gets `knob_` before it.
    pub fn extend_schema(&self, schema: &mut Schema) {
        for (name, kind) in &self.0 {
            let mut name = name.to_string();
            while name == VARIANTS || schema.contains(&name) {
                name.insert_str(0, "knob_");
            }
            let dtype = match kind {
                Kind::Count => DataType::UInt32,
                Kind::Integer => DataType::Int64,
                Kind::Flag => DataType::Boolean,
                Kind::Text => DataType::String,
            };
            schema.insert(name.into(), dtype);
        }
        schema.insert(VARIANTS.into(), DataType::String);
    }

    /// Sets the fields of these columns that the config has a value for.
    pub fn fill<'a>(&self, fields: &mut [Field<'a>], knobs: &'a mut Knobs) {
        fields[self.0.len()] = knobs.variants.as_deref().map_or(Field::Null, Field::Text);
        for (place, (name, value)) in knobs.values.iter_mut().enumerate() {
            if let Some(index) = index_of(&self.0, place, name) {
                fields[index] = field(value, self.0[index]);
            }
        }
    }
}

/// In a column of text, the value becomes text first. One that does not fit its column is null: a
/// tuner has added its trial since the columns were found.
fn field(value: &mut Value, column: Kind) -> Field<'_> {
    if column == Kind::Text && value.kind() != Kind::Text {
        *value = Value::Text(value.to_string().into());
    }
    match &*value {
        value if column.join(value.kind()) != column => Field::Null,
        Value::Integer(integer) => Field::Integer(*integer),
        Value::Flag(flag) => Field::Flag(*flag),
        Value::Text(text) => Field::Text(text),
    }
}
