//! Errors and warnings of the readers. Each names its source, and its line if it has one.

use std::{fmt, io};

use tilewright_kernels::{ProblemError, UnknownName};

use super::built_in_names;

/// A source, and perhaps a line of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// A path, a shape, or the like.
    pub source: String,
    /// Counted from 1.
    pub line: Option<usize>,
}

impl Place {
    pub(super) fn whole(source: &str) -> Self {
        Self { source: source.to_owned(), line: None }
    }

    pub(super) fn at(&self, line: usize) -> Self {
        Self { line: Some(line), ..self.clone() }
    }

    pub(super) fn error(&self, cause: impl Into<Cause>) -> WorkloadError {
        WorkloadError { place: self.clone(), cause: Box::new(cause.into()) }
    }

    pub(super) fn warning(&self, message: impl Into<String>) -> Warning {
        Warning { place: self.clone(), message: message.into(), skipped: 0 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

/// Something in a source that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// Where it stands.
    pub place: Place,
    /// What it is.
    pub message: String,
    /// How many whole operations of a log or a model it stands for.
    pub skipped: u64,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

/// Why a workload cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
#[non_exhaustive]
pub struct WorkloadError {
    /// Where the mistake is.
    pub place: Place,
    /// What it is.
    #[doc(hidden)]
    pub cause: Box<Cause>,
}

/// As much of a user's text as a message quotes.
pub(super) fn excerpt(text: &str) -> String {
    text.chars().take(80).collect()
}

/// A mistake in a workload.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error(
        "no such file; a workload is MxNxK, BxMxNxK, a file, - or a built-in one ({names})",
        names = built_in_names().collect::<Vec<_>>().join(", ")
    )]
    NotFound,
    #[error("no such file; did you mean the built-in workload {0}?")]
    Misspelt(String),
    #[error("no such file; a convolution is one argument, as 'conv 64x56x56 filters=64 kernel=3'")]
    UnquotedConvolution,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Csv(String),
    #[error(
        "a list of shapes may have at most {0} MiB, and a log must have its first call within those"
    )]
    TooLong(u64),
    #[error("a line must be shorter than {0} MiB")]
    LongLine(usize),
    #[error("a workload may have at most {0} distinct rows or calls")]
    TooVaried(usize),
    #[error("the operation that starts here never ends; is the file cut off?")]
    Unfinished,
    #[error("{0} needs {1}")]
    Operation(String, &'static str),
    #[error(
        "this is not a text file; save the workload as CSV, or give the program an ONNX file by its name"
    )]
    Binary,
    #[error(
        "its format is not known; the known ones are tables (CSV or Markdown) with the columns m, n \
         and k or those of a convolution, verbose logs of MKL and of oneDNN from 1.1 on, benchdnn's \
         input files, MLIR in the linalg dialect, ONNX models and tuning files"
    )]
    UnknownFormat,
    #[error("cannot find the file {0:?}, which --batch includes, beside this one")]
    NoInclude(String),
    #[error("files include one another more than {0} deep; does one include itself?")]
    DeepIncludes(usize),
    #[error("a benchdnn file may have at most {0} problems, with all combinations of its options")]
    Combinations(usize),
    #[error("there are no problems in it")]
    Empty,
    #[error(
        "no header names the columns m, n and k, or channels, height, width, filters and kernel"
    )]
    NoHeader,
    #[error("no header has a column `name` and one of times, titled seconds, ms, us or ns")]
    NoTimesHeader,
    #[error("the header has no column {0}; {1} are required")]
    MissingColumn(&'static str, &'static str),
    #[error("the header has column {0} twice")]
    RepeatedColumn(&'static str),
    #[error("the header has column {0} twice, as {first:?} and {second:?}", first = .1[0], second = .1[1])]
    TwoTitles(&'static str, [String; 2]),
    #[error("column {0:?} has one side; give all sides in one column {1}, such as 2x1")]
    OneSide(String, &'static str),
    #[error("cannot add a row: {0}")]
    NotAppendable(&'static str),
    #[error("a quote is never closed")]
    OpenQuote,
    #[error("the row has {cells} cells, but the header has {columns}")]
    LongRow { cells: usize, columns: usize },
    #[error("column {0}: {1}")]
    Cell(String, Box<Cause>),
    #[error(
        "the row has {cells} cells, but the header has {columns}; between spaces, write NA for an empty one"
    )]
    ShortRow { cells: usize, columns: usize },
    #[error("its leading dimensions look column-major, as in a call of Fortran's BLAS; {0}")]
    LooksColumnMajor(&'static str),
    #[error("{0}; if it is a column-major call, {1}")]
    OnlyColumnMajor(ProblemError, &'static str),
    #[error(
        "a column-major product is the row-major one with A and B exchanged, which cannot have {0}; \
         write it row-major"
    )]
    ColumnMajor(String),
    #[error("in the row-major product, with A and B exchanged, {0}")]
    Exchanged(ProblemError),
    #[error("a size is required")]
    MissingSize,
    #[error("expected {expected}, not {found:?}")]
    Value { expected: &'static str, found: String },
    #[error("{0:?} may have a decimal mark or a thousands separator; write it without one")]
    AmbiguousNumber(String),
    #[error("{0:?} may be one number or two; write one as 3, and two as 3x1")]
    AmbiguousPair(String),
    #[error("{0:?} does not apply to a convolution, which is always f32")]
    ConvolutionType(String),
    #[error("{found:?} does not apply to a {operation}; leave the cell empty")]
    OtherOperation { operation: &'static str, found: String },
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Problem(#[from] ProblemError),
}
