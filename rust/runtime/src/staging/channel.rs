//! A stream with two pinned slots, which one thread uses at a time.

use std::sync::Arc;
use std::time::Duration;

use cuprite_backend::{Address, Backend, Commands, Memory, Op, Result, Stream, Tick};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Direction;
use crate::spin::block_until;
use crate::{guarded, poll_stream};

/// The bus is a third slower on a slot that is still in a core's own cache.
pub const SLOT_BYTES: u64 = 4 << 20;

/// 160 MiB of slots in all.
const MOST_CHANNELS: usize = 20;

/// Workers leave the other channels to the threads that start transfers, so that a small
/// transfer does not wait for a large one.
pub const MOST_HELPED: usize = 16;

/// A thread copies this much in the time that pinning a channel takes. Beyond two, workers get one
/// for each such amount moved, so that a program which moves little does not pay for them all.
const BYTES_TO_EARN_ONE: u64 = 32 << 20;

pub struct Channel {
    stream: Box<dyn Stream>,
    slots: Box<dyn Memory>,
    /// The last copy that used each slot.
    ticks: [Tick; 2],
    finished: Tick,
    spin: Duration,
}

impl Channel {
    pub fn wait_for_allocation(&mut self, serial: u64) -> Result<()> {
        self.stream.wait_for_allocation(serial)
    }

    /// Waits until the device has finished with the slot.
    pub fn slot(&mut self, slot: usize, bytes: u64) -> Result<&mut [u8]> {
        assert!(bytes <= SLOT_BYTES, "chunks are cut to fit a slot");
        let mut fault = None;
        if self.finished < self.ticks[slot] {
            block_until(self.spin, || {
                let progress = poll_stream(&mut *self.stream, self.finished);
                (self.finished, fault) = (progress.finished, progress.fault);
                fault.is_some() || self.finished >= self.ticks[slot]
            });
        }
        if let Some(fault) = fault {
            return Err(fault);
        }
        let start = self.slots.host_pointer().expect("slots are pinned").as_ptr();
        // SAFETY: the range is inside this slot, which the device has left and `self` owns.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(start.add(slot * SLOT_BYTES as usize), bytes as usize)
        })
    }

    /// Starts a copy between a slot and the device.
    ///
    /// # Safety
    /// The device's bytes stay valid until [`Self::drain`] has returned.
    pub unsafe fn copy(
        &mut self,
        direction: Direction,
        slot: usize,
        device: Address,
        bytes: u64,
    ) -> Result<()> {
        let pinned = self.slots.address() + slot as u64 * SLOT_BYTES;
        let (source, target) =
            if direction == Direction::Upload { (pinned, device) } else { (device, pinned) };
        let mut commands = Commands::default();
        commands.ops.push(Op::Copy { source, target, bytes });
        // SAFETY: the slot is ours, and the caller vouches for the other end.
        self.ticks[slot] = unsafe { self.stream.submit(&commands) }?;
        Ok(())
    }

    pub fn drain(&mut self) -> Result<()> {
        self.slot(usize::from(self.ticks[1] > self.ticks[0]), 0).map(drop)
    }
}

#[derive(Default)]
struct State {
    spare: Vec<Channel>,
    made: usize,
    /// Of all the transfers that have begun, with their ends' overheads.
    bytes: u64,
}

pub struct Channels {
    backend: Arc<dyn Backend>,
    state: Mutex<State>,
    returned: Condvar,
}

impl Channels {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, state: Mutex::default(), returned: Condvar::new() }
    }

    pub fn pinned_bytes(&self) -> u64 {
        self.state.lock().made as u64 * 2 * SLOT_BYTES
    }

    pub fn has_spare(&self) -> bool {
        !self.state.lock().spare.is_empty()
    }

    /// For the thread that begins a transfer of so many bytes.
    pub fn take(&self, bytes: u64) -> Result<Channel> {
        let mut state = self.state.lock();
        state.bytes = state.bytes.saturating_add(bytes);
        self.returned
            .wait_while(&mut state, |state| state.spare.is_empty() && state.made == MOST_CHANNELS);
        self.take_or_make(state)
    }

    /// For a worker, whose help is optional.
    pub fn take_if_plenty(&self) -> Option<Channel> {
        let state = self.state.lock();
        let is_earned = (state.bytes / BYTES_TO_EARN_ONE).max(2) > state.made as u64;
        (state.made - state.spare.len() < MOST_HELPED && (is_earned || !state.spare.is_empty()))
            .then(|| self.take_or_make(state).ok())
            .flatten()
    }

    fn take_or_make(&self, mut state: MutexGuard<State>) -> Result<Channel> {
        if let Some(channel) = state.spare.pop() {
            return Ok(channel);
        }
        state.made += 1;
        let made = MutexGuard::unlocked(&mut state, || {
            guarded(|| {
                Ok(Channel {
                    stream: self.backend.new_stream(false)?,
                    slots: self.backend.allocate_pinned(2 * SLOT_BYTES)?,
                    ticks: [0; 2],
                    finished: 0,
                    spin: self.backend.info().spin,
                })
            })
        });
        if made.is_err() {
            state.made -= 1;
            self.returned.notify_one();
        }
        made
    }

    pub fn give_back(&self, channel: Channel) {
        self.state.lock().spare.push(channel);
        self.returned.notify_one();
    }
}
