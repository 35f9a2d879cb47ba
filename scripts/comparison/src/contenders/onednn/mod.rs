//! oneDNN's matmul primitive, through its C interface. Its descriptors are small, and never freed.

use std::{ffi::c_void, ptr::null_mut};

use anyhow::{Result, ensure};

use super::Contender;
use crate::{
    dtype::Dtype,
    operands::{Memory, Operands},
    shared::Shared,
};

// From dnnl_types.h and dnnl_common_types.h.
const CPU: i32 = 1;
const IN_ORDER: u32 = 1;
const ANY_LAYOUT: i32 = 1;
const WEIGHTS_DESCRIPTOR: i32 = 131;
const SOURCE: i32 = 1;
const DESTINATION: i32 = 17;
const WEIGHTS: i32 = 33;

type Handle = *mut c_void;
type Execute = unsafe extern "C" fn(Handle, Handle, i32, *const Argument) -> i32;

/// A `dnnl_exec_arg_t`: the role, and the memory.
#[repr(C)]
struct Argument(i32, Handle);

/// Calls a function of dnnl.h that returns a status and puts a new object into its first parameter.
macro_rules! create {
    ($library:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        let mut object: Handle = null_mut();
        let create: unsafe extern "C" fn(&mut Handle $(, $type)*) -> i32 = $library.function($name)?;
        let status = create(&mut object $(, $argument)*);
        ensure!(status == 0, "{} gave status {status}", $name);
        object
    }};
}

/// On B as it is stored and, if B is constant, in the layout of oneDNN's choice. It has no `f64`.
pub fn matmuls<'a>(library: Shared, on: &'a Operands) -> Result<Vec<Contender<'a>>> {
    let has_type = on.shape.dtype != Dtype::F64;
    let forms = [(false, has_type), (true, has_type && on.shape.const_b)];
    // SAFETY: the descriptors match the operands, and every signature is that of dnnl.h.
    unsafe {
        let engine = create!(library, "dnnl_engine_create", CPU => i32, 0 => usize);
        let stream = create!(library, "dnnl_stream_create", engine => Handle, IN_ORDER => u32);
        let onednn = OneDnn { library, engine, stream };
        let possible = forms.into_iter().filter(|&(_, is_possible)| is_possible);
        let note = |error: &_| eprintln!("a form of oneDNN is left out: {error}");
        Ok(possible
            .filter_map(|(packs, _)| onednn.matmul(on, packs).inspect_err(note).ok())
            .collect())
    }
}

/// A `dnnl_data_type_t`.
fn data_type(dtype: Dtype) -> i32 {
    match dtype {
        Dtype::F32 => 3,
        Dtype::I32 => 4,
        Dtype::I8 => 5,
        Dtype::U8 => 6,
        Dtype::F64 => 7,
    }
}

struct OneDnn {
    library: Shared,
    engine: Handle,
    stream: Handle,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that `matmuls` vouches for")]
impl OneDnn {
    unsafe fn matmul<'a>(&self, on: &'a Operands, packs: bool) -> Result<Contender<'a>> {
        let [a, b, c] = [0, 1, 2].map(|operand| self.describe(on, operand, false));
        let (a, b, c) = (a?, b?, c?);
        let wanted = if packs { self.describe(on, 1, true)? } else { b };
        let plan = create!(self.library, "dnnl_matmul_primitive_desc_create", self.engine => Handle,
            a => Handle, wanted => Handle, null_mut() => Handle, c => Handle, null_mut() => Handle);
        let stored = self.memory(b, on.starts()[1])?;
        let packed = packs.then(|| self.pack(plan, b, stored)).transpose()?;
        let arguments = [
            Argument(SOURCE, self.memory(a, on.starts()[0])?),
            Argument(WEIGHTS, packed.as_ref().map_or(stored, |(_, handle)| *handle)),
            Argument(DESTINATION, self.memory(c, on.starts()[2])?),
        ];
        let run = self.primitive(plan, arguments)?;
        Ok(Contender::new("oneDNN", move || {
            let _kept_alive = &packed;
            run();
        }))
    }

    /// A batch of one is described as a plain matrix, for which oneDNN has more kernels.
    unsafe fn describe(&self, on: &Operands, operand: usize, any: bool) -> Result<Handle> {
        let ([rows, columns], [down, across]) =
            (on.shape.extents()[operand], on.shape.strides()[operand]);
        let storage = on.shape.storage()[operand];
        let (member, dtype) = (storage.rows * storage.leading, data_type(storage.dtype));
        let skipped = usize::from(on.shape.batch == 1);
        let [sizes, strides] = [[on.shape.batch, rows, columns], [member, down, across]]
            .map(|numbers| numbers.map(|number| number as i64));
        let (rank, sizes) = (3 - skipped as i32, sizes[skipped..].as_ptr());
        Ok(if any {
            create!(self.library, "dnnl_memory_desc_create_with_tag",
                rank => i32, sizes => *const i64, dtype => i32, ANY_LAYOUT => i32)
        } else {
            create!(self.library, "dnnl_memory_desc_create_with_strides",
                rank => i32, sizes => *const i64, dtype => i32, strides[skipped..].as_ptr() => *const i64)
        })
    }

    /// The weights in the layout that a plan chose.
    unsafe fn pack(
        &self,
        plan: Handle,
        layout: Handle,
        stored: Handle,
    ) -> Result<(Memory, Handle)> {
        let query: unsafe extern "C" fn(Handle, i32, i32) -> Handle =
            self.library.function("dnnl_primitive_desc_query_md")?;
        let bytes: unsafe extern "C" fn(Handle) -> usize =
            self.library.function("dnnl_memory_desc_get_size")?;
        let chosen = query(plan, WEIGHTS_DESCRIPTOR, 0);
        let memory = Memory::new(bytes(chosen))?;
        let packed = self.memory(chosen, memory.start())?;
        let reorder = create!(self.library, "dnnl_reorder_primitive_desc_create", layout => Handle,
            self.engine => Handle, chosen => Handle, self.engine => Handle, null_mut() => Handle);
        self.primitive(reorder, [Argument(SOURCE, stored), Argument(DESTINATION, packed)])?();
        Ok((memory, packed))
    }

    unsafe fn memory(&self, layout: Handle, data: Handle) -> Result<Handle> {
        Ok(create!(self.library, "dnnl_memory_create",
            layout => Handle, self.engine => Handle, data => Handle))
    }

    /// A failed call shows in the check of the result.
    unsafe fn primitive<const N: usize>(
        &self,
        plan: Handle,
        arguments: [Argument; N],
    ) -> Result<impl Fn() + use<N>> {
        let primitive = create!(self.library, "dnnl_primitive_create", plan => Handle);
        let execute: Execute = self.library.function("dnnl_primitive_execute")?;
        let stream = self.stream;
        Ok(move || _ = execute(primitive, stream, N as i32, arguments.as_ptr()))
    }
}
