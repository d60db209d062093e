//! Copies between two devices, through the host.

use std::sync::Arc;

use cuprite_backend::{Result, error};
use parking_lot::{Mutex, RwLock};

use crate::scheduler::{Job, Runner, Ticket};
use crate::staging::{DeviceEnd, Direction, HostEnd};
use crate::work::require_same_shape;
use crate::{After, Device, HeldSlice, Queue, Slice, Work};

/// Enough for every staging thread to have a share.
const ROUND_BYTES: u64 = 32 << 20;
const PAGE_BYTES: usize = 256 << 10;

impl Queue {
    /// One end is on this queue's device, and the other on `peer`. The copy is ordered with the
    /// work of both.
    pub fn copy_with_peer(
        &self,
        peer: &Arc<Device>,
        source: Slice,
        target: Slice,
        after: After,
    ) -> Result<Ticket> {
        /// Two copies that the two devices ordered differently would wait for each other.
        static ONE_ORDER: Mutex<()> = Mutex::new(());
        require_same_shape(source, target)?;
        let (direction, far_direction, near, far) = match self.device().id() {
            id if id == target.device() => (Direction::Upload, Direction::Download, target, source),
            id if id == source.device() => (Direction::Download, Direction::Upload, source, target),
            _ => return Err(error!(Argument, "neither buffer belongs to this queue's Device")),
        };
        let far_job = Job::new(Work::touching(peer, far, far_direction.mode())?, Runner::Lease);
        let far_buffer = far.buffer().clone();
        let far =
            HeldSlice { device: peer.clone(), direction: far_direction, end: DeviceEnd::of(far) };
        let copy = move |near: &HeldSlice| {
            let _kept_even_if_the_peer_is_lost = far_buffer;
            if direction == Direction::Upload { relay(&far, near) } else { relay(near, &far) }
        };

        let _order = ONE_ORDER.lock();
        let lease = peer.with_scheduler(|scheduler| scheduler.submit(None, far_job))?.request;
        let after: Vec<_> = after.iter().cloned().chain([(peer.clone(), lease)]).collect();
        let ticket = self
            .transfer_later(direction, near, &after, copy)
            .inspect_err(|_| peer.withdraw(lease))?;
        peer.follow(lease, self.device(), ticket.request);
        peer.release(lease);
        Ok(ticket)
    }
}

fn relay(source: &HeldSlice, target: &HeldSlice) -> Result<u64> {
    let total = source.bytes();
    let pages = (total.min(ROUND_BYTES) as usize).div_ceil(PAGE_BYTES);
    let between = Arc::new(Pages((0..pages).map(|_| RwLock::new(vec![0; PAGE_BYTES])).collect()));
    for offset in (0..total).step_by(ROUND_BYTES as usize) {
        let bytes = ROUND_BYTES.min(total - offset);
        source.run(offset, bytes, between.clone())?;
        target.run(offset, bytes, between.clone())?;
    }
    Ok(total)
}

/// Host memory that several threads fill at once.
struct Pages(Vec<RwLock<Vec<u8>>>);

impl Pages {
    /// Calls `copy` with each page that the chunk meets, the part of it, and the part of the chunk.
    fn each(&self, offset: u64, bytes: usize, mut copy: impl FnMut(&RwLock<Vec<u8>>, Part, Part)) {
        let mut done = 0;
        while done < bytes {
            let (page, at) =
                ((offset as usize + done) / PAGE_BYTES, (offset as usize + done) % PAGE_BYTES);
            let count = (PAGE_BYTES - at).min(bytes - done);
            copy(&self.0[page], at..at + count, done..done + count);
            done += count;
        }
    }
}

type Part = std::ops::Range<usize>;

impl HostEnd for Pages {
    fn read_into(&self, offset: u64, chunk: &mut [u8]) -> Result<()> {
        self.each(offset, chunk.len(), |page, own, part| {
            chunk[part].copy_from_slice(&page.read()[own])
        });
        Ok(())
    }

    fn write_from(&self, offset: u64, chunk: &[u8]) -> Result<()> {
        self.each(offset, chunk.len(), |page, own, part| {
            page.write()[own].copy_from_slice(&chunk[part])
        });
        Ok(())
    }
}
