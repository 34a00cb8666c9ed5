//! Where a program's rows go.

use super::Context;
use super::kernels::Column;
use crate::Error;
use crate::lanes::{LANES, Picks, for_each_pick, picked};
use crate::program::Reg;

/// Some rows that a program emits.
pub struct Batch<'a> {
    pub(super) columns: &'a [Column],
    pub(super) values: &'a [Reg],
    pub(super) rows: usize,
    /// The rows that count.
    pub picks: Picks,
}

impl Batch<'_> {
    pub fn width(&self) -> usize {
        self.values.len()
    }

    /// One emitted value, for all rows, picked or not.
    pub fn column(&self, index: usize) -> &[i64] {
        &self.lanes(index)[..self.rows]
    }

    /// The same, and junk after it.
    pub fn lanes(&self, index: usize) -> &[i64; LANES] {
        &self.columns[self.values[index] as usize].values
    }

    pub fn for_each(&self, visit: impl FnMut(usize)) {
        for_each_pick(&self.picks, visit);
    }

    pub fn try_for_each(&self, visit: impl FnMut(usize) -> Result<(), Error>) -> Result<(), Error> {
        picked(&self.picks).try_for_each(visit)
    }

    /// Appends the picked rows, one after another.
    pub fn append_to(&self, rows: &mut Vec<i64>) {
        if let [_] = self.values {
            let values = self.column(0);
            return self.for_each(|row| rows.push(values[row]));
        }
        self.for_each(|row| rows.extend(self.values.iter().map(|&reg| self.columns[reg as usize].values[row])));
    }
}

/// Receives the rows of all of a program's sinks, in order.
pub trait Collector: Send + Sized {
    /// Whether `fork` and `merge` may be used.
    const SPLITS: bool = false;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error>;

    /// An empty collector for a later part of the same scan.
    fn fork(&self) -> Self {
        unreachable!("this collector does not split")
    }

    fn merge(&mut self, _later: Self, _context: Context) -> Result<(), Error> {
        unreachable!("this collector does not split")
    }
}

impl<F: FnMut(&Batch) + Send> Collector for F {
    fn accept(&mut self, _: usize, batch: &Batch, _: Context) -> Result<(), Error> {
        self(batch);
        Ok(())
    }
}

/// Keeps every row of each sink.
pub struct RowLists(pub Vec<Vec<i64>>);

impl Collector for RowLists {
    const SPLITS: bool = true;

    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        batch.append_to(&mut self.0[sink]);
        context.meter.hold(self.0[sink].len())
    }

    fn fork(&self) -> Self {
        Self(vec![Vec::new(); self.0.len()])
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.0.iter_mut().zip(later.0).try_for_each(|(rows, later)| {
            rows.extend(later);
            context.meter.hold(rows.len())
        })
    }
}
