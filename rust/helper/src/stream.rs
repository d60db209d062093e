//! One thread for each stream, so that the system's scheduler keeps streams independent.

use std::sync::atomic::Ordering::Relaxed;

use cuprite_wire::{Record, Ring, SPANS};

use crate::launch::Launcher;
use crate::{access, address_space, device, fault, modules, transfer, workers};

pub fn start(index: u32) {
    workers::spawn("stream", move || {
        Stream { ring: device().control.ring(index), launcher: Launcher::default(), clock: None }
            .serve()
    });
}

struct Stream {
    ring: &'static Ring,
    launcher: Launcher,
    /// When the running submission began, if it is timed.
    clock: Option<u64>,
}

impl Stream {
    fn serve(&mut self) -> ! {
        let mut bytes = Vec::new();
        loop {
            self.ring.read(&mut bytes);
            let mut rest = &bytes[..];
            loop {
                match postcard::take_from_bytes(rest) {
                    Ok((record, after)) => {
                        self.run(record);
                        rest = after;
                    }
                    Err(postcard::Error::DeserializeUnexpectedEnd) => break,
                    Err(_) => fault::end("a kernel overwrote the CPU device's own memory"),
                }
            }
            bytes.drain(..bytes.len() - rest.len());
        }
    }

    fn run(&mut self, record: Record) {
        match record {
            Record::Launch(launch) => self.launcher.run(launch),
            Record::Copy { source, target, bytes } => transfer::copy(source, target, bytes),
            Record::Fill { target, count, pattern, width } => {
                transfer::fill(target, count, pattern, width);
            }
            Record::Algorithm(algorithm) => crate::algorithms::run(&algorithm),
            Record::Wait { stream, tick } => device().control.ring(stream).finished.wait_for(tick),
            Record::StartClock => self.clock = Some(cuprite_wire::now()),
            Record::Finish => self.finish(),
            Record::StartStream(index) => start(index),
            Record::Map { range, pinned } => address_space::map(range, pinned),
            Record::Unmap(range) => address_space::unmap(range),
            Record::Discard(range) => address_space::discard(range),
            Record::Allocated { buffer, .. } if device().checked => access::allocated(buffer),
            Record::Allocated { buffer, fenced } => address_space::fence(buffer, fenced),
            Record::Freed(address) => access::freed(address),
            Record::Unload(handle) => modules::unload(handle),
        }
    }

    fn finish(&mut self) {
        let tick = self.ring.finished.get() + 1;
        if let Some(start) = self.clock.take() {
            let end = cuprite_wire::now();
            self.ring.spans_taken.wait_for(tick.saturating_sub(SPANS));
            let span = self.ring.span(tick);
            span[0].store(start, Relaxed);
            span[1].store(end, Relaxed);
        }
        self.ring.finished.set(tick);
    }
}
