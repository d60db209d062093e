//! A device-wide algorithm, as both the helper and kernels/algorithms/algorithm.cuh read it.

use serde::{Deserialize, Serialize};

/// Each names the fields of [`Algorithm`] that it uses, beside `key_type` and `length`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// `keys` by `reduction`, into the one element of `out_keys`.
    #[default]
    Reduce,
    /// `keys` into `out_keys`, which may be the same.
    InclusiveSum,
    ExclusiveSum,
    /// `keys` in place, `descending` or not.
    Sort,
    /// The same, stably, moving `values` along. Every NaN key becomes Java's.
    SortPairs,
    /// The first `out_length` of `keys` in that order into `out_keys`, their indices into `out_values`.
    TopK,
    /// For each run of equal `keys`, the key into `out_keys` and the `reduction` of its `values`
    /// into `out_values`; their number into `out_count`.
    ReduceByKey,
    /// The same with no `values`: each is a long 1.
    RunLengths,
    /// The same with no `values` or `out_values`.
    Unique,
    /// The `keys` whose byte in `values` is not 0 into `out_keys`; their number into `out_count`.
    Select,
    /// Counts `keys` into `out_length` longs at `out_values`. `parameters` are the lower and the
    /// upper bound: longs for integer keys, doubles for the others.
    Histogram,
    /// Fills `out_keys`. `parameters` are the seed and the offset.
    Uniform,
    Normal,
    /// The device's nanoseconds into `out_count`.
    Clock,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Number {
    #[default]
    Int,
    Long,
    Float,
    Double,
}

/// As Java's `+`, `Math.min` and `Math.max`.
#[repr(u32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reduction {
    #[default]
    Sum,
    Min,
    Max,
}

/// `length` is not 0, and no output overlaps another array unless its [`Kind`] says so.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Algorithm {
    pub kind: Kind,
    pub key_type: Number,
    pub value_type: Number,
    pub reduction: Reduction,
    pub descending: bool,
    pub length: u64,
    pub keys: u64,
    pub values: u64,
    pub out_keys: u64,
    pub out_values: u64,
    pub out_count: u64,
    pub out_length: u64,
    pub parameters: [u64; 2],
    pub scratch: u64,
    pub scratch_bytes: u64,
}

const _: () = assert!(size_of::<Algorithm>() == 112, "algorithm.cuh has the same layout");

impl Algorithm {
    /// The helper sorts ranks with their indices, and moves one array at a time through a copy.
    pub fn helper_scratch_bytes(&self) -> u64 {
        match self.kind {
            Kind::SortPairs => 24 * self.length,
            Kind::TopK => 16 * self.length,
            _ => 0,
        }
    }
}
