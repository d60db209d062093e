//! MapReduce on any device, through the runtime's public API. The kernels are in
//! kernels/include/cuprite/mapreduce.cuh, whose structs the arguments here follow field by field.
//!
//! The input comes in batches. `map` either emits them into columns (`collect`) or combines them in
//! a hash table that is drained into columns when it fills (`table`). Columns are sorted by key,
//! by way of the host if they outgrow the device (`sort`), and then each key is reduced. No step
//! holds more than a share of the memory that was free when the job began (`session`).

mod argument;
mod collect;
mod input;
mod job;
mod output;
mod pairs;
mod run;
mod session;
mod sort;
mod table;
mod tsv;

pub use argument::{Parameter, View};
pub use input::{Input, Text};
pub use job::{Job, Mode};
pub use output::Output;
pub use pairs::{Column, Kind, Pairs, Side, Type};
pub use run::Run;
pub use sort::Order;
