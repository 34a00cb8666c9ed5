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

pub use self::change::{Review, Warrant, excuse_one_link};
pub use self::foreign::destroyed;
pub use self::identity::altered;
