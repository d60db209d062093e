//! One thread's use of a device for a job: its queue, its memory and what its kernels report.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuprite_runtime::program::Kernel;
use cuprite_runtime::{
    Algorithm, Argument, Device, Element, ErrorKind, HostEnd, Queue, QueueOptions, RequestId,
    Result, Shape, Ticket, Work, error,
};
use parking_lot::Mutex;

use crate::job::Kernels;
use crate::{Parameter, View};

/// At the worst moment a job holds a table, a piece drained from it, a sort's input and output,
/// and, in less than another share, the input's chunks.
const SHARES: u64 = 6;

/// Below this nothing would get done; above it a sort's rows would not fit 32 bits.
const SHARE_BYTES: (u64, u64) = (64 << 10, 32 << 30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Or, for what cannot be split and does not fit, the host, which kernels reach over the bus.
    Device,
    Host,
}

/// The words of the kernels' `State`.
pub mod state {
    pub const REFUSED: usize = 0;
    pub const IMPURE: usize = 1;
    pub const SHORTAGES: usize = 2;
    pub const ARENA_USED: usize = 3;
    pub const LONGEST_KEY: usize = 4;
    pub const COUNTERS: usize = 5;
    pub const WORDS: usize = COUNTERS + 16;
}

const SPARE_QUEUES: usize = 4;

/// What one session leaves for the next, as asking the driver is much of a small job's time.
#[derive(Default)]
pub struct Spares {
    queues: Mutex<Vec<Arc<Queue>>>,
    capacity: Mutex<Option<(Instant, u64)>>,
}

impl Spares {
    /// The device's memory that others are not using, as of a moment ago.
    fn capacity(&self, device: &Device) -> u64 {
        let mut known = self.capacity.lock();
        known.take_if(|(asked, _)| asked.elapsed() > Duration::from_millis(100));
        let ask = || {
            let memory = device.memory();
            (Instant::now(), memory.free_bytes + memory.pooled_bytes.max(memory.used_bytes))
        };
        known.get_or_insert_with(ask).1
    }
}

/// Dropping it waits for its work, so that the memory is back.
pub struct Session<'a> {
    pub device: &'a Arc<Device>,
    pub kernels: &'a Kernels,
    /// How many bytes one step may hold.
    pub share: u64,
    pub state: View,
    queue: Arc<Queue>,
    /// The job's own request. It ends early if the job is cancelled or the device closed.
    gate: Option<RequestId>,
    last: Cell<Option<RequestId>>,
}

impl<'a> Session<'a> {
    pub fn new(
        device: &'a Arc<Device>,
        kernels: &'a Kernels,
        gate: Option<RequestId>,
    ) -> Result<Self> {
        let spares = &kernels.spares;
        let room =
            device.memory_limit().min(spares.capacity(device)).saturating_sub(device.used_bytes());
        let spare = spares.queues.lock().pop();
        Ok(Self {
            device,
            kernels,
            share: (room / SHARES).clamp(SHARE_BYTES.0, SHARE_BYTES.1),
            state: View::of(device.allocate(8 * state::WORDS as u64, true)?, Element::Long),
            queue: spare
                .map_or_else(|| Queue::new(device, QueueOptions::default()).map(Arc::new), Ok)?,
            gate,
            last: Cell::new(None),
        })
    }

    pub fn is_gpu(&self) -> bool {
        self.device.info().ordinal.is_some()
    }

    /// A thread for each unit. The CPU device gives a core whole blocks, so few units that each
    /// take long need small ones.
    pub fn shape(&self, units: u64) -> Shape {
        if self.is_gpu() {
            return Shape::cover(units);
        }
        let threads = (units / (8 * u64::from(self.device.info().multiprocessors))).clamp(1, 256);
        Shape::of(units.div_ceil(threads), threads as u32)
    }

    pub fn require_wanted(&self) -> Result<()> {
        match self.gate {
            Some(gate) if self.device.test(gate).ends_waits() => {
                Err(error!(Cancelled, "the job was cancelled"))
            }
            _ => Ok(()),
        }
    }

    /// Its content is undefined.
    pub fn allocate(&self, element: Element, length: u64, place: Place) -> Result<View> {
        let bytes = length * element.bytes();
        if bytes == 0 || (place == Place::Device && bytes <= 2 * self.share) {
            match self.allocate_on_device(element, length) {
                Err(error) if error.kind == ErrorKind::OutOfMemory => {}
                allocated => return allocated,
            }
        }
        Ok(View::of(self.device.allocate_pinned(bytes)?, element))
    }

