//! Reads an algorithm that Java's `Algorithms` wrote: its operands come in its fields' order.

use cuprite_runtime::{Algorithm, Reduction, Result};

use crate::commands::Reader;

/// `code` is an ordinal of `Algorithms.Code`, and `variant` a flag or a reduction's ordinal.
pub fn read<'a>(reader: &mut Reader<'a>, code: u8, variant: u32) -> Result<Algorithm<'a>> {
    let flag = variant != 0;
    let reduction = [Reduction::Sum, Reduction::Min, Reduction::Max][variant as usize];
    let first = reader.slice()?;
    Ok(match code {
        0 => Algorithm::Reduce { input: first, reduction, out: reader.slice()? },
        1 => Algorithm::PrefixSum { input: first, out: reader.slice()?, inclusive: flag },
        2 => Algorithm::Sort { keys: first, values: None, descending: flag },
        3 => Algorithm::Sort { keys: first, values: Some(reader.slice()?), descending: flag },
        4 => Algorithm::TopK {
            input: first,
            out: reader.slice()?,
            indices: reader.slice()?,
            largest: flag,
        },
        5 => Algorithm::ReduceByKey {
            keys: first,
            values: reader.slice()?,
            reduction,
            out_keys: reader.slice()?,
            out_values: reader.slice()?,
            count: reader.slice()?,
        },
        6 => Algorithm::Unique {
            input: first,
            out: reader.slice()?,
            lengths: flag.then(|| reader.slice()).transpose()?,
            count: reader.slice()?,
        },
        7 => Algorithm::Select {
            input: first,
            flags: reader.slice()?,
            out: reader.slice()?,
            count: reader.slice()?,
        },
        8 => Algorithm::Histogram {
            input: first,
            lower: reader.argument()?,
            upper: reader.argument()?,
            counts: reader.slice()?,
        },
        9 => Algorithm::Random {
            out: first,
            seed: long(reader)?,
            offset: long(reader)?,
            normal: flag,
        },
        10 => Algorithm::Clock { out: first },
        other => unreachable!("Algorithms has no code {other}"),
    })
}

fn long(reader: &mut Reader) -> Result<u64> {
    match reader.argument()? {
        cuprite_runtime::Argument::Long(value) => Ok(value as u64),
        _ => unreachable!("Algorithms passes a long here"),
    }
}
