//! One transfer, shared by the thread that began it and the workers that join in.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cuprite_backend::{Error, Result};

use super::channel::{Channel, MOST_HELPED, SLOT_BYTES};
use super::{DeviceEnd, Direction, HostEnd, Staging};
use crate::guarded;
use crate::spin::{CORES, block_until};

/// A worker takes as long to wake as this takes to copy.
const BYTES_PER_THREAD: u64 = 1 << 20;

/// Below this, the driver's cost for each copy outweighs the gain from overlapping.
const SMALLEST_CHUNK: u64 = 128 << 10;

/// So that copying and the bus overlap, and the threads end together.
const CHUNKS_PER_THREAD: u64 = 2;

/// With one thread, only its own chunks can overlap.
const FEWEST_CHUNKS: u64 = 4;

const SHORTEST_TAPER: u64 = 512 << 10;

/// The others finish within the time of one chunk.
const WAIT_FOR_OTHERS: Duration = Duration::from_micros(500);

pub struct Transfer {
    staging: Arc<Staging>,
    direction: Direction,
    device: DeviceEnd,
    host: Arc<dyn HostEnd>,
    chunk_bytes: u64,
    next_offset: AtomicU64,
    /// How many more workers are worth waking.
    wanted: AtomicUsize,
    /// Workers that may hold a chunk. One that starts late finds none left, and touches nothing.
    helping: AtomicUsize,
    error: OnceLock<Error>,
}

impl Transfer {
    pub fn run(
        staging: &Arc<Staging>,
        direction: Direction,
        device: DeviceEnd,
        host: Arc<dyn HostEnd>,
    ) -> Result<()> {
        let most_threads = if host.is_parallel() { CORES.min(MOST_HELPED) as u64 } else { 1 };
        let threads = (device.bytes / BYTES_PER_THREAD).clamp(1, most_threads);
        let chunk_bytes =
            (device.bytes / FEWEST_CHUNKS.max(threads * CHUNKS_PER_THREAD)).next_multiple_of(4096);
        let effort = device.bytes + host.overhead_bytes();
        let channel = device.host.is_none().then(|| staging.channels.take(effort)).transpose()?;
        let transfer = Arc::new(Self {
            staging: staging.clone(),
            direction,
            device,
            host,
            chunk_bytes: chunk_bytes.clamp(SMALLEST_CHUNK, SLOT_BYTES),
            next_offset: AtomicU64::new(0),
            wanted: AtomicUsize::new(threads as usize - 1),
            helping: AtomicUsize::new(0),
            error: OnceLock::new(),
        });
        transfer.take_part(channel);
        block_until(WAIT_FOR_OTHERS, || transfer.helping.load(SeqCst) == 0);
        transfer.error.get().cloned().map_or(Ok(()), Err)
    }

    /// Each thread wakes two more, so that no one pays for all the wake-ups.
    fn recruit(self: &Arc<Self>) {
        for _ in 0..2 {
            if self.wanted.fetch_update(Relaxed, Relaxed, |wanted| wanted.checked_sub(1)).is_ok() {
                let transfer = self.clone();
                self.staging.workers.spawn(move || transfer.help());
            }
        }
    }

    fn help(self: &Arc<Self>) {
        if self.next_offset.load(SeqCst) >= self.device.bytes {
            return;
        }
        let channel = self.device.host.is_none().then(|| self.staging.channels.take_if_plenty());
        if !matches!(channel, Some(None)) {
            self.helping.fetch_add(1, SeqCst);
            self.take_part(channel.flatten());
            self.helping.fetch_sub(1, SeqCst);
        }
    }

    fn take_part(self: &Arc<Self>, mut channel: Option<Channel>) {
        self.recruit();
        let moved = guarded(|| match (&mut channel, self.direction) {
            (None, _) => self.copy_pinned(),
            (Some(channel), Direction::Upload) => self.upload(channel),
            (Some(channel), Direction::Download) => self.download(channel),
        });
        if moved.is_err() {
            self.next_offset.fetch_max(self.device.bytes, SeqCst);
        }
        let drained = channel.as_mut().map_or(Ok(()), Channel::drain);
        if let Err(error) = moved.and(drained) {
            _ = self.error.set(error);
        }
        channel.into_iter().for_each(|channel| self.staging.channels.give_back(channel));
    }

    /// Its offset and length.
    fn next_chunk(&self) -> Option<(u64, u64)> {
        let total = self.device.bytes;
        // The bus idles while an upload's first chunks are filled and a download's last are
        // emptied, so those are shorter.
        let length = |offset: u64| {
            let share = match self.direction {
                // A thread fills a chunk in the time that the bus takes for ten.
                Direction::Upload => offset / 10,
                Direction::Download => (total - offset) / 4,
            };
            let tapered = share.next_multiple_of(4096).max(SHORTEST_TAPER);
            tapered.min(self.chunk_bytes).min(total - offset)
        };
        let advance = |offset| (offset < total).then(|| offset + length(offset));
        let offset = self.next_offset.fetch_update(SeqCst, SeqCst, advance).ok()?;
        Some((offset, length(offset)))
    }

    fn start_copy(
        &self,
        channel: &mut Channel,
        slot: usize,
        (offset, bytes): (u64, u64),
    ) -> Result<()> {
        channel.wait_for_allocation(self.device.serial)?;
        // SAFETY: the chunk is inside the device's end, which `Staging::transfer`'s caller holds
        // until every thread has drained its channel.
        unsafe { channel.copy(self.direction, slot, self.device.address + offset, bytes) }
    }

    fn upload(&self, channel: &mut Channel) -> Result<()> {
        let mut slot = 0;
        while let Some(chunk @ (offset, bytes)) = self.next_chunk() {
            self.host.read_into(offset, channel.slot(slot, bytes)?)?;
            self.start_copy(channel, slot, chunk)?;
            slot ^= 1;
        }
        Ok(())
    }

    fn download(&self, channel: &mut Channel) -> Result<()> {
        let (mut slot, mut arriving) = (0, None);
        loop {
            let next = self.next_chunk();
            next.map(|chunk| self.start_copy(channel, slot, chunk)).transpose()?;
            slot ^= 1;
            if let Some((offset, bytes)) = arriving {
                self.host.write_from(offset, channel.slot(slot, bytes)?)?;
            }
            arriving = next;
            if arriving.is_none() {
                return Ok(());
            }
        }
    }

    fn copy_pinned(&self) -> Result<()> {
        let start = self.device.host.expect("only pinned memory goes without a channel");
        while let Some((offset, bytes)) = self.next_chunk() {
            // SAFETY: the chunk is this thread's alone, inside bytes that the caller holds.
            let chunk = unsafe {
                std::slice::from_raw_parts_mut((start + offset as usize) as *mut u8, bytes as usize)
            };
            match self.direction {
                Direction::Upload => self.host.read_into(offset, chunk)?,
                Direction::Download => self.host.write_from(offset, chunk)?,
            }
        }
        Ok(())
    }
}
