//! A library loaded in the helper.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use cuprite_wire::{Record, SHARED_BYTES_PER_BLOCK};

use super::Options;
use super::channel::Service;
use super::image::{Image, Kernel};
use crate::{Address, FunctionAttributes, Module, Result, Variable, error};

/// What a GPU's multiprocessor holds.
const RESIDENT_THREADS: u32 = 2048;
/// Each resident block takes a system thread, so fewer than a GPU's 32.
const RESIDENT_BLOCKS: u32 = 8;

pub struct CpuModule {
    service: Arc<Service>,
    handle: u64,
    base: Address,
    kernels: BTreeMap<String, Kernel>,
    variables: BTreeMap<String, (u64, u64)>,
}

impl CpuModule {
    pub fn load(service: Arc<Service>, options: &Options, image: &[u8]) -> Result<Self> {
        let Image { checked, kernels, variables, library } = Image::decode(image)?;
        if checked != options.checked {
            return Err(error!(
                Argument,
                "a checked CPU device and a default one cannot share compiled code; compile it again"
            ));
        }
        let file = tempfile::Builder::new().suffix(".so").tempfile_in(&options.scratch);
        let file = file.and_then(|mut file| file.write_all(library).map(|()| file));
        let file = file.map_err(|cause| {
            error!(Other, "could not write a program to {}: {cause}", options.scratch.display())
        })?;
        let (handle, base) = service.helper.load(file.path())?;
        Ok(Self { service, handle, base, kernels, variables })
    }
}

impl Module for CpuModule {
    fn function(&self, symbol: &str) -> Result<(u64, FunctionAttributes)> {
        let kernel = self.kernels.get(symbol);
        let kernel =
            kernel.ok_or_else(|| error!(Argument, "the program has no kernel {symbol}"))?;
        let attributes = FunctionAttributes {
            max_threads_per_block: kernel.max_threads,
            static_shared_bytes: kernel.static_shared_bytes,
            max_dynamic_shared_bytes: SHARED_BYTES_PER_BLOCK - kernel.static_shared_bytes,
            ..FunctionAttributes::default()
        };
        Ok((self.base + kernel.offset, attributes))
    }

    fn variable(&self, symbol: &str) -> Result<Variable> {
        match self.variables.get(symbol) {
            Some(&(offset, bytes)) => Ok(Variable { address: self.base + offset, bytes }),
            None => Err(error!(Argument, "the program has no variable {symbol}")),
        }
    }

    fn resident_blocks(&self, handle: u64, threads: u32, shared_bytes: u32) -> Result<u32> {
        let kernel = self.kernels.values().find(|kernel| self.base + kernel.offset == handle);
        let kernel = kernel.ok_or_else(|| error!(Argument, "the kernel is not this program's"))?;
        let shared_bytes = shared_bytes.saturating_add(kernel.static_shared_bytes).max(1);
        let by_threads = RESIDENT_THREADS / threads.max(1);
        Ok(RESIDENT_BLOCKS.min(by_threads).min(SHARED_BYTES_PER_BLOCK / shared_bytes))
    }
}

impl Drop for CpuModule {
    fn drop(&mut self) {
        self.service.post([Record::Unload(self.handle)]);
    }
}
