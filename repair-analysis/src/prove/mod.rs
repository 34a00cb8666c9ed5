//! Proves a spec with Z3, or refutes it.

mod any_size;
mod claim;
mod dependence;
mod repairs;
mod satisfiable;
mod solver;
mod trials;
mod world;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use repair_api::{Error, Options, Severity};
use repair_engine::smt::{Truth, session};
use spec_lang::Spec;
use spec_lang::typed::{Constraint, ConstraintId, Expr, Member, Moment, Shape};

pub use self::claim::{Bound, Claim, Kind, Proof, Verdict};
use self::solver::Solver;
use self::world::{Built, Case, Memory, Obstacle, World};
use crate::Quote;

/// The size of the images where the layout does not fix one.
const USUAL_SIZE: usize = 128;
/// All questions together may take as many steps as so many hard ones.
const QUESTIONS: u64 = 5;
/// The largest size that may be asked for.
pub const MOST_BYTES: usize = 1 << 16;

/// How far to look.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of the images in bytes. By default, what the layout takes.
    pub size: Option<usize>,
    /// See [`Bound::rows`].
    pub rows: u16,
    /// How many millions of its own steps Z3 may spend on one question.
    pub effort: u16,
}

/// Settles what it can. Running `fix` on the images that it finds needs `options` to have the spec's functions.
pub fn prove(spec: &repair_api::Spec, limits: Limits, options: &Options) -> Result<Proof, Error> {
    let (typed, cancel) = (spec.typed(), &*options.control.cancel);
    let size = limits.size.unwrap_or_else(|| size_of(typed)).clamp(1, MOST_BYTES);
    let (bound, steps) = (Bound { size, rows: limits.rows.into() }, u32::from(limits.effort).saturating_mul(1_000_000));
    let mut proof = session(|| {
        let (claims, dependences, pruned) = (Vec::new(), Vec::new(), Vec::new());
        let proof = Proof { bound, is_complete: false, claims, dependences, pruned, unrepairable: None };
        let left = &Cell::new(QUESTIONS * u64::from(steps));
        let mut prover = Prover { spec, options, solver: Solver { steps, cancel, left }, proof };
        prover.run();
        prover.proof
    });
    proof.claims.sort_by_key(|claim| (claim.verdict, claim.kind));
    if cancel.load(Relaxed) { Err(Error::Cancelled) } else { Ok(proof) }
}

/// What the roots take, and more if anything lies outside them.
fn size_of(spec: &Spec) -> usize {
    let end = |root: &Member| usize::try_from(root.offset.fixed()? + shape_size(spec, &root.shape)?).ok();
    let ends = Vec::from_iter(spec.roots.iter().map(end));
    let mut varies = ends.is_empty() || ends.contains(&None);
    varies |= spec.consts.iter().any(|(_, constant)| spec.exprs[constant.value] == Expr::ImageSize);
    for (_, expr) in spec.exprs.iter() {
        expr.for_each_operand(|operand| {
            let is_computed = matches!(expr, Expr::Mapped { .. }) && !matches!(spec.exprs[operand], Expr::Int(_));
            varies |= is_computed || spec.exprs[operand] == Expr::ImageSize;
        });
    }
    ends.into_iter().flatten().chain(varies.then_some(USUAL_SIZE)).max().unwrap_or(USUAL_SIZE)
}

fn shape_size(spec: &Spec, shape: &Shape) -> Option<u64> {
    match shape {
        Shape::Record(name) => spec.records.iter().find(|record| record.name == *name)?.size.fixed(),
        Shape::Array(element, count) => {
            shape_size(spec, element)?.checked_mul(count.fixed()?).filter(|&it| it < 1 << 32)
        }
        other => other.size(),
    }
}

struct Prover<'a> {
    spec: &'a repair_api::Spec,
    options: &'a Options,
    solver: Solver<'a>,
    proof: Proof,
}

/// A constraint that a check evaluates, in one world.
struct Judged<'a> {
    id: ConstraintId,
    constraint: &'a Constraint,
    cases: Vec<Case>,
    holds: Truth,
}

/// All images of the bound's size, with their verdicts.
struct Images<'a> {
    world: World<'a>,
    constraints: Vec<Judged<'a>>,
    /// Whether a check gives a verdict, and the image is within the bound.
    counts: Truth,
}

