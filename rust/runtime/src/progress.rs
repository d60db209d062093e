//! The thread that notices completions which nobody is polling for.
//!
//! The host language lends it one of its own threads, through [`Progress::next_events`]. It spins
//! briefly after news, then sleeps for a fixed share of the time since, so that a completion is
//! noticed within 1% of its wait. With nothing pending it sleeps until woken.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Device;
use crate::spin::pause;
use crate::sync::{Condvar, Mutex};

const SPIN: Duration = Duration::from_micros(100);
const QUIET_PER_SLEEP: u32 = 128;
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
const LONGEST_SLEEP: Duration = Duration::from_millis(4);

/// When nothing waits, polling only frees memory and finds faults.
const LAZY_SLEEP: Duration = Duration::from_millis(10);

/// Waking this thread would add microseconds to a launch, so it outstays short gaps in the work.
/// The model check wants it to leave as often as it can.
const LINGER: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 50 });

/// Records past this many undelivered ones are dropped.
const MOST_LOG_RECORDS: usize = 1024;

#[derive(Default)]
pub struct Events {
    /// The watchers whose requests have finished.
    pub watchers: Vec<u64>,
    /// [`Progress::take_log`] has something.
    pub logged: bool,
}

struct Enrolled {
    device: Arc<Device>,
    busy_at: Instant,
}

#[derive(Default)]
struct Inbox {
    events: Events,
    log: Vec<(log::Level, String)>,
    newcomers: Vec<Arc<Device>>,
    hurried: bool,
}

impl Inbox {
    fn has_events(&self) -> bool {
        self.events.logged || !self.events.watchers.is_empty()
    }
}

#[derive(Default)]
pub struct Progress {
    inbox: Mutex<Inbox>,
    posted: Condvar,
    enrolled: Mutex<Vec<Enrolled>>,
}

impl Progress {
    fn post(&self, change: impl FnOnce(&mut Inbox)) {
        change(&mut self.inbox.lock());
        self.posted.notify_one();
    }

    pub(crate) fn enroll(&self, device: Arc<Device>) {
        self.post(|inbox| inbox.newcomers.push(device));
    }

    pub(crate) fn hurry(&self) {
        self.post(|inbox| inbox.hurried = true);
    }

    pub(crate) fn notify(&self, watcher: u64) {
        self.post(|inbox| inbox.events.watchers.push(watcher));
    }

    pub fn log(&self, level: log::Level, message: String) {
        self.post(|inbox| {
            if inbox.log.len() < MOST_LOG_RECORDS {
                inbox.log.push((level, message));
                inbox.events.logged = true;
            }
        });
    }

    pub fn take_log(&self) -> Vec<(log::Level, String)> {
        std::mem::take(&mut self.inbox.lock().log)
    }

    /// Drives every device until there is something to deliver. One thread calls it, for ever.
    pub fn next_events(&self) -> Events {
        let mut enrolled = self.enrolled.lock();
        let mut news_at = Instant::now();
        loop {
            let now = Instant::now();
            let (mut urgent, mut spin) = (false, Duration::ZERO);
            enrolled.retain_mut(|Enrolled { device, busy_at }| {
                let demand = device.tend(now - *busy_at >= LINGER, now - news_at < SPIN);
                *busy_at = if demand.pending { now } else { *busy_at };
                urgent |= demand.urgent;
                spin = spin.max(device.info().spin.min(SPIN));
                demand.enrolled
            });
            let mut inbox = self.inbox.lock();
            if inbox.has_events() {
                return std::mem::take(&mut inbox.events);
            }
            let quiet = now - news_at;
            if std::mem::take(&mut inbox.hurried) || !inbox.newcomers.is_empty() {
                enrolled.extend(
                    inbox.newcomers.drain(..).map(|device| Enrolled { device, busy_at: now }),
                );
                news_at = now;
            } else if enrolled.is_empty() {
                self.posted.wait(&mut inbox);
            } else if quiet >= spin {
                let sleep = (quiet / QUIET_PER_SLEEP).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
                self.posted.wait_for(&mut inbox, if urgent { sleep } else { LAZY_SLEEP });
            }
            drop(inbox);
            pause();
        }
    }
}
