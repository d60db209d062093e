//! A result as tab-separated text.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use cuprite_runtime::Result;
use cuprite_runtime::files::{self, WithPath};

use crate::collect::batches;
use crate::pairs::high_aligned;
use crate::session::Session;
use crate::{Column, Kind, Output, Type};

const PAGE_ROWS: u64 = 1 << 18;

/// Some rows of a column, on the host.
struct Page {
    cell: Type,
    data: Vec<u8>,
    offsets: Vec<u64>,
}

impl Output {
    /// Replaces the file, whole or not at all. A column of `None` is left out.
    pub fn write(&self, path: &Path) -> Result<()> {
        let session = self.session()?;
        files::replace(path, |file| {
            let mut out = BufWriter::with_capacity(1 << 20, file);
            for part in &self.parts {
                for rows in batches(part.rows, PAGE_ROWS) {
                    let part = part.part(&session, rows)?;
                    let shown =
                        [&part.keys, &part.values].into_iter().filter(|of| of.cell != Type::NONE);
                    let pages =
                        shown.map(|of| Page::read(&session, of)).collect::<Result<Vec<_>>>()?;
                    write_rows(&mut out, &pages, part.rows).with_path("write", path)?;
                }
            }
            out.flush().with_path("write", path)
        })
    }
}

fn write_rows(out: &mut impl Write, pages: &[Page], rows: u64) -> io::Result<()> {
    for row in 0..rows as usize {
        for (index, page) in pages.iter().enumerate() {
            out.write_all(&b"\t"[..index])?;
            page.write(out, row)?;
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}

impl Page {
    fn read(session: &Session, column: &Column) -> Result<Self> {
        let data = session.download([column.data.part(column.used.clone())])?.remove(0);
        Ok(Self { cell: column.cell, data, offsets: session.read(column.offsets.clone())? })
    }

    fn write(&self, out: &mut impl Write, row: usize) -> io::Result<()> {
        let Some(width) = self.cell.width.map(|width| width as usize) else {
            let offset = |row: usize| (self.offsets[row] - self.offsets[0]) as usize;
            return self.data[offset(row)..offset(row + 1)].iter().try_for_each(
                |byte| match byte {
                    b'\t' | b'\n' | b'\r' | b'\\' => write!(out, "{}", byte.escape_ascii()),
                    _ => out.write_all(&[*byte]),
                },
            );
        };
        let cell = &self.data[row * width..][..width];
        let (bits, spare) = (high_aligned(cell), 64usize.saturating_sub(8 * width));
        match self.cell.kind {
            Kind::Opaque => cell.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
            Kind::Signed => write!(out, "{}", bits as i64 >> spare),
            Kind::Unsigned => write!(out, "{}", bits >> spare),
            Kind::Real if width == 4 => write!(out, "{:?}", f32::from_bits((bits >> spare) as u32)),
            Kind::Real => write!(out, "{:?}", f64::from_bits(bits)),
        }
    }
}
