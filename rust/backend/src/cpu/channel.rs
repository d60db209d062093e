//! Sends records to the helper's streams without blocking.

use std::collections::VecDeque;
use std::sync::Arc;

use cuprite_wire::{Record, Ring, SERVICE_STREAM, STREAMS};
use parking_lot::Mutex;

use super::Options;
use super::helper::Helper;
use crate::{ErrorKind, Result, Tick, error};

/// The writing end of one ring. What does not fit waits here for a later flush.
#[derive(Default)]
pub struct Channel {
    pub stream: u32,
    /// The last submission. It keeps counting when a new stream takes the channel over, so that
    /// fences of the old one stay true.
    pub tick: Tick,
    backlog: VecDeque<u8>,
}

impl Channel {
    pub fn push(&mut self, record: &Record) {
        postcard::to_io(record, &mut self.backlog).expect("writing to memory cannot fail");
    }

    /// Ends a submission, and sends it as far as it fits.
    pub fn finish(&mut self, ring: &Ring) -> Tick {
        self.push(&Record::Finish);
        self.flush(ring);
        self.tick += 1;
        self.tick
    }

    /// Returns whether everything is sent.
    pub fn flush(&mut self, ring: &Ring) -> bool {
        while !self.backlog.is_empty() {
            match ring.write(self.backlog.as_slices().0) {
                0 => return false,
                sent => drop(self.backlog.drain(..sent)),
            }
        }
        true
    }
}

/// The helper, and the stream on which it manages memory, modules and the other streams.
pub struct Service {
    pub helper: Helper,
    channel: Mutex<Channel>,
    spare: Mutex<Spare>,
}

struct Spare {
    channels: Vec<Channel>,
    first_unused: u32,
}

impl Service {
    pub fn start(options: &Options) -> Result<Arc<Self>> {
        let service = Self {
            helper: Helper::start(options)?,
            channel: Mutex::new(Channel { stream: SERVICE_STREAM, ..Channel::default() }),
            spare: Mutex::new(Spare { channels: Vec::new(), first_unused: SERVICE_STREAM + 1 }),
        };
        let ready = service.wait_for(service.post([]));
        ready.map_err(|lost| crate::Error { kind: ErrorKind::NoDevice, ..lost })?;
        Ok(Arc::new(service))
    }

    /// Never blocks. Nothing polls this stream, so call [`Self::deliver`] before relying on it.
    pub fn post<'a>(&self, records: impl IntoIterator<Item = Record<'a>>) -> Tick {
        let mut channel = self.channel.lock();
        records.into_iter().for_each(|record| channel.push(&record));
        channel.finish(self.ring())
    }

    /// Waits until all that was posted is on its way.
    pub fn deliver(&self) -> Result<()> {
        loop {
            self.helper.check()?;
            if self.channel.lock().flush(self.ring()) {
                return Ok(());
            }
            self.ring().consumed.wait_briefly_for(self.ring().written());
        }
    }

    pub fn wait_for(&self, tick: Tick) -> Result<()> {
        self.deliver()?;
        while !self.ring().finished.wait_briefly_for(tick) {
            self.helper.check()?;
        }
        Ok(())
    }

    pub fn finished(&self) -> Tick {
        self.ring().finished.get()
    }

    pub fn take_channel(&self) -> Result<Channel> {
        let mut spare = self.spare.lock();
        let idle = |channel: &Channel| {
            self.helper.ring(channel.stream).finished.get() == channel.tick
                && channel.backlog.is_empty()
        };
        if let Some(index) = spare.channels.iter().rposition(idle) {
            return Ok(spare.channels.swap_remove(index));
        }
        let stream = spare.first_unused;
        if stream as usize == STREAMS {
            let most = STREAMS - 1;
            return Err(error!(State, "the CPU device has its limit of {most} queues; close some"));
        }
        spare.first_unused += 1;
        drop(spare);
        self.post([Record::StartStream(stream)]);
        self.deliver()?;
        Ok(Channel { stream, ..Channel::default() })
    }

    pub fn give_back(&self, channel: Channel) {
        self.spare.lock().channels.push(channel);
    }

    fn ring(&self) -> &Ring {
        self.helper.ring(SERVICE_STREAM)
    }
}
