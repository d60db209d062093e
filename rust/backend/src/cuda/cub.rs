//! Calls the algorithms in kernels/algorithms, which build.rs links in where it finds nvcc.
//!
//! They use the CUDA runtime, which starts on first use and works in the current context.

use std::ffi::c_uint;
use std::ptr;
use std::sync::Once;

use cudarc::driver::sys::{CUfunction, CUstream};

use super::context::Current;
use super::driver::call;
use crate::algorithm::{Algorithm, Kind};
use crate::{Result, error};

/// Whether each source file's kernels are loaded in a context.
pub struct Loaded([Once; 4]);

impl Default for Loaded {
    fn default() -> Self {
        Self([const { Once::new() }; 4])
    }
}

/// What one source file exports. The runtime's error codes are the driver's.
#[derive(Clone, Copy)]
struct Family {
    run: unsafe extern "C" fn(*mut Algorithm, CUstream) -> c_uint,
    anchor: unsafe extern "C" fn(*mut CUfunction) -> c_uint,
}

macro_rules! families {
    ($($run:ident $anchor:ident),*) => {
        #[cfg(cub)]
        unsafe extern "C" {$(
            fn $run(algorithm: *mut Algorithm, stream: CUstream) -> c_uint;
            fn $anchor(function: *mut CUfunction) -> c_uint;
        )*}
        const FAMILIES: &[Family] = &[$(#[cfg(cub)] Family { run: $run, anchor: $anchor }),*];
    };
}

families!(
    cuprite_sums cuprite_sums_anchor,
    cuprite_sorts cuprite_sorts_anchor,
    cuprite_runs cuprite_runs_anchor,
    cuprite_elements cuprite_elements_anchor
);

fn family(kind: Kind) -> Result<(usize, Family)> {
    let index = match kind {
        Kind::Reduce | Kind::InclusiveSum | Kind::ExclusiveSum => 0,
        Kind::Sort | Kind::SortPairs | Kind::TopK => 1,
        Kind::ReduceByKey | Kind::RunLengths | Kind::Unique | Kind::Select => 2,
        Kind::Histogram | Kind::Uniform | Kind::Normal | Kind::Clock => 3,
    };
    FAMILIES.get(index).map(|&family| (index, family)).ok_or_else(|| {
        error!(
            Other,
            "{kind:?} cannot run on a GPU, because this Cuprite was built without nvcc; use a \
             released jar, or build again with CUDA_HOME set"
        )
    })
}

/// See [`crate::Backend::prepare`].
pub fn prepare(current: &Current, algorithm: &Algorithm) -> Result<u64> {
    let (index, family) = family(algorithm.kind)?;
    current.algorithms.0[index].call_once(|| {
        if let Err(error) = load(current, family) {
            log::debug!("each built-in kernel will be loaded at its first launch: {error}");
        }
    });
    if matches!(algorithm.kind, Kind::Uniform | Kind::Normal | Kind::Clock) {
        return Ok(0);
    }
    let mut query = Algorithm { scratch: 0, scratch_bytes: 0, ..*algorithm };
    // SAFETY: with no scratch, the call only sets its size.
    current.check(unsafe { (family.run)(&mut query, ptr::null_mut()) }, "CUB")?;
    // So that the address is not 0, which would make the run another query.
    Ok(query.scratch_bytes.max(1))
}

/// Left to itself the driver loads a kernel at its first launch, and may wait there for running ones.
fn load(current: &Current, family: Family) -> Result<()> {
    let (mut anchor, mut module, mut count) = (ptr::null_mut(), ptr::null_mut(), 0);
    // SAFETY: the pointers are to locals, and the vector has room for `count` functions.
    unsafe {
        current.check((family.anchor)(&mut anchor), "cudaGetFuncBySymbol")?;
        call!(current, cuFuncGetModule(&mut module, anchor))?;
        call!(current, cuModuleGetFunctionCount(&mut count, module))?;
        let mut functions = vec![ptr::null_mut(); count as usize];
        call!(current, cuModuleEnumerateFunctions(functions.as_mut_ptr(), count, module))?;
        functions.into_iter().try_for_each(|function| call!(current, cuFuncLoad(function)))
    }
}

/// # Safety
/// As for [`crate::Stream::submit`].
pub unsafe fn enqueue(current: &Current, stream: CUstream, algorithm: &Algorithm) -> Result<()> {
    let (_, family) = family(algorithm.kind)?;
    // SAFETY: the caller vouches for the addresses, and the stream is live.
    unsafe {
        current.check((family.run)(&mut { *algorithm }, stream), "CUB").or_else(|error| {
            // The caller will free the scratch memory, so the kernels that did start must end.
            call!(current, cuStreamSynchronize(stream)).and(Err(error))
        })
    }
}
