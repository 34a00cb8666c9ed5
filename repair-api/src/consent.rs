//! The gate between a plan and a write.

use crate::{End, Error, Grade, Patch, Plan, StoreError};

/// Whether a repair may give up some of the user's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Fail with [`Error::WouldLose`], and write nothing.
    Refuse,
    /// Go ahead. [`Plan::effects`] says what is lost.
    Allow,
}

/// The writes of a plan, if it ends consistent and loses nothing without consent.
pub fn approve(plan: &Plan, loss: Loss) -> Result<&Patch, Error> {
    if plan.end == End::Consistent { consent(plan, loss) } else { Err(Error::NotRepairable) }
}

pub(crate) fn consent(plan: &Plan, loss: Loss) -> Result<&Patch, Error> {
    if plan.grade() == Grade::Discard && loss == Loss::Refuse { Err(Error::WouldLose) } else { Ok(&plan.patch) }
}

/// Repairs `bytes`, which must be those that were planned for, wholly or not at all.
pub fn apply(plan: &Plan, bytes: &mut [u8], loss: Loss) -> Result<(), Error> {
    let patch = approve(plan, loss)?;
    if patch.resize.is_some() {
        return Err(StoreError::FixedSize("a slice").into());
    }
    Ok(patch.apply(bytes).map_err(StoreError::from)?)
}
