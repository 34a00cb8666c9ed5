//! Prunes the edges of the repair dependence graph that no image can take.

use std::collections::BTreeSet;

use repair_engine::smt::Truth;
use repair_engine::smt::z3::ast::BV;
use spec_lang::Outline;
use spec_lang::typed::ConstraintId;

use super::repairs::Steps;
use super::solver::Answer;
use super::{Images, Kind, Prover, Verdict};
use crate::lint::{Dependence, Storage, knots};

impl Prover<'_> {
    pub(super) fn prune(&mut self, images: &Images, after: &Images, steps: &Steps) {
        let spec = self.spec.typed();
        let storage = Storage::of(spec, &Outline::of(spec));
        let dependence = Dependence::of(spec, &storage);
        // Any change to the fields that it may write, after which it holds.
        let planned = |id: ConstraintId| {
            let fields = dependence.written(&spec.constraints[id]);
            let bits: BTreeSet<_> =
                fields.iter().filter_map(|field| images.world.memory.read.get(field)).flatten().collect();
            let same =
                images.world.memory.bytes.iter().zip(&after.world.memory.bytes).enumerate().map(|(at, (old, new))| {
                    let kept = (0..8).filter(|bit| !bits.contains(&(8 * at + bit))).map(|bit| 1 << bit).sum();
                    Truth::Open(old.bvxor(new).bvand(BV::from_u64(kept, 8)).eq(BV::from_u64(0, 8)))
                });
            Truth::all(same.chain([!&images.judged(id).holds]))
        };
        let (mut edges, mut pruned) = (Vec::new(), Vec::new());
        for edge in dependence.edges() {
            let step = steps.get(&edge.from).cloned().unwrap_or_else(|| planned(edge.from));
            let has_worked = Some(after.judged(edge.from).holds.clone())
                .filter(|_| !steps.contains_key(&edge.from) && edge.from != edge.to);
            // Both worlds list the same rows in the same order.
            let (before, later) = (images.judged(edge.to), after.judged(edge.to));
            let breaks = Truth::any(before.cases.iter().zip(&later.cases).map(|(old, new)| &!&old.fails & &new.fails));
            match self.solver.ask(has_worked.iter().chain([&step, &breaks, &images.counts, &after.counts])) {
                Answer::Impossible => pruned.push(edge),
                Answer::Unknown => edges.push(edge),
                Answer::Possible(model) => {
                    edges.push(edge);
                    self.refute_by(images.world.memory.in_model(&model));
                }
            }
        }
        let count = edges.len() + pruned.len();
        (self.proof.dependences, self.proof.pruned) = (dependence.by_name(&edges), dependence.by_name(&pruned));
        let circle = Vec::from_iter(knots(&edges).iter().flatten().map(|edge| edge.from));
        let rest = match circle.is_empty() {
            true => "no cycle remains".to_owned(),
            false => format!("the repairs of {} can still violate each other", self.names(&circle)),
        };
        let message = match count {
            0 => "no repair can violate another constraint".to_owned(),
            _ => format!("{} of {count} dependences between repairs cannot happen, and {rest}", pruned.len()),
        };
        // The planner weighs its own candidates against all constraints, but takes a mend as it is.
        match circle.iter().any(|id| steps.contains_key(id)) {
            true => self.claim(Kind::Dependence, Verdict::Undecided, format!("whether repair settles: {rest}"), circle),
            false => self.claim(Kind::Dependence, Verdict::Proved, message, []),
        }
    }
}
