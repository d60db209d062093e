//! Keys and values as two columns, on the device or in pinned host memory.

use std::fmt;
use std::ops::Range;

use cuprite_runtime::{Element, Result, Shape, error};

use crate::argument::fields;
use crate::session::{Place, Session};
use crate::{Parameter, View};

/// How cells are ordered. The order is that of `Kind` in the kernels and of `dev.cuprite.Codec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Opaque,
    Signed,
    Unsigned,
    Real,
}

/// A number's bytes in the highest of a word, where its sign is the word's.
pub(crate) fn high_aligned(cell: &[u8]) -> u64 {
    cell.iter().fold(0, |bits, &byte| bits >> 8 | u64::from(byte) << 56)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// None for byte strings.
    pub width: Option<u64>,
    pub kind: Kind,
}

impl Type {
    pub(crate) const NONE: Self = Self { width: Some(0), kind: Kind::Opaque };

    /// From a width, which is negative for byte strings, and a kind's number.
    pub fn decode(width: i64, kind: i64) -> Self {
        let kinds = [Kind::Opaque, Kind::Signed, Kind::Unsigned, Kind::Real];
        Self { width: width.try_into().ok(), kind: kinds[kind as usize % kinds.len()] }
    }

    pub(crate) fn of(element: Element) -> Self {
        let real = matches!(element, Element::Float | Element::Double);
        Self { width: Some(element.bytes()), kind: if real { Kind::Real } else { Kind::Signed } }
    }

