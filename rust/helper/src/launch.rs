//! Hands a launch's blocks to threads, in increasing order.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use cuprite_wire::{Counter, Extent, now};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::workers::{self, Job};
use crate::{block, device, fault};

/// A launch shorter than this ends before a woken thread could help.
const SOLO_NANOS: u64 = 30_000;

/// The GPU threads taken at a time: enough to keep the cores off each other's cache lines.
const CHUNK_THREADS: u64 = 16 << 10;

/// The most blocks that run at once because others wait for them. An H100 holds 264 full ones.
const MAX_RESIDENT_BLOCKS: usize = 288;

/// Aligned for any parameter.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; 128]);

pub struct Launch {
    pub entry: u64,
    pub name: String,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    pub extents: SmallVec<[Extent; 4]>,
    arguments: SmallVec<[Line; 1]>,
    count: u64,
    chunk: u64,
    next: AtomicU64,
    /// Blocks that a thread took, and gave back when an earlier one kept it waiting.
    returned: Mutex<Vec<Range<u64>>>,
    resident: AtomicUsize,
    done: Counter,
    grid_barrier: GridBarrier,
}

/// A stream's memory of how long each kernel takes.
#[derive(Default)]
pub struct Launcher {
    nanos_per_block: HashMap<u64, u64>,
}

impl Launcher {
    pub fn run(&mut self, record: cuprite_wire::Launch) {
        let launch = Arc::new(Launch::new(record));
        if launch.count == 1 {
            return launch.work();
        }
        let wanted = if launch.cooperative { usize::MAX } else { device().cores };
        let helpers = wanted.min(launch.count as usize) - 1;
        let estimate = self.nanos_per_block.entry(launch.entry).or_insert(SOLO_NANOS);
        let mut alone = !launch.cooperative && estimate.saturating_mul(launch.count) < SOLO_NANOS;
        if !alone {
            launch.invite(helpers);
        }
        let (start, mut blocks_run) = (now(), 0);
        while let Some(chunk) = launch.take() {
            blocks_run += block::run(&launch, chunk);
            if alone && now() - start > SOLO_NANOS {
                alone = false;
                launch.invite(helpers);
            }
        }
        if let Some(nanos) = (now() - start).checked_div(blocks_run) {
            *estimate = nanos.max(1);
        }
        launch.done.add(blocks_run);
        launch.done.wait_for(launch.count);
        if !alone {
            workers::withdraw(&launch);
        }
    }
}

impl Launch {
    fn new(record: cuprite_wire::Launch) -> Self {
        let product = |sizes: [u32; 3]| sizes.map(u64::from).iter().product::<u64>();
        let count = product(record.blocks);
        let share = if record.cooperative { 1 } else { count / (8 * device().cores as u64) };
        let line = |bytes: &[u8]| {
            let mut line = Line([0; 128]);
            line.0[..bytes.len()].copy_from_slice(bytes);
            line
        };
        Self {
            entry: record.entry,
            name: record.name.to_owned(),
            blocks: record.blocks,
            threads: record.threads,
            shared_bytes: record.shared_bytes,
            cooperative: record.cooperative,
            extents: record.extents,
            arguments: record.arguments.chunks(size_of::<Line>()).map(line).collect(),
            count,
            chunk: share.clamp(1, CHUNK_THREADS / product(record.threads)),
            next: AtomicU64::new(0),
            returned: Mutex::default(),
            resident: AtomicUsize::new(1),
            done: Counter::default(),
            grid_barrier: GridBarrier::default(),
        }
    }

    pub fn arguments(&self) -> *const u8 {
        self.arguments.as_ptr().cast()
    }

    /// The running block seems to wait for another, so another thread takes over `rest`.
    pub fn make_room(self: &Arc<Self>, rest: &mut Range<u64>) {
        if self.resident.load(Relaxed) >= MAX_RESIDENT_BLOCKS {
            return;
        }
        let mut returned = self.returned.lock();
        if !rest.is_empty() {
            returned.push(std::mem::take(rest));
            returned.sort_by_key(|blocks| std::cmp::Reverse(blocks.start));
        }
        if !returned.is_empty() || self.next.load(Relaxed) < self.count {
            self.invite(1);
        }
    }

    /// Waits until every block has called this as often.
    pub fn sync_grid(&self) {
        let barrier = &self.grid_barrier;
        let generation = barrier.generation.get();
        if self.settle(GridBarrier::WAITING) == self.count {
            barrier.state.store(0, SeqCst);
            barrier.generation.add(1);
        }
        barrier.generation.wait_for(generation + 1);
    }

    /// Counts a block as waiting or ended, and returns how many wait.
    fn settle(&self, how: u64) -> u64 {
        let state = self.grid_barrier.state.fetch_add(how, SeqCst) + how;
        let (waiting, ended) = (state % GridBarrier::ENDED, state / GridBarrier::ENDED);
        if waiting > 0 && ended > 0 {
            fault::in_kernel(format_args!(
                "barrier deadlock: {waiting} of {} blocks wait at a grid sync that {ended} ended \
                 without reaching. Every block must reach it",
                self.count
            ));
        }
        waiting
    }

    pub fn block_ended(&self) {
        if self.cooperative {
            self.settle(GridBarrier::ENDED);
        }
    }

    fn invite(self: &Arc<Self>, count: usize) {
        self.resident.fetch_add(count, Relaxed);
        workers::invite(self.clone(), count);
    }

    fn take(&self) -> Option<Range<u64>> {
        self.returned.lock().pop().or_else(|| {
            let start = self.next.fetch_add(self.chunk, Relaxed);
            (start < self.count).then(|| start..self.count.min(start + self.chunk))
        })
    }
}

impl Job for Launch {
    fn work(self: Arc<Self>) {
        let done = std::iter::from_fn(|| self.take()).map(|chunk| block::run(&self, chunk)).sum();
        self.done.add(done);
    }
}

#[derive(Default)]
struct GridBarrier {
    /// The blocks that wait and the blocks that ended, in units of the constants below.
    state: AtomicU64,
    generation: Counter,
}

impl GridBarrier {
    const WAITING: u64 = 1;
    const ENDED: u64 = 1 << 32;
}
