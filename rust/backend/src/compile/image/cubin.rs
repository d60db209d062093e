//! A cubin is an ELF file. Each kernel's `.nv.info.<symbol>` section gives its parameters' sizes.

use std::collections::BTreeMap;

use object::LittleEndian as Le;
use object::elf::{FileHeader64, STT_FUNC, STT_OBJECT};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Object, ObjectSection, ObjectSymbol};

use super::{Code, Contents, damaged, integer};
use crate::compile::{Architecture, Parameter, ParameterKind};
use crate::{Result, error};

const MACHINE_CUDA: u16 = 190;
/// In a symbol's `st_other`.
const ENTRY: u8 = 0x10;
/// The type that a relocatable cubin gives its variables.
const STT_CUDA_OBJECT: u8 = 13;

/// An attribute in this format is followed by as many bytes as its value says.
const FORMAT_SIZED: u64 = 4;
const PARAMETER: u64 = 0x17;
/// Replaces `PARAMETER` in kernels with more than 4 KiB of parameters.
const LARGE_PARAMETER: u64 = 0x45;

pub fn read(image: &[u8]) -> Result<(Code, Contents)> {
    let file = ElfFile64::<Le>::parse(image).map_err(|cause| damaged("cubin", cause))?;
    if file.elf_header().e_machine(Le) != MACHINE_CUDA {
        return Err(error!(
            Compile,
            "this ELF file holds host code, not a cubin; build one with nvcc -cubin or -fatbin"
        ));
    }
    let contents = check_bounds(&file).and_then(|()| contents(&file));
    Ok((code(file.elf_header()), contents.ok_or_else(|| damaged("cubin", "a bad section"))?))
}

fn code(header: &FileHeader64<Le>) -> Code {
    let flags = header.e_flags(Le);
    if header.e_ident.abi_version < 8 {
        let toolkit = Some(header.e_version(Le) / 10);
        Code::Machine { architecture: Architecture(flags & 0xff), toolkit }
    } else {
        Code::Machine { architecture: Architecture(flags >> 8 & 0xff), toolkit: None }
    }
}

fn check_bounds(file: &ElfFile64<Le>) -> Option<()> {
    for segment in file.elf_program_headers() {
        segment.data(Le, file.data()).ok()?;
    }
    for section in file.sections() {
        let header = section.elf_section_header();
        // NVIDIA's own section types include some that take no room in the file.
        if header.sh_type(Le) <= object::elf::SHT_LOPROC {
            header.data(Le, file.data()).ok()?;
        }
    }
    Some(())
}

fn contents(file: &ElfFile64<Le>) -> Option<Contents> {
    let sections: BTreeMap<&str, _> =
        file.sections().filter_map(|section| Some((section.name().ok()?, section))).collect();
    let mut contents = Contents::default();
    for symbol in file.symbols() {
        let Some(section) = symbol.section_index() else { continue };
        let (name, raw) = (symbol.name().ok()?, symbol.elf_symbol());
        match raw.st_type() {
            STT_FUNC if raw.st_other() & ENTRY != 0 => {
                let attributes = sections.get(&*format!(".nv.info.{name}"))?.data().ok()?;
                contents.kernels.push((name.to_owned(), parameters(attributes)?));
            }
            STT_OBJECT | STT_CUDA_OBJECT => {
                let home = file.section_by_index(section).ok()?.name().ok()?;
                if home.starts_with(".nv.global") || home == ".nv.constant3" {
                    contents.variables.push(name.to_owned());
                }
            }
            _ => {}
        }
    }
    Some(contents)
}

fn parameters(mut attributes: &[u8]) -> Option<Vec<Parameter>> {
    let mut places = BTreeMap::new();
    while !attributes.is_empty() {
        let sized = integer::<1>(attributes, 0)? == FORMAT_SIZED;
        let length = if sized { integer::<2>(attributes, 2)? as usize } else { 0 };
        let (attribute, rest) = attributes.split_at_checked(4 + length)?;
        attributes = rest;
        let bytes = match integer::<1>(attribute, 1)? {
            PARAMETER => integer::<4>(attribute, 12)? >> 18,
            LARGE_PARAMETER => integer::<2>(attribute, 12)?,
            _ => continue,
        };
        let (position, offset) = (integer::<2>(attribute, 8)?, integer::<2>(attribute, 10)?);
        places.insert(position, (offset as u32, bytes as u32));
    }
    let mut end = 0u32;
    let parameter = |(index, (position, (offset, bytes))): (usize, (u64, (u32, u32)))| {
        // The least alignment that explains the padding gives the same layout as the true one.
        let alignment = (offset.checked_sub(end)? + 1).next_power_of_two();
        end = offset + bytes;
        let parameter = Parameter { kind: ParameterKind::Unknown, bytes, alignment };
        (position == index as u64).then_some(parameter)
    };
    places.into_iter().enumerate().map(parameter).collect()
}
