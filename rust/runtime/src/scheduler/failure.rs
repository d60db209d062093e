//! Why work did not finish, and whether anyone has been told.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_backend::{Error, ErrorKind};

struct Origin {
    error: Error,
    seen: AtomicBool,
    logged: AtomicBool,
}

/// All the work that one error stopped shares it, so that it is reported once.
#[derive(Clone)]
pub struct Failure {
    origin: Arc<Origin>,
    /// How the error came to this work from other work.
    route: Option<&'static str>,
}

impl Failure {
    pub fn new(error: Error) -> Self {
        // Whoever cancelled knows.
        let seen = AtomicBool::new(error.kind == ErrorKind::Cancelled);
        Self {
            origin: Arc::new(Origin { error, seen, logged: AtomicBool::new(false) }),
            route: None,
        }
    }

    pub(super) fn through_after(&self) -> Self {
        Self {
            route: Some("not run, because a request that it waits for did not succeed"),
            ..self.clone()
        }
    }

    pub(super) fn through_bytes(&self) -> Self {
        const ROUTE: &str = "these bytes were to be written by work that did not succeed \
                             (overwrite them, or accept them with clearFailure())";
        Self { route: Some(ROUTE), ..self.clone() }
    }

    /// The error, for a caller who will pass it on to the user.
    pub fn look(&self) -> Error {
        self.mark_seen();
        let error = self.origin.error.clone();
        let Some(route) = self.route else { return error };
        let kind = match error.kind {
            ErrorKind::Lost | ErrorKind::Cancelled => error.kind,
            _ => ErrorKind::Other,
        };
        Error { kind, message: format!("{route}: {error}").into(), ..error }
    }

    pub(super) fn mark_seen(&self) {
        self.origin.seen.store(true, Relaxed);
    }

    pub(super) fn is_seen(&self) -> bool {
        self.origin.seen.load(Relaxed)
    }

    pub(super) fn log_if_unseen(&self) {
        if !self.is_seen() && !self.origin.logged.swap(true, Relaxed) {
            log::warn!("a request failed and nothing looked at its outcome: {}", self.origin.error);
        }
    }
}

/// The failures of one device that may still need reporting.
#[derive(Default)]
pub(super) struct Unseen(Vec<Failure>);

impl Unseen {
    const KEPT: usize = 256;

    pub fn add(&mut self, failure: &Failure) {
        if failure.is_seen()
            || self.0.iter().rev().any(|known| Arc::ptr_eq(&known.origin, &failure.origin))
        {
            return;
        }
        self.0.retain(|known| !known.is_seen());
        // Past the bound a failure is still logged, when its request is released.
        if self.0.len() < Self::KEPT {
            self.0.push(failure.clone());
        }
    }

    pub fn errors(&self) -> Vec<Error> {
        self.0
            .iter()
            .filter(|failure| !failure.is_seen())
            .map(|failure| failure.origin.error.clone())
            .collect()
    }

    pub fn log(&self) {
        self.0.iter().for_each(Failure::log_if_unseen);
    }
}
