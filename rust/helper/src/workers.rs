//! Threads that help streams with large commands.
//!
//! This is not a fixed pool such as rayon's: a kernel may spin until another stream or block has
//! run, so a request for help must never wait for a busy thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cuprite_wire::Counter;
use parking_lot::{Condvar, Mutex};

use crate::{device, fault, thread_area};

/// How long a thread beyond one for each core stays, with its stacks, for more work.
const LINGER: Duration = Duration::from_secs(2);

pub trait Job: Send + Sync {
    /// Does parts of the job until none is left to take.
    fn work(self: Arc<Self>);
}

struct Pool {
    invitations: VecDeque<Arc<dyn Job>>,
    /// Threads that are waiting, or starting.
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { invitations: VecDeque::new(), idle: 0 });
static INVITED: Condvar = Condvar::new();

/// Starts a thread that can run kernels.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) {
    let builder =
        std::thread::Builder::new().name(name.into()).stack_size(thread_area::STACK_BYTES);
    let started = builder.spawn(|| {
        thread_area::prepare();
        let _stack = fault::SignalStack::install();
        body();
    });
    if let Err(error) = started {
        fault::end(&format!("the CPU device could not start a thread: {error}"));
    }
}

/// Has `count` more threads join the job.
pub fn invite(job: Arc<dyn Job>, count: usize) {
    let mut pool = POOL.lock();
    pool.invitations.extend(std::iter::repeat_n(job, count));
    let missing = pool.invitations.len().saturating_sub(pool.idle);
    pool.idle += missing;
    drop(pool);
    (missing..count).for_each(|_| _ = INVITED.notify_one());
    (0..missing).for_each(|_| spawn("worker", serve));
}

/// Withdraws the invitations that no thread took in time.
pub fn withdraw<J: Job>(job: &Arc<J>) {
    POOL.lock().invitations.retain(|other| !std::ptr::addr_eq(&**other, &**job));
}

fn serve() {
    let mut pool = POOL.lock();
    loop {
        if let Some(job) = pool.invitations.pop_front() {
            pool.idle -= 1;
            parking_lot::MutexGuard::unlocked(&mut pool, || job.work());
            pool.idle += 1;
        } else if pool.idle <= device().cores {
            INVITED.wait(&mut pool);
        } else if INVITED.wait_for(&mut pool, LINGER).timed_out() && pool.invitations.is_empty() {
            pool.idle -= 1;
            return;
        }
    }
}

/// Calls `body` with each number below `count`, on all cores.
pub fn for_each(count: u64, body: impl Fn(u64) + Send + Sync + 'static) {
    let job = Arc::new(Loop { count, next: AtomicU64::new(0), done: Counter::default(), body });
    invite(job.clone(), device().cores.min(count as usize) - 1);
    job.clone().work();
    withdraw(&job);
    job.done.wait_for(count);
}

struct Loop<F> {
    count: u64,
    next: AtomicU64,
    done: Counter,
    body: F,
}

impl<F: Fn(u64) + Send + Sync> Job for Loop<F> {
    fn work(self: Arc<Self>) {
        let taken = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        let done = taken.take_while(|index| *index < self.count).map(&self.body).count();
        self.done.add(done as u64);
    }
}
