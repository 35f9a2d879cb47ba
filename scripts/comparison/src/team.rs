//! The pinned threads of a race.
//!
//! The C libraries all use one OpenMP runtime. Our parts run on its team too, so they pay the same
//! to start and join threads, and no second pool spins beside it. Only faer and ONNX Runtime
//! have their own workers.

use std::{
    env,
    ffi::c_void,
    fs,
    path::Path,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use core_affinity::CoreId;

use crate::shared::Shared;

/// `omp_pause_soft`: the workers sleep until the next parallel region.
const SOFT_PAUSE: i32 = 1;

const LONGEST_SPIN: Duration = Duration::from_secs(5);

/// The prefixes of variables that could tie a library to other threads or a lesser instruction set.
const LIBRARY_VARIABLES: [&str; 12] = [
    "OMP_",
    "GOMP_",
    "KMP_",
    "OPENBLAS_",
    "BLIS_",
    "MKL_",
    "ONEDNN_",
    "DNNL_",
    "LIBXSMM_",
    "GGML_",
    "ORT_",
    "MLAS_",
];

type Body = unsafe extern "C" fn(*const c_void);

#[derive(Clone, Copy)]
pub struct Team {
    pub threads: usize,
    parallel: unsafe extern "C" fn(Body, *const c_void, u32, u32),
    thread_number: extern "C" fn() -> i32,
    pause: extern "C" fn(i32) -> i32,
}

/// Gives a new process a thread on each of these CPUs. The libraries read this as they load.
pub fn configure(process: &mut Command, cpus: &[usize]) {
    for (name, _) in env::vars_os() {
        if LIBRARY_VARIABLES.iter().any(|of| name.to_string_lossy().starts_with(of)) {
            process.env_remove(name);
        }
    }
    for library in ["OMP", "OPENBLAS", "BLIS", "MKL"] {
        process.env(format!("{library}_NUM_THREADS"), cpus.len().to_string());
    }
    let places: Vec<String> = cpus.iter().map(|cpu| format!("{{{cpu}}}")).collect();
    process.env("OMP_PLACES", places.join(",")).env("OMP_PROC_BIND", "close");
    // Workers spin for the whole of a turn, and `rest` stops them after it.
    process.env("KMP_BLOCKTIME", "infinite");
}

impl Team {
    /// In a process that `configure` prepared with these CPUs.
    pub fn start(libraries: &Path, cpus: &[usize]) -> Result<Self> {
        let openmp = Shared::open(&libraries.join("libomp.so"))?;
        // SAFETY: these are the signatures in omp.h, and that which GCC calls for a region.
        let team = unsafe {
            Self {
                threads: cpus.len(),
                parallel: openmp.function("GOMP_parallel")?,
                thread_number: openmp.function("omp_get_thread_num")?,
                pause: openmp.function("omp_pause_resource_all")?,
            }
        };
        team.check_pinning(cpus)?;
        start_rayon(cpus.to_vec())?;
        Ok(team)
    }

    fn check_pinning(self, cpus: &[usize]) -> Result<()> {
        let pinned = AtomicUsize::new(0);
        let count = |thread: usize| {
            let is_pinned =
                core_affinity::get_core_ids() == Some(vec![CoreId { id: cpus[thread] }]);
            pinned.fetch_add(is_pinned.into(), Ordering::Relaxed);
        };
        // SAFETY: the threads share only an atomic.
        unsafe { self.region(count) };
        ensure!(pinned.into_inner() == self.threads, "OpenMP did not pin a thread to each CPU");
        Ok(())
    }

    /// Calls `work` with a thread's number and each index below `count`. A thread starts at its own
    /// number, so that it finds that data in its cache again, and then takes what is left.
    ///
    /// # Safety
    ///
    /// Calls with different threads and indices may run at once.
    pub unsafe fn share(self, count: usize, work: impl Fn(usize, usize)) {
        if self.threads == 1 || count == 1 {
            return (0..count).for_each(|index| work(0, index));
        }
        let next = AtomicUsize::new(self.threads);
        let take_all = |thread| {
            let mut index = thread;
            while index < count {
                work(thread, index);
                index = next.fetch_add(1, Ordering::Relaxed);
            }
        };
        // SAFETY: each index is taken once, and the caller vouches for the rest.
        unsafe { self.region(take_all) }
    }

    /// # Safety
    ///
    /// All threads may call `work` at once, each with its number.
    unsafe fn region(self, work: impl Fn(usize)) {
        unsafe extern "C" fn body(task: *const c_void) {
            // SAFETY: this is the `task` below, which outlives the region.
            unsafe { (*task.cast::<&dyn Fn()>())() }
        }
        let task: &dyn Fn() = &|| work((self.thread_number)() as usize);
        // SAFETY: the call returns once all threads have left `body`.
        unsafe { (self.parallel)(body, (&raw const task).cast(), self.threads as u32, 0) }
    }

    /// Ends a [`Self::rest`].
    pub fn wake(self) {
        // SAFETY: the threads do nothing.
        unsafe { self.region(|_| ()) }
    }

    /// Returns once every worker of any pool sleeps, so that none takes time from the next turn.
    pub fn rest(self) -> Result<()> {
        if self.threads == 1 {
            return Ok(());
        }
        (self.pause)(SOFT_PAUSE);
        let start = Instant::now();
        while running_threads()? > 1 {
            ensure!(start.elapsed() < LONGEST_SPIN, "a library's workers do not stop spinning");
        }
        Ok(())
    }
}

/// faer's pool. As in OpenMP, the caller is its first thread.
fn start_rayon(cpus: Vec<usize>) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cpus.len()).use_current_thread();
    let pin = move |thread: usize| {
        assert!(core_affinity::set_for_current(CoreId { id: cpus[thread] }), "pinning failed");
    };
    Ok(pool.start_handler(pin).build_global()?)
}

fn running_threads() -> Result<usize> {
    let mut count = 0;
    for task in fs::read_dir("/proc/self/task")? {
        // A thread may end meanwhile.
        let status = fs::read_to_string(task?.path().join("stat")).unwrap_or_default();
        count += usize::from(status.rsplit_once(") ").is_some_and(|(_, of)| of.starts_with('R')));
    }
    Ok(count)
}
