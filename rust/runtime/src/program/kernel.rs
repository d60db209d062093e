//! One kernel of a program.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cuprite_backend::compile::{KernelEntry, Parameter};
use cuprite_backend::{Function, FunctionAttributes, Module, Result, error};
use parking_lot::Mutex;

pub struct Kernel {
    device: u64,
    name: String,
    parameters: Box<[Parameter]>,
    status: Arc<Status>,
    /// The program may replace this until something has used it.
    latest: Mutex<Arc<Function>>,
    /// `latest`, from the first use on.
    settled: OnceLock<Arc<Function>>,
}

/// What a program shares with its kernels.
#[derive(Default)]
pub(super) struct Status {
    closed: AtomicBool,
    /// Whether anything may have reached the program's variables. Never held for long.
    pub used: Mutex<bool>,
}

impl Status {
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }

    pub fn replace_unless_used(&self, kernels: &[Arc<Kernel>], new: Vec<Arc<Function>>) -> bool {
        let used = self.used.lock();
        if !*used {
            for (kernel, function) in kernels.iter().zip(new) {
                *kernel.latest.lock() = function;
            }
        }
        !*used
    }
}

pub(super) fn prepare(
    module: &Arc<dyn Module>,
    entry: &KernelEntry,
    name: &str,
) -> Result<Arc<Function>> {
    let (handle, attributes) = module.function(&entry.symbol)?;
    let place = |end: &mut u32, parameter: &Parameter| {
        let offset = end.next_multiple_of(parameter.alignment);
        *end = offset + parameter.bytes;
        Some(offset)
    };
    let offsets = entry.parameters.iter().scan(0, place).collect();
    let (module, name) = (module.clone(), name.to_owned());
    Ok(Arc::new(Function { module, handle, name, offsets, attributes }))
}

impl Kernel {
    pub(super) fn new(
        device: u64,
        entry: &KernelEntry,
        function: Arc<Function>,
        status: Arc<Status>,
    ) -> Self {
        Self {
            device,
            name: function.name.clone(),
            parameters: entry.parameters.as_slice().into(),
            status,
            latest: Mutex::new(function),
            settled: OnceLock::new(),
        }
    }

    #[inline]
    pub fn device(&self) -> u64 {
        self.device
    }

    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// For launching: the first call counts as a use of the program's variables.
    #[inline]
    pub fn function(&self) -> Result<&Arc<Function>> {
        self.check_open()?;
        Ok(self.settled.get_or_init(|| {
            *self.status.used.lock() = true;
            self.latest.lock().clone()
        }))
    }

    pub fn attributes(&self) -> Result<FunctionAttributes> {
        self.check_open()?;
        Ok(self.latest.lock().attributes)
    }

    /// How many blocks of this shape one multiprocessor runs at a time.
    pub fn resident_blocks(&self, threads: i64, shared_bytes: i64) -> Result<u32> {
        let FunctionAttributes { max_threads_per_block, max_dynamic_shared_bytes, .. } =
            self.attributes()?;
        if !(1..=max_threads_per_block.into()).contains(&threads)
            || !(0..=max_dynamic_shared_bytes.into()).contains(&shared_bytes)
        {
            return Err(error!(
                Argument,
                "{} takes 1 to {max_threads_per_block} threads and up to \
                 {max_dynamic_shared_bytes} bytes of dynamic shared memory a block, not {threads} \
                 and {shared_bytes}",
                self.name
            ));
        }
        let function = self.latest.lock().clone();
        function.module.resident_blocks(function.handle, threads as u32, shared_bytes as u32)
    }

    #[inline]
    fn check_open(&self) -> Result<()> {
        if self.status.closed.load(Ordering::Relaxed) {
            return Err(error!(State, "the program of kernel {} is closed", self.name));
        }
        Ok(())
    }
}
