//! The stream-ordered pool, and pinned host memory.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::sys::CUmemPool_attribute::*;
use cudarc::driver::sys::*;
use parking_lot::Mutex;

use super::context::Context;
use super::driver::{Handle, call};
use super::handles::RawStream;
use super::janitor;
use crate::{Address, Memory, MemoryInfo, Result};

/// Scratch memory and uploads ask for the same sizes again and again, and the driver's allocation,
/// its free and a stream's wait for it take as long as a small kernel. So this many are kept.
const SPARE_BLOCKS: usize = 8;
const LARGEST_SPARE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
struct Block {
    address: Address,
    bytes: usize,
    serial: u64,
}

/// Allocations, their zeroing and frees all go through one stream that runs nothing else, so
/// freed memory is reused at once and nothing waits for a kernel.
pub struct Pool {
    pub context: &'static Context,
    pub stream: RawStream,
    raw: Handle<CUmemoryPool>,
    last_serial: AtomicU64,
    /// Blocks that were not zeroed and are out of use, oldest first.
    spare: Mutex<Vec<Block>>,
}

impl Pool {
    pub fn new(context: &'static Context, ordinal: u32) -> Result<Self> {
        let current = context.enter()?;
        let stream = RawStream::new(&current)?;
        let properties = CUmemPoolProps {
            allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: CUmemLocation {
                type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: ordinal as i32,
            },
            win32SecurityAttributes: ptr::null_mut(),
            maxSize: 0,
            usage: 0,
            reserved: [0; _],
        };
        let mut raw = ptr::null_mut();
        // SAFETY: the pointers are to locals.
        unsafe { call!(current, cuMemPoolCreate(&mut raw, &properties)) }?;
        let pool = Self {
            context,
            stream,
            raw: Handle(raw),
            last_serial: AtomicU64::new(0),
            spare: Mutex::default(),
        };
        // By default a pool gives everything back at each synchronisation.
        // SAFETY: the attribute is a u64.
        unsafe {
            call!(current, cuMemPoolSetAttribute(raw, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &u64::MAX))
        }?;
        Ok(pool)
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, zeroed: bool) -> Result<Box<dyn Memory>> {
        let (stream, bytes, mut address) = (self.stream.raw(), bytes as usize, 0);
        let reusable = !zeroed && bytes <= LARGEST_SPARE_BYTES;
        if reusable && let Some(block) = self.take_spare(bytes) {
            return Ok(Box::new(Pooled { pool: self.clone(), block, reusable }));
        }
        let current = self.context.enter()?;
        // SAFETY: the pointer is to a local, and the pool and stream are live.
        unsafe {
            call!(current, cuMemAllocFromPoolAsync(&mut address, bytes, self.raw.0, stream))
        }?;
        let mut memory =
            Pooled { pool: self.clone(), block: Block { address, bytes, serial: 0 }, reusable };
        if zeroed {
            // SAFETY: these bytes were just allocated on this stream.
            unsafe { call!(current, cuMemsetD8Async(address, 0, bytes, stream)) }?;
        }
        memory.block.serial = self.last_serial.fetch_add(1, Ordering::AcqRel) + 1;
        Ok(Box::new(memory))
    }

    fn take_spare(&self, bytes: usize) -> Option<Block> {
        let mut spare = self.spare.lock();
        spare.iter().rposition(|block| block.bytes == bytes).map(|index| spare.remove(index))
    }

    /// Returns the block that has to make room, if one does.
    fn keep_spare(&self, block: Block) -> Option<Block> {
        let mut spare = self.spare.lock();
        spare.push(block);
        (spare.len() > SPARE_BLOCKS).then(|| spare.remove(0))
    }

    fn free_spares(&self) {
        let spare = std::mem::take(&mut *self.spare.lock());
        spare.into_iter().for_each(|block| self.free(block));
    }

    fn free(&self, block: Block) {
        // SAFETY: by `Memory`'s contract only the zeroing, on this same stream, can be unfinished.
        self.context.release(|current| unsafe {
            call!(current, cuMemFreeAsync(block.address, self.stream.raw()))
        });
    }

    /// Every allocation up to this one is already in the pool's stream.
    pub fn last_serial(&self) -> u64 {
        self.last_serial.load(Ordering::Acquire)
    }

    pub fn trim(&self) -> Result<()> {
        self.free_spares();
        let current = self.context.enter()?;
        // SAFETY: the pool and stream are live.
        unsafe {
            // Frees count as outstanding until the host has seen them finish.
            self.stream.synchronize(&current)?;
            call!(current, cuMemPoolTrimTo(self.raw.0, 0))
        }
    }

    pub fn info(&self) -> Result<MemoryInfo> {
        let current = self.context.enter()?;
        let (mut free, mut total, mut pooled_bytes) = (0, 0, 0);
        let reserved = CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
        // SAFETY: the pointers are to locals, and the attribute is a u64.
        unsafe {
            call!(current, cuMemGetInfo_v2(&mut free, &mut total))?;
            call!(current, cuMemPoolGetAttribute(self.raw.0, reserved, &mut pooled_bytes))?;
        }
        Ok(MemoryInfo { free_bytes: free as u64, pooled_bytes })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.free_spares();
        // SAFETY: each allocation holds the pool, so all have been freed.
        self.context.release(|current| unsafe { call!(current, cuMemPoolDestroy(self.raw.0)) });
    }
}

struct Pooled {
    pool: Arc<Pool>,
    block: Block,
    reusable: bool,
}

impl Memory for Pooled {
    fn address(&self) -> Address {
        self.block.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        None
    }

    fn serial(&self) -> u64 {
        self.block.serial
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let unwanted =
            if self.reusable { self.pool.keep_spare(self.block) } else { Some(self.block) };
        if let Some(block) = unwanted {
            self.pool.free(block);
        }
    }
}

/// With unified addressing, which every 64-bit driver has, kernels use the host's own address.
pub struct Pinned {
    context: &'static Context,
    pointer: Handle<*mut c_void>,
}

impl Pinned {
    pub fn new(context: &'static Context, bytes: u64) -> Result<Self> {
        let current = context.enter()?;
        let mut pointer = ptr::null_mut();
        let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the pointer is to a local, and the bytes zeroed are those just allocated.
        unsafe {
            call!(current, cuMemHostAlloc(&mut pointer, bytes as usize, flags))?;
            pointer.cast::<u8>().write_bytes(0, bytes as usize);
        }
        Ok(Self { context, pointer: Handle(pointer) })
    }
}

impl Memory for Pinned {
    fn address(&self) -> Address {
        self.pointer.0 as Address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.pointer.0.cast())
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let address = self.address();
        // SAFETY: by `Memory`'s contract nothing uses it.
        janitor::defer(self.context, move |current| unsafe {
            call!(current, cuMemFreeHost(address as *mut c_void))
        });
    }
}
