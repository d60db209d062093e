//! A job's result: rows in order, on the device as far as a share goes and then on the host.

use std::ops::Range;
use std::path::PathBuf;

use cuprite_runtime::{Result, error};

use crate::session::{Place, Session};
use crate::sort::Sorter;
use crate::{Column, Job, Order, Pairs, Side};

pub struct Output {
    pub job: Job,
    pub files: Vec<PathBuf>,
    pub counters: Vec<u64>,
    pub(crate) parts: Vec<Pairs>,
}

/// Gathers a result's parts.
#[derive(Default)]
pub(crate) struct Keeper {
    pub parts: Vec<Pairs>,
    bytes: u64,
}

impl Keeper {
    pub fn push(&mut self, session: &Session, mut pairs: Pairs) -> Result<()> {
        self.bytes += pairs.bytes();
        if self.bytes > session.share {
            pairs = Pairs::concatenate(session, vec![pairs], Place::Host)?;
        }
        self.parts.push(pairs);
        Ok(())
    }
}

impl Output {
    pub fn rows(&self) -> u64 {
        self.parts.iter().map(|part| part.rows).sum()
    }

    pub(crate) fn session(&self) -> Result<Session<'_>> {
        Session::new(&self.job.device, &self.job.kernels, None)
    }

    /// Rows that are equal in the order keep theirs.
    pub fn sorted(&self, order: Order) -> Result<Self> {
        let (session, mut keeper) = (self.session()?, Keeper::default());
        let mut sorter = Sorter::new(&session, order);
        self.parts.iter().try_for_each(|part| sorter.push(part.clone()))?;
        sorter.finish(&mut |pairs| keeper.push(&session, pairs))?;
        session.wait()?;
        let (job, files, counters) = (self.job.clone(), self.files.clone(), self.counters.clone());
        Ok(Self { job, files, counters, parts: keeper.parts })
    }

    /// A copy of one side of some rows. With no rows, its offset is undefined.
    pub fn column(&self, side: Side, rows: Range<u64>) -> Result<Column> {
        if rows.start > rows.end || rows.end > self.rows() {
            return Err(error!(
                Bounds,
                "the rows {rows:?} are not among the result's {}",
                self.rows()
            ));
        }
        let session = self.session()?;
        let (mut columns, mut first) = (Vec::new(), 0);
        for part in &self.parts {
            let inside = |row: u64| row.saturating_sub(first).min(part.rows);
            let wanted = inside(rows.start)..inside(rows.end);
            if !wanted.is_empty() {
                columns.push(part.part(&session, wanted)?);
            }
            first += part.rows;
        }
        let columns: Vec<_> = columns.iter().map(|part| (part.column(side), part.rows)).collect();
        let cell = [self.job.out_key, self.job.out_value][side as usize];
        let column = Column::concatenate(&session, cell, &columns, Place::Device)?;
        session.wait().map(|()| column)
    }
}
