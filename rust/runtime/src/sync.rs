//! The locks of the completion core. Unit tests swap in Shuttle's, to explore their schedules.

#[cfg(test)]
pub use crate::model_check::locks::{Condvar, Mutex};
#[cfg(not(test))]
pub use parking_lot::{Condvar, Mutex};
