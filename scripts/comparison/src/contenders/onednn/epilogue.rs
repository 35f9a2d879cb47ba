//! A convolution's epilogue as oneDNN's bias and post-ops.
//!
//! A residual can be the operand of a binary post-op, as it is for our kernels. Frameworks rather
//! put it into the output, to which the post-op `sum` adds, and more of oneDNN's kernels have that.

use std::{ptr::null_mut, rc::Rc};

use anyhow::Result;

use super::{Handle, OneDnn, Tensor};
use crate::{
    convolution::{Broadcast, Convolution, Step},
    dtype::Dtype,
    operands::Operands,
};

// From dnnl_types.h.
const BIAS: i32 = 41;
const SECOND_SOURCE: i32 = 2;
const POST_OP: i32 = 32768;
const RELU: i32 = 32;
const GELU_TANH: i32 = 43;
const SWISH: i32 = 44;
const CLIP: i32 = 46;
const GELU_ERF: i32 = 49;
const ADD: i32 = 0x1fff0;
const MULTIPLY: i32 = 0x1fff1;

/// A null handle stands for none.
pub struct Epilogue {
    pub bias: Handle,
    pub attributes: Handle,
    /// Each with its role.
    pub operands: Vec<(i32, Tensor)>,
    /// Copies the residual to the output, for a `sum`.
    pub load_residual: Option<Rc<dyn Fn()>>,
}

impl Epilogue {
    pub fn none() -> Self {
        Self { bias: null_mut(), attributes: null_mut(), operands: Vec::new(), load_residual: None }
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that the caller vouches for")]
impl OneDnn {
    /// `output` is a layout and its memory. If it `sums`, the first residual becomes a `sum`.
    pub(super) unsafe fn epilogue(
        &self,
        conv: &Convolution,
        on: &Operands,
        output: (Handle, Handle),
        sums: bool,
    ) -> Result<Epilogue> {
        let (image, mut memories) = (conv.output(on.shape.batch), on.epilogue.iter());
        let (mut epilogue, post_ops) =
            (Epilogue::none(), create!(self.library, "dnnl_post_ops_create"));
        for (place, &step) in conv.epilogue.iter().enumerate() {
            let Some((operand, memory)) =
                step.operand(image).and_then(|it| Some((it, memories.next()?)))
            else {
                self.append(post_ops, step, null_mut())?;
                continue;
            };
            let (stored, data) = (self.image(operand, false)?, memory.start());
            if place == 0 && step == Step::Add(Broadcast::Filter) {
                epilogue.bias = self.describe(Dtype::F32, &[conv.filters], Some(&[1]))?;
                epilogue.operands.push((BIAS, self.borrowed(epilogue.bias, data)?));
            } else if sums && step.is_residual() && epilogue.load_residual.is_none() {
                call!(self.library, "dnnl_post_ops_append_sum",
                    post_ops => Handle, 1.0 => f32, 0 => i32, 0 => i32);
                let load = self.reorder((stored, self.memory(stored, data)?), output)?;
                epilogue.load_residual = Some(Rc::new(load));
            } else {
                let layout = if operand.sizes == image.sizes { output.0 } else { stored };
                // `DNNL_ARG_ATTR_MULTIPLE_POST_OP` counts the post-ops from 1, and a bias is none.
                let number = place as i32 + i32::from(epilogue.bias.is_null());
                let role = (POST_OP * number) | SECOND_SOURCE;
                epilogue.operands.push((role, self.reordered(stored, data, layout)?));
                self.append(post_ops, step, layout)?;
            }
        }
        epilogue.attributes = create!(self.library, "dnnl_primitive_attr_create");
        call!(self.library, "dnnl_primitive_attr_set_post_ops",
            epilogue.attributes => Handle, post_ops => Handle);
        Ok(epilogue)
    }

    /// `layout` is that of the step's operand, or null if it has none.
    unsafe fn append(&self, post_ops: Handle, step: Step, layout: Handle) -> Result<()> {
        let (algorithm, alpha, beta) = match step {
            Step::Add(_) => (ADD, 0.0, 0.0),
            Step::Multiply(_) => (MULTIPLY, 0.0, 0.0),
            Step::Relu => (RELU, 0.0, 0.0),
            Step::Clamp(low, high) => (CLIP, low, high),
            Step::Gelu => (GELU_ERF, 0.0, 0.0),
            Step::GeluTanh => (GELU_TANH, 0.0, 0.0),
            Step::Silu => (SWISH, 1.0, 0.0),
        };
        if layout.is_null() {
            call!(self.library, "dnnl_post_ops_append_eltwise",
                post_ops => Handle, algorithm => i32, alpha => f32, beta => f32);
        } else {
            call!(self.library, "dnnl_post_ops_append_binary",
                post_ops => Handle, algorithm => i32, layout => Handle);
        }
        Ok(())
    }
}
