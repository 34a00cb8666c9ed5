//! Sequences in which each value follows from the one before. Those of a batch advance together, in lanes.

use super::kernels::Column;
use super::{Collector, Machine};
use crate::Error;
use crate::lanes::{LANES, gather};
use crate::program::{Block, Reg};

/// The values of some sequences, one sequence after another.
pub struct Sequences {
    values: Vec<i64>,
    ends: [usize; LANES],
}

impl Sequences {
    pub fn of(&self, row: usize) -> &[i64] {
        &self.values[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// From the values in the order in which they were found, and the row of each.
    fn sorted(found: &[i64], rows: &[u8]) -> Self {
        let (mut values, mut ends, mut total) = (vec![0; found.len()], [0; LANES], 0);
        rows.iter().for_each(|&row| ends[usize::from(row)] += 1);
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        for (&value, &row) in found.iter().zip(rows) {
            values[ends[usize::from(row)]] = value;
            ends[usize::from(row)] += 1;
        }
        Self { values, ends }
    }
}

impl<C: Collector> Machine<'_, C> {
    /// Runs a stepper, whose imports come from these registers of `parent`, until every sequence has ended.
    pub(super) fn sequences(
        &mut self,
        stepper: &Block,
        (starts, ends): (&[i64], &[i64; LANES]),
        (parent, imports): (&[Column], &[Reg]),
        columns: &mut [Column],
    ) -> Result<Sequences, Error> {
        let (mut cursors, mut origins, mut active) = ([0; LANES], [0; LANES], 0);
        for (row, &start) in starts.iter().enumerate() {
            (cursors[active], origins[active]) = (start, row as u8);
            active += usize::from(start < ends[row]);
        }
        let (mut found, mut rows) = (Vec::new(), Vec::new());
        let result = stepper.result(0) as usize;
        while active > 0 {
            found.extend_from_slice(&cursors[..active]);
            rows.extend_from_slice(&origins[..active]);
            self.context.meter.hold(found.len())?;
            self.charge(active)?;
            if let Some(reg) = stepper.columns[0] {
                columns[reg as usize].values[..active].copy_from_slice(&cursors[..active]);
            }
            for (&from, &to) in imports.iter().zip(&stepper.imports) {
                gather(&mut columns[to as usize].values, &parent[from as usize].values, &origins[..active]);
            }
            self.block(stepper, columns, active, false)?;
            for (lane, &next) in columns[result].values[..std::mem::take(&mut active)].iter().enumerate() {
                let origin = origins[lane];
                let goes_on = (cursors[lane] < next) & (next < ends[usize::from(origin)]);
                (cursors[active % LANES], origins[active % LANES]) = (next, origin);
                active += usize::from(goes_on);
            }
        }
        Ok(Sequences::sorted(&found, &rows))
    }
}
