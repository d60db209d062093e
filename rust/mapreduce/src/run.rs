//! One run of a job, on a thread of its own, behind a request.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cuprite_runtime::{Device, RequestId, Result, error, guarded};
use parking_lot::Mutex;

use crate::argument::fields;
use crate::collect::{Collect, Sink};
use crate::job::Mode;
use crate::output::Keeper;
use crate::session::{Session, state};
use crate::sort::Sorter;
use crate::table::Table;
use crate::{Input, Job, Order, Output};

/// In bytes or records of the input. The total is 0 while it is unknown.
#[derive(Default)]
pub(crate) struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    pub fn expect(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    pub fn advance(&self, by: u64) {
        self.done.fetch_add(by, Relaxed);
    }
}

/// Dropping it drops the result, now or when it comes.
pub struct Run {
    /// Cancelling it stops the job at its next launch. The caller releases it.
    pub request: RequestId,
    progress: Arc<Progress>,
    output: Mutex<Option<Output>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Run {
    /// With `merging`, the input's pairs stand for what `map` emits.
    pub fn start(job: Job, input: Input, merging: bool) -> Result<Arc<Self>> {
        match job.mode {
            _ if !merging => input.require_mapped_by(&job)?,
            Mode::MapOnly => {
                return Err(error!(Argument, "the job only maps, so it has nothing to merge by"));
            }
            _ => input.require_pairs(&job, job.key, job.value)?,
        }
        let (device, progress) = (job.device.clone(), Arc::<Progress>::default());
        let request = device.new_gate()?;
        let run = Arc::new(Self {
            request,
            progress: progress.clone(),
            output: Mutex::default(),
            thread: Mutex::default(),
        });
        let this = Arc::downgrade(&run);
        let life = move || {
            let output = guarded(|| execute(&job, &input, merging, request, &progress));
            // The buffers are back by the time that the request ends.
            let device = job.device.clone();
            drop((input, job));
            Self::conclude(&this, &device, request, output);
        };
        let workers = device.runtime().workers.clone();
        match thread::Builder::new().name("cuprite-job".into()).spawn(move || workers.enlist(life))
        {
            Ok(thread) => *run.thread.lock() = Some(thread),
            Err(cause) => {
                _ = device.resolve(
                    request,
                    Some(error!(Other, "the job's thread could not start: {cause}")),
                )
            }
        }
        Ok(run)
    }

    fn conclude(this: &Weak<Self>, device: &Device, request: RequestId, output: Result<Output>) {
        let error = output.as_ref().err().cloned();
        let run = this.upgrade();
        run.iter().zip(output).for_each(|(run, output)| *run.output.lock() = Some(output));
        if !device.resolve(request, error) {
            run.inspect(|run| drop(run.take()));
        }
    }

    /// How much of the input is behind it, and how much there is, if that is known.
    pub fn progress(&self) -> (u64, Option<u64>) {
        let total = self.progress.total.load(Relaxed);
        (self.progress.done.load(Relaxed), (total > 0).then_some(total))
    }

    /// The result, once, after the request has succeeded.
    pub fn take(&self) -> Option<Output> {
        self.output.lock().take()
    }

    /// After the request has ended, waits until the job has given its memory back. One that is
    /// held up by a long kernel does so later.
    pub fn join(&self) {
        let deadline = Instant::now() + Duration::from_secs(2);
        let Some(thread) = self.thread.lock().take() else { return };
        while !thread.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

fn execute(
    job: &Job,
    input: &Input,
    merging: bool,
    gate: RequestId,
    progress: &Progress,
) -> Result<Output> {
    let session = &Session::new(&job.device, &job.kernels, Some(gate))?;
    let (mut keeper, mut sorter) = (Keeper::default(), Sorter::new(session, Order::BY_KEY));
    let keep: Sink = &mut |pairs| keeper.push(session, pairs);
    let emitted: Sink =
        &mut |pairs| if job.mode == Mode::MapOnly { keep(pairs) } else { sorter.push(pairs) };

    let mut finished = job.mode == Mode::Group;
    let files = if merging {
        for mut part in input.parts().iter().cloned() {
            // The job's own types decide the order.
            (part.keys.cell, part.values.cell) = (job.key, job.value);
            emitted(part)?;
        }
        input.files()
    } else if job.slot_bytes > 0 {
        let mut table = Table::new(session, job);
        let files =
            input.each_batch(session, job, progress, &mut |batch| table.map(batch, emitted))?;
        finished = table.finish(emitted)?;
        files
    } else {
        input.each_batch(session, job, progress, &mut |batch| {
            let (kernel, arguments) =
                (&*job.kernels.map, fields![batch.source.clone(), job.fields()]);
            Collect { session, kernel, arguments, key: job.key, value: job.value }
                .run(batch.units, emitted)
        })?
    };

    sorter.finish(&mut |pairs| {
        if finished {
            return keep(pairs);
        }
        let (kernel, arguments) = (&*job.kernels.finish, fields![&pairs, job.fields()]);
        Collect { session, kernel, arguments, key: job.out_key, value: job.out_value }
            .run(pairs.rows, keep)
    })?;
    let counters = session.read_state()?.split_off(state::COUNTERS);
    Ok(Output { job: job.with_no_fields(), files, counters, parts: keeper.parts })
}
