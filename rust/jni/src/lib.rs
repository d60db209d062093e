//! Cuprite's JNI entry points. They convert arguments and map errors and panics, nothing else.

// Each entry point has the name and the parameters of its Java declaration.
#![allow(non_snake_case, clippy::too_many_arguments)]

#[macro_use]
mod call;

mod algorithms;
mod buffers;
mod commands;
mod devices;
mod events;
mod files;
mod host_ends;
mod mapreduce;
mod objects;
mod probe;
mod programs;
mod queues;
mod requests;
mod vm;
