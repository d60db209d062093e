//! Judges memory accesses in checked mode, and explains bad ones in either mode.

use std::collections::BTreeMap;
use std::ops::Range;

use cuprite_wire::{ARENA, Extent};
use parking_lot::RwLock;

use crate::block::Scheduler;
use crate::fault;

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

    fn distance(self, extent: &Extent) -> u64 {
        let before = extent.address.saturating_sub(self.address);
        before.max((self.address + 1).saturating_sub(extent.address + extent.bytes))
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

pub fn check(scheduler: &Scheduler, access: Access) {
    let allowed = if ARENA.contains(&access.address) {
        let extents = &scheduler.launch().extents;
        let permits = |extent: &Extent| {
            access.within(extent.address, extent.bytes) && (extent.writable || !access.write)
        };
        extents.iter().any(permits) || in_other_buffer(access, extents)
    } else {
        // Elsewhere lie stacks, variables and static shared memory, or pages that fault.
        !scheduler.shared_area().contains(&access.address)
            || access.within(scheduler.block.dynamic_shared as u64, shared_bytes(scheduler))
    };
    if !allowed {
        report(scheduler, access);
    }
}

/// A stored pointer may lead to any live buffer of which the launch was not given a part.
fn in_other_buffer(access: Access, extents: &[Extent]) -> bool {
    BUFFERS.read().range(..=access.address).next_back().is_some_and(|(&start, &end)| {
        access.within(start, end - start)
            && !extents.iter().any(|extent| (start..=end).contains(&extent.address))
    })
}

fn shared_bytes(scheduler: &Scheduler) -> u64 {
    scheduler.block.shared_bytes.into()
}

pub fn report(scheduler: &Scheduler, access: Access) -> ! {
    let offset_from = |start: u64| access.address.wrapping_sub(start) as i64;
    if scheduler.shared_area().contains(&access.address) {
        fault::in_kernel(format_args!(
            "out-of-bounds {access} at byte offset {} of dynamic shared memory, of which the \
             launch asked for {} bytes",
            offset_from(scheduler.block.dynamic_shared as u64),
            shared_bytes(scheduler),
        ));
    }
    // An index that went wrong stays far closer to its buffer than null and garbage do.
    let near = |extent: &&Extent| extent.bytes > 0 && access.distance(extent) < 1 << 44;
    let extents = scheduler.launch().extents.iter().filter(near);
    match extents.min_by_key(|extent| (access.distance(extent), access.write && !extent.writable)) {
        Some(extent) if !extent.writable && access.write && access.distance(extent) == 0 => {
            fault::in_kernel(format_args!(
                "{access} at byte offset {} of argument {}, which is a pointer to const",
                offset_from(extent.address),
                extent.parameter + 1,
            ))
        }
        Some(extent) => fault::in_kernel(format_args!(
            "out-of-bounds {access} at byte offset {} of argument {}, which has {} bytes",
            offset_from(extent.address),
            extent.parameter + 1,
            extent.bytes,
        )),
        None => fault::in_kernel(format_args!(
            "illegal {access} at address {:#x}, which is in no buffer",
            access.address
        )),
    }
}