    pub fn allocate_on_device(&self, element: Element, length: u64) -> Result<View> {
        let allocate = || self.device.allocate(length * element.bytes(), false);
        // Buffers that have been dropped stay until the work that uses them has finished.
        let buffer = allocate().or_else(|_| self.wait().and_then(|()| allocate()))?;
        Ok(View::of(buffer, element))
    }

    pub fn upload(&self, words: &[u64]) -> Result<View> {
        let view = self.allocate(Element::Long, words.len() as u64, Place::Device)?;
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.note(self.queue.write(Arc::new(bytes), view.slice(), &[])?);
        Ok(view)
    }

    pub fn launch(&self, kernel: &Kernel, shape: Shape, arguments: Vec<Parameter>) -> Result<()> {
        let arguments: Vec<_> = arguments.iter().map(Parameter::argument).collect();
        self.submit(|work| work.launch(self.device, kernel, &shape, &arguments))
    }

    pub fn copy(&self, source: &View, target: &View) -> Result<()> {
        self.submit(|work| work.copy(self.device, source.slice(), target.slice()))
    }

    pub fn clear(&self, target: &View) -> Result<()> {
        self.submit(|work| work.fill(self.device, target.slice(), &Argument::Byte(0)))
    }

    /// Replaces each number by the sum of those up to it.
    pub fn scan(&self, numbers: &View) -> Result<()> {
        let (input, out) = (numbers.slice(), numbers.slice());
        let sum = Algorithm::PrefixSum { input, out, inclusive: true };
        self.submit(|work| work.algorithm(self.device, sum))
    }

    fn submit(&self, build: impl FnOnce(&mut Work) -> Result<()>) -> Result<()> {
        self.require_wanted()?;
        let mut work = Work::new(self.device);
        build(&mut work)?;
        self.note(self.queue.submit(work, &[])?);
        Ok(())
    }

    /// An earlier request's failure is not lost with it: it spreads to the bytes that are read.
    fn note(&self, ticket: Ticket) {
        if let Some(earlier) = self.last.replace(Some(ticket.request)) {
            self.device.release(earlier);
        }
    }

    pub fn wait(&self) -> Result<()> {
        let Some(last) = self.last.take() else { return Ok(()) };
        self.device.block_on(last);
        self.device.conclude(last).map(drop)
    }

    /// Waits for the bytes of each view.
    pub fn download(&self, views: impl IntoIterator<Item = View>) -> Result<Vec<Vec<u8>>> {
        let mut ends = Vec::new();
        for view in views {
            let end = Arc::new(Received::default());
            self.note(self.queue.read(view.slice(), end.clone(), &[])?);
            ends.push(end);
        }
        self.wait()?;
        Ok(ends.iter().map(|end| std::mem::take(&mut *end.0.lock())).collect())
    }

    /// Waits for the words of the views.
    pub fn read(&self, views: impl IntoIterator<Item = View>) -> Result<Vec<u64>> {
        let bytes = self.download(views)?.concat();
        Ok(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect())
    }

    pub fn read_each(
        &self,
        words: &View,
        indices: impl IntoIterator<Item = u64>,
    ) -> Result<Vec<u64>> {
        self.read(indices.into_iter().map(|index| words.part(index..index + 1)))
    }

    pub fn read_state(&self) -> Result<Vec<u64>> {
        let words = self.read([self.state.clone()])?;
        match words[state::IMPURE] {
            0 => Ok(words),
            1 => Err(error!(
                Other,
                "the job emitted other pairs when it ran again on the same input; its functions \
                 may run more than once, and must not depend on what they or others write"
            )),
            _ => Err(error!(
                Other,
                "the job's recordEnd gave another answer on a text that was cut short; where a \
                 search runs off the text's end, it must return text.size"
            )),
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        _ = self.wait();
        let mut queues = self.kernels.spares.queues.lock();
        if queues.len() < SPARE_QUEUES {
            queues.push(self.queue.clone());
        }
    }
}

#[derive(Default)]
struct Received(Mutex<Vec<u8>>);

impl HostEnd for Received {
    fn read_into(&self, _: u64, _: &mut [u8]) -> Result<()> {
        unreachable!("it is only downloaded to")
    }

    fn write_from(&self, _: u64, chunk: &[u8]) -> Result<()> {
        self.0.lock().extend(chunk);
        Ok(())
    }

    fn is_parallel(&self) -> bool {
        false
    }
}
