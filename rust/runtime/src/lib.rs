//! Buffers, queues, requests and programs on any device.

pub mod program;
