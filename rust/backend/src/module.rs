//! Loaded code.

use std::sync::Arc;

use crate::{Address, Result};

/// A loaded image. Dropping it unloads the code, and must not block.
pub trait Module: Send + Sync {
    /// Makes a kernel ready to launch, and returns the value of [`Function::handle`].
    fn function(&self, symbol: &str) -> Result<(u64, FunctionAttributes)>;

    fn variable(&self, symbol: &str) -> Result<Variable>;

    /// How many blocks of this shape one multiprocessor runs at a time.
    fn resident_blocks(&self, handle: u64, threads: u32, shared_bytes: u32) -> Result<u32>;
}

/// A kernel that is ready to launch. It keeps its module loaded.
pub struct Function {
    pub module: Arc<dyn Module>,
    /// Has meaning only to the backend that made it.
    pub handle: u64,
    /// The name that the user asked for.
    pub name: String,
    /// Where each parameter starts in the parameter block.
    pub offsets: Box<[u32]>,
    pub attributes: FunctionAttributes,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionAttributes {
    /// What the device, the kernel's registers and its `__launch_bounds__` allow.
    pub max_threads_per_block: u32,
    pub static_shared_bytes: u32,
    pub max_dynamic_shared_bytes: u32,
    pub registers: u32,
    pub local_bytes: u32,
}

/// A `__device__` or `__constant__` variable. Copies and fills reach it like any device memory.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub address: Address,
    pub bytes: u64,
}
