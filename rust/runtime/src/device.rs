//! One opened device: its scheduler's lock, and its life from opening to closing.

use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cuprite_backend::{Backend, DeviceInfo, Error, Result, error};
use parking_lot::RwLock;

use crate::brief_lock::BriefLock;
use crate::ledger::Ledger;
use crate::progress::Progress;
use crate::scheduler::{Effect, Failure, Holdup, LaneId, RequestId, Scheduler};
use crate::spin::block_until;
use crate::staging::Staging;
use crate::workers::{ThreadScope, Workers};
use crate::{guarded, handles};

/// The threads that all devices share.
pub struct Runtime {
    pub progress: Progress,
    pub workers: Arc<Workers>,
}

impl Runtime {
    pub fn new(scope: ThreadScope) -> Arc<Self> {
        Arc::new(Self { progress: Progress::default(), workers: Workers::new(scope) })
    }

    /// Keeps the host language's threads from idling in here. Everything goes on working.
    pub fn prepare_for_exit(&self) {
        self.progress.stop_sleeping();
        self.workers.dismiss_idle();
    }
}

/// What closing gives back.
#[derive(Clone)]
pub(crate) struct Resources {
    pub backend: Arc<dyn Backend>,
    pub staging: Arc<Staging>,
}

/// What a device needs of the progress thread.
pub(crate) struct Demand {
    pub pending: bool,
    pub urgent: bool,
    pub enrolled: bool,
    /// A thread is busy submitting, and visits would only slow it.
    pub crowded: bool,
}

/// A closed device still answers for its requests.
pub struct Device {
    id: u64,
    info: DeviceInfo,
    this: std::sync::Weak<Self>,
    runtime: Arc<Runtime>,
    resources: RwLock<Option<Resources>>,
    scheduler: BriefLock<Scheduler>,
    pub(crate) ledger: Arc<Ledger>,
}

