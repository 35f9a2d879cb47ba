//! Reads the records of `MKL_VERBOSE=1`.
//!
//! They are Fortran calls, so matrices are column-major. Whatever is passed by reference and is no
//! size, such as `alpha` and `beta`, shows only as an address.

use tilewright_kernels::{ElementType, Problem, Size};

use super::GARBLED;
use crate::workload::{
    conventions::set_dtypes,
    findings::{Skip, Translation},
    layout,
};

pub(super) const MARKER: &str = "MKL_VERBOSE ";

/// The routines that are products, without the letter of their type, each with its parameters. `_`
/// is one that does not matter here.
const ROUTINES: [(&str, &str); 8] = [
    ("GEMM", "transa transb m n k _ _ lda _ ldb _ _ ldc"),
    ("GEMM_BATCH", "transa transb m n k _ _ lda _ ldb _ _ ldc groups batch"),
    (
        "GEMM_BATCH_STRIDED",
        "transa transb m n k _ _ lda stridea _ ldb strideb _ _ ldc stridec batch",
    ),
    ("GEMM_COMPUTE", "transa transb m n k _ lda _ ldb _ _ ldc"),
    (INTEGER_GEMM, "transa transb _ m n k _ _ lda _ _ ldb _ _ _ ldc _"),
    ("GEMV", "trans m n _ _ lda _ incx _ _ incy"),
    ("GEMV_BATCH", "trans m n _ _ lda _ incx _ _ incy groups batch"),
    ("GEMV_BATCH_STRIDED", "trans m n _ _ lda stridea _ incx stridex _ _ incy stridey batch"),
];

/// The one routine without a letter for its type. Its B is unsigned, and becomes our A.
const INTEGER_GEMM: &str = "GEMM_S8U8S32";

/// The routine and what follows its opening bracket.
fn call(record: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    let (name, rest) =
        record.split_once('(').filter(|&(name, _)| is_name(name) && name != "Intel")?;
    Some((name.trim_end_matches("_64"), rest))
}

/// Whether MKL wrote this record, as opposed to a text that merely mentions the marker.
pub(super) fn is_genuine(record: &str) -> bool {
    call(record).is_some() || record.contains(" Product build ")
}

/// The type of A and the parameters, if the name is that of a product that can be tuned.
fn product(name: &str) -> Option<(ElementType, &'static str)> {
    let (dtype, routine) = match name.split_at_checked(1)? {
        ("S", routine) => (ElementType::F32, routine),
        ("D", routine) => (ElementType::F64, routine),
        _ => (name == INTEGER_GEMM).then_some((ElementType::U8, name))?,
    };
    ROUTINES
        .iter()
        .find(|&&(known, _)| known == routine)
        .map(|&(_, parameters)| (dtype, parameters))
}

/// Writes the routine's name and, for a product, its arguments without the addresses. Returns
/// whether the record is a call.
pub(super) fn write_signature(record: &str, signature: &mut String) -> bool {
    let Some((name, rest)) = call(record) else { return false };
    signature.push_str(name);
    if rest.contains(" GPU") {
        signature.push_str(" on a GPU");
    } else if product(name).is_some() {
        // The C library prints a null pointer as `(nil)`.
        let end = rest.match_indices(')').find(|&(at, _)| !rest[..at].ends_with("(nil"));
        match end {
            Some((end, _)) => write_arguments(&rest[..end], signature),
            None if name.ends_with("BATCH") => signature.push_str(", whose sizes the log lacks"),
            None => signature.clear(),
        }
    }
    true
}

fn write_arguments(arguments: &str, signature: &mut String) {
    let mut is_listed = false;
    let arguments = arguments.split(|c| {
        is_listed = c == '{' || is_listed && c != '}';
        c == ',' && !is_listed
    });
    for argument in arguments {
        // Windows prints an address as 16 digits.
        let is_address =
            argument.starts_with("0x") || argument.len() == 16 && !argument.contains(',');
        signature.extend([";", if is_address { "" } else { argument }]);
    }
}

/// A batch may have several groups, each with its own sizes, as in `{5,8}`.
pub(super) fn interpret(signature: &str) -> Vec<Result<Translation, Skip>> {
    let (name, arguments) = signature.split_once(';').unwrap_or((signature, ""));
    let Some((dtype, parameters)) = product(name) else {
        return vec![Err(Skip::new(if name.is_empty() { GARBLED } else { name }))];
    };
    if parameters.split(' ').count() != arguments.split(';').count() {
        return vec![Err(Skip::new(GARBLED))];
    }
    let lists = Vec::from_iter(
        arguments.split(';').map(|it| Vec::from_iter(it.trim_matches(['{', '}']).split(','))),
    );
    let group = |group: usize| {
        let cells = lists.iter().map(|list| *list.get(group.min(list.len() - 1)).unwrap_or(&""));
        Arguments(parameters.split(' ').zip(cells).collect()).translate(name, dtype)
    };
    (0..lists.iter().map(Vec::len).max().unwrap_or(1)).map(group).collect()
}

