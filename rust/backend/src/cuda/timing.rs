//! Places a timed stream's submissions on the host's clock.
//!
//! The driver gives only the time between two events. A submission therefore starts that long
//! after the one before it ended, and never before the host submitted it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::context::Current;
use super::driver::call;
use super::handles::{Event, RawStream};
use crate::{Result, Span};

pub struct Start {
    event: Event,
    submitted: Instant,
    /// Whether the stream had unreported work, so that the previous end is a recent anchor.
    follows: bool,
}

#[derive(Default)]
pub struct Timing {
    starts: VecDeque<Start>,
    last_end: Option<(Event, Instant)>,
    spare: Vec<Event>,
    spans: VecDeque<Span>,
}

impl Timing {
    pub fn start(&mut self, current: &Current, stream: &RawStream) -> Result<Start> {
        let event = self.spare.pop().map_or_else(|| Event::new(current, true), Ok)?;
        let submitted = Instant::now();
        event.record(current, stream)?;
        Ok(Start { event, submitted, follows: !self.starts.is_empty() })
    }

    pub fn submitted(&mut self, start: Start) {
        self.starts.push_back(start);
    }

    /// Takes the oldest submission's reached `end`, and gives back an event that is free again.
    pub fn finish(&mut self, current: &Current, end: Event) -> Result<Event> {
        let start = self.starts.pop_front().expect("each submission has a start");
        let mut started = start.submitted;
        if let Some((previous, ended)) = self.last_end.take() {
            let gap = if start.follows {
                elapsed(current, &previous, &start.event)?
            } else {
                Duration::ZERO
            };
            started = started.max(ended + gap);
            self.spare.push(previous);
        }
        let span = Span { start: started, end: started + elapsed(current, &start.event, &end)? };
        self.spans.push_back(span);
        self.last_end = Some((end, span.end));
        Ok(start.event)
    }

    pub fn take_span(&mut self) -> Option<Span> {
        self.spans.pop_front()
    }
}

fn elapsed(current: &Current, from: &Event, to: &Event) -> Result<Duration> {
    let mut milliseconds = 0.0;
    // SAFETY: the pointer is to a local, and both events are live.
    unsafe { call!(current, cuEventElapsedTime(&mut milliseconds, from.raw.0, to.raw.0)) }?;
    Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
}
