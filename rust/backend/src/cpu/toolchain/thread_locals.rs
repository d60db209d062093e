//! Gives an object file's thread-locals their places in [`cuprite_wire::thread_area`].

use std::collections::HashMap;

use cuprite_wire::thread_area::{
    DYNAMIC_SHARED, SCHEDULER, SLOT_BYTES, SLOT_MARGIN, SLOTS, STATICS,
};
use object::elf::{R_X86_64_TPOFF32, R_X86_64_TPOFF64, Rela64};
use object::read::elf::{ElfFile64, Rela, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionIndex, SectionKind};

use super::inspect::unreadable;
use crate::{Result, error};

/// The thread pointer is aligned to this, and nothing can be aligned further.
const ALIGNMENT: u64 = 64;

/// Bytes to write at a position in the file.
type Patch = (usize, Vec<u8>);

/// Resolves each reference itself, and so leaves the linker none.
pub fn place(object: &[u8], checked: bool) -> Result<Vec<u8>> {
    let file = ElfFile64::<Endianness>::parse(object).map_err(unreadable)?;
    let (mut places, mut sizes, mut next) = (HashMap::new(), Vec::new(), STATICS.start);
    // Each has a section of its own. As on a GPU, none gets its initial value.
    let is_local = |kind| matches!(kind, SectionKind::Tls | SectionKind::UninitializedTls);
    for section in file.sections().filter(|each| is_local(each.kind())) {
        places.insert(section.index(), next + if checked { SLOT_MARGIN } else { 0 });
        sizes.extend((section.size() as u16).to_le_bytes());
        next +=
            if checked { SLOT_BYTES } else { section.size().next_multiple_of(ALIGNMENT) as i64 };
    }
    if next > STATICS.end {
        return Err(error!(
            Compile,
            "the program has more than the CPU device's {} MiB of __shared__ variables, or {SLOTS} \
             of them in checked mode; split it",
            (STATICS.end - STATICS.start) >> 20
        ));
    }
    let mut patches = references(&file, object, &places)?;
    if let Some(table) = file.symbol_by_name("__cuprite_static_sizes") {
        let section = table.section_index().ok_or_else(|| unreadable("a table is undefined"))?;
        patches.push((position(&file, section, table.address())?, sizes));
    }
    let mut patched = object.to_vec();
    for (position, bytes) in patches {
        patched[position..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(patched)
}

fn references(
    file: &ElfFile64,
    object: &[u8],
    places: &HashMap<SectionIndex, i64>,
) -> Result<Vec<Patch>> {
    let (endian, mut patches) = (file.endian(), Vec::new());
    for header in file.elf_section_table().iter() {
        let Some((entries, _)) = header.rela(endian, object).map_err(unreadable)? else { continue };
        for (index, entry) in entries.iter().enumerate() {
            let width = match entry.r_type(endian, false) {
                R_X86_64_TPOFF32 => 4,
                R_X86_64_TPOFF64 => 8,
                _ => continue,
            };
            let symbol = entry.symbol(endian, false).ok_or_else(|| unreadable("no symbol"))?;
            let symbol = file.symbol_by_index(symbol).map_err(unreadable)?;
            let place = match symbol.section_index().and_then(|section| places.get(&section)) {
                Some(place) => place + symbol.address() as i64,
                None if symbol.name() == Ok("__cuprite_block") => SCHEDULER,
                // Only `extern __shared__` arrays are left undefined.
                None => DYNAMIC_SHARED,
            };
            let value = (place + entry.r_addend(endian)).to_le_bytes()[..width].to_vec();
            patches
                .push((position(file, header.info_link(endian), entry.r_offset(endian))?, value));
            // An entry of zeros asks the linker for nothing.
            let size = size_of::<Rela64<Endianness>>();
            patches.push((header.sh_offset(endian) as usize + index * size, vec![0; size]));
        }
    }
    Ok(patches)
}

fn position(file: &ElfFile64, section: SectionIndex, offset: u64) -> Result<usize> {
    let range = file.section_by_index(section).map_err(unreadable)?.file_range();
    Ok((range.ok_or_else(|| unreadable("a section has no bytes"))?.0 + offset) as usize)
}
