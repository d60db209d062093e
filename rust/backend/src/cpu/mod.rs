//! The CPU device: CUDA C++ compiled by the host's compiler, and run in a helper process.
//!
//! Device memory exists only in the helper, and pinned memory is shared with it. No kernel can
//! reach anything else of this process.

mod channel;
mod helper;
mod image;
mod module;
mod pool;
mod stream;
mod toolchain;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cuprite_wire::{SHARED_BYTES_PER_BLOCK, THREADS_PER_BLOCK};

use crate::compile::Toolchain;
use crate::{Backend, DeviceInfo, Error, Limits, Memory, MemoryInfo, Module, Result, Stream};
use channel::Service;
use pool::Pool;
use toolchain::HostCompiler;

/// The GPU generation whose features the prelude provides.
const COMPUTE_CAPABILITY: (u32, u32) = (8, 0);

#[derive(Clone, Debug)]
pub struct Options {
    /// The `cuprite-helper` program.
    pub helper: PathBuf,
    /// A private folder from which code may run.
    pub scratch: PathBuf,
    /// Whether every access is checked. Images must come from a toolchain of the same mode.
    pub checked: bool,
}

pub fn open(options: Options) -> Result<Arc<dyn Backend>> {
    let service = Service::start(&options)?;
    let info = DeviceInfo {
        name: if options.checked { "CPU (checked)" } else { "CPU" }.to_owned(),
        ordinal: None,
        compute_capability: COMPUTE_CAPABILITY,
        total_bytes: total_bytes(),
        multiprocessors: cores(),
        limits: Limits {
            threads_per_block: THREADS_PER_BLOCK,
            block_dimensions: [1024, 1024, 64],
            grid_dimensions: [i32::MAX as u32, 65_535, 65_535],
            shared_bytes_per_block: SHARED_BYTES_PER_BLOCK,
        },
        // A waiter that spins takes a core from the kernel it waits for.
        spin: Duration::from_micros(20),
    };
    let pool = Pool::new(service.clone(), info.total_bytes, options.checked);
    Ok(Arc::new(Cpu { info, options, service, pool }))
}

/// The compiler that `CXX` names, or else the first on the `PATH`.
pub fn toolchain(checked: bool) -> Result<Arc<dyn Toolchain>> {
    Ok(Arc::new(HostCompiler::find(checked)?))
}

/// The cores and the compiler, in a line.
pub fn describe() -> Result<String> {
    Ok(format!("{} cores, {}", cores(), HostCompiler::find(false)?.version()?))
}

fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// The machine's memory, or the container's if that is less.
fn total_bytes() -> u64 {
    let system = rustix::system::sysinfo();
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let limit = |path: &&str| std::fs::read_to_string(path).ok()?.trim().parse().ok();
    limits.iter().filter_map(limit).fold(system.totalram * u64::from(system.mem_unit), u64::min)
}

struct Cpu {
    info: DeviceInfo,
    options: Options,
    service: Arc<Service>,
    pool: Arc<Pool>,
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: u64, zeroed: bool) -> Result<Box<dyn Memory>> {
        Ok(Box::new(self.pool.allocate(bytes, zeroed)?))
    }

    fn allocate_pinned(&self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(self.pool.allocate_pinned(bytes)?))
    }

    fn trim(&self) -> Result<()> {
        self.pool.trim()
    }

    fn memory_info(&self) -> Result<MemoryInfo> {
        Ok(self.pool.info())
    }

    fn new_stream(&self, timed: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CpuStream::new(self.service.clone(), timed)?))
    }

    fn load(&self, image: &[u8]) -> Result<Arc<dyn Module>> {
        Ok(Arc::new(module::CpuModule::load(self.service.clone(), &self.options, image)?))
    }

    fn prepare(&self, algorithm: &crate::algorithm::Algorithm) -> Result<u64> {
        Ok(algorithm.helper_scratch_bytes())
    }

    fn fault(&self) -> Option<Error> {
        self.service.helper.fault()
    }

    fn shut_down(&self) {
        self.service.helper.stop();
    }
}
