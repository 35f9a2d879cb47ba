//! The manual, followed as a reader would. `docs/testing.md` explains the comments in its pages.

mod library;
mod page;

use std::{
    env,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use self::page::{Block, Page};
use crate::support::{Outcome, Sandbox, root};

/// The program, with no patience for a night of tuning.
const HASTY_PROGRAM: &str = concat!(
    "#!/bin/sh\n[ \"$1\" != tune ] || set -- \"$@\" --trials 3\nexec '",
    env!("CARGO_BIN_EXE_tilewright"),
    "' \"$@\"\n"
);

/// The page as one script, and what that must print.
fn script(page: &Page) -> (String, Vec<&str>) {
    let (mut script, mut printed) = (String::new(), Vec::new());
    for Block { note, language, text } in &page.blocks {
        match (note.split_once(' ').unwrap_or((note, "")), language.as_str()) {
            (("save", name), _) => script += &format!("cat >{name} <<'END'\n{text}END\n"),
            (("from", path), _) => assert_quotes(text, path),
            (("printed", ""), _) => printed.push(text.as_str()),
            (("", ""), "sh") => script += text,
            (("", ""), "python") => script += &format!("python3 <<'END'\n{text}END\n"),
            (("", ""), "text") => {}
            (("not", reason), _) if reason.starts_with("run: ") => {}
            _ => panic!("{}: nothing checks this example:\n{text}", page.path.display()),
        }
    }
    (script, printed)
}

fn assert_quotes(text: &str, path: &str) {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let source = words(&fs::read_to_string(root().join(path)).unwrap());
    for paragraph in text.split("\n\n") {
        assert!(source.contains(&words(paragraph)), "{path} lacks:\n{paragraph}");
    }
}

fn follow(page: &Page, sandbox: &Sandbox) {
    let (script, printed) = script(page);
    let path = format!("{}:{}", sandbox.path("").display(), env::var("PATH").unwrap());
    let mut shell = sandbox.tool("bash", "-euxo pipefail -c");
    let outcome =
        Outcome::of(shell.arg(script).env("PATH", path).env("TILEWRIGHT", "tilewright"), 0);
    printed.iter().for_each(|text| assert!(outcome.stdout.contains(text), "{}", outcome.stdout));
}

fn with_hasty_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tilewright", HASTY_PROGRAM);
    fs::set_permissions(sandbox.path("tilewright"), Permissions::from_mode(0o755)).unwrap();
    sandbox
}

fn is_guide(page: &Page) -> bool {
    page.path.starts_with(root().join("docs/guides"))
}

#[test]
#[ignore = "needs IREE, NumPy and ONNX Runtime"]
fn every_guide_works_in_an_empty_folder() {
    let guides = Vec::from_iter(Page::all().into_iter().filter(is_guide));
    assert_eq!(guides.len(), 5);
    guides.iter().for_each(|guide| follow(guide, &with_hasty_program()));
}

#[test]
#[ignore = "needs IREE, NumPy, polars for Python and a cross compiler"]
fn every_other_example_works() {
    let start = with_hasty_program();
    follow(&Page::read(&root().join("docs/guides/c-and-rust.md")), &start);
    for folder in ["scripts", "tests", "tuner"] {
        symlink(root().join(folder), start.path(folder)).unwrap();
    }
    for page in Page::all().iter().filter(|page| !is_guide(page)) {
        let sandbox = Sandbox::new();
        Outcome::of(start.tool("cp", "--archive .").arg(sandbox.path("")), 0);
        follow(page, &sandbox);
    }
}

#[test]
fn every_link_leads_somewhere() {
    for page in Page::all() {
        for link in &page.links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|it| it == anchor);
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{link} in {:?}",
                page.path
            );
        }
    }
}
