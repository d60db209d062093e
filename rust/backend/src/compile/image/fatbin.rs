//! A fatbin is a header and a run of entries, each a cubin or PTX, perhaps compressed.

use std::borrow::Cow;
use std::io::Read;

use super::{Code, damaged, integer};
use crate::compile::{Architecture, MAX_IMAGE_BYTES, Version};
use crate::{Result, error};

pub const MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

pub struct Entry<'a> {
    pub code: Code,
    flags: u64,
    stored: &'a [u8],
    unpacked_bytes: usize,
}

pub fn entries(image: &[u8]) -> Result<Vec<Entry<'_>>> {
    let entries = walk(image).ok_or_else(|| damaged("fatbin", "an entry runs past its end"))?;
    if entries.is_empty() {
        return Err(error!(
            Compile,
            "the fatbin holds neither machine code nor PTX; build it without -dlto"
        ));
    }
    Ok(entries)
}

fn walk(image: &[u8]) -> Option<Vec<Entry<'_>>> {
    let start = integer::<2>(image, 6)? as usize;
    let mut rest = image.get(start..)?.get(..integer::<8>(image, 8)? as usize)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after) = rest.split_at_checked(integer::<4>(rest, 4)? as usize)?;
        let (payload, after) = after.split_at_checked(integer::<8>(header, 8)? as usize)?;
        rest = after;
        let architecture = Architecture(integer::<4>(header, 28)? as u32);
        let isa = Version::new(integer::<2>(header, 26)? as u32, integer::<2>(header, 24)? as u32);
        let code = match integer::<2>(header, 0)? {
            KIND_PTX => Code::Ptx { architecture, isa },
            KIND_CUBIN => Code::Machine { architecture, toolkit: None },
            _ => continue,
        };
        let flags = integer::<8>(header, 40)?;
        let stored = match flags & (LZ4 | ZSTD) {
            0 => payload,
            _ => payload.get(..integer::<4>(header, 16)? as usize)?,
        };
        let unpacked_bytes = integer::<8>(header, 56)? as usize;
        entries.push(Entry { code, flags, stored, unpacked_bytes });
    }
    Some(entries)
}

impl Entry<'_> {
    pub fn unpack(&self) -> Result<Cow<'_, [u8]>> {
        if self.flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.stored.into());
        }
        if self.unpacked_bytes > MAX_IMAGE_BYTES {
            return Err(damaged("fatbin", format!("an entry of {} bytes", self.unpacked_bytes)));
        }
        let mut bytes = vec![0; self.unpacked_bytes];
        if self.flags & LZ4 != 0 {
            lz4_flex::block::decompress_into(self.stored, &mut bytes)
                .map_err(|cause| damaged("fatbin", cause))?;
        } else {
            ruzstd::decoding::StreamingDecoder::new(self.stored)
                .map_err(|cause| damaged("fatbin", cause))?
                .read_exact(&mut bytes)
                .map_err(|cause| damaged("fatbin", cause))?;
        }
        Ok(bytes.into())
    }
}
