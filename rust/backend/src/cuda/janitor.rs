//! Runs the releases that wait for every kernel in the context, and may stall other calls
//! meanwhile, on a thread of their own and preferably while the GPU is idle.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use super::context::{Context, Current};
use crate::Result;

/// A GPU that is never idle still has to give its resources back.
const PATIENCE: Duration = Duration::from_secs(10);

type Release = dyn FnOnce(&Current) -> Result<()> + Send;

struct Chore {
    context: &'static Context,
    deadline: Instant,
    release: Box<Release>,
}

pub fn defer(
    context: &'static Context,
    release: impl FnOnce(&Current) -> Result<()> + Send + 'static,
) {
    static CHORES: LazyLock<Sender<Chore>> = LazyLock::new(|| {
        let (sender, chores) = channel::<Chore>();
        let work = move || chores.into_iter().for_each(Chore::run);
        _ = thread::Builder::new().name("cuprite-janitor".into()).spawn(work);
        sender
    });
    let chore = Chore { context, deadline: Instant::now() + PATIENCE, release: Box::new(release) };
    if CHORES.send(chore).is_err() {
        log::warn!("a GPU resource was not released, because no thread could be started");
    }
}

impl Chore {
    fn run(self) {
        while self.context.busy_streams.load(Ordering::Relaxed) > 0
            && Instant::now() < self.deadline
        {
            thread::sleep(Duration::from_millis(1));
        }
        self.context.release(self.release);
    }
}
