//! The planner: check, repair the earliest failing stage on an overlay, and check again.
//!
//! | Folder | Step |
//! |---|---|
//! | `assets` | What the user owns in one model, and what becomes of it in another |
//! | `state` | The bytes and the model as repairs have changed them; scripts and checksums write to it |
//! | `candidates` | The repairs that might end one violation |
//! | `ranking` | The best of those |
//! | `search` | The few writes that explain all violations, where no script speaks and nothing need be lost |
//! | `consent` | Whether it needs the user's consent |
//! | `history` | The repairs that were kept, and the plan that they amount to |
//! | `rounds` | All violations in order, until none is left |
//! | `lookahead` | The same again with one doubtful decision reversed |

mod assets;
mod candidates;
mod consent;
mod history;
mod lookahead;
mod ranking;
mod rounds;
mod search;
mod state;

use repair_store::{Memory, Overlay};

pub use self::assets::{compare, compare_holdings};
pub use self::candidates::is_coupled;
use self::history::History;
pub use self::history::violators;
pub use self::rounds::{Attempt, patch};
use self::rounds::{Task, attempt};
use crate::check::{Purpose, check};
use crate::explain::{next_step, probes, report};
use crate::model::Setting;
use crate::query::Evaluator;
use crate::{End, Error};

pub fn plan(setting @ Setting { spec, options, .. }: Setting, memory: &dyn Memory) -> Result<Attempt, Error> {
    let (mut overlay, mut history) = (Overlay::new(memory), History::default());
    let patched = patch(setting, &mut overlay, &mut history)?.findings;
    // A check takes no hint, and must lay the same patches over the image.
    history.choice_points.clear();
    let first = check(setting, &overlay, Purpose::Repair)?;
    let (rows, before) = (first.model.meter.spent(), report(&first, patched, options.detail)?);
    probes::after_check(&options.monitors, &first, &before)?;
    let mut best = lookahead::improve(rows, |reversed, doubted| {
        let history = History { reversed: reversed.to_vec(), doubted, ..history.clone() };
        let task = Task { setting, given: memory, model: &first.model, violated: &first.violated, before: &before };
        attempt(task, &first, overlay.fork(), history)
    })?;
    let plan = &mut best.plan;
    if plan.end != End::Consistent && plan.advice.is_empty() && !spec.advice.is_empty() {
        first.model.meter.renew()?;
        plan.advice.extend(next_step(Evaluator::new(&first.model).plain())?);
    }
    memory.verify()?;
    Ok(best)
}
