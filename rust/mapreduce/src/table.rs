//! The hash table in which `map` combines pairs. When it fills it is drained, perhaps enlarged, and
//! the threads that stopped go on. So a key can leave it several times, to be combined later.

use cuprite_runtime::{Element, Result, Shape};

use crate::argument::fields;
use crate::collect::{Collect, Sink, batches};
use crate::input::Batch;
use crate::session::{Place, Session, state};
use crate::{Job, View};

const SHORT_OF_SLOTS: u64 = 1;
const SHORT_OF_ARENA: u64 = 2;

/// The largest first table holds two million keys, and takes a GPU 50 µs to clear.
const FIRST_SLOTS: (u64, u64) = (1 << 10, 1 << 22);

/// A block's cache numbers slots in 31 bits.
const MOST_SLOTS: u64 = 1 << 30;

/// Growing in large steps keeps the keys that are drained twice a small part of all.
const GROWTH: u64 = 8;

/// The map kernel's launch bound.
const BLOCK_THREADS: u32 = 512;

pub struct Table<'a> {
    session: &'a Session<'a>,
    job: &'a Job,
    capacity: u64,
    arena_words: u64,
    /// The slots and the arena for long keys; none while there are no keys.
    memory: Option<(View, View)>,
    drains: u32,
}

impl<'a> Table<'a> {
    pub fn new(session: &'a Session<'a>, job: &'a Job) -> Self {
        Self { session, job, capacity: 0, arena_words: 0, memory: None, drains: 0 }
    }

    /// The slots get two thirds of a share, and the arena the rest.
    fn resize(&mut self, slots: u64, arena_words: u64) {
        let fitting = (self.session.share / 3 * 2 / self.job.slot_bytes).min(MOST_SLOTS);
        self.capacity = 1 << slots.min(fitting).ilog2();
        self.arena_words = arena_words.min(self.session.share / 3 / 8);
    }

    pub fn map(&mut self, batch: &Batch, sink: Sink) -> Result<()> {
        let session = self.session;
        if self.capacity == 0 {
            let slots = batch.likely_keys.clamp(FIRST_SLOTS.0, FIRST_SLOTS.1).next_power_of_two();
            self.resize(slots, 2 * slots);
        }
        for units in batches(batch.units, session.share / 4 / 8) {
            let count = units.end - units.start;
            let progress = session.allocate(Element::Long, count, Place::Device)?;
            for launch in 0.. {
                let (slots, arena) = self.memory()?;
                let table = fields![
                    &slots,
                    self.capacity,
                    &arena,
                    self.arena_words,
                    &progress,
                    units.start,
                    count,
                    launch.min(1),
                    &session.state,
                ];
                drop((slots, arena));
                let arguments = fields![table, batch.source.clone(), self.job.fields()];
                session.launch(&session.kernels.map, self.shape(count)?, arguments)?;
                let state = session.read_state()?;
                if state[state::SHORTAGES] == 0 {
                    break;
                }
                self.make_room(&state, sink)?;
            }
        }
        Ok(())
    }

    /// As many blocks as run at once, since each pays for filling and emptying its cache.
    fn shape(&self, units: u64) -> Result<Shape> {
        let processors = u64::from(self.session.device.info().multiprocessors);
        if !self.session.is_gpu() {
            return Ok(Shape::of(units.min(processors), 1));
        }
        let resident =
            u64::from(self.session.kernels.map.resident_blocks(BLOCK_THREADS.into(), 0)?);
        Ok(Shape::of(
            units.div_ceil(BLOCK_THREADS.into()).min(resident * processors),
            BLOCK_THREADS,
        ))
    }

    fn memory(&mut self) -> Result<(View, View)> {
        if let Some(memory) = &self.memory {
            return Ok(memory.clone());
        }
        let (session, words) = (self.session, self.capacity * self.job.slot_bytes / 8);
        let slots = session.allocate_on_device(Element::Long, words)?;
        session.clear(&slots)?;
        let arena = session.allocate(Element::Long, self.arena_words, Place::Device)?;
        Ok(self.memory.insert((slots, arena)).clone())
    }

    fn make_room(&mut self, reported: &[u64], sink: Sink) -> Result<()> {
        let is_short = |of| reported[state::SHORTAGES] & of != 0;
        let mut last_cleared = state::SHORTAGES;
        if is_short(SHORT_OF_SLOTS | SHORT_OF_ARENA) {
            let (keys, capacity) = (self.drain(sink)?, self.capacity);
            // Keys that collide fill a part of the table, however large it is.
            let slots = if keys > capacity / 8 { capacity * GROWTH } else { capacity };
            let used = reported[state::ARENA_USED].min(self.arena_words);
            self.resize(slots, self.arena_words.max(used * GROWTH));
            self.arena_words = self.arena_words.max(reported[state::LONGEST_KEY].div_ceil(8));
            last_cleared = state::LONGEST_KEY;
        }
        self.session
            .clear(&self.session.state.part(state::SHORTAGES as u64..last_cleared as u64 + 1))
    }

    fn drain(&mut self, sink: Sink) -> Result<u64> {
        let Some((slots, arena)) = self.memory.take() else { return Ok(0) };
        let span = if self.session.is_gpu() { 4 } else { 64 }.min(self.capacity);
        let collect = Collect {
            session: self.session,
            kernel: &self.session.kernels.drain,
            arguments: fields![&slots.as_bytes(), &arena, self.job.slot_bytes, span],
            key: self.job.key,
            value: self.job.value,
        };
        self.drains += 1;
        let mut keys = 0;
        collect.run(self.capacity / span, &mut |pairs| {
            keys += pairs.rows;
            sink(pairs)
        })?;
        Ok(keys)
    }

    /// Drains the table for the last time. Returns whether each key came out only once.
    pub fn finish(mut self, sink: Sink) -> Result<bool> {
        self.drain(sink)?;
        Ok(self.drains <= 1)
    }
}
