//! The built-in algorithms, on rayon. None waits for other work, so a fixed pool is safe.

mod element;
mod runs;
mod sorts;

use std::f64::consts::TAU;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_wire::algorithm::{Algorithm, Kind, Number, Reduction};
use rayon::prelude::*;

use element::Element;

/// Elements that are worth a task. Fixed, so that float sums do not depend on the cores.
const CHUNK: usize = 1 << 14;

/// Calls a generic function with the element type, after another type argument if there is one.
macro_rules! by_type {
    ($number:expr, $function:ident $(::<$known:ty>)? ($algorithm:expr)) => {
        match $number {
            Number::Int => $function::<$($known,)? i32>($algorithm),
            Number::Long => $function::<$($known,)? i64>($algorithm),
            Number::Float => $function::<$($known,)? f32>($algorithm),
            Number::Double => $function::<$($known,)? f64>($algorithm),
        }
    };
}

pub fn run(algorithm: &Algorithm) {
    by_type!(algorithm.key_type, run_on(algorithm));
}

fn run_on<K: Element>(a: &Algorithm) {
    use runs::reduce_by_key;
    use sorts::sort_pairs;
    match a.kind {
        Kind::Reduce => reduce::<K>(a),
        Kind::InclusiveSum | Kind::ExclusiveSum => scan::<K>(a),
        Kind::Sort => sorts::sort::<K>(a),
        Kind::SortPairs => by_type!(a.value_type, sort_pairs::<K>(a)),
        Kind::TopK => sorts::top::<K>(a),
        Kind::ReduceByKey | Kind::RunLengths => by_type!(a.value_type, reduce_by_key::<K>(a)),
        Kind::Unique => runs::unique::<K>(a),
        Kind::Select => runs::select::<K>(a),
        Kind::Histogram => histogram::<K>(a),
        Kind::Uniform => fill(a, |seed, index| K::uniform(draw(seed, index))),
        Kind::Normal if a.key_type == Number::Float => fill(a, |seed, i| normal(seed, i) as f32),
        Kind::Normal => fill(a, normal),
        Kind::Clock => output(a.out_count, 1)[0] = cuprite_wire::now(),
    }
}

/// One of the running algorithm's arrays.
fn input<'a, T>(address: u64, length: u64) -> &'a [T] {
    // SAFETY: the host has checked the array, and holds back other writers until this has finished.
    unsafe { std::slice::from_raw_parts(address as *const T, length as usize) }
}

/// One of the running algorithm's arrays, or a part of one, that nothing else here refers to.
fn output<'a, T>(address: u64, length: u64) -> &'a mut [T] {
    // SAFETY: as for `input`; the host has also refused outputs that overlap other arrays.
    unsafe { std::slice::from_raw_parts_mut(address as *mut T, length as usize) }
}

/// There is at least one value.
fn fold<T: Element>(values: impl Iterator<Item = T>, reduction: Reduction) -> T {
    values.reduce(|a, b| a.combine(b, reduction)).expect("the host sends no empty array")
}

fn chunk_totals<T: Element>(a: &Algorithm) -> Vec<T::Wide> {
    let chunks = input::<T>(a.keys, a.length).par_chunks(CHUNK);
    chunks.map(|chunk| fold(chunk.iter().map(|x| x.widen()), a.reduction)).collect()
}

fn reduce<T: Element>(a: &Algorithm) {
    output(a.out_keys, 1)[0] = T::narrow(fold(chunk_totals::<T>(a).into_iter(), a.reduction));
}

fn scan<T: Element>(a: &Algorithm) {
    let (mut starts, mut sum) = (chunk_totals::<T>(a), T::Wide::ZERO);
    for total in &mut starts {
        (*total, sum) = (sum, sum.combine(*total, Reduction::Sum));
    }
    let chunks = output::<T>(a.out_keys, a.length).par_chunks_mut(CHUNK);
    chunks.zip(starts).enumerate().for_each(|(index, (chunk, mut sum))| {
        if a.keys != a.out_keys {
            chunk.copy_from_slice(&input(a.keys, a.length)[index * CHUNK..][..chunk.len()]);
        }
        for x in chunk {
            let before = sum;
            sum = sum.combine(x.widen(), Reduction::Sum);
            *x = T::narrow(if a.kind == Kind::InclusiveSum { sum } else { before });
        }
    });
}

fn histogram<T: Element>(a: &Algorithm) {
    output::<u64>(a.out_values, a.out_length).fill(0);
    let counts = input::<AtomicU64>(a.out_values, a.out_length);
    input::<T>(a.keys, a.length).par_chunks(4 * CHUNK).for_each(|chunk| {
        let bins = chunk.iter().filter_map(|x| x.bin(a.parameters, a.out_length));
        if counts.len() > CHUNK {
            return bins.for_each(|bin| _ = counts[bin].fetch_add(1, Relaxed));
        }
        // Threads would fight over so few shared counters.
        let mut own = vec![0; counts.len()];
        bins.for_each(|bin| own[bin] += 1);
        counts.iter().zip(own).for_each(|(count, own)| _ = count.fetch_add(own, Relaxed));
    });
}

fn fill<T: Element>(a: &Algorithm, make: impl Fn(u64, u64) -> T + Sync) {
    let [seed, offset] = a.parameters;
    let elements = output(a.out_keys, a.length).par_iter_mut().with_min_len(CHUNK);
    elements.enumerate().for_each(|(i, x)| *x = make(seed, offset.wrapping_add(i as u64)));
}

/// SplitMix64, which can jump to any place in its sequence.
fn draw(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Box and Muller's transform.
fn normal(seed: u64, index: u64) -> f64 {
    let [u, v] = [0, 1].map(|half| f64::uniform(draw(seed, index << 1 | half)));
    (-2.0 * (1.0 - u).ln()).sqrt() * (TAU * v).cos()
}
