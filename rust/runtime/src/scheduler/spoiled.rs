//! The bytes of a buffer that failed or cancelled work was to write.
//!
//! Work can be cancelled long before its turn, so each mark carries its request's order and
//! affects only later requests.

use std::ops::Range;

use rangemap::RangeMap;
use smallvec::{SmallVec, smallvec};

use super::Failure;

#[derive(Clone)]
struct Mark {
    /// The orders of the requests that may not read these bytes.
    affects: Range<u64>,
    failure: Failure,
}

/// A request fails once, so its order stands for its failure.
impl PartialEq for Mark {
    fn eq(&self, other: &Self) -> bool {
        self.affects == other.affects
    }
}

impl Eq for Mark {}

type Marks = SmallVec<[Mark; 1]>;

/// `is_held_between` below says whether any request between two orders is still to use the buffer.
/// It lets marks that no longer make a difference go.
#[derive(Default)]
pub(super) struct Spoiled {
    bytes: RangeMap<u64, Marks>,
}

impl Spoiled {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn spoil(
        &mut self,
        range: Range<u64>,
        order: u64,
        failure: &Failure,
        is_held_between: impl Fn(u64, u64) -> bool,
    ) {
        let new = Mark { affects: order..u64::MAX, failure: failure.clone() };
        let sound: Vec<_> = self.bytes.gaps(&range).collect();
        self.edit(&range, |marks| {
            marks.retain(|mark| match mark.affects {
                Range { start, end: u64::MAX } => {
                    is_held_between(order.min(start), order.max(start))
                }
                Range { start, end } => is_held_between(start, end),
            });
            marks.push(new.clone());
        });
        self.bytes.extend(sound.into_iter().map(|part| (part, smallvec![new.clone()])));
    }

    /// Why the request of this order may not read `range`.
    pub fn obstacle(&self, range: &Range<u64>, order: u64) -> Option<&Failure> {
        let mut marks = self.bytes.overlapping(range).flat_map(|(_, marks)| marks);
        marks.find(|mark| mark.affects.contains(&order)).map(|mark| &mark.failure)
    }

    /// The request of this order has replaced `range`. Every earlier reader has started.
    pub fn replace(&mut self, range: &Range<u64>, order: u64) {
        self.edit(range, |marks| marks.retain(|mark| mark.affects.start >= order));
    }

    /// Requests from this order, the next, on may read `range`. Earlier ones still held may not.
    pub fn accept(
        &mut self,
        range: &Range<u64>,
        order: u64,
        is_held_between: impl Fn(u64, u64) -> bool,
    ) {
        self.edit(range, |marks| {
            marks.retain(|mark| {
                mark.failure.mark_seen();
                mark.affects.end = mark.affects.end.min(order);
                is_held_between(mark.affects.start, mark.affects.end)
            })
        });
    }

    /// Changes the marks of each spoiled part of `range`.
    fn edit(&mut self, range: &Range<u64>, change: impl Fn(&mut Marks)) {
        let clip = |part: &Range<u64>| part.start.max(range.start)..part.end.min(range.end);
        let parts = self.bytes.overlapping(range).map(|(part, marks)| (clip(part), marks.clone()));
        for (part, mut marks) in parts.filter(|part| !part.0.is_empty()).collect::<Vec<_>>() {
            change(&mut marks);
            if marks.is_empty() { self.bytes.remove(part) } else { self.bytes.insert(part, marks) }
        }
    }
}
