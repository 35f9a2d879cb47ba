//! The examples, links and headings of a page.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::root;

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub struct Block {
    /// What the comment above it says, if there is one.
    pub note: String,
    pub language: String,
    pub text: String,
}

impl Page {
    /// The README and the pages in `docs`.
    pub fn all() -> Vec<Self> {
        let folders = ["docs", "docs/guides", "docs/reference"].map(|it| root().join(it));
        let docs = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
        let docs = docs.map(|entry| entry.unwrap().path());
        let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
        docs.chain([root().join("README.md")]).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &Path) -> Self {
        let markdown = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.to_owned(), ..Self::default() };
        let (mut note, mut language, mut text) = <(String, String, String)>::default();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Html(comment) => note = comment.replace("<!--", "").replace("-->", ""),
                Event::Text(piece) | Event::Code(piece) => text += &piece,
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    let [note, language, text] =
                        [&mut note, &mut language, &mut text].map(std::mem::take);
                    page.blocks.push(Block { note: note.trim().to_owned(), language, text });
                }
                _ => {}
            }
        }
        page
    }
}

fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}
