pub mod locks {
    pub use parking_lot::{Condvar, Mutex};
}
