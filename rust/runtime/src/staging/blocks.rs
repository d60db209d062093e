//! Small pieces of pinned memory, which let a small transfer be an ordinary device copy.

use std::sync::Arc;

use cuprite_backend::{Address, Backend, Memory};
use parking_lot::Mutex;

const SMALLEST: u64 = 4 << 10;
const SLAB: u64 = 1 << 20;
const CLASSES: usize = (SLAB / SMALLEST).ilog2() as usize + 1;

/// For each size, so that many blocks of one cannot starve the others: 72 MiB in all.
const MOST_SLABS: usize = 8;

#[derive(Default)]
struct Class {
    slabs: Vec<Box<dyn Memory>>,
    /// Device and host addresses. The last is the likeliest to be in the processor's cache.
    spare: Vec<(Address, usize)>,
}

pub(crate) struct Blocks {
    backend: Arc<dyn Backend>,
    classes: [Mutex<Class>; CLASSES],
}

impl Blocks {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, classes: Default::default() })
    }

    pub fn pinned_bytes(&self) -> u64 {
        self.classes.iter().map(|class| class.lock().slabs.len() as u64 * SLAB).sum()
    }

    /// None if `bytes` is too many, or no block is to be had.
    pub fn take(self: &Arc<Self>, bytes: u64) -> Option<Block> {
        if bytes > SLAB {
            return None;
        }
        let size = bytes.max(SMALLEST).next_power_of_two();
        let index = (size / SMALLEST).ilog2() as usize;
        let mut class = self.classes[index].lock();
        if class.spare.is_empty() && class.slabs.len() < MOST_SLABS {
            // Blocks come back under the scheduler's lock, which must not wait for pinning.
            let slab = parking_lot::MutexGuard::unlocked(&mut class, || {
                self.backend.allocate_pinned(SLAB)
            })
            .ok()?;
            if class.slabs.len() < MOST_SLABS {
                let (address, host) = (slab.address(), slab.host_pointer()?.as_ptr() as usize);
                class.spare.extend(
                    (0..SLAB).step_by(size as usize).map(|at| (address + at, host + at as usize)),
                );
                class.slabs.push(slab);
            }
        }
        let (address, host) = class.spare.pop()?;
        Some(Block { blocks: self.clone(), index, address, host, bytes: bytes as usize })
    }
}

pub(crate) struct Block {
    blocks: Arc<Blocks>,
    index: usize,
    address: Address,
    host: usize,
    bytes: usize,
}

impl Block {
    pub fn address(&self) -> Address {
        self.address
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: these bytes of the slab are this block's alone, and `blocks` keeps the slab.
        unsafe { std::slice::from_raw_parts_mut(self.host as *mut u8, self.bytes) }
    }

    /// # Safety
    /// The device has finished writing the block.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: as in `bytes_mut`, and the caller vouches for the device.
        unsafe { std::slice::from_raw_parts(self.host as *const u8, self.bytes) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.blocks.classes[self.index].lock().spare.push((self.address, self.host));
    }
}
