//! Configs as JSON objects, whole or in part.
//!
//! Every knob that a text leaves out has its neutral value, and an unknown one is an error.

use std::{borrow::Cow, collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::SerializeMap};
use serde_json::Value as Json;

use super::{Config, ConfigError, Knob, KnobKind, Value, Variant};

/// Values for some of the knobs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Overrides(pub BTreeMap<Knob, Value>);

impl Overrides {
    /// The knobs in which `config` differs from `base`.
    pub fn between(base: &Config, config: &Config) -> Self {
        let values = Knob::all().map(|knob| (knob, knob.get(config)));
        Self(values.filter(|&(knob, value)| value != knob.get(base)).collect())
    }

    /// Sets these knobs in `config`.
    pub fn apply(&self, config: &mut Config) -> Result<(), ConfigError> {
        self.0.iter().try_for_each(|(knob, &value)| knob.set(config, value))
    }

    fn read(&mut self, name: &str, value: &Json) -> Result<(), ConfigError> {
        let knob: Knob = name.parse()?;
        let value = match (value, value.as_u64().and_then(|it| it.try_into().ok())) {
            (_, Some(number)) if knob.kind() == KnobKind::Number => Value::Number(number),
            (&Json::Bool(flag), _) if knob.kind() == KnobKind::Flag => Value::Flag(flag),
            (Json::String(text), _) => knob.parse(text)?,
            _ => knob.parse(&value.to_string())?,
        };
        self.0.insert(knob, value);
        Ok(())
    }
}

impl Serialize for Overrides {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(knob, value)| (knob.name(), value)))
    }
}

impl<'de> Deserialize<'de> for Overrides {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut overrides = Self::default();
        for (name, value) in BTreeMap::<String, Json>::deserialize(deserializer)? {
            overrides.read(&name, &value).map_err(de::Error::custom)?;
        }
        Ok(overrides)
    }
}

/// A config as a user writes it: some of the knobs, and perhaps variants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartialConfig {
    /// The knobs that were given.
    #[serde(flatten)]
    pub knobs: Overrides,
    /// The variants that were given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
}

impl From<Overrides> for PartialConfig {
    fn from(knobs: Overrides) -> Self {
        Self { knobs, variants: Vec::new() }
    }
}

impl PartialConfig {
    /// `base`, with these knobs and these variants in place of its own.
    pub(crate) fn over(&self, base: &Config) -> Result<Config, ConfigError> {
        let mut config = Config { variants: self.variants.clone(), ..base.clone() };
        self.knobs.apply(&mut config)?;
        Ok(config)
    }

    fn with(mut self, name: &str, value: Json) -> Result<Self, ConfigError> {
        match name {
            "variants" => self.variants = serde_json::from_value(value)?,
            _ => self.knobs.read(name, &value)?,
        }
        Ok(self)
    }
}

/// Deserialises a config entry by entry, with no map in between, since a report parses millions. It
/// keeps a [`ConfigError`] as a value, which serde would turn into text.
struct Parsed(Result<PartialConfig, ConfigError>);

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Ok(PartialConfig::default())))
    }
}

impl<'de> de::Visitor<'de> for Parsed {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Name(name), value)) = map.next_entry()? {
            self.0 = self.0.and_then(|config| config.with(&name, value));
        }
        Ok(self)
    }
}

impl FromStr for PartialConfig {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        serde_json::from_str::<Parsed>(text)?.0
    }
}

impl Config {
    /// The shortest JSON that parses back to this config: the knobs that differ from
    /// [`Config::default`]. It stays the same when knobs are added.
    pub fn to_compact_json(&self) -> String {
        let knobs = Overrides::between(&Self::default(), self);
        let partial = PartialConfig { knobs, variants: self.variants.clone() };
        serde_json::to_string(&partial).expect("the keys are strings")
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        Knob::all().try_for_each(|knob| map.serialize_entry(knob.name(), &knob.get(self)))?;
        if !self.variants.is_empty() {
            map.serialize_entry("variants", &self.variants)?;
        }
        map.end()
    }
}

/// A missing knob has its value in [`Config::default`].
impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Parsed(partial) = Parsed::deserialize(deserializer)?;
        partial.and_then(|partial| partial.over(&Self::default())).map_err(de::Error::custom)
    }
}

/// A missing knob has its value in [`Config::default`].
impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        text.parse::<PartialConfig>()?.over(&Self::default())
    }
}

/// The canonical text: JSON with every knob, in order.
impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_texts_parse_back() {
        let text =
            r#"{"tile_m":6,"pack_b":"block","variants":[{"up_to":4,"overrides":{"tile_m":4}}]}"#;
        let config: Config = text.parse().unwrap();
        assert_eq!(config.to_compact_json(), text);
        assert_eq!(config.to_string().parse::<Config>().unwrap(), config);
    }

    #[test]
    fn mistakes_are_named() {
        let message = |text: &str| text.parse::<Config>().unwrap_err().to_string();
        assert_eq!(message(r#"{"tilem":1}"#), r#"unknown knob "tilem"; did you mean tile_m?"#);
        assert_eq!(message(r#"{"tile_m":-1}"#), r#"tile_m takes a whole number, not "-1""#);
        assert!(message(r#"{"pack_a":"some"}"#).ends_with("none, panel, block, whole, fused"));
    }
}
