//! The devices Cuprite runs on, behind one trait.
//!
//! A backend does what it is told and holds no policy. It trusts its caller, the runtime, to have
//! checked every address, size and argument, and to keep memory alive while a stream uses it.

mod commands;
pub mod compile;
pub mod cpu;
pub mod cuda;
mod device;
mod error;
mod module;
pub mod platform;
pub mod probe;

pub use commands::{Commands, Extent, Grid, Launch, Op};
pub use cuprite_wire::algorithm;
pub use device::{
    Address, Backend, DeviceInfo, Fence, Limits, Memory, MemoryInfo, Progress, Span, Stream, Tick,
};
pub use error::{Error, ErrorKind, Result};
pub use module::{Function, FunctionAttributes, Module, Variable};
