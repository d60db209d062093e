//! The algorithms whose output has a length that depends on the data.

use cuprite_wire::algorithm::{Algorithm, Kind};
use rayon::prelude::*;

use super::{CHUNK, Element, fold, input, output};

/// Calls `emit` with each kept index and its place among the kept, and stores their number.
fn compact(a: &Algorithm, keeps: impl Fn(usize) -> bool + Sync, emit: impl Fn(usize, u64) + Sync) {
    let length = a.length as usize;
    let kept =
        |chunk: usize| (chunk * CHUNK..length.min((chunk + 1) * CHUNK)).filter(|&i| keeps(i));
    let chunks = (0..length.div_ceil(CHUNK)).into_par_iter();
    let mut starts: Vec<u64> = chunks.map(|chunk| kept(chunk).count() as u64).collect();
    let mut count = 0;
    for start in &mut starts {
        (*start, count) = (count, count + *start);
    }
    starts.into_par_iter().enumerate().for_each(|(chunk, start)| {
        kept(chunk).zip(start..).for_each(|(index, place)| emit(index, place));
    });
    output(a.out_count, 1)[0] = count;
}

fn store<T>(array: u64, place: u64, value: T) {
    output(array + place * size_of::<T>() as u64, 1)[0] = value;
}

fn starts_run<K: Element>(keys: &[K], i: usize) -> bool {
    i == 0 || keys[i].canonical().rank() != keys[i - 1].canonical().rank()
}

pub fn select<K: Element>(a: &Algorithm) {
    let (keys, flags) = (input::<K>(a.keys, a.length), input::<u8>(a.values, a.length));
    compact(a, |i| flags[i] != 0, |i, place| store(a.out_keys, place, keys[i]));
}

pub fn unique<K: Element>(a: &Algorithm) {
    let keys = input::<K>(a.keys, a.length);
    compact(a, |i| starts_run(keys, i), |i, place| store(a.out_keys, place, keys[i].canonical()));
}

pub fn reduce_by_key<K: Element, V: Element>(a: &Algorithm) {
    let keys = input::<K>(a.keys, a.length);
    let values = (a.kind == Kind::ReduceByKey).then(|| input::<V>(a.values, a.length));
    let emit = |first: usize, place| {
        let run = (first..keys.len()).take_while(|&i| i == first || !starts_run(keys, i));
        let total =
            fold(run.map(|i| values.map_or(V::ONE, |values| values[i]).widen()), a.reduction);
        store(a.out_keys, place, keys[first].canonical());
        store(a.out_values, place, V::narrow(total));
    };
    compact(a, |i| starts_run(keys, i), emit);
}
