//! Runs the program of an expression that only some rows need, on those rows.

use super::kernels::Column;
use super::{Collector, Machine};
use crate::Error;
use crate::lanes::{LANES, gather, list, pick};
use crate::program::{Deferred, Step};

impl<C: Collector> Machine<'_, C> {
    pub(super) fn deferred(
        &mut self,
        deferred: &Deferred,
        step: &Step,
        columns: &mut [Column],
        rows: usize,
    ) -> Result<(), Error> {
        let [mask, ref arguments @ .., has_value] = *step.inputs else { unreachable!("it has a mask and a result") };
        let (picks, mut origins) = (pick(&columns[mask as usize].values, rows), [0; LANES]);
        // A stale address would send a later load anywhere in the image.
        columns[step.output as usize].values[..rows].fill(0);
        if picks == [0; LANES / 64] {
            return Ok(());
        }
        let count = list(&picks, &mut origins);
        let program = &*self.context.host.program_of(deferred)?;
        self.context.with_machine(program, self.collector, |machine, inner| {
            for (&from, to) in arguments.iter().zip(&program.root.columns) {
                let (Some(to), from) = (to, &columns[from as usize].values) else { continue };
                match &mut inner[*to as usize].values {
                    to if count == rows => to[..rows].copy_from_slice(&from[..rows]),
                    to => gather(to, from, &origins[..count]),
                }
            }
            std::mem::swap(&mut machine.reader.buffer, &mut self.reader.buffer);
            machine.block(&program.root, inner, count, false)?;
            std::mem::swap(&mut machine.reader.buffer, &mut self.reader.buffer);
            let [defined, values] = [0, 1].map(|index| &inner[program.root.result(index) as usize].values);
            let out = &mut columns[step.output as usize].values;
            if count == rows {
                out[..rows].copy_from_slice(&values[..rows]);
            } else {
                origins[..count].iter().zip(values).for_each(|(&row, &value)| out[usize::from(row)] = value);
            }
            let (mut kept, all) = (picks, crate::lanes::pick_all(count));
            let undefined = std::array::from_fn(|word| all[word] & !(defined[word] as u64));
            crate::lanes::for_each_pick(&undefined, |index| {
                let row = usize::from(origins[index]);
                kept[row / 64] &= !(1 << (row % 64));
            });
            columns[has_value as usize].values[..LANES / 64].copy_from_slice(&kept.map(u64::cast_signed));
            Ok(())
        })
    }
}
