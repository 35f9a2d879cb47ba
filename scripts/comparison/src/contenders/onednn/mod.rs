//! oneDNN's C interface, as far as its primitives share it. Descriptors are small, and never freed.

/// Calls a function of dnnl.h that returns a status.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        let function: unsafe extern "C" fn($($type),*) -> i32 = $library.function($name)?;
        let status = function($($argument),*);
        anyhow::ensure!(status == 0, "{} gave status {status}", $name);
    }};
}

/// The same for one that puts a new object into its first parameter.
macro_rules! create {
    ($library:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        let mut object: Handle = std::ptr::null_mut();
        call!($library, $name, &mut object => &mut Handle $(, $argument => $type)*);
        object
    }};
}

mod convolution;
mod epilogue;
mod matmul;

use std::{ffi::c_void, ptr::null_mut};

use anyhow::Result;

pub use self::{convolution::convolutions, matmul::matmuls};
use crate::{convolution::Image, dtype::Dtype, operands::Memory, shared::Shared};

const NAME: &str = "oneDNN";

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

/// A `dnnl_memory_t`, with its data unless that is an operand's.
struct Tensor {
    handle: Handle,
    _data: Option<Memory>,
}

fn note(error: &anyhow::Error) {
    eprintln!("a form of oneDNN is left out: {error}");
}

fn signed(numbers: &[usize]) -> Vec<i64> {
    numbers.iter().map(|&number| number as i64).collect()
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

#[derive(Clone, Copy)]
struct OneDnn {
    library: Shared,
    engine: Handle,
    stream: Handle,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that the caller vouches for")]
impl OneDnn {
    unsafe fn new(library: Shared) -> Result<Self> {
        let engine = create!(library, "dnnl_engine_create", CPU => i32, 0 => usize);
        let stream = create!(library, "dnnl_stream_create", engine => Handle, IN_ORDER => u32);
        Ok(Self { library, engine, stream })
    }

    /// A layout. Without strides, a plan chooses it.
    unsafe fn describe(
        &self,
        dtype: Dtype,
        sizes: &[usize],
        strides: Option<&[usize]>,
    ) -> Result<Handle> {
        let Some(strides) = strides else { return self.tagged(dtype, sizes, ANY_LAYOUT) };
        let [sizes, strides] = [sizes, strides].map(signed);
        Ok(create!(self.library, "dnnl_memory_desc_create_with_strides", sizes.len() as i32 => i32,
            sizes.as_ptr() => *const i64, data_type(dtype) => i32, strides.as_ptr() => *const i64))
    }

    unsafe fn tagged(&self, dtype: Dtype, sizes: &[usize], tag: i32) -> Result<Handle> {
        let sizes = signed(sizes);
        Ok(create!(self.library, "dnnl_memory_desc_create_with_tag", sizes.len() as i32 => i32,
            sizes.as_ptr() => *const i64, data_type(dtype) => i32, tag => i32))
    }

    unsafe fn image(&self, image: Image, any: bool) -> Result<Handle> {
        self.describe(Dtype::F32, &image.sizes, (!any).then_some(&image.strides()[..]))
    }

    /// The layout that a plan chose for one of its operands.
    unsafe fn chosen(&self, plan: Handle, descriptor: i32) -> Result<Handle> {
        let query: unsafe extern "C" fn(Handle, i32, i32) -> Handle =
            self.library.function("dnnl_primitive_desc_query_md")?;
        Ok(query(plan, descriptor, 0))
    }

    unsafe fn memory(&self, layout: Handle, data: Handle) -> Result<Handle> {
        Ok(create!(self.library, "dnnl_memory_create",
            layout => Handle, self.engine => Handle, data => Handle))
    }

    unsafe fn borrowed(&self, layout: Handle, data: Handle) -> Result<Tensor> {
        Ok(Tensor { handle: self.memory(layout, data)?, _data: None })
    }

    unsafe fn allocated(&self, layout: Handle) -> Result<Tensor> {
        let bytes: unsafe extern "C" fn(Handle) -> usize =
            self.library.function("dnnl_memory_desc_get_size")?;
        let data = Memory::new(bytes(layout))?;
        Ok(Tensor { handle: self.memory(layout, data.start())?, _data: Some(data) })
    }

    /// A copy of the data in another layout.
    unsafe fn reordered(&self, from: Handle, data: Handle, to: Handle) -> Result<Tensor> {
        let copy = self.allocated(to)?;
        self.reorder((from, self.memory(from, data)?), (to, copy.handle))?();
        Ok(copy)
    }

    /// Each side is a layout and its memory.
    unsafe fn reorder(
        &self,
        from: (Handle, Handle),
        to: (Handle, Handle),
    ) -> Result<impl Fn() + use<>> {
        let plan = create!(self.library, "dnnl_reorder_primitive_desc_create", from.0 => Handle,
            self.engine => Handle, to.0 => Handle, self.engine => Handle, null_mut() => Handle);
        self.bind(
            self.primitive(plan)?,
            vec![Argument(SOURCE, from.1), Argument(DESTINATION, to.1)],
        )
    }

    unsafe fn primitive(&self, plan: Handle) -> Result<Handle> {
        Ok(create!(self.library, "dnnl_primitive_create", plan => Handle))
    }

    /// A failed call shows in the check of the result.
    unsafe fn bind(
        &self,
        primitive: Handle,
        arguments: Vec<Argument>,
    ) -> Result<impl Fn() + use<>> {
        let execute: Execute = self.library.function("dnnl_primitive_execute")?;
        let stream = self.stream;
        Ok(move || _ = execute(primitive, stream, arguments.len() as i32, arguments.as_ptr()))
    }
}