impl Device {
    pub fn open(runtime: Arc<Runtime>, backend: Arc<dyn Backend>) -> Result<Arc<Self>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let (info, ledger) = (backend.info().clone(), Arc::new(Ledger::default()));
        ledger.limit.store(info.total_bytes, Relaxed);
        let direct = [backend.new_stream(false)?, backend.new_stream(false)?];
        let scheduler = BriefLock::new(Scheduler::new(ledger.clone(), direct));
        let staging = Staging::new(backend.clone(), runtime.workers.clone(), ledger.clone());
        let resources = RwLock::new(Some(Resources { backend, staging }));
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Ok(Arc::new_cyclic(|this| Self {
            id,
            info,
            this: this.clone(),
            runtime,
            resources,
            scheduler,
            ledger,
        }))
    }

    /// Unique in this process.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub(crate) fn arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed device is alive")
    }

    /// Fails if the device is closed or lost.
    pub fn backend(&self) -> Result<Arc<dyn Backend>> {
        self.with_scheduler(|scheduler| {
            // The caller may want memory that finished work still holds.
            scheduler.catch_up();
            scheduler.require_open()
        })?;
        Ok(self.resources()?.backend)
    }

    /// There until closing has finished, for the work that it waits for.
    pub(crate) fn resources(&self) -> Result<Resources> {
        self.resources.read().clone().ok_or_else(|| error!(State, "the device is closed"))
    }

    #[inline]
    pub(crate) fn with_scheduler<T>(&self, act: impl FnOnce(&mut Scheduler) -> T) -> T {
        self.use_scheduler(self.scheduler.lock(), act)
    }

    /// For pollers, who must not make a thread that is submitting wait in line behind them.
    #[inline]
    pub(crate) fn try_with_scheduler<T>(&self, act: impl FnOnce(&mut Scheduler) -> T) -> Option<T> {
        self.scheduler.lock_if_unwanted().map(|scheduler| self.use_scheduler(scheduler, act))
    }

    /// Whether threads are in line for the scheduler.
    pub(crate) fn is_contended(&self) -> bool {
        self.scheduler.is_wanted()
    }

    #[inline]
    fn use_scheduler<T>(
        &self,
        mut scheduler: impl std::ops::DerefMut<Target = Scheduler>,
        act: impl FnOnce(&mut Scheduler) -> T,
    ) -> T {
        let result = act(&mut scheduler);
        scheduler.advance();
        let enroll = !scheduler.enrolled && scheduler.has_pending();
        let is_due = !(scheduler.effects.is_empty() && scheduler.signals.is_empty());
        if enroll || scheduler.hurry || is_due {
            self.follow_up(scheduler, enroll);
        }
        result
    }

    /// Does what the scheduler has left to be done outside its lock.
    #[inline(never)]
    fn follow_up(&self, mut scheduler: impl std::ops::DerefMut<Target = Scheduler>, enroll: bool) {
        scheduler.enrolled |= enroll;
        let hurry = std::mem::take(&mut scheduler.hurry) && scheduler.is_urgent();
        let effects = std::mem::take(&mut scheduler.effects);
        let signals = std::mem::take(&mut scheduler.signals);
        drop(scheduler);
        if enroll {
            self.runtime.progress.enroll(self.arc());
        } else if hurry {
            self.runtime.progress.hurry();
        }
        effects.into_iter().for_each(|effect| self.carry_out(effect));
        if !signals.is_empty() {
            self.runtime.progress.notify(&signals);
        }
    }

    fn carry_out(&self, effect: Effect) {
        match effect {
            Effect::Run(request, task, work) => {
                let device = self.arc();
                self.runtime.workers.spawn(move || {
                    let result = guarded(task).map(Some).map_err(Failure::new);
                    // The request may have been failed meanwhile, so the worker held its bytes.
                    drop(work);
                    device.with_scheduler(|scheduler| scheduler.resolve(request, result));
                });
            }
            Effect::Resolve(follower, failure) => follower.resolve(failure),
            Effect::Abandon(mut streams, in_use) => self.runtime.workers.spawn(move || {
                block_until(Duration::ZERO, || {
                    streams.retain(|stream| !stream.is_abandoned_work_done());
                    streams.is_empty()
                });
                drop(in_use);
            }),
        }
    }

    /// The progress thread's visit. It leaves for good if `may_leave` and nothing is pending.
    pub(crate) fn tend(&self, may_leave: bool, spinning: bool) -> Demand {
        let fault = if spinning { None } else { self.fault() };
        let visit = |scheduler: &mut Scheduler| {
            let crowded = if spinning {
                scheduler.poll_quiet_lanes()
            } else {
                scheduler.poll_despite(fault);
                false
            };
            scheduler.advance();
            let pending = scheduler.has_pending();
            scheduler.enrolled = pending || !may_leave;
            let demand = Demand {
                pending,
                urgent: scheduler.is_urgent(),
                enrolled: scheduler.enrolled,
                crowded,
            };
            (demand, scheduler.sweep_closing_lanes())
        };
        let visited = if spinning {
            self.try_with_scheduler(visit)
        } else {
            Some(self.with_scheduler(visit))
        };
        let Some((demand, closing)) = visited else {
            return Demand { pending: true, urgent: true, enrolled: true, crowded: true };
        };
        self.fail_gated(closing);
        demand
    }

    /// Whether some work is under way that will finish without the user's help.
    pub(crate) fn is_running(&self) -> bool {
        self.with_scheduler(|scheduler| {
            scheduler.poll();
            scheduler.advance();
            scheduler.is_running()
        })
    }

    fn fault(&self) -> Option<Error> {
        self.resources.read().as_ref().and_then(|resources| resources.backend.fault())
    }

    pub fn is_lost(&self) -> bool {
        let fault = self.fault();
        self.with_scheduler(|scheduler| {
            scheduler.poll_despite(fault);
            scheduler.is_lost()
        })
    }

    /// Fails everything at once, and stops running kernels where the device can.
    pub fn abort(&self) {
        self.with_scheduler(|scheduler| {
            scheduler.lose(error!(Lost, "the device was aborted; open another"))
        });
        if let Ok(resources) = self.resources() {
            resources.backend.shut_down();
        }
    }

    /// While paused, queues start nothing. Blocking calls still run, and closing ends the pause.
    pub fn set_paused(&self, paused: bool) {
        self.with_scheduler(|scheduler| scheduler.set_paused(paused));
    }

    pub fn unseen_failures(&self) -> Vec<Error> {
        self.with_scheduler(|scheduler| {
            scheduler.poll();
            scheduler.unseen_failures()
        })
    }

    /// Takes closing as far as it goes without waiting, and returns a request to wait for before
    /// calling again. The work finishes whether or not anyone does.
    pub fn close(&self) -> Option<RequestId> {
        let closing = self.with_scheduler(|scheduler| {
            scheduler.poll();
            scheduler.begin_closing();
            scheduler.sweep_closing_lanes()
        });
        self.fail_gated(closing);
        let pending = self.with_scheduler(|scheduler| scheduler.any_pending());
        if pending.is_none() {
            self.with_scheduler(Scheduler::end);
            let resources = self.resources.write().take();
            drop(handles::remove_owned_by(self.id));
            resources.inspect(|resources| resources.backend.shut_down());
        }
        pending
    }

    /// As [`Self::close`], for one lane.
    pub(crate) fn close_lane(&self, lane: LaneId) -> Option<RequestId> {
        let closing = self.with_scheduler(|scheduler| {
            scheduler.poll();
            scheduler.begin_closing_lane(lane);
            scheduler.sweep_closing_lanes()
        });
        self.fail_gated(closing);
        self.with_scheduler(|scheduler| scheduler.last_pending_in(lane))
    }

    /// Fails the requests at the head of closing lanes for as long as a gate holds them up.
    fn fail_gated(&self, mut heads: Vec<RequestId>) {
        // One failure for all of them, so that it is logged once.
        let failure = LazyCell::new(|| {
            Failure::new(error!(
                Other,
                "not run: its queue was closed while it waited for an open UserRequest"
            ))
        });
        loop {
            heads.retain(|&request| self.is_gated(request));
            if heads.is_empty() {
                return;
            }
            heads = self.with_scheduler(|scheduler| {
                // One at a time, since failing the oldest may free the others.
                scheduler.fail_oldest(&heads, &failure);
                scheduler.advance();
                scheduler.sweep_closing_lanes()
            });
        }
    }

    /// Whether the request cannot move until an open user request is resolved.
    pub(crate) fn is_gated(&self, mut request: RequestId) -> bool {
        let mut device = self.arc();
        loop {
            match device.with_scheduler(|scheduler| scheduler.holdup(request)) {
                Holdup::Work => return false,
                Holdup::Gate => return true,
                Holdup::Remote(leader) => {
                    let Some(other) = leader.device.upgrade() else { return false };
                    (device, request) = (other, leader.request);
                }
            }
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.scheduler.get_mut().log_unseen_failures();
        self.resources.get_mut().take().inspect(|resources| resources.backend.shut_down());
    }
}
