//! Sorts and top-k. Ties are broken by index, as rayon's stable sort would allocate.

use cuprite_wire::algorithm::Algorithm;
use rayon::prelude::*;

use super::{CHUNK, Element, input, output};

fn rank(key: impl Element, a: &Algorithm) -> i64 {
    key.rank() ^ -i64::from(a.descending)
}

pub fn sort<K: Element>(a: &Algorithm) {
    output::<K>(a.keys, a.length).par_sort_unstable_by_key(|&key| rank(key, a));
}

/// The keys' ranks and indices, at the start of the scratch memory.
fn ranked<K: Element>(a: &Algorithm) -> &mut [[i64; 2]] {
    let (keys, entries) = (input::<K>(a.keys, a.length), output(a.scratch, a.length));
    let places = entries.par_iter_mut().with_min_len(CHUNK).enumerate();
    places.for_each(|(i, entry)| *entry = [rank(keys[i].canonical(), a), i as i64]);
    entries
}

fn gather<T: Element>(entries: &[[i64; 2]], target: u64, get: impl Fn(usize) -> T + Sync) {
    let places = output(target, entries.len() as u64).par_iter_mut().zip(entries);
    places.with_min_len(CHUNK).for_each(|(place, entry)| *place = get(entry[1] as usize));
}

/// Puts an array in the entries' order, through the scratch memory after them.
fn permute<T: Element>(
    a: &Algorithm,
    entries: &[[i64; 2]],
    array: u64,
    change: impl Fn(T) -> T + Sync,
) {
    let copy = output(a.scratch + size_of_val(entries) as u64, a.length);
    copy.copy_from_slice(input(array, a.length));
    gather(entries, array, |index| change(copy[index]));
}

pub fn sort_pairs<K: Element, V: Element>(a: &Algorithm) {
    let entries = ranked::<K>(a);
    entries.par_sort_unstable();
    permute(a, entries, a.keys, K::canonical);
    permute(a, entries, a.values, |value: V| value);
}

pub fn top<K: Element>(a: &Algorithm) {
    let (entries, keys) = (ranked::<K>(a), input::<K>(a.keys, a.length));
    entries.select_nth_unstable(a.out_length as usize - 1);
    let best = &mut entries[..a.out_length as usize];
    best.par_sort_unstable();
    gather(best, a.out_keys, |index| keys[index]);
    gather(best, a.out_values, |index| index as i64);
}
