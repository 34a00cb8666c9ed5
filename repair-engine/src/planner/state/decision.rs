//! Choices that a later plan may make the other way.

use super::Op;
use crate::analysis::{Origin, Row};
use crate::facts::hash;

/// Names a choice, the same in every plan that meets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decision(pub u64);

impl Decision {
    pub fn of(origin: Origin, row: &Row, ops: &[Op]) -> Self {
        use spec_lang::typed::Id;
        let constraint = if let Origin::Constraint(id) = origin { id.index() as i64 } else { -1 };
        let writes = ops.iter().filter_map(|op| {
            let value = if let Op::Store { new, .. } = op { *new } else { 0 };
            op.written().map(|bytes| [bytes.start as i64, value])
        });
        Self(hash([constraint].into_iter().chain(row.binding.iter().copied()).chain(writes.flatten())))
    }
}

/// A choice that could have gone another way.
#[derive(Clone, Copy)]
pub enum ChoicePoint {
    /// A checksum's explanation that was too weak to take.
    Hint(Decision),
    /// One that ends other violations too, and so only has to do no harm.
    Lead(Decision),
    /// The change with this index, which had a runner-up.
    Change { decision: Decision, index: usize, is_derived: bool },
}
