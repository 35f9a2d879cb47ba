//! oneDNN's convolution primitive.
//!
//! It races on the images as they are stored, and on copies in its own layouts, as within a network
//! that keeps those from layer to layer: the one that it chooses, and blocks of channels. No
//! conversion is timed.

use std::{
    ffi::{CStr, c_char},
    ptr::null,
    rc::Rc,
};

use anyhow::{Result, ensure};

use super::{
    ANY_LAYOUT, Argument, DESTINATION, Handle, NAME, OneDnn, SOURCE, Tensor, WEIGHTS,
    WEIGHTS_DESCRIPTOR, epilogue::Epilogue, note,
};
use crate::{
    contenders::{Contender, Conversions},
    convolution::{Convolution, Step},
    dtype::Dtype,
    machine::Vectors,
    operands::Operands,
    shape::B,
    shared::Shared,
};

const IN_ITS_LAYOUT: &str = "oneDNN in its layout";

// From dnnl_types.h.
const FORWARD_INFERENCE: i32 = 96;
const AUTOMATIC_ALGORITHM: i32 = 3;
const SOURCE_DESCRIPTOR: i32 = 129;
const DESTINATION_DESCRIPTOR: i32 = 133;
const IMPLEMENTATION: i32 = 8;
const BLOCKS_OF_8: i32 = 102;
const BLOCKS_OF_16: i32 = 78;

/// A primitive with all its operands but the weights, of which a cold race has many copies.
pub struct Form {
    name: &'static str,
    onednn: OneDnn,
    primitive: Handle,
    /// The layouts of the weights: as stored, and as the primitive takes them.
    weights: [Handle; 2],
    /// Each with its role.
    operands: Rc<[(i32, Tensor)]>,
    conversions: Conversions,
}

/// The forms of a shape, of which a product has none.
pub fn convolutions(library: Shared, on: &Operands) -> Result<Vec<Form>> {
    let Some(conv) = &on.shape.conv else { return Ok(Vec::new()) };
    let blocked = match Vectors::detect()? {
        Vectors::Avx2 => BLOCKS_OF_8,
        Vectors::Avx512 => BLOCKS_OF_16,
    };
    let has_residual = conv.epilogue.iter().any(Step::is_residual);
    let mut forms = Vec::new();
    // SAFETY: the descriptors match the operands, and every signature is that of dnnl.h.
    unsafe {
        let planner = Planner { onednn: OneDnn::new(library)?, conv, on };
        for sums in [false].into_iter().chain(has_residual.then_some(true)) {
            forms.push(planner.in_our_layout(sums));
            forms.extend([ANY_LAYOUT, blocked].map(|tag| planner.in_its_layout(tag, sums)));
        }
    }
    Ok(forms.into_iter().filter_map(|form| form.inspect_err(note).ok()).collect())
}

impl Form {
    /// On a copy of the operands from which it was made.
    pub fn contender<'a>(&self, on: &'a Operands) -> Result<Contender<'a>> {
        let [stored, chosen] = self.weights;
        // SAFETY: the copy's weights have that layout, and the contender keeps its tensors alive.
        let (weights, run) = unsafe {
            let weights = self.onednn.reordered(stored, on.starts()[B], chosen)?;
            let others = self.operands.iter().map(|(role, tensor)| Argument(*role, tensor.handle));
            let arguments = others.chain([Argument(WEIGHTS, weights.handle)]).collect();
            (weights, self.onednn.bind(self.primitive, arguments)?)
        };
        let operands = self.operands.clone();
        let contender = Contender::new(self.name, move || {
            let _kept_alive = (&weights, &operands);
            run();
        });
        Ok(contender.with_conversions(self.conversions.clone()))
    }
}

struct Planner<'a> {
    onednn: OneDnn,
    conv: &'a Convolution,
    on: &'a Operands<'a>,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that `convolutions` vouches for")]
