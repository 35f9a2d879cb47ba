//! oneDNN's matmul primitive.

use std::ptr::null_mut;

use anyhow::Result;

use super::{
    Argument, DESTINATION, Handle, NAME, OneDnn, SOURCE, WEIGHTS, WEIGHTS_DESCRIPTOR, note,
};
use crate::{
    contenders::Contender,
    dtype::Dtype,
    operands::Operands,
    shape::{A, B, C},
    shared::Shared,
};

/// On B as it is stored and, if B is constant, in the layout of oneDNN's choice. It has no `f64`.
pub fn matmuls<'a>(library: Shared, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
    let has_type = on.shape.dtype != Dtype::F64;
    let forms = [(false, has_type), (true, has_type && on.shape.const_b)];
    let possible = forms.into_iter().filter(|&(_, is_possible)| is_possible);
    // SAFETY: the descriptors match the operands, and every signature is that of dnnl.h.
    unsafe {
        let onednn = OneDnn::new(library)?;
        Ok(possible
            .filter_map(|(packs, _)| onednn.matmul(on, packs).inspect_err(note).ok())
            .collect())
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that `matmuls` vouches for")]
impl OneDnn {
    unsafe fn matmul<'a>(&self, on: &'a Operands, packs: bool) -> Result<Contender<'a>> {
        let [a, b, c] = [A, B, C].map(|operand| self.matrix(on, operand, false));
        let (a, b, c) = (a?, b?, c?);
        let wanted = if packs { self.matrix(on, B, true)? } else { b };
        let plan = create!(self.library, "dnnl_matmul_primitive_desc_create", self.engine => Handle,
            a => Handle, wanted => Handle, null_mut() => Handle, c => Handle, null_mut() => Handle);
        let pack = || self.reordered(b, on.starts()[B], self.chosen(plan, WEIGHTS_DESCRIPTOR)?);
        let weights = if packs { pack()? } else { self.borrowed(b, on.starts()[B])? };
        let arguments = vec![
            Argument(SOURCE, self.memory(a, on.starts()[A])?),
            Argument(WEIGHTS, weights.handle),
            Argument(DESTINATION, self.memory(c, on.starts()[C])?),
        ];
        let run = self.bind(self.primitive(plan)?, arguments)?;
        Ok(Contender::new(NAME, move || {
            let _kept_alive = &weights;
            run();
        }))
    }

    /// A batch of one is described as a plain matrix, for which oneDNN has more kernels.
    unsafe fn matrix(&self, on: &Operands, operand: usize, any: bool) -> Result<Handle> {
        let ([rows, columns], [down, across]) =
            (on.shape.extents()[operand], on.shape.strides()[operand]);
        let storage = on.shape.storage()[operand];
        let skipped = usize::from(on.shape.batch == 1);
        let (sizes, strides) =
            ([on.shape.batch, rows, columns], [storage.rows * storage.leading, down, across]);
        self.describe(storage.dtype, &sizes[skipped..], (!any).then_some(&strides[skipped..]))
    }
}
