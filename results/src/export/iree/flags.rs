//! Writes the flags with which `iree-compile` applies the spec, and packs weights as it compiles.

use std::path::Path;

use super::{Dispatch, IREE_SPEC_FILE};
use crate::ExportError;

/// By default, IREE does not fold a constant expression that grows by more bytes than this. It
/// would then pack those weights at run time.
const USUAL_GROWTH_LIMIT: u64 = 1 << 20;

/// One flag a line, as `iree-compile @FILE` reads them. Data tiling is always on: it speeds up the
/// model's other matmuls, and leaves our dispatches alone.
pub(super) fn text(dispatches: &[Dispatch], folder: &Path) -> Result<String, ExportError> {
    let spec = std::path::absolute(folder.join(IREE_SPEC_FILE))
        .map_err(|cause| ExportError::Write { path: folder.to_owned(), cause })?;
    let spec = spec.to_str().filter(|path| !path.contains(char::is_control));
    let spec = quoted(spec.ok_or_else(|| ExportError::IreePath(folder.to_owned()))?);
    let mut flags =
        format!("--iree-preprocessing-transform-spec-filename={spec}\n--iree-opt-data-tiling\n");
    let growth = |dispatch: &Dispatch| {
        dispatch.operand_bytes()[1].saturating_sub(dispatch.problem.operand_bytes()[1])
    };
    if let Some(most) =
        dispatches.iter().map(growth).max().filter(|&most| most > USUAL_GROWTH_LIMIT)
    {
        flags += &format!("--iree-opt-const-expr-max-size-increase-threshold={most}\n");
    }
    Ok(flags)
}

/// LLVM splits a file of flags as a shell would.
fn quoted(text: &str) -> String {
    let escape = |c| if matches!(c, ' ' | '"' | '\'' | '\\') { format!("\\{c}") } else { c.into() };
    text.chars().map(escape).collect()
}
