//! Runs a kernel that emits into columns: once to count, and then to write.

use std::iter;
use std::ops::Range;

use cuprite_runtime::program::Kernel;
use cuprite_runtime::{Element, Result};

use crate::argument::fields;
use crate::session::{Place, Session};
use crate::{Column, Pairs, Parameter, Type, View};

/// Takes rows in pieces, in order. No piece is empty.
pub type Sink<'a> = &'a mut dyn FnMut(Pairs) -> Result<()>;

pub struct Collect<'a> {
    pub session: &'a Session<'a>,
    pub kernel: &'a Kernel,
    /// Those after the kernel's `Output`.
    pub arguments: Vec<Parameter>,
    pub key: Type,
    pub value: Type,
}

/// The scanned sizes of some units.
struct Counted {
    sizes: View,
    units: Range<u64>,
}

impl Collect<'_> {
    /// A piece weighs at most a share, unless one unit alone emits more.
    pub fn run(&self, units: u64, sink: Sink) -> Result<()> {
        for units in batches(units, self.session.share / 2 / (8 * self.lanes())) {
            let words = self.lanes() * (units.end - units.start) + 1;
            let sizes = self.session.allocate(Element::Long, words, Place::Device)?;
            self.session.clear(&sizes.part(0..1))?;
            let counted = Counted { sizes, units: units.clone() };
            self.launch(&counted, &units, None)?;
            self.session.scan(&counted.sizes)?;
            self.write(&counted, units, sink)?;
        }
        Ok(())
    }

    fn lanes(&self) -> u64 {
        1 + u64::from(self.key.width.is_none()) + u64::from(self.value.width.is_none())
    }

    fn write(&self, counted: &Counted, units: Range<u64>, sink: Sink) -> Result<()> {
        let Range { start: first, end } = counted.units;
        let bounds =
            |lane| [units.start, units.end].map(|unit| lane * (end - first) + unit - first);
        let ends = self.session.read_each(&counted.sizes, (0..self.lanes()).flat_map(bounds))?;
        let mut totals = ends.chunks(2).map(|pair| pair[1] - pair[0]);
        let rows = totals.next().expect("the first lane is always there");
        let mut bytes = |cell: Type| cell.width.or_else(|| totals.next()).unwrap_or(0);
        let (key_bytes, value_bytes) = (bytes(self.key), bytes(self.value));
        if rows == 0 {
            return Ok(());
        }
        let weight = Pairs::weigh([self.key, self.value], rows, [key_bytes, value_bytes]);
        if weight > self.session.share && units.end - units.start > 1 {
            let middle = units.start.midpoint(units.end);
            self.write(counted, units.start..middle, sink)?;
            return self.write(counted, middle..units.end, sink);
        }
        let column = |cell, bytes| Column::allocate(self.session, cell, rows, bytes, Place::Device);
        let (keys, values) = (column(self.key, key_bytes)?, column(self.value, value_bytes)?);
        let pairs = Pairs { keys, values, rows };
        self.launch(counted, &units, Some(&pairs))?;
        sink(pairs)
    }

    fn launch(&self, counted: &Counted, units: &Range<u64>, target: Option<&Pairs>) -> Result<()> {
        let (all, count) = (&counted.units, units.end - units.start);
        let unwritten =
            || fields![self.key.parameter(None, None), self.value.parameter(None, None), 0];
        let output = fields![
            target.map_or_else(|| unwritten().into(), Parameter::from),
            &counted.sizes.part(units.start - all.start..counted.sizes.length()),
            all.end - all.start,
            units.start,
            count,
            u64::from(target.is_some()),
            &self.session.state,
        ];
        let arguments = iter::once(output.into()).chain(self.arguments.iter().cloned()).collect();
        self.session.launch(self.kernel, self.session.shape(count), arguments)
    }
}

/// Cuts `0..units` into ranges of at most `most`, and small enough to be cancelled between.
pub fn batches(units: u64, most: u64) -> impl Iterator<Item = Range<u64>> {
    let step = most.clamp(1, 1 << 26);
    (0..units).step_by(step as usize).map(move |start| start..units.min(start + step))
}
