//! The bytes of a buffer that failed or cancelled work was to write.
//!
//! Work can be cancelled long before its turn, so each mark carries its request's order and
//! affects only later requests.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeMap;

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

/// In their requests' order. There are many only while held requests lie between them.
type Marks = Vec<Mark>;

/// Up to this many marks are swept at each failure, so that neighbouring bytes end up alike.
const FEW_MARKS: usize = 8;

/// `is_held_between` below says whether any request between two orders is still to use the buffer.
/// It lets marks that no longer make a difference go.
#[derive(Default)]
pub(super) struct Spoiled {
    bytes: RangeMap<u64, Arc<Marks>>,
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
            marks.insert(count_before(marks, order), new.clone());
            if marks.len() <= FEW_MARKS {
                sweep(marks, &is_held_between);
            } else if marks.len() == marks.capacity() {
                sweep(marks, &is_held_between);
                marks.reserve(marks.len());
            }
        });
        self.bytes.extend(sound.into_iter().map(|part| (part, Arc::new(vec![new.clone()]))));
    }

    /// Why the request of this order may not read `range`.
    pub fn obstacle(&self, range: &Range<u64>, order: u64) -> Option<&Failure> {
        let parts = self.bytes.overlapping(range);
        let mut earlier =
            parts.flat_map(|(_, marks)| marks[..count_before(marks, order)].iter().rev());
        earlier.find(|mark| order < mark.affects.end).map(|mark| &mark.failure)
    }

    /// The request of this order has replaced `range`. Every earlier reader has started.
    pub fn replace(&mut self, range: &Range<u64>, order: u64) {
        self.edit(range, |marks| drop(marks.drain(..count_before(marks, order))));
    }

    /// Requests from this order, the next, on may read `range`. Earlier ones still held may not.
    pub fn accept(
        &mut self,
        range: &Range<u64>,
        order: u64,
        is_held_between: impl Fn(u64, u64) -> bool,
    ) {
        self.edit(range, |marks| {
            for mark in marks.iter_mut() {
                mark.failure.mark_seen();
                mark.affects.end = mark.affects.end.min(order);
            }
            sweep(marks, &is_held_between);
        });
    }

    /// Changes the marks of each spoiled part of `range`.
    fn edit(&mut self, range: &Range<u64>, change: impl Fn(&mut Marks)) {
        let clip = |part: &Range<u64>| part.start.max(range.start)..part.end.min(range.end);
        let parts = self.bytes.overlapping(range).map(|(part, marks)| (clip(part), marks.clone()));
        for (part, mut marks) in parts.filter(|part| !part.0.is_empty()).collect::<Vec<_>>() {
            // Out of the map, they are copied only if other bytes share them.
            self.bytes.remove(part.clone());
            change(Arc::make_mut(&mut marks));
            if !marks.is_empty() {
                self.bytes.insert(part, marks);
            }
        }
    }
}

fn count_before(marks: &[Mark], order: u64) -> usize {
    marks.partition_point(|mark| mark.affects.start < order)
}

/// Drops each mark that affects no request, or none that a later mark does not.
fn sweep(marks: &mut Marks, is_held_between: impl Fn(u64, u64) -> bool) {
    let mut later = None;
    marks.reverse();
    marks.retain(|mark| match mark.affects {
        Range { start, end: u64::MAX } => {
            later.replace(start).is_none_or(|later| is_held_between(start, later))
        }
        Range { start, end } => is_held_between(start, end),
    });
    marks.reverse();
}
