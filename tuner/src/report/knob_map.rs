//! Something for each knob, found quickly enough for every knob of a million trials.

use std::borrow::Cow;

use indexmap::IndexMap;

/// In the order in which the knobs turned up.
pub(super) type KnobMap<T> = IndexMap<Cow<'static, str>, T>;

/// The index of a knob that has this place in its config. The generator's knobs always come in one
/// order and with the same static names, so comparing two pointers spares the hashing.
pub(super) fn index_of<T>(map: &KnobMap<T>, place: usize, knob: &str) -> Option<usize> {
    match map.get_index(place) {
        Some((own, _)) if std::ptr::eq(&**own, knob) => Some(place),
        _ => map.get_index_of(knob),
    }
}
