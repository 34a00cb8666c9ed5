//! What the user owns in one model, and what becomes of it in another.

mod compare;
mod effects;
mod inventory;
mod original;

pub use self::compare::{compare, compare_holdings};
pub use self::effects::{Effects, call_by_path, effects, is_file, label, loss};
pub use self::inventory::{Holdings, Inventory, Item};
pub use self::original::Original;
