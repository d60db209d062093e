//! Shuttle's locks, with the methods of parking_lot's that the core uses.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

#[derive(Default)]
pub struct Mutex<T>(shuttle::sync::Mutex<T>);

pub struct Guard<'a, T> {
    mutex: &'a Mutex<T>,
    inner: Option<shuttle::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        Guard { mutex: self, inner: Some(self.0.lock().unwrap()) }
    }

    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        self.0.try_lock().ok().map(|inner| Guard { mutex: self, inner: Some(inner) })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.inner.as_ref().unwrap()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.inner.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn wait<T>(&self, guard: &mut Guard<T>) {
        guard.inner = Some(self.0.wait(guard.inner.take().unwrap()).unwrap());
    }

    /// Shuttle has no clock, so the time runs out after any number of other threads' steps.
    pub fn wait_for<T>(&self, guard: &mut Guard<T>, _: Duration) {
        guard.inner = None;
        shuttle::thread::yield_now();
        guard.inner = guard.mutex.lock().inner;
    }
}
