//! One device's memory counters and limit.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use parking_lot::Mutex;

#[derive(Default)]
pub struct Ledger {
    pub limit: AtomicU64,
    pub used: AtomicU64,
    pub peak: AtomicU64,
    /// The part of `used` that is closed, and waits only for work to finish.
    pub closing: AtomicU64,
    pub pinned: AtomicU64,
    pub uploaded: AtomicU64,
    pub downloaded: AtomicU64,
    last_serial: AtomicU64,
    identities: Mutex<Identities>,
}

#[derive(Default)]
struct Identities {
    spare: Vec<Identity>,
    slots: usize,
}

/// Where the scheduler keeps a buffer's pending accesses. Slots are dense, and reused.
#[derive(Clone, Copy)]
pub struct Identity {
    pub slot: usize,
    pub generation: u64,
}

impl Ledger {
    /// Counts `bytes` as used, unless that would pass the limit.
    pub fn reserve(&self, bytes: u64) -> Option<u64> {
        let limit = self.limit.load(Relaxed);
        let add = |used: u64| used.checked_add(bytes).filter(|&total| total <= limit);
        self.used.fetch_update(Relaxed, Relaxed, add).ok().map(|before| before + bytes)
    }

    pub fn note_serial(&self, serial: u64) {
        self.last_serial.fetch_max(serial, AcqRel);
    }

    /// The newest allocation's [`cuprite_backend::Memory::serial`].
    pub fn last_serial(&self) -> u64 {
        self.last_serial.load(Acquire)
    }

    pub fn take_identity(&self) -> Identity {
        let mut identities = self.identities.lock();
        identities.spare.pop().unwrap_or_else(|| {
            identities.slots += 1;
            Identity { slot: identities.slots - 1, generation: 0 }
        })
    }

    pub fn return_identity(&self, identity: Identity) {
        self.identities
            .lock()
            .spare
            .push(Identity { generation: identity.generation + 1, ..identity });
    }
}