/// Those of one group, by their parameters.
struct Arguments<'a>(Vec<(&'a str, &'a str)>);

impl Arguments<'_> {
    fn translate(&self, name: &str, dtype: ElementType) -> Result<Translation, Skip> {
        if ["incx", "incy"].iter().any(|it| self.text(it).is_some_and(|it| it.starts_with('-'))) {
            return Err(Skip(format!("{name} with a reversed vector")));
        } else if self.text("m") == Some("...") {
            return Err(Skip(format!(
                "the groups of {name} that the log omits, after the first few"
            )));
        }
        let problem = if self.text("trans").is_some() { self.gemv() } else { self.gemm() };
        let mut problem = problem.ok_or_else(|| Skip::new(GARBLED))?;
        if problem.dimensions().contains(&Size::Static(0)) {
            return Err(Skip::new("an empty product"));
        }
        set_dtypes(&mut problem, dtype);
        let is_integer = dtype == ElementType::U8;
        let problem = with_batch_as_rows(problem.normalized()?);
        let mut translation = Translation { hides_coefficients: !is_integer, ..problem.into() };
        if is_integer {
            translation.leave_out(format!("the offsets of {name}, which the log hides"));
        } else if self.text("transb") == Some("P") {
            translation.leave_out(format!("the packing of B in {name}, since it becomes A"));
        }
        Ok(translation)
    }

    fn text(&self, parameter: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| *known == parameter).map(|&(_, text)| text)
    }

    fn number(&self, parameter: &str) -> Option<u64> {
        self.text(parameter)?.parse().ok()
    }

    /// `Some(None)` if the routine has no such parameter.
    fn optional(&self, parameter: &str) -> Option<Option<u64>> {
        self.text(parameter).map_or(Some(None), |text| text.parse().ok().map(Some))
    }

    /// Whether an operand is transposed, and its leading dimension. For reals, the conjugate
    /// transpose is the transpose. One that was packed ahead has neither.
    fn storage(&self, trans: &str, ld: &str) -> Option<(bool, Option<u64>)> {
        match self.text(trans)? {
            "N" | "n" => Some((false, Some(self.number(ld)?))),
            "T" | "t" | "C" | "c" => Some((true, Some(self.number(ld)?))),
            "P" => Some((false, None)),
            _ => None,
        }
    }

    fn batched(&self, mut problem: Problem, [a, b, c]: [&str; 3]) -> Option<Problem> {
        problem.batch = self.optional("batch")?.unwrap_or(1).into();
        [problem.stride_a, problem.stride_b, problem.stride_c] =
            [self.optional(a)?, self.optional(b)?, self.optional(c)?];
        Some(problem)
    }

    fn gemm(&self) -> Option<Problem> {
        let mut problem = Problem::new(self.number("m")?, self.number("n")?, self.number("k")?);
        (problem.trans_a, problem.lda) = self.storage("transa", "lda")?;
        (problem.trans_b, problem.ldb) = self.storage("transb", "ldb")?;
        problem.ldc = Some(self.number("ldc")?);
        problem.const_b = self.text("transa") == Some("P");
        self.batched(problem, ["stridea", "strideb", "stridec"]).map(layout::exchanged)
    }

    /// `x` becomes an A of one row. If `incx` is not 1, that is a transposed A with `incx` as its
    /// leading dimension. A row of C has no gaps, so if `y` has, both vectors are columns.
    fn gemv(&self) -> Option<Problem> {
        let (is_transposed, ld) = self.storage("trans", "lda")?;
        let (rows, columns) = (self.number("m")?, self.number("n")?);
        let (length, k) = if is_transposed { (columns, rows) } else { (rows, columns) };
        let (incx, incy) = (self.number("incx")?, self.number("incy")?);
        if incy != 1 {
            let mut problem = Problem::new(length, 1, k);
            (problem.trans_a, problem.lda) = (!is_transposed, ld);
            (problem.ldb, problem.ldc) = (Some(incx), Some(incy));
            return self.batched(problem, ["stridea", "stridex", "stridey"]);
        }
        let mut problem = Problem::new(1, length, k);
        (problem.trans_a, problem.lda) = (incx != 1, Some(incx).filter(|&it| it != 1));
        (problem.trans_b, problem.ldb) = (is_transposed, ld);
        self.batched(problem, ["stridex", "stridea", "stridey"])
    }
}

/// Folds a batch that shares B into M, for a normalised problem. A `Nest` would do so too, but
/// would also drop the leading dimension of a single row, and so change the key of stored results.
fn with_batch_as_rows(mut problem: Problem) -> Problem {
    let strides = [problem.stride_a, problem.stride_b, problem.stride_c];
    if strides == [None, Some(0), None] && !problem.trans_a {
        let rows = problem.batch.largest() * problem.m.largest();
        (problem.batch, problem.m) = (1.into(), rows.into());
    }
    problem
}
