//! Judges memory accesses in checked mode, and explains bad ones in either mode.

use std::collections::BTreeMap;
use std::ops::Range;

use cuprite_wire::thread_area::{
    DYNAMIC_SHARED, SCHEDULER, SLOT_BYTES, SLOT_MARGIN, SLOTS, STATICS,
};
use cuprite_wire::{ARENA, Extent};
use parking_lot::RwLock;

use crate::block::Scheduler;
use crate::{fault, thread_area};

/// The size of what each slot of a module's statics holds.
pub type StaticSizes = [u16; SLOTS];

/// The end of each live buffer, by its start. Kept in checked mode only.
static BUFFERS: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    /// 0 if unknown.
    pub bytes: u64,
    pub write: bool,
}

impl Access {
    fn within(self, start: u64, bytes: u64) -> bool {
        self.bytes <= bytes && self.address.wrapping_sub(start) <= bytes - self.bytes
    }

    #[cold]
    fn out_of_bounds(self, start: u64, bytes: u64, name: &str) -> ! {
        let offset = self.address.wrapping_sub(start) as i64;
        fault::in_kernel(format_args!(
            "out-of-bounds {self} at byte offset {offset} of {name}, which has {bytes} bytes"
        ))
    }

    fn distance(self, extent: &Extent) -> u64 {
        let before = extent.address.saturating_sub(self.address);
        before.max(self.address.saturating_add(1).saturating_sub(extent.address + extent.bytes))
    }
}

impl std::fmt::Display for Access {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.write { "write" } else { "read" })?;
        match self.bytes {
            0 => Ok(()),
            1 => write!(out, " of 1 byte"),
            bytes => write!(out, " of {bytes} bytes"),
        }
    }
}

pub fn allocated(buffer: Range<u64>) {
    BUFFERS.write().insert(buffer.start, buffer.end);
}

pub fn freed(address: u64) {
    BUFFERS.write().remove(&address);
}

pub fn check(scheduler: &Scheduler, access: Access, sizes: &StaticSizes) {
    let launch = scheduler.launch();
    let offset = access.address.wrapping_sub(thread_area::address(0)) as i64;
    if ARENA.contains(&access.address) {
        let permits = |extent: &Extent| {
            access.within(extent.address, extent.bytes) && (extent.writable || !access.write)
        };
        if !launch.extents.iter().any(permits) && !in_other_buffer(access, &launch.extents) {
            report(scheduler, access);
        }
    } else if STATICS.contains(&offset) {
        let slot = (offset - STATICS.start) / SLOT_BYTES;
        let start = STATICS.start + slot * SLOT_BYTES + SLOT_MARGIN;
        check_shared(access, start, sizes[slot as usize].into(), "a __shared__ variable");
    } else if (STATICS.end..SCHEDULER).contains(&offset) {
        check_shared(access, DYNAMIC_SHARED, launch.shared_bytes, "dynamic shared memory");
    }
    // Elsewhere lie stacks, variables and the heap, or pages that fault.
}

fn check_shared(access: Access, offset: i64, bytes: u32, name: &str) {
    let start = thread_area::address(offset);
    if !access.within(start, bytes.into()) {
        access.out_of_bounds(start, bytes.into(), name);
    }
}

/// A stored pointer may lead to any live buffer of which the launch was not given a part.
fn in_other_buffer(access: Access, extents: &[Extent]) -> bool {
    BUFFERS.read().range(..=access.address).next_back().is_some_and(|(&start, &end)| {
        access.within(start, end - start)
            && !extents.iter().any(|extent| (start..=end).contains(&extent.address))
    })
}

pub fn report_misaligned(scheduler: &Scheduler, access: Access) -> ! {
    let extent = scheduler.launch().extents.iter().find(|extent| access.distance(extent) == 0);
    let place = extent.map_or(format!("address {:#x}", access.address), |extent| {
        let offset = access.address - extent.address;
        format!("byte offset {offset} of argument {}", extent.parameter + 1)
    });
    fault::in_kernel(format_args!("misaligned access of {} bytes at {place}", access.bytes))
}

pub fn report(scheduler: &Scheduler, access: Access) -> ! {
    // An index that went wrong stays far closer to its buffer than null and garbage do.
    let near = |extent: &&Extent| extent.bytes > 0 && access.distance(extent) < 1 << 44;
    let extents = scheduler.launch().extents.iter().filter(near);
    match extents.min_by_key(|extent| (access.distance(extent), access.write && !extent.writable)) {
        Some(extent) if !extent.writable && access.write && access.distance(extent) == 0 => {
            fault::in_kernel(format_args!(
                "{access} at byte offset {} of argument {}, which is a pointer to const",
                access.address - extent.address,
                extent.parameter + 1,
            ))
        }
        Some(extent) => {
            let name = format!("argument {}", extent.parameter + 1);
            access.out_of_bounds(extent.address, extent.bytes, &name)
        }
        None => fault::in_kernel(format_args!(
            "illegal {access} at address {:#x}, which is in no buffer",
            access.address
        )),
    }
}