impl<'a> Images<'a> {
    fn new(spec: &'a Spec, bound: Bound) -> Built<Self> {
        let (mut world, mut constraints) = (World::new(spec, bound, Memory::unknown(bound.size))?, Vec::new());
        for (id, constraint) in checked(spec) {
            let cases = world.cases(constraint)?;
            let holds = !&Truth::any(cases.iter().map(|case| case.fails.clone()));
            constraints.push(Judged { id, constraint, cases, holds });
        }
        Ok(Self { counts: &world.admitted & &world.is_within(), world, constraints })
    }

    /// Whether every rule is readable, and those constraints hold that `wanted` picks. Notes fail no check.
    fn hold(&self, wanted: impl Fn(&Judged) -> bool) -> Truth {
        let picked = self.constraints.iter().filter(|it| it.constraint.severity > Severity::Note && wanted(it));
        Truth::all(picked.map(|it| it.holds.clone()).chain([self.world.readable.clone()]))
    }

    fn judged(&self, id: ConstraintId) -> &Judged<'a> {
        &self.constraints[self.constraints.partition_point(|it| it.id < id)]
    }

    /// Whether the image counts, and the spec does not forbid its repair.
    fn are_to_repair(&self) -> Truth {
        let forbids = |it: &&Judged| !it.constraint.is_repaired();
        Truth::all(self.constraints.iter().filter(forbids).map(|it| it.holds.clone()).chain([self.counts.clone()]))
    }
}

fn checked(spec: &Spec) -> impl Iterator<Item = (ConstraintId, &Constraint)> {
    spec.constraints.iter().filter(|(_, constraint)| constraint.moment == Moment::Check)
}

impl Prover<'_> {
    fn run(&mut self) {
        let (spec, bound) = (self.spec.typed(), self.proof.bound);
        let settled = self.refute_at_any_size();
        let (mut images, after) = match Images::new(spec, bound).and_then(|it| Ok((it, Images::new(spec, bound)?))) {
            Ok(both) => both,
            Err(Obstacle(reason)) => {
                let message = format!(
                    "whether the constraints can all hold, each can fail, and every image can be repaired: \
                     the solver is not given whole images of this spec, since {reason}"
                );
                return self.claim(Kind::Satisfiable, Verdict::Undecided, message, []);
            }
        };
        let is_within = images.world.is_within();
        self.proof.is_complete =
            !images.world.depends_on_size && self.solver.rules_out([&images.world.admitted, &!&is_within]);
        if self.proof.claims.iter().any(|claim| claim.kind == Kind::Satisfiable) || !self.satisfiable(&images) {
            return;
        }
        self.not_vacuous(&images, &settled);
        let steps = self.established(&mut images, &after);
        let tried = self.repairable(&images, &after);
        self.prune(&images, &after, &steps);
        // This claim rests on those two.
        let is_open =
            |it: &Claim| matches!(it.kind, Kind::Established | Kind::Dependence) && it.verdict != Verdict::Proved;
        if !self.proof.claims.iter().any(is_open) {
            let message =
                format!("every image has a repair, and `fix` found one for each of the {tried} that it was tried on");
            self.conclude(Kind::Repairable, message);
        }
    }

    fn claim(&mut self, kind: Kind, verdict: Verdict, message: String, about: impl IntoIterator<Item = ConstraintId>) {
        let spec = self.spec.typed();
        let mut lines = Vec::from_iter(about.into_iter().map(|id| Quote::of(spec, spec.constraints[id].span)));
        lines.dedup();
        if self.proof.claims.iter().all(|claim| claim.message != message) {
            self.proof.claims.push(Claim { kind, verdict, message, lines });
        }
    }

    /// Claims this unless something of its kind is refuted or undecided.
    fn conclude(&mut self, kind: Kind, message: String) {
        if self.proof.claims.iter().all(|claim| claim.kind != kind) {
            self.claim(kind, Verdict::Proved, message, []);
        }
    }

    fn names(&self, ids: &[ConstraintId]) -> String {
        let mut names = Vec::from_iter(ids.iter().map(|&id| format!("`{}`", self.spec.typed().constraints[id].name)));
        names.dedup();
        names.join(", ")
    }
}
