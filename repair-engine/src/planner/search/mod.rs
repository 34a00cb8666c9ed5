//! Diagnosis: looks for the few writes that explain all violations and give nothing up.
//!
//! | File | Job |
//! |---|---|
//! | `programs`, `survey` | What is wrong with one state, counted by causes |
//! | `moves` | The writes that might end one symptom |
//! | `trials` | Scores each by building the whole model again |
//! | `descent` | Takes the best for one symptom after another, and starts afresh if that fails |
//! | `sweep` | In a large structure, takes many at once |
//! | `rivals` | Asks whether another plan explains the damage as well |
//! | `escape` | Where no write helps by itself, follows each for some steps |

mod descent;
mod escape;
mod moves;
mod programs;
mod rivals;
mod scratch;
mod survey;
mod sweep;
mod trials;

use foldhash::HashMap;
use spec_lang::typed::{Constraint, Demand, Moment, Severity};

use self::moves::Move;
use self::scratch::Scratch;
use self::survey::Fault;
use self::trials::{Search, Step};
use super::state::{Fit, Grounds, Op};
use crate::Error;
use crate::analysis::{Origin, Row};
use crate::check::Checked;
use crate::model::Model;
use crate::query::Cell;

/// One write that the search has settled on.
pub struct Diagnosis {
    pub origin: Origin,
    pub row: Row,
    pub store: Op,
    pub grounds: Grounds,
}

/// Whether the violations are for the search: scripts and copies come first.
pub fn applies(Checked { model, violated, .. }: &Checked) -> bool {
    let spec = model.spec;
    let is_scripted = |origin: Origin| {
        origin.constraint(spec).is_some_and(|it| {
            !it.mends.is_empty()
                || !it.fallbacks.is_empty()
                || matches!(it.demand, Demand::Unique { fresh: Some(_), .. })
        })
    };
    let is_evidence =
        |it: &Constraint| it.moment != Moment::Check || matches!(it.demand, Demand::Copies { mirror: true, .. });
    let errors =
        || violated.iter().map(|it| it.origin).filter(|it| it.severity(spec) > Severity::Note && it.is_repaired(spec));
    spec.suggestions.is_empty()
        && spec.recipes.is_empty()
        && !spec.constraints.iter().any(|(_, it)| is_evidence(it))
        && errors().any(|origin| !origin.is_external(spec))
        && !errors().any(is_scripted)
        && model.analysis.structure(spec).is_searchable(spec)
}

/// The writes that make the bytes consistent; or if there are none, those that the search was sure of.
pub fn diagnose(model: &Model) -> Result<Vec<Diagnosis>, Error> {
    let Some(bytes) = Scratch::of(model.memory)? else { return Ok(Vec::new()) };
    let steps = Search::new(model, bytes).run()?;
    // A field that was written twice keeps its first place, its first value and its weakest grounds.
    let (mut found, mut places) = (Vec::<Diagnosis>::new(), HashMap::<Cell, usize>::default());
    let mut was_null = Vec::new();
    for Step { made: Move { cell, value, is_null, fault: Fault { origin, row, .. }, .. }, old, grounds } in steps {
        let place = *places.entry(cell.clone()).or_insert(found.len());
        match found.get_mut(place) {
            Some(Diagnosis { store: Op::Store { new, .. }, grounds: earlier, .. }) => {
                // Clearing a pointer decides nothing, but any other value that did not last was a mistake.
                let was_right = was_null[place] && !earlier.is_guess();
                (*new, *earlier, was_null[place]) =
                    (value, if was_right { grounds } else { Grounds::Searched }, is_null);
            }
            _ => {
                found.push(Diagnosis {
                    origin,
                    row,
                    store: Op::Store { cell, old, new: value, fit: Fit::Exact },
                    grounds,
                });
                was_null.push(is_null);
            }
        }
    }
    found.retain(|it| !matches!(it.store, Op::Store { old, new, .. } if old == new));
    Ok(found)
}
