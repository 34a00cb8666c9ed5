//! Diagnosis: looks for the few writes that explain all violations and give nothing up.
//!
//! | File | Job |
//! |---|---|
//! | `programs`, `survey` | What is wrong with one state, counted by causes |
//! | `moves`, `hosts`, `joins` | The writes that might end one symptom |
//! | `trials` | Scores each by building the whole model again |
//! | `descent` | Takes the best for one symptom after another, and starts afresh if that fails |
//! | `sweep`, `outlook` | In a large structure, takes many at once |
//! | `rivals` | Asks whether another plan explains the damage as well |
//! | `escape` | Where no write helps by itself, follows each for some steps |
//! | `rebuild` | Where links are too far gone, lays them out anew |
//! | `explaining` | Keeps the moves that lost, for a user who asks |

mod descent;
mod escape;
mod explaining;
mod hosts;
mod joins;
mod moves;
mod outlook;
mod programs;
mod rebuild;
mod rivals;
mod scratch;
mod survey;
mod sweep;
mod trials;

use spec_lang::Spec;
use spec_lang::typed::{Clause, Constraint, Demand, Moment, Severity};

use self::explaining::Alternatives;
use self::moves::Move;
use self::scratch::Scratch;
use self::survey::Fault;
use self::trials::{Search, Step, net};
use super::state::{Fit, Grounds, Op};
use crate::Error;
use crate::analysis::{Origin, Row};
use crate::check::Checked;
use crate::model::Model;

/// One write that the search has settled on.
pub struct Diagnosis {
    pub origin: Origin,
    pub row: Row,
    /// `None` for a symptom that the search was stuck on.
    pub store: Option<Op>,
    pub grounds: Grounds,
    pub considered: Alternatives,
}

/// Whether the violations are for the search. Copies come first, and so do scripts until they have failed.
pub fn applies(Checked { model, violated, .. }: &Checked, have_scripts_failed: bool) -> bool {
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
    (have_scripts_failed || spec.suggestions.is_empty() && !errors().any(is_scripted))
        && (!has_chained_contents(spec)
            || have_scripts_failed && spec.constraints.iter().all(|it| it.1.mends.is_empty()))
        && spec.recipes.is_empty()
        && !spec.constraints.iter().any(|(_, it)| is_evidence(it))
        && errors().any(|origin| !origin.is_external(spec))
        && model.analysis.structure(spec).is_searchable(spec)
}

/// Whether an asset's contents run over several records, so that a wrong link could give it another's.
fn has_chained_contents(spec: &Spec) -> bool {
    let mut contents = spec.assets.iter().flat_map(|asset| &asset.content).flat_map(|(query, _)| &query.clauses);
    contents.any(|clause| matches!(clause, Clause::For(..)))
}

/// The writes that make the bytes consistent; or if there are none, those that the search was sure of.
pub fn diagnose(model: &Model) -> Result<Vec<Diagnosis>, Error> {
    let Some(bytes) = Scratch::of(model.memory, !model.spec.heaps.is_empty())? else { return Ok(Vec::new()) };
    let mut search = Search::new(model, bytes);
    let steps = search.run(!has_chained_contents(model.spec))?;
    let diagnosis = |Step { made: Move { cell, value, fault, considered, .. }, old, grounds }| {
        let considered = considered.iter().flat_map(|all| all.iter().cloned()).map(|mut it| {
            // The field may have had another value on the way.
            if let [Op::Store { cell: own, old: from, .. }] = it.ops.as_mut_slice()
                && *own == cell
            {
                *from = old;
            }
            it
        });
        let considered = considered.collect();
        let store = Some(Op::Store { cell, old, new: value, fit: Fit::Exact });
        let grounds = if has_chained_contents(model.spec) { Grounds::Spliced } else { grounds };
        Diagnosis { origin: fault.origin, row: fault.row, store, grounds, considered }
    };
    let mut found = Vec::from_iter(net(&steps).into_iter().map(diagnosis));
    if model.setting.options.explain {
        for (Fault { origin, row, .. }, considered) in search.obstacles(steps)? {
            found.push(Diagnosis { origin, row, store: None, grounds: Grounds::Searched, considered });
        }
    }
    Ok(found)
}
