//! The bytes of a buffer that failed or cancelled work was to write.
//!
//! Work can be cancelled long before its turn, so each mark carries its request's order and
//! affects only later requests.

use std::ops::Range;

use super::Failure;
use crate::buffer::overlap;

#[derive(Clone)]
struct Mark {
    range: Range<u64>,
    /// The orders of the requests that may not read these bytes.
    affects: Range<u64>,
    failure: Failure,
}

#[derive(Default)]
pub(super) struct Spoiled {
    marks: Vec<Mark>,
}

impl Spoiled {
    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// `is_held_between` says whether any request between two orders is still to use the buffer.
    /// If none is, two marks on the same bytes are as good as one, which keeps their number down.
    pub fn spoil(
        &mut self,
        range: Range<u64>,
        order: u64,
        failure: &Failure,
        is_held_between: impl Fn(u64, u64) -> bool,
    ) {
        let mut from = order;
        self.marks.retain(|mark| {
            if mark.affects.end != u64::MAX {
                return is_held_between(mark.affects.start, mark.affects.end);
            }
            let other = mark.affects.start;
            let merges =
                mark.range == range && !is_held_between(order.min(other), order.max(other));
            from = if merges { from.min(other) } else { from };
            !merges
        });
        self.marks.push(Mark { range, affects: from..u64::MAX, failure: failure.clone() });
    }

    /// Why the request of this order may not read `range`, once it has itself written `replaced`.
    pub fn obstacle(
        &self,
        range: &Range<u64>,
        order: u64,
        replaced: &[Range<u64>],
    ) -> Option<&Failure> {
        let is_obstacle = |mark: &&Mark| {
            if !mark.affects.contains(&order) || !overlap(&mark.range, range) {
                return false;
            }
            let (mut start, end) =
                (mark.range.start.max(range.start), mark.range.end.min(range.end));
            while let Some(covering) = replaced.iter().find(|part| part.contains(&start)) {
                start = covering.end;
            }
            start < end
        };
        self.marks.iter().find(is_obstacle).map(|mark| &mark.failure)
    }

    /// The request of this order has replaced `range`. Every earlier reader has started.
    pub fn replace(&mut self, range: &Range<u64>, order: u64) {
        self.cut(range, order, |_| None);
    }

    /// Requests from this order on may read `range`. Earlier ones that are still held may not.
    pub fn accept(&mut self, range: &Range<u64>, order: u64) {
        self.cut(range, order, |mark| {
            mark.failure.mark_seen();
            Some(Mark { affects: mark.affects.start..mark.affects.end.min(order), ..mark })
        });
    }

    /// Passes the parts inside `range` of marks older than `order` through `inside`.
    fn cut(&mut self, range: &Range<u64>, order: u64, inside: impl Fn(Mark) -> Option<Mark>) {
        let hit: Vec<_> = self
            .marks
            .extract_if(.., |mark| mark.affects.start < order && overlap(&mark.range, range))
            .collect();
        for mark in hit {
            let part =
                |range: Range<u64>| (!range.is_empty()).then(|| Mark { range, ..mark.clone() });
            let middle = mark.range.start.max(range.start)..mark.range.end.min(range.end);
            self.marks.extend(part(mark.range.start..middle.start));
            self.marks.extend(part(middle.end..mark.range.end));
            self.marks.extend(part(middle).and_then(&inside));
        }
    }
}
