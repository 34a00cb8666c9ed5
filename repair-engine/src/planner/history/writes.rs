//! The writes of a repair, as they are remembered and put into words.

use std::ops::Range;

use repair_store::Memory;
use spec_lang::Spec;
use spec_lang::typed::{BinaryOp, Demand, Expr, FieldId};

use crate::analysis::{Analysis, for_each_within};
use crate::planner::state::Op;
use crate::query::Cell;
use crate::{Location, Message};

/// How many writes of one change are put into words.
const SHOWN_WRITES: usize = 3;
const PAGE: usize = 4096;

#[derive(Clone, PartialEq)]
pub enum Write {
    Store { cell: Cell, old: i64, new: i64 },
    Bytes { field: FieldId, at: Range<u64> },
    Resize { old: u64, new: u64 },
}

impl Write {
    pub fn of(op: &Op) -> Option<Self> {
        match *op {
            Op::Store { ref cell, old, new, .. } => Some(Self::Store { cell: cell.clone(), old, new }),
            Op::Bytes { field, ref at, .. } => Some(Self::Bytes { field, at: at.clone() }),
            Op::Resize { old, new } => Some(Self::Resize { old, new }),
            _ => None,
        }
    }

    /// Its first byte, its first bit there, and its width in bits: the same by whatever name a field is reached.
    pub fn key(&self) -> (u64, usize, u64) {
        match self {
            Self::Store { cell, .. } => {
                let (address, bit) = cell.bits().next().unwrap_or_default();
                (address, bit, cell.width().into())
            }
            Self::Bytes { at, .. } => (at.start, 0, (at.end - at.start).saturating_mul(8)),
            Self::Resize { .. } => (u64::MAX, 0, 0),
        }
    }

    pub fn bytes(&self) -> Range<u64> {
        match *self {
            Self::Store { ref cell, .. } => cell.bytes(),
            Self::Bytes { ref at, .. } => at.clone(),
            Self::Resize { old, new } => old.min(new)..old.max(new),
        }
    }

    /// The same place, going from what it holds in one memory to what it holds in another. `None` if that is the same,
    /// or is cut off.
    pub fn between(&self, before: &dyn Memory, after: &dyn Memory) -> Option<Self> {
        let size = |memory: &dyn Memory| memory.regions().last().map_or(0, |region| region.end);
        match self {
            Self::Resize { .. } => {
                let (old, new) = (size(before), size(after));
                (old != new).then_some(Self::Resize { old, new })
            }
            _ if self.bytes().start >= size(after) => None,
            Self::Store { cell, old, new } => {
                let (old, new) = (cell.read(before).map_err(|_| *old), cell.read(after).unwrap_or(*new));
                (old != Ok(new)).then(|| Self::Store { cell: cell.clone(), old: old.unwrap_or_else(|old| old), new })
            }
            Self::Bytes { at, .. } => {
                let mut pages = [[0; PAGE]; 2];
                let differs = |start: u64| {
                    let [old, new] =
                        pages.each_mut().map(|page| &mut page[..(at.end - start).min(PAGE as u64) as usize]);
                    before.read(start, old).is_err() || after.read(start, new).is_err() || old != new
                };
                at.clone().step_by(PAGE).any(differs).then(|| self.clone())
            }
        }
    }

    pub fn location(&self, spec: &Spec) -> Location {
        match self {
            Self::Store { cell, .. } => cell.location(spec),
            Self::Bytes { field, at } => Location { field: spec.fields[*field].name.clone(), bytes: at.clone() },
            Self::Resize { .. } => Location { field: "the end of the image".into(), bytes: self.bytes() },
        }
    }

    fn in_words(&self, spec: &Spec, analysis: &Analysis) -> String {
        match self {
            Self::Store { cell, old, new } => {
                let is_huge = |value: &i64| value.unsigned_abs() >> 32 != 0 || *value < 0 && cell.width() == 64;
                let is_hex = [old, new].into_iter().any(is_huge) || is_bit_pattern(spec, analysis, cell.field);
                let [old, new] = [old, new].map(|&value| match is_hex {
                    true => format!("0x{:X}", value as u64 & u64::MAX >> (64 - cell.width())),
                    false => value.to_string(),
                });
                format!("set {} from {old} to {new}", spec.fields[cell.field].name)
            }
            Self::Bytes { field, .. } => format!("rewrite {}", spec.fields[*field].name),
            Self::Resize { old, new } => format!("resize the image from {old} to {new} bytes"),
        }
    }
}

/// The first few fields that are written, and what is done in words.
pub fn in_words(spec: &Spec, analysis: &Analysis, writes: &[Write]) -> (Vec<Location>, Message) {
    let shown = &writes[..writes.len().min(SHOWN_WRITES)];
    let mut steps = Vec::from_iter(shown.iter().map(|write| write.in_words(spec, analysis)));
    steps.extend((writes.len() > shown.len()).then(|| format!("and {} more", writes.len() - shown.len())));
    (shown.iter().map(|write| write.location(spec)).collect(), steps.join(", ").into())
}

/// Whether a field is a checksum, or the spec dictates it bit by bit.
fn is_bit_pattern(spec: &Spec, analysis: &Analysis, field: FieldId) -> bool {
    let checksums = &analysis.stakes(spec).checksums;
    spec.constraints.iter().any(|(id, constraint)| match &constraint.demand {
        _ if checksums[id] == Some(field) => true,
        Demand::Equals { place, value, .. } if place.field == field => {
            let mut is_mask = false;
            for_each_within(spec, vec![*value], |_, expr| {
                is_mask |= matches!(expr, Expr::Binary(BinaryOp::BitOr | BinaryOp::BitXor, ..));
                matches!(expr, Expr::If(..) | Expr::Binary(BinaryOp::BitAnd, ..))
            });
            is_mask
        }
        _ => false,
    })
}
