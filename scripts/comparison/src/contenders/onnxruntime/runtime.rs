//! Sessions of ONNX Runtime that work on the race's own A and C.

use std::{fmt::Debug, path::Path, ptr};

use anyhow::{Result, ensure};
use ort::{
    AsPointer,
    environment::{Environment, GlobalThreadPoolOptions},
    logging::LogLevel,
    memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType},
    session::Session,
    value::{PrimitiveTensorElementType, Shape, TensorRefMut},
};

use super::proto::{INPUT, OUTPUT};
use crate::{
    operands::Operands,
    shape::{A, C},
};

/// All sessions share its threads and its scratch memory, as the layers of one model would.
pub struct Runtime(Environment);

impl Runtime {
    pub fn open(folder: &Path, cpus: &[usize]) -> Result<Self> {
        let builder = ort::init_from(folder.join("libonnxruntime.so"))?.with_telemetry(false);
        let environment = builder.with_global_thread_pool(pool(cpus)?).build()?;
        environment.set_log_level(LogLevel::Error);
        let arena =
            MemoryInfo::new(AllocationDevice::CPU, 0, AllocatorType::Arena, MemoryType::Default)?;
        let register = ort::api().CreateAndRegisterAllocator;
        // SAFETY: both objects are alive, and null asks for an arena with the default settings.
        let status = unsafe { register(environment.ptr().cast_mut(), arena.ptr(), ptr::null()) };
        ensure!(status.0.is_null(), "ONNX Runtime cannot share an arena");
        Ok(Self(environment))
    }

    /// Of a dense A and C with these elements. A failed call shows in the check of the result.
    pub fn product<In, Out>(&self, model: &[u8], on: &Operands) -> Result<impl Fn() + use<In, Out>>
    where
        In: PrimitiveTensorElementType + Debug + 'static,
        Out: PrimitiveTensorElementType + Debug + 'static,
    {
        let builder = Session::builder(&self.0)?.with_env_allocators();
        let session = builder.map_err(ort::Error::<()>::from)?.commit_from_memory(model)?;
        let (a, c, run) = (view::<In>(on, A)?, view::<Out>(on, C)?, ort::api().Run);
        // The crate's own `run` cannot write to memory that it has not allocated.
        Ok(move || {
            let (session, mut c) = (session.ptr().cast_mut(), c.ptr().cast_mut());
            let (input, output) = (INPUT.as_ptr(), OUTPUT.as_ptr());
            // SAFETY: each list has one element, and the operands outlive their contender.
            _ = unsafe { run(session, ptr::null(), &input, &a.ptr(), 1, &output, 1, &mut c) };
        })
    }
}

/// The caller is its first thread. ONNX Runtime counts CPUs from 1.
fn pool(cpus: &[usize]) -> Result<GlobalThreadPoolOptions> {
    let pool = GlobalThreadPoolOptions::default().with_inter_threads(1)?;
    let pool = pool.with_intra_threads(cpus.len())?;
    let workers = Vec::from_iter(cpus.iter().skip(1).map(|cpu| (cpu + 1).to_string()));
    Ok(if workers.is_empty() { pool } else { pool.with_intra_affinity(workers.join(";"))? })
}

fn view<T>(on: &Operands, operand: usize) -> Result<TensorRefMut<'static, T>>
where
    T: PrimitiveTensorElementType + Debug,
{
    let sizes = Shape::new(on.shape.extents()[operand].map(|size| size as i64));
    // SAFETY: the operand has that many elements of this type, and outlives its contender.
    Ok(unsafe { TensorRefMut::from_raw(MemoryInfo::default(), on.starts()[operand], sizes)? })
}
