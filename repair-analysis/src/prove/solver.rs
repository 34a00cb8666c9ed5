//! Questions to Z3, each within a limit that is the same on every machine.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use repair_engine::smt::z3::{self, Model, Optimize, SatResult, StatisticsValue};
use repair_engine::smt::{Truth, limit};

/// How many sets are tried in the search for the smallest clash.
const MOST_TRIES: usize = 200;

pub enum Answer {
    Possible(Model),
    Impossible,
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Solver<'a> {
    pub steps: u32,
    pub cancel: &'a AtomicBool,
    /// How many steps are left for all questions together.
    pub left: &'a Cell<u64>,
}

impl Solver<'_> {
    /// For the many small questions, of which a hard one is not worth waiting for.
    pub fn hasty(self) -> Self {
        Self { steps: self.steps / 100, ..self }
    }

    /// Whether the formulas can all be true. A new solver for each question simplifies far more than one that is kept.
    pub fn ask<'t>(self, formulas: impl IntoIterator<Item = &'t Truth>) -> Answer {
        let formula = Truth::all(formulas.into_iter().cloned());
        if formula == Truth::FALSE {
            return Answer::Impossible;
        } else if self.cancel.load(Relaxed) || self.left.get() == 0 {
            return Answer::Unknown;
        }
        let solver = z3::Solver::new();
        solver.set_params(&limit(self.steps));
        solver.assert(formula.term());
        let spent = || match solver.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(steps)) => steps,
            _ => 0,
        };
        let (before, answer) = (spent(), solver.check());
        self.left.set(self.left.get().saturating_sub(spent().wrapping_sub(before).into()));
        match answer {
            SatResult::Sat => solver.get_model().map_or(Answer::Unknown, Answer::Possible),
            SatResult::Unsat => Answer::Impossible,
            SatResult::Unknown => Answer::Unknown,
        }
    }

    pub fn rules_out<'t>(self, formulas: impl IntoIterator<Item = &'t Truth>) -> bool {
        matches!(self.ask(formulas), Answer::Impossible)
    }

    /// The indexes of the fewest `parts` that cannot hold together with `given`, where all of them cannot.
    ///
    /// Each model leaves some parts false, and every clash has one of those. So the smallest set that has one from
    /// each such list is tried, until it clashes itself. If that takes too long, parts are dropped one by one.
    pub fn smallest_clash(self, given: &Truth, parts: &[Truth]) -> Vec<usize> {
        let (chooser, chosen) = (Optimize::new(), Vec::from_iter(parts.iter().map(|_| Truth::unknown())));
        chooser.set_params(&limit(self.steps));
        chosen.iter().for_each(|it| chooser.assert_soft(&(!it).term(), 1, None));
        let ask = |set: &[usize]| self.ask(set.iter().map(|&index| &parts[index]).chain([given]));
        for _ in 0..MOST_TRIES {
            let Some(choice) = (chooser.check(&[]) == SatResult::Sat).then(|| chooser.get_model()).flatten() else {
                break;
            };
            let set = Vec::from_iter((0..parts.len()).filter(|&index| is_true(&choice, &chosen[index])));
            match ask(&set) {
                Answer::Impossible => return set,
                Answer::Unknown => break,
                Answer::Possible(model) => {
                    let failed = parts.iter().zip(&chosen).filter(|(part, _)| !is_true(&model, part));
                    chooser.assert(Truth::any(failed.map(|(_, it)| it.clone())).term());
                }
            }
        }
        (0..parts.len()).fold(Vec::from_iter(0..parts.len()), |set, dropped| {
            let smaller = Vec::from_iter(set.iter().copied().filter(|&index| index != dropped));
            if matches!(ask(&smaller), Answer::Impossible) { smaller } else { set }
        })
    }
}

pub fn is_true(model: &Model, truth: &Truth) -> bool {
    model.eval(&truth.term(), true).and_then(|value| value.as_bool()) == Some(true)
}
