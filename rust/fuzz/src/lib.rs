//! Feeds a parser damaged copies of good inputs, as an ordinary test.
//!
//! `CUPRITE_LONG=true` tries a hundred times as many, and `CUPRITE_SEED` picks others.

use std::env;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;

const SHORT_ROUNDS: usize = 2_000;

/// What breaks arithmetic and slicing, in text and in binary.
const EDGES: [&[u8]; 12] = [
    b"0",
    b"65536",
    b"4294967295",
    b"18446744073709551615",
    b"\0\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\n",
    b"\\",
    b"\"",
    "\u{e9}".as_bytes(),
    "\u{2003}".as_bytes(),
];

/// `accepts` must not panic, and says whether the parser took the input. It must take every sample,
/// and some of the rest but not all: otherwise the damage is too heavy or too light to show much.
pub fn bytes(samples: &[impl AsRef<[u8]>], mut accepts: impl FnMut(&[u8]) -> bool) {
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    for sample in &samples {
        assert!(accepts(sample), "a sample is refused: {}", sample.escape_ascii());
    }
    let seed = env::var("CUPRITE_SEED").map_or(1, |seed| seed.parse().expect("a seed is a number"));
    let long = env::var("CUPRITE_LONG").is_ok_and(|value| value == "true");
    let rounds = SHORT_ROUNDS * if long { 100 } else { 1 };
    let (mut random, mut accepted) = (Rng::with_seed(seed), 0);
    for _ in 0..rounds {
        let mut input = samples[random.usize(..samples.len())].to_vec();
        for _ in 0..1 << random.u32(..4) {
            let donor = samples[random.usize(..samples.len())];
            mutate(&mut input, donor, &mut random);
        }
        match panic::catch_unwind(AssertUnwindSafe(|| accepts(&input))) {
            Ok(taken) => accepted += usize::from(taken),
            Err(_) => panic!("with CUPRITE_SEED={seed}, on {}", input.escape_ascii()),
        }
    }
    assert!((1..rounds).contains(&accepted), "{accepted} of {rounds} inputs were accepted");
}

/// As [`bytes`], for a parser of text.
pub fn text(samples: &[&str], mut accepts: impl FnMut(&str) -> bool) {
    bytes(samples, |input| accepts(&String::from_utf8_lossy(input)));
}

fn mutate(input: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let at = random.usize(..=input.len());
    let from = random.usize(..donor.len());
    let borrowed = &donor[from..donor.len().min(from + random.usize(1..32))];
    let piece = match random.u32(..8) {
        0 => return input.truncate(at),
        1 => return drop(input.drain(at..input.len().min(at + borrowed.len()))),
        2 | 3 => vec![random.u8(..)],
        4 => EDGES[random.usize(..EDGES.len())].to_vec(),
        // Deep nesting and long lists.
        5 => borrowed.repeat(1 << random.u32(..8)),
        _ => borrowed.to_vec(),
    };
    // Writing over keeps the offsets of a binary format true.
    let end = if random.bool() { input.len().min(at + piece.len()) } else { at };
    input.splice(at..end, piece);
}
