//! Buffers, queues, requests and programs on any device.
