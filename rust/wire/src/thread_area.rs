//! Where a running block's state lies, as offsets from its system thread's thread pointer.
//!
//! A loaded library's thread-locals cost a call at each use, which made plain kernels ten times
//! slower. So the toolchain gives them these fixed offsets instead. They fall in the far, unused
//! end of the thread's stack, and all modules share them, since nothing there outlives a block.

use std::ops::Range;

const MIB: i64 = 1 << 20;

/// Stops the stack from growing into the rest.
pub const GUARD: Range<i64> = -2 * MIB..-MIB;

pub const SCHEDULER: i64 = -3 * MIB;

/// Unused space lies on both sides, so that checked mode knows an access there to be bad.
pub const DYNAMIC_SHARED: i64 = -6 * MIB;

/// Static shared memory, and the prelude's own variables.
pub const STATICS: Range<i64> = -8 * MIB - SLOTS as i64 * SLOT_BYTES..-8 * MIB;

/// In checked mode each static has a slot to itself, and starts [`SLOT_MARGIN`] into it.
pub const SLOTS: usize = 1024;
pub const SLOT_BYTES: i64 = 64 << 10;
pub const SLOT_MARGIN: i64 = 8 << 10;
