//! Shows a user's text on the page: clipped, and linked to its problem's section if there is one.

use std::{borrow::Cow, collections::HashSet};

use askama::Template;

use crate::report::cells::SubjectId;

/// Nothing else bounds a name or a problem's text, and the page repeats them.
const MOST_BYTES: usize = 160;

/// The subjects that have a section.
pub(super) struct Links(pub HashSet<SubjectId>);

/// Text that leads to a section, or just text.
#[derive(Template)]
#[template(
    ext = "html",
    source = r##"{% if let Some(to) = to %}<a href="#{{ to }}">{{ text }}</a>{% else %}{{ text }}{% endif %}"##
)]
pub(super) struct Link<'a> {
    pub text: Cow<'a, str>,
    pub to: Option<SubjectId>,
}

impl askama::filters::HtmlSafe for Link<'_> {}

impl Links {
    pub fn link<'a>(&self, text: &'a str, subject: &Option<SubjectId>) -> Link<'a> {
        Link { text: clipped(text), to: subject.filter(|it| self.0.contains(it)) }
    }
}

/// It loses its middle, since the names of a model's layers differ at their ends.
pub(super) fn clipped(text: &str) -> Cow<'_, str> {
    if text.len() <= MOST_BYTES {
        return text.into();
    }
    let start = text.floor_char_boundary(MOST_BYTES / 2);
    let end = text.ceil_char_boundary(text.len() - MOST_BYTES / 2);
    format!("{}…{}", &text[..start], &text[end..]).into()
}