impl Planner<'_> {
    /// On A and C themselves.
    unsafe fn in_our_layout(&self, sums: bool) -> Result<Form> {
        let ([input, output], [a, _, c]) = (self.images(false)?, self.on.starts());
        let tensors = [self.onednn.borrowed(input, a)?, self.onednn.borrowed(output, c)?];
        self.form([input, output], tensors, sums)
    }

    /// On copies of A and C. The output has this tag, which may leave the choice to oneDNN.
    unsafe fn in_its_layout(&self, tag: i32, sums: bool) -> Result<Form> {
        let (onednn, [a, _, c]) = (self.onednn, self.on.starts());
        let ([our_input, our_output], [any_input, _]) = (self.images(false)?, self.images(true)?);
        let wanted =
            onednn.tagged(Dtype::F32, &self.conv.output(self.on.shape.batch).sizes, tag)?;
        // A residual must have the output's layout, so that is chosen first, without post-ops.
        let plan = self.plan([any_input, wanted], &Epilogue::none())?;
        let input = onednn.chosen(plan, SOURCE_DESCRIPTOR)?;
        let output = onednn.chosen(plan, DESTINATION_DESCRIPTOR)?;
        let tensors = [onednn.reordered(our_input, a, input)?, onednn.allocated(output)?];
        let ours = onednn.memory(our_output, c)?;
        let to_c = onednn.reorder((output, tensors[1].handle), (our_output, ours))?;
        let mut form = self.form([input, output], tensors, sums)?;
        form.conversions.after = Some(Rc::new(to_c));
        Ok(Form { name: IN_ITS_LAYOUT, ..form })
    }

    /// From the layouts and the tensors of the input and the output.
    unsafe fn form(&self, layouts: [Handle; 2], tensors: [Tensor; 2], sums: bool) -> Result<Form> {
        let (onednn, output) = (self.onednn, (layouts[1], tensors[1].handle));
        let epilogue = onednn.epilogue(self.conv, self.on, output, sums)?;
        let plan = self.plan(layouts, &epilogue)?;
        self.check_is_optimised(plan)?;
        let images = [SOURCE, DESTINATION].into_iter().zip(tensors);
        Ok(Form {
            name: NAME,
            onednn,
            primitive: onednn.primitive(plan)?,
            weights: [self.weights(false)?, onednn.chosen(plan, WEIGHTS_DESCRIPTOR)?],
            operands: images.chain(epilogue.operands).collect(),
            conversions: Conversions { before: epilogue.load_residual, after: None },
        })
    }

    /// Reference code is a thousand times slower, so a win over it would mean nothing.
    unsafe fn check_is_optimised(&self, plan: Handle) -> Result<()> {
        let mut name: *const c_char = null();
        call!(self.onednn.library, "dnnl_primitive_desc_query",
            plan => Handle, IMPLEMENTATION => i32, 0 => i32, &mut name => &mut *const c_char);
        ensure!(!CStr::from_ptr(name).to_bytes().starts_with(b"ref"), "it has only reference code");
        Ok(())
    }

    unsafe fn plan(&self, [input, output]: [Handle; 2], epilogue: &Epilogue) -> Result<Handle> {
        let Convolution { stride, dilation, pad: [top, left, bottom, right], .. } = *self.conv;
        // oneDNN's dilation counts from 0.
        let pairs = [stride, dilation.map(|it| it - 1), [top, left], [bottom, right]];
        let [stride, dilation, before, after] = pairs.map(|pair| pair.map(|it| it as i64));
        Ok(create!(self.onednn.library, "dnnl_convolution_forward_primitive_desc_create",
            self.onednn.engine => Handle, FORWARD_INFERENCE => i32, AUTOMATIC_ALGORITHM => i32,
            input => Handle, self.weights(true)? => Handle, epilogue.bias => Handle, output => Handle,
            stride.as_ptr() => *const i64, dilation.as_ptr() => *const i64,
            before.as_ptr() => *const i64, after.as_ptr() => *const i64, epilogue.attributes => Handle))
    }

    /// The layouts of the input and the output.
    unsafe fn images(&self, any: bool) -> Result<[Handle; 2]> {
        let batch = self.on.shape.batch;
        Ok([
            self.onednn.image(self.conv.input(batch), any)?,
            self.onednn.image(self.conv.output(batch), any)?,
        ])
    }

    /// Groups are a dimension of their own, if there are several.
    unsafe fn weights(&self, any: bool) -> Result<Handle> {
        let Convolution { groups, filters, channels, kernel: [height, width], .. } = *self.conv;
        let sizes = [groups, filters / groups, channels / groups, height, width];
        let sizes = &sizes[usize::from(groups == 1)..];
        let strides = Vec::from_iter((1..=sizes.len()).map(|at| sizes[at..].iter().product()));
        self.onednn.describe(Dtype::F32, sizes, (!any).then_some(&strides[..]))
    }
}