    /// Fails unless cells of the `given` type can be read as this one. Java has no unsigned
    /// numbers, and a struct may hold anything.
    pub fn require(self, given: Self, what: &str) -> Result<()> {
        let kinds = [self.kind, given.kind];
        let alike = kinds.contains(&Kind::Opaque) || !kinds.contains(&Kind::Real);
        if self.width == given.width && (alike || self.kind == given.kind) {
            return Ok(());
        }
        Err(error!(Argument, "{what} {self}, but {given} was given; make the two agree"))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.width, self.kind) {
            (None, _) => write!(out, "a byte string"),
            (Some(0), _) => write!(out, "None"),
            (Some(width), Kind::Opaque) => write!(out, "a struct of {width} bytes"),
            (Some(width), Kind::Real) => write!(out, "a floating-point number of {width} bytes"),
            (Some(width), _) => write!(out, "an integer of {width} bytes"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Side {
    Keys,
    Values,
}

#[derive(Clone)]
pub struct Column {
    pub cell: Type,
    pub data: View,
    /// Of byte strings only: where each starts in `data`, and where the last ends.
    pub offsets: Option<View>,
    /// The bytes of `data` that the rows cover.
    pub(crate) used: Range<u64>,
}

#[derive(Clone)]
pub struct Pairs {
    pub keys: Column,
    pub values: Column,
    pub rows: u64,
}

impl Column {
    /// The caller vouches that the offsets rise from 0 to the size of `data`.
    pub fn new(cell: Type, data: &View, offsets: Option<View>) -> Self {
        Self { cell, data: data.as_bytes(), offsets, used: 0..data.bytes() }
    }

    /// `string_bytes` counts only for byte strings.
    pub(crate) fn allocate(
        session: &Session,
        cell: Type,
        rows: u64,
        string_bytes: u64,
        place: Place,
    ) -> Result<Self> {
        let bytes = cell.width.map_or(string_bytes, |width| width * rows);
        let offsets =
            cell.width.is_none().then(|| session.allocate(Element::Long, rows + 1, place));
        Ok(Self::new(cell, &session.allocate(Element::Byte, bytes, place)?, offsets.transpose()?))
    }

    /// The columns' rows, one after another, in new memory.
    pub(crate) fn concatenate(
        session: &Session,
        cell: Type,
        parts: &[(&Self, u64)],
        place: Place,
    ) -> Result<Self> {
        let bytes = parts.iter().map(|(part, _)| part.used.end - part.used.start).sum();
        let rows = parts.iter().map(|(_, rows)| rows).sum();
        let whole = Self::allocate(session, cell, rows, bytes, place)?;
        let (mut row, mut byte) = (0, 0);
        for (part, rows) in parts {
            let data = part.data.part(part.used.clone());
            session.copy(&data, &whole.data.part(byte..byte + data.bytes()))?;
            if let Some((offsets, moved)) = part.offsets.as_ref().zip(whole.offsets.as_ref()) {
                let arguments = fields![offsets, &moved.part(row..row + rows + 1), rows + 1, byte];
                session.launch(&session.kernels.rebase, Shape::cover(rows + 1), arguments)?;
            }
            (row, byte) = (row + rows, byte + data.bytes());
        }
        Ok(whole)
    }

    fn part(&self, session: &Session, rows: &Range<u64>) -> Result<Self> {
        let Some(offsets) = &self.offsets else {
            let width = self.cell.width.expect("only byte strings have offsets");
            return Ok(Self::new(
                self.cell,
                &self.data.part(rows.start * width..rows.end * width),
                None,
            ));
        };
        let ends = session.read_each(offsets, [rows.start, rows.end])?;
        let offsets = Some(offsets.part(rows.start..rows.end + 1));
        Ok(Self { offsets, used: ends[0]..ends[1], ..self.clone() })
    }
}

impl From<&Column> for Parameter {
    fn from(column: &Column) -> Self {
        column.cell.parameter(Some(&column.data), column.offsets.as_ref())
    }
}

impl Type {
    /// The kernels' `Column`.
    pub(crate) fn parameter(self, data: Option<&View>, offsets: Option<&View>) -> Parameter {
        fields![data, offsets, self.width.unwrap_or(u64::MAX), self.kind as u64].into()
    }
}

impl Pairs {
    /// For each row: two sort items, and three sizes to gather it by.
    const SORT_BYTES: u64 = 2 * 16 + 3 * 8;

    pub fn column(&self, side: Side) -> &Column {
        match side {
            Side::Keys => &self.keys,
            Side::Values => &self.values,
        }
    }

    /// The memory that rows take, with what sorting them needs. The bytes of keys and of values
    /// count only for byte strings.
    pub(crate) fn weigh(cells: [Type; 2], rows: u64, bytes: [u64; 2]) -> u64 {
        let size =
            |side: usize| cells[side].width.map_or(bytes[side] + 8 * rows, |width| width * rows);
        size(0) + size(1) + rows * Self::SORT_BYTES
    }

    pub(crate) fn weight(&self) -> u64 {
        let columns = [&self.keys, &self.values];
        Self::weigh(
            columns.map(|of| of.cell),
            self.rows,
            columns.map(|of| of.used.end - of.used.start),
        )
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.weight() - self.rows * Self::SORT_BYTES
    }

    fn is_in(&self, place: Place) -> bool {
        let views = [&self.keys, &self.values]
            .into_iter()
            .flat_map(|of| of.offsets.iter().chain([&of.data]));
        views
            .filter(|view| view.bytes() > 0)
            .all(|view| view.slice().is_pinned() == (place == Place::Host))
    }

    /// A view of some rows.
    pub(crate) fn part(&self, session: &Session, rows: Range<u64>) -> Result<Self> {
        if rows == (0..self.rows) {
            return Ok(self.clone());
        }
        let (keys, values) = (self.keys.part(session, &rows)?, self.values.part(session, &rows)?);
        Ok(Self { keys, values, rows: rows.end - rows.start })
    }

    /// The rows of one or more parts, in one piece. It is copied only if it has to be.
    pub(crate) fn concatenate(session: &Session, parts: Vec<Self>, place: Place) -> Result<Self> {
        if let [only] = &parts[..]
            && only.is_in(place)
        {
            return Ok(only.clone());
        }
        let column = |side| {
            let columns: Vec<_> = parts.iter().map(|part| (part.column(side), part.rows)).collect();
            Column::concatenate(session, columns[0].0.cell, &columns, place)
        };
        let rows = parts.iter().map(|part| part.rows).sum();
        Ok(Self { keys: column(Side::Keys)?, values: column(Side::Values)?, rows })
    }
}

impl From<&Pairs> for Parameter {
    fn from(pairs: &Pairs) -> Self {
        fields![&pairs.keys, &pairs.values, pairs.rows].into()
    }
}
