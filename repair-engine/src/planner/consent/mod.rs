//! Decides which plans need consent, beyond those that give up an asset's bytes. It judges by effects, so that a
//! spec which says nothing is safe.
//!
//! | A plan that | Is found in |
//! |---|---|
//! | guesses, lowers a count of entries, or nulls a pointer to data | `change`, as each repair is kept |
//! | renames an asset, or makes one up | `identity`, from the first model and the last |
//! | destroys bytes that the spec does not account for | `foreign`, from the patch |

mod change;
mod foreign;
mod identity;

use std::ops::Range;

use smallvec::SmallVec;
use spec_lang::typed::Source;

pub use self::change::{Review, Warrant, excuse_one_link};
pub use self::foreign::destroyed;
pub use self::identity::altered;
use crate::analysis::Tuple;
use crate::{Change, Effect};

/// A subject that outlives its round.
pub type Touched = (Option<Source>, Tuple);

/// A repair that was kept.
#[derive(Clone)]
pub struct Entry {
    pub change: Change,
    pub touched: Vec<Touched>,
    pub writes: SmallVec<[Range<u64>; 1]>,
    /// Whether it is to anything but derived data.
    pub is_repair: bool,
    pub review: Review,
    /// The review's objection, in words.
    pub objection: Option<Box<Effect>>,
}
