//! ggml's CPU backend, through its C interface.
#![allow(unsafe_op_in_unsafe_fn, reason = "each line is a call that a safe function vouches for")]

use std::{
    ffi::{c_char, c_void},
    path::Path,
    ptr::null_mut,
};

use anyhow::{Context, Result, ensure};

use super::blocks::Blocks;
use crate::{
    operands::Operands,
    shape::{A, C},
    shared::Shared,
};

/// `GGML_TYPE_F32`.
const F32: i32 = 0;

/// Room for the three tensors of a product and for their graph, without their data.
const CONTEXT_BYTES: usize = 16 << 10;
const GRAPH_NODES: usize = 4;

/// Of a buffer's start.
const ALIGNMENT: usize = 64;

type Handle = *mut c_void;
type Free = unsafe extern "C" fn(Handle);
type Log = extern "C" fn(i32, *const c_char, Handle);
type ExtraLayouts = unsafe extern "C" fn(Handle) -> *const Handle;

/// A `ggml_init_params`.
#[repr(C)]
struct Parameters {
    bytes: usize,
    memory: Handle,
    leaves_data_out: bool,
}

/// Calls the function `ggml_NAME`, given its result type and each argument's type.
macro_rules! call {
    ($library:expr, $name:literal -> $result:ty $(, $argument:expr => $type:ty)*) => {
        $library.function::<unsafe extern "C" fn($($type),*) -> $result>(concat!("ggml_", $name))?($($argument),*)
    };
}

/// A context or a buffer, with the function that frees it.
struct Owned(Handle, Free);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `Ggml::own` paired the two, and no call is running.
        unsafe { self.1(self.0) }
    }
}

/// Stays until the process ends.
pub struct Ggml {
    library: Shared,
    backend: Handle,
    device: Handle,
    /// The buffer types for weights: the plain one, and those that repack.
    pub layouts: Vec<Handle>,
}

extern "C" fn ignore(_level: i32, _text: *const c_char, _data: Handle) {}

impl Ggml {
    pub fn open(folder: &Path, threads: usize) -> Result<Self> {
        let library = Shared::open(&folder.join("libggml-cpu.so"))?;
        // SAFETY: these are the signatures in ggml.h, ggml-backend.h and ggml-cpu.h.
        unsafe {
            call!(library, "log_set" -> (), ignore => Log, null_mut() => Handle);
            let backend = call!(library, "backend_cpu_init" -> Handle);
            ensure!(!backend.is_null(), "ggml has no backend for this CPU");
            call!(library, "backend_cpu_set_n_threads" -> (), backend => Handle, threads as i32 => i32);
            let device = call!(library, "backend_get_device" -> Handle, backend => Handle);
            Ok(Self { library, backend, device, layouts: layouts(library, device)? })
        }
    }

    /// Nothing if that layout has no kernel. A failed call shows in the check of the result.
    pub fn product(
        &self,
        on: &Operands,
        blocks: &Blocks,
        layout: Handle,
    ) -> Result<Option<impl Fn() + use<>>> {
        let (&Self { library, backend, device, .. }, shape) = (self, on.shape);
        // SAFETY: the signatures are as in `open`. A and C are dense, and the blocks fill B.
        unsafe {
            let context = self.context()?;
            let b = self.matrix(&context, blocks.kind, [shape.n, shape.k])?;
            let weights = call!(library, "backend_alloc_ctx_tensors_from_buft" -> Handle,
                context.0 => Handle, layout => Handle);
            let weights = self.own(weights, "ggml_backend_buffer_free")?;
            let a = self.matrix(&context, F32, [shape.m, shape.k])?;
            let c =
                call!(library, "mul_mat" -> Handle, context.0 => Handle, b => Handle, a => Handle);
            if !call!(library, "backend_dev_supports_op" -> bool, device => Handle, c => Handle) {
                return Ok(None);
            }
            call!(library, "backend_tensor_set" -> (), b => Handle,
                blocks.bytes.as_ptr() => *const u8, 0 => usize, blocks.bytes.len() => usize);
            let views = [self.place(a, on.starts()[A])?, self.place(c, on.starts()[C])?];
            let graph = self.graph(&context, c)?;
            let compute: unsafe extern "C" fn(Handle, Handle) -> i32 =
                library.function("ggml_backend_graph_compute")?;
            Ok(Some(move || {
                let _kept_alive = (&context, &weights, &views);
                compute(backend, graph);
            }))
        }
    }

    unsafe fn context(&self) -> Result<Owned> {
        let parameters =
            Parameters { bytes: CONTEXT_BYTES, memory: null_mut(), leaves_data_out: true };
        self.own(call!(self.library, "init" -> Handle, parameters => Parameters), "ggml_free")
    }

    unsafe fn matrix(&self, context: &Owned, kind: i32, sizes: [usize; 2]) -> Result<Handle> {
        let [rows, columns] = sizes.map(|size| size as i64);
        Ok(call!(self.library, "new_tensor_2d" -> Handle,
            context.0 => Handle, kind => i32, columns => i64, rows => i64))
    }

    /// Puts a tensor on an operand. Its buffer starts earlier if the operand is not aligned.
    unsafe fn place(&self, tensor: Handle, data: Handle) -> Result<Owned> {
        let lead = data.addr() % ALIGNMENT;
        let bytes = lead + call!(self.library, "nbytes" -> usize, tensor => Handle);
        let buffer = call!(self.library, "backend_cpu_buffer_from_ptr" -> Handle,
            data.wrapping_byte_sub(lead) => Handle, bytes => usize);
        let buffer = self.own(buffer, "ggml_backend_buffer_free")?;
        let status = call!(self.library, "backend_tensor_alloc" -> i32,
            buffer.0 => Handle, tensor => Handle, data => Handle);
        ensure!(status == 0, "ggml_backend_tensor_alloc gave status {status}");
        Ok(buffer)
    }

    unsafe fn graph(&self, context: &Owned, result: Handle) -> Result<Handle> {
        let graph = call!(self.library, "new_graph_custom" -> Handle,
            context.0 => Handle, GRAPH_NODES => usize, false => bool);
        call!(self.library, "build_forward_expand" -> (), graph => Handle, result => Handle);
        Ok(graph)
    }

    unsafe fn own(&self, object: Handle, free: &str) -> Result<Owned> {
        ensure!(!object.is_null(), "ggml is out of memory");
        Ok(Owned(object, self.library.function(free)?))
    }
}

unsafe fn layouts(library: Shared, device: Handle) -> Result<Vec<Handle>> {
    let registry = call!(library, "backend_dev_backend_reg" -> Handle, device => Handle);
    let extra = call!(library, "backend_reg_get_proc_address" -> Option<ExtraLayouts>,
        registry => Handle, c"ggml_backend_dev_get_extra_bufts".as_ptr() => *const c_char);
    let list = extra.context("ggml cannot list its layouts")?(device);
    let extra = (0..).map(|place| *list.add(place)).take_while(|layout| !layout.is_null());
    Ok(extra.chain([call!(library, "backend_cpu_buffer_type" -> Handle)]).collect())
}
