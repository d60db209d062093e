//! Taking memory from a device, and what happens when there is none.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use cuprite_backend::{Backend, Error, ErrorKind, Result, error};

use crate::buffer::{Backing, Buffer};
use crate::{Device, Element, guarded};

/// How long an allocation waits for closed buffers that work is still using.
const WAIT_FOR_FREES: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct MemoryStats {
    pub used_bytes: u64,
    pub peak_bytes: u64,
    pub uploaded_bytes: u64,
    pub downloaded_bytes: u64,
    pub pinned_bytes: u64,
    pub staging_bytes: u64,
    pub pooled_bytes: u64,
    pub free_bytes: u64,
    pub limit_bytes: u64,
}

impl Device {
    /// Memory that is not `zeroed` holds an earlier buffer's data, so must be overwritten before
    /// a user can read it.
    pub fn allocate(&self, bytes: u64, zeroed: bool) -> Result<Arc<Buffer>> {
        let backend = self.backend()?;
        if bytes == 0 {
            return Ok(Buffer::new(
                self,
                Backing::Borrowed { address: 0, _owner: Box::new(()) },
                0,
            ));
        }
        if bytes > self.memory_limit() {
            return Err(self.out_of_memory(&*backend, bytes));
        }
        if let Some(buffer) = self.try_allocate(&*backend, bytes, zeroed)? {
            return Ok(buffer);
        }
        let deadline = Instant::now() + WAIT_FOR_FREES;
        loop {
            let running = self.is_running();
            let hopeless =
                !running || self.ledger.closing.load(Relaxed) == 0 || Instant::now() > deadline;
            if hopeless {
                backend.trim()?;
            }
            match self.try_allocate(&*backend, bytes, zeroed)? {
                Some(buffer) => return Ok(buffer),
                None if hopeless => return Err(self.out_of_memory(&*backend, bytes)),
                None => thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    /// Memory for one command's own use: unzeroed, and freed when that command has finished.
    pub fn allocate_scratch(&self, bytes: u64) -> Result<Arc<Buffer>> {
        self.allocate(bytes, false).inspect(|buffer| buffer.close())
    }

    fn try_allocate(
        &self,
        backend: &dyn Backend,
        bytes: u64,
        zeroed: bool,
    ) -> Result<Option<Arc<Buffer>>> {
        let Some(used) = self.ledger.reserve(bytes) else { return Ok(None) };
        match guarded(|| backend.allocate(bytes, zeroed)) {
            Ok(memory) => {
                self.ledger.peak.fetch_max(used, Relaxed);
                self.ledger.note_serial(memory.serial());
                Ok(Some(Buffer::new(self, Backing::Pooled(memory), bytes)))
            }
            Err(error) => {
                self.ledger.used.fetch_sub(bytes, Relaxed);
                if error.kind == ErrorKind::OutOfMemory { Ok(None) } else { Err(error) }
            }
        }
    }

    fn out_of_memory(&self, backend: &dyn Backend, bytes: u64) -> Error {
        let (used, limit) = (self.ledger.used.load(Relaxed), self.memory_limit());
        let on_device = backend.memory_info().map_or(0, |info| info.free_bytes);
        let free = on_device.min(limit.saturating_sub(used));
        let bound = if limit < self.info().total_bytes { "its limit of" } else { "its" };
        error!(
            OutOfMemory,
            "{bytes} bytes were requested, but {} has {used} used and {free} free of {bound} {limit}; \
             close some buffers or work in smaller pieces",
            self.info().name
        )
    }

    /// Zeroed host memory that copies reach at bus speed, and that kernels can address.
    pub fn allocate_pinned(&self, bytes: u64) -> Result<Arc<Buffer>> {
        let memory = self.backend()?.allocate_pinned(bytes.max(1)).map_err(|cause| match cause.kind {
            ErrorKind::OutOfMemory => error!(
                OutOfMemory,
                "{bytes} bytes of host memory could not be pinned, with {} pinned already ({cause}); \
                 close some host buffers",
                self.ledger.pinned.load(Relaxed)
            ),
            _ => cause,
        })?;
        self.ledger.pinned.fetch_add(bytes, Relaxed);
        Ok(Buffer::new(self, Backing::Pinned(memory), bytes))
    }

    /// Wraps memory that another library owns.
    pub fn adopt(&self, element: Element, address: u64, bytes: u64) -> Result<Arc<Buffer>> {
        if !address.is_multiple_of(element.bytes()) {
            return Err(error!(
                Argument,
                "address {address:#x} is not aligned for {element:?} elements"
            ));
        }
        self.backend()?.check_foreign(address, bytes)?;
        Ok(Buffer::new(self, Backing::Borrowed { address, _owner: Box::new(()) }, bytes))
    }

    /// What buffers use now. Unlike [`Self::memory`], it neither waits nor asks the driver.
    pub fn used_bytes(&self) -> u64 {
        self.ledger.used.load(Relaxed)
    }

    /// The most that buffers may use together.
    pub fn memory_limit(&self) -> u64 {
        self.ledger.limit.load(Relaxed)
    }

    /// Buffers that already exist stay, even if they pass the new limit.
    pub fn set_memory_limit(&self, bytes: u64) {
        self.ledger.limit.store(bytes.min(self.info().total_bytes), Relaxed);
    }

    pub fn trim(&self) -> Result<()> {
        self.settle();
        self.backend()?.trim()
    }

    /// Also answers on a closed or lost device, where nothing is pooled or free.
    pub fn memory(&self) -> MemoryStats {
        self.settle();
        let resources = self.resources().ok();
        let info = resources.as_ref().and_then(|resources| resources.backend.memory_info().ok());
        MemoryStats {
            used_bytes: self.ledger.used.load(Relaxed),
            peak_bytes: self.ledger.peak.load(Relaxed),
            uploaded_bytes: self.ledger.uploaded.load(Relaxed),
            downloaded_bytes: self.ledger.downloaded.load(Relaxed),
            pinned_bytes: self.ledger.pinned.load(Relaxed),
            staging_bytes: resources.map_or(0, |resources| resources.staging.pinned_bytes()),
            pooled_bytes: info.map_or(0, |info| info.pooled_bytes),
            free_bytes: info.map_or(0, |info| info.free_bytes),
            limit_bytes: self.memory_limit(),
        }
    }

    /// Lets small blocking uploads land, so that the buffers they hold count as freed if closed.
    fn settle(&self) {
        let last = self.with_scheduler(|scheduler| {
            scheduler.poll();
            scheduler.last_direct_upload()
        });
        if let Some(request) = last {
            self.block_on(request);
        }
    }
}
