//! What the lowerer and the machine ask of a model.

use std::sync::{Arc, PoisonError};

use spec_lang::typed::{Extern, ExternId};

use super::{Key, Model};
use crate::Error;
use crate::functions::Body;
use crate::lanes::low_bits;
use crate::lower::{Answer, Property, Shape};
use crate::machine::kept::Kept;
use crate::machine::{Host, Memo};
use crate::program::{Deferred, Program};

/// A smaller relation gains too little from a program that is fitted to it.
const FEW_ROWS: usize = 64;

impl Shape for Model<'_> {
    fn answer(&self, property: Property) -> Result<Answer, Error> {
        let exactly = |value: i64| (value, value);
        Ok(match property {
            Property::Bits(..) | Property::Empty(_) | Property::Len(_) | Property::Bounds(..) if self.is_trial => None,
            Property::Rows(_) if self.is_trial => Some(exactly((self.meter.bytes / 16).next_power_of_two() as i64)),
            Property::Const(id) => self.consts[id].map(exactly),
            Property::Value(expr) => self.constant(expr)?.map(exactly),
            Property::Bits(address, shift, width) => {
                let mut bytes = [0; 8];
                let word = self.memory.read(address, &mut bytes).ok().map(|()| u64::from_le_bytes(bytes));
                word.map(|word| exactly((word >> shift & low_bits(width as usize)) as i64))
            }
            Property::Hull => {
                let regions = self.memory.regions();
                regions.first().zip(regions.last()).map(|(first, last)| (first.start as i64, last.end as i64))
            }
            Property::Contiguous => (self.memory.regions().len() == 1).then(|| exactly(1)),
            Property::Budget => Some((0, self.meter.work.min(1 << 62).next_power_of_two() as i64)),
            Property::Bitmap(set) => {
                let bits = &self.tuples(set).bits;
                (bits.size > 0).then(|| (bits.start, bits.start + i64::from(bits.size - 1)))
            }
            Property::Stored(relation) => self.store(relation).map(|_| None)?,
            Property::Counted(relation, column) => self.counts(relation, column).map(|_| None)?,
            Property::Empty(relation) => self.tuples(relation).is_known_empty().then(|| exactly(0)),
            Property::Len(relation) => match self.tuples(relation) {
                tuples if !tuples.is_complete() => None,
                tuples => Some(if tuples.len() < 2 { exactly(tuples.len() as i64) } else { (2, 1 << 62) }),
            },
            Property::Rows(relation) => match self.tuples(relation).len() {
                ..FEW_ROWS => Some(exactly(4)),
                len => Some(exactly(1 << len.ilog2())),
            },
            Property::Bounds(relation, column) => {
                let tuples = self.tuples(relation);
                tuples.bounds.get(column).copied().filter(|_| tuples.bits.size > 0 || tuples.len() >= FEW_ROWS)
            }
        })
    }
}

impl Host for Model<'_> {
    fn program_of(&self, deferred: &Deferred) -> Result<Arc<Program>, Error> {
        let latest = || deferred.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, program)) = latest().as_ref().filter(|(number, _)| *number == self.number) {
            return Ok(program.clone());
        }
        // Not under the lock: lowering may wait for other threads.
        let program = self.program(Key::Deferred(deferred.postponed.clone()), |it| it.resume(&deferred.postponed))?;
        *latest() = Some((self.number, program.clone()));
        Ok(program)
    }

    fn function(&self, id: ExternId) -> Result<(&Extern, &Body), Error> {
        Ok((&self.spec.externs[id], self.setting.options.functions.find(&self.spec.externs[id])?))
    }

    fn memos(&self) -> [&Memo; 2] {
        [self.setting.memo, &self.memo]
    }

    fn kept(&self) -> &dyn Kept {
        self.kept.unwrap_or_else(|| unreachable!("a tracked program runs on a kept model"))
    }
}
