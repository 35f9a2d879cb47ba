//! Decides what a command-line argument stands for, and hands it to its reader: standard input, a
//! shape, a problem's text, a built-in workload, or a file.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, ErrorKind},
    path::Path,
};

use tilewright_kernels::UnknownName;

use super::{
    Cause, Item, Place, Warning, WorkloadError, built_in, built_in_names, format, shape, table,
};

/// Whether a source stands for a file, which a build should watch.
pub fn is_file(source: &OsStr) -> bool {
    let text = source.to_string_lossy();
    text != "-" && !shape::resembles(&text) && !is_problem(&text) && built_in::csv(&text).is_none()
}

/// Whether it is a problem's text, such as `4x4x4 f64`. A file of that name takes precedence.
fn is_problem(text: &str) -> bool {
    let is_product = text.split_once(' ').is_some_and(|(first, _)| shape::resembles(first));
    (is_product || shape::resembles_convolution(text)) && !Path::new(text).exists()
}

/// Shapes and built-in names come before files, so that they mean the same in every folder.
pub(super) fn read(
    source: &OsStr,
    warn: &mut dyn FnMut(Warning),
) -> Result<Vec<Item>, WorkloadError> {
    let text = source.to_string_lossy();
    let place = Place::whole(&text);
    if text == "-" {
        format::read(io::stdin().lock(), &Place::whole("standard input"), warn)
    } else if shape::resembles(&text) {
        let problem = shape::parse(&text).map_err(|cause| place.error(cause))?;
        Ok(vec![Item::new("", problem)])
    } else if is_problem(&text) {
        Ok(vec![Item::new("", text.parse().map_err(|cause| place.error(Cause::Problem(cause)))?)])
    } else if let Some(csv) = built_in::csv(&text) {
        table::read(csv.as_bytes(), &place, warn)
    } else {
        match File::open(source) {
            Ok(file) => format::read(file, &place, warn),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(place.error(not_found(&text))),
            Err(error) => Err(place.error(error)),
        }
    }
}

fn not_found(name: &str) -> Cause {
    if shape::after_conv(name).is_some_and(|rest| !rest.contains('.')) {
        return Cause::UnquotedConvolution;
    }
    let unknown = UnknownName::new("workload", name, built_in_names());
    unknown.likely().map_or(Cause::NotFound, |name| Cause::Misspelt(name.to_owned()))
}
