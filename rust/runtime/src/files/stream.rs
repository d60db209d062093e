//! Reads a stream's chunks ahead of whoever uses them, in bounded memory.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cuprite_backend::{Error, ErrorKind, Result, error};
use parking_lot::Mutex;

use super::planner::{Chunk, Plan, Planner, StreamOptions};
use super::source::Source;
use crate::spin::block_until;
use crate::staging::DeviceEnd;
use crate::{Buffer, Device, Direction, Element, guarded};

/// Chunks that may be out, beyond those read ahead: one that a kernel is using, and the next.
const CHUNKS_IN_USE: usize = 2;

pub enum Next {
    Chunk(Chunk),
    End,
    /// The waker will be called when asking again is worthwhile.
    Later,
}

type Waker = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    ready: VecDeque<Chunk>,
    /// What comes after the ready chunks, if it is known: the end, or a failure.
    last: Option<Result<()>>,
    /// A seek that the reader has still to make. What it reads meanwhile is dropped.
    seek: Option<u64>,
    wakers: Vec<Waker>,
    reading: bool,
    closed: bool,
}

/// What only the reader touches.
struct Reader {
    planner: Planner,
    /// Planned, but there was no memory for it.
    postponed: Option<Plan>,
    issued: Vec<Weak<Buffer>>,
}

struct Shared {
    device: Arc<Device>,
    read_ahead: usize,
    state: Mutex<State>,
    reader: Mutex<Reader>,
}

/// Dropping it stops the reading. Chunks that were handed out stay valid.
pub struct ChunkStream {
    shared: Arc<Shared>,
    total_bytes: Option<u64>,
}

impl ChunkStream {
    pub fn open(
        device: &Arc<Device>,
        sources: Vec<Source>,
        options: StreamOptions,
    ) -> Result<Self> {
        device.backend()?;
        let planner = Planner::new(sources, options)?;
        let total_bytes = planner.total_bytes();
        let reader = Mutex::new(Reader { planner, postponed: None, issued: Vec::new() });
        let shared = Arc::new(Shared {
            device: device.clone(),
            read_ahead: options.read_ahead,
            state: Mutex::default(),
            reader,
        });
        shared.update(|_| ());
        Ok(Self { shared, total_bytes })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.shared.device
    }

    /// None if a source is a pipe.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// After a failure it gives the same one, until a seek.
    pub fn try_next(&self, waker: impl FnOnce() + Send + 'static) -> Result<Next> {
        self.shared.update(|state| match (state.ready.pop_front(), &state.last) {
            (Some(chunk), _) => Ok(Next::Chunk(chunk)),
            (None, Some(last)) => last.clone().map(|()| Next::End),
            (None, None) => {
                state.wakers.push(Box::new(waker));
                Ok(Next::Later)
            }
        })
    }

    /// Goes on from the first place at or after `position` where a chunk may start.
    pub fn seek(&self, position: u64) -> Result<()> {
        let total = self
            .total_bytes
            .ok_or_else(|| error!(State, "a stream over a pipe cannot seek or be reset"))?;
        if position > total {
            return Err(error!(Bounds, "position {position} is past the stream's {total} bytes"));
        }
        self.shared.update(|state| {
            state.ready.clear();
            (state.last, state.seek) = (None, Some(position));
        });
        Ok(())
    }
}

impl Drop for ChunkStream {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.closed = true;
        state.ready.clear();
        let wakers = std::mem::take(&mut state.wakers);
        drop(state);
        wakers.into_iter().for_each(|wake| wake());
        // So that the memory is back on return. A reader blocked on a pipe holds none.
        let patience = if self.total_bytes.is_some() {
            Duration::from_secs(2)
        } else {
            Duration::from_millis(20)
        };
        drop(self.shared.reader.try_lock_for(patience));
    }
}

impl State {
    fn wants_more(&self, read_ahead: usize) -> bool {
        !self.closed
            && self.last.is_none()
            && (self.ready.len() < read_ahead || !self.wakers.is_empty())
    }
}

impl Shared {
    /// Changes the state, and starts the reader if there is now something to read.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        if state.wants_more(self.read_ahead) && !std::mem::replace(&mut state.reading, true) {
            drop(state);
            let shared = self.clone();
            self.device.runtime().workers.spawn(move || while shared.read_one() {});
        }
        result
    }

    /// Returns whether to go on.
    fn read_one(&self) -> bool {
        let mut reader = self.reader.lock();
        let (seek, wanted) = {
            let mut state = self.state.lock();
            if !state.wants_more(self.read_ahead) {
                state.reading = false;
                return false;
            }
            (state.seek.take(), !state.wakers.is_empty())
        };
        let read = guarded(|| self.read(&mut reader, seek));
        let mut state = self.state.lock();
        match read {
            _ if state.seek.is_some() || state.closed => {}
            Ok(Some(chunk)) => state.ready.push_back(chunk),
            // Reading ahead is optional: there may be room by the time the chunk is asked for.
            Err(Error { kind: ErrorKind::OutOfMemory, .. }) if !wanted => {
                state.reading = !state.wakers.is_empty();
                return state.reading;
            }
            last => state.last = Some(last.map(drop)),
        }
        let wakers = std::mem::take(&mut state.wakers);
        drop(state);
        wakers.into_iter().for_each(|wake| wake());
        true
    }

    fn read(&self, reader: &mut Reader, seek: Option<u64>) -> Result<Option<Chunk>> {
        if let Some(position) = seek {
            reader.postponed = None;
            reader.planner.seek(position)?;
        }
        let plan =
            reader.postponed.take().map_or_else(|| reader.planner.next(), |plan| Ok(Some(plan)))?;
        let Some(plan) = plan else { return Ok(None) };
        // Kernels slower than the bus would otherwise pile up the whole file on the device.
        let mut closed = false;
        block_until(Duration::ZERO, || {
            reader.issued.retain(|buffer| buffer.strong_count() > 0);
            closed = self.state.lock().closed;
            closed
                || reader.issued.len() < self.read_ahead + CHUNKS_IN_USE
                || !self.device.is_running()
        });
        if closed {
            return Ok(None);
        }
        let plan = reader.postponed.insert(plan);
        let buffer = self.device.allocate(plan.bytes, false)?;
        let Plan { host, segments, end, .. } =
            reader.postponed.take().expect("it was just put there");
        // SAFETY: nothing else knows of the buffer yet.
        unsafe {
            self.device.stage(Direction::Upload, DeviceEnd::of(buffer.all(Element::Byte)), host)
        }?;
        reader.issued.push(Arc::downgrade(&buffer));
        Ok(Some(Chunk { buffer, segments, end }))
    }
}
