//! Whether each repair does its job, and every image has one.

use std::collections::HashMap;

use repair_api::Severity;
use repair_engine::smt::Truth;
use repair_engine::smt::z3::ast::{Ast, forall_const};
use spec_lang::typed::ConstraintId;

use super::solver::Answer;
use super::world::{Built, Env, Obstacle};
use super::{Images, Judged, Kind, Prover, Verdict};

/// For each constraint whose repairs are spelled out, how one of them takes an image to the next.
pub type Steps = HashMap<ConstraintId, Truth>;

/// What becomes of the violated rows of one constraint.
#[derive(Default)]
struct Outcomes {
    /// Whether the row has no repair.
    stuck: Vec<Truth>,
    /// Whether its repair leads to the second image.
    steps: Vec<Truth>,
    /// Whether it does, and the row is still bad there.
    futile: Vec<Truth>,
}

impl Prover<'_> {
    pub(super) fn established(&mut self, images: &mut Images, after: &Images) -> Steps {
        let mut steps = Steps::new();
        for index in 0..images.constraints.len() {
            let Judged { id, constraint, .. } = images.constraints[index];
            let is_spelled_out = !constraint.mends.is_empty() || constraint.demand.is_external();
            if !is_spelled_out || constraint.is_draft || constraint.severity == Severity::Note {
                continue;
            }
            let name = self.names(&[id]);
            let outcomes = match outcomes(images, after, index) {
                Ok(outcomes) => outcomes,
                Err(Obstacle(reason)) => {
                    let message =
                        format!("whether the repair of {name} works: the solver is not told of it, since {reason}");
                    self.claim(Kind::Established, Verdict::Undecided, message, [id]);
                    continue;
                }
            };
            // Rounds take the constraints in order.
            let turn = Truth::all([images.are_to_repair(), images.world.is_within(), images.hold(|it| it.id < id)]);
            let failures = [
                (Truth::any(outcomes.stuck), format!("no repair of {name} applies to some violations")),
                (
                    &Truth::any(outcomes.futile) & &after.counts,
                    format!("a repair of {name} can leave its row violated"),
                ),
            ];
            for (failure, words) in failures {
                self.never(Kind::Established, images, &(&turn & &failure), words, Some(id));
            }
            steps.insert(id, Truth::any(outcomes.steps));
        }
        if !steps.is_empty() {
            self.conclude(Kind::Established, "each mend and external constraint makes its row good".into());
        }
        steps
    }

    /// Looks for an image that fails in some way. That refutes the claim only if `fix` really fails on it.
    fn never(&mut self, kind: Kind, images: &Images, failure: &Truth, words: String, about: Option<ConstraintId>) {
        match self.solver.ask([failure]) {
            Answer::Impossible => {}
            Answer::Unknown => self.gave_up(kind, &words, about),
            Answer::Possible(model) => {
                match self.fix_fails_on(images.world.memory.in_model(&model)).map(|left| left.is_some()) {
                    Some(true) => self.claim(kind, Verdict::Refuted, format!("{words}, and `fix` fails"), about),
                    Some(false) => {
                        let message = format!("{words}, though `fix` still succeeded on the image that shows it");
                        self.claim(kind, Verdict::Undecided, message, about);
                    }
                    None => {
                        let message = format!("{words}, for some function of the host; `fix` cannot be run without it");
                        self.claim(kind, Verdict::Undecided, message, about);
                    }
                }
            }
        }
    }

    /// Returns how many images `fix` was tried on.
    pub(super) fn repairable(&mut self, images: &Images, after: &Images) -> usize {
        let (memory, later) = (&images.world.memory, &after.world.memory);
        if !memory.frozen.is_empty() {
            let kept = memory.frozen.iter().map(|&at| Truth::Open(memory.bytes[at].eq(&later.bytes[at])));
            let repaired = Truth::all(kept.chain([after.counts.clone(), after.hold(|_| true)]));
            let bytes = Vec::from_iter(later.bytes.iter().map(|byte| byte as &dyn Ast));
            let hopeless = &images.are_to_repair() & &Truth::Open(forall_const(&bytes, &[], &(!&repaired).term()));
            let words = "some values of the constants have no healthy image, and a repair does not change constants";
            self.never(Kind::Repairable, images, &hopeless, words.into(), None);
        }
        self.try_each_kind_of_damage(images)
    }
}

fn outcomes(images: &mut Images, after: &Images, index: usize) -> Built<Outcomes> {
    let (Judged { constraint, cases, .. }, mut outcomes) = (&images.constraints[index], Outcomes::default());
    for case in cases {
        // A row that cannot be read gets no mend.
        if case.present == Truth::FALSE {
            outcomes.stuck.push(case.fails.clone());
            continue;
        }
        let remedy = images.world.remedy(constraint, &case.env)?;
        let leads_there = remedy.bytes.iter().zip(&after.world.memory.bytes).map(|(a, b)| Truth::Open(a.eq(b)));
        let step = Truth::all(leads_there.chain([case.fails.clone(), remedy.applies.clone()]));
        let bound = |env: &Env| {
            Vec::from_iter(env.iter().filter(|(var, _)| constraint.query.bound().any(|it| it == *var)).cloned())
        };
        let still_fails =
            after.constraints[index].cases.iter().filter(|later| later.present != Truth::FALSE).map(|later| {
                let same = bound(&case.env)
                    .into_iter()
                    .zip(bound(&later.env))
                    .map(|((_, a), (_, b))| a.number.equals(&b.number));
                Truth::all(same.chain([later.fails.clone()]))
            });
        outcomes.stuck.push(&case.fails & &!&remedy.applies);
        outcomes.futile.push(&step & &Truth::any(still_fails));
        outcomes.steps.push(step);
    }
    Ok(outcomes)
}
