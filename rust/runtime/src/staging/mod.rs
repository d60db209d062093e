//! Moves data between a device and any [`HostEnd`], through pinned slots on several threads.
//!
//! One thread copies into pinned memory at a sixth of the bus's speed, so a large transfer is cut
//! into chunks that workers take in turn. Each fills one slot while the device drains its other.
//! This knows nothing of ordering: its callers hold the bytes that it moves.

mod blocks;
mod channel;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_backend::{Backend, Result};

pub(crate) use self::blocks::{Block, Blocks};
use self::channel::Channels;
use self::transfer::Transfer;
use crate::Slice;
use crate::ledger::Ledger;
use crate::workers::Workers;

/// The host's side of a transfer: an array, a segment, a file. Offsets count from its start, and
/// chunks are whole multiples of 8 bytes, but for the last.
pub trait HostEnd: Send + Sync {
    /// Fills the whole chunk, for an upload.
    fn read_into(&self, offset: u64, chunk: &mut [u8]) -> Result<()>;

    /// Takes the whole chunk, for a download.
    fn write_from(&self, offset: u64, chunk: &[u8]) -> Result<()>;

    /// If not, the calling thread does every chunk, in order.
    fn is_parallel(&self) -> bool {
        true
    }

    /// What it costs beyond copying, as the bytes that would take as long.
    fn overhead_bytes(&self) -> u64 {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Upload,
    Download,
}

/// A slice's place, without the borrow.
#[derive(Clone, Copy)]
pub(crate) struct DeviceEnd {
    address: u64,
    bytes: u64,
    serial: u64,
    /// Where the host reaches it, if it is pinned and so needs no slots.
    host: Option<usize>,
}

impl DeviceEnd {
    pub fn of(slice: Slice) -> Self {
        let host = slice.host_pointer().map(|pointer| pointer as usize);
        Self { address: slice.address(), bytes: slice.bytes(), serial: slice.serial(), host }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// At most `bytes`, from `offset` on.
    pub fn part(self, offset: u64, bytes: u64) -> Self {
        let host = self.host.map(|start| start + offset as usize);
        Self { address: self.address + offset, bytes: bytes.min(self.bytes - offset), host, ..self }
    }
}

pub(crate) struct Staging {
    pub blocks: Arc<Blocks>,
    channels: Channels,
    workers: Arc<Workers>,
    ledger: Arc<Ledger>,
}

impl Staging {
    pub fn new(backend: Arc<dyn Backend>, workers: Arc<Workers>, ledger: Arc<Ledger>) -> Arc<Self> {
        Arc::new(Self {
            blocks: Blocks::new(backend.clone()),
            channels: Channels::new(backend),
            workers,
            ledger,
        })
    }

    pub fn pinned_bytes(&self) -> u64 {
        self.blocks.pinned_bytes() + self.channels.pinned_bytes()
    }

    /// Whether a transfer could begin without waiting or pinning.
    pub fn has_room(&self) -> bool {
        self.channels.has_spare()
    }

    /// Returns when the device has done its part and no thread is using `host`, also on failure.
    ///
    /// # Safety
    /// The caller keeps `device`'s buffer alive, and holds its bytes against conflicting work.
    pub unsafe fn transfer(
        self: &Arc<Self>,
        direction: Direction,
        device: DeviceEnd,
        host: Arc<dyn HostEnd>,
    ) -> Result<()> {
        if device.bytes == 0 {
            return Ok(());
        }
        Transfer::run(self, direction, device, host)?;
        let counter = match direction {
            Direction::Upload => &self.ledger.uploaded,
            Direction::Download => &self.ledger.downloaded,
        };
        counter.fetch_add(if device.host.is_some() { 0 } else { device.bytes }, Relaxed);
        Ok(())
    }
}
