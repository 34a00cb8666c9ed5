//! The fields that follow from a layout: those that an equation gives, and marks that must add up alike on every path.

use foldhash::HashSet;
use spec_lang::dnf::Literal;
use spec_lang::typed::{BinaryOp, Expr};

use super::roles::Roles;
use super::{Layout, Writes};
use crate::Error;
use crate::analysis::{Env, Structure};
use crate::planner::search::survey::{Fault, Survey};
use crate::planner::search::trials::Search;
use crate::query::{Cell, Eval, Evaluator};

/// A value such as a height rises by one level in each pass.
const MOST_PASSES: usize = 64;

impl Search<'_> {
    pub(super) fn derive(
        &mut self,
        now: &mut Survey,
        roles: &Roles,
        fault: &Fault,
        layout: &Layout,
    ) -> Result<(), Error> {
        let mut seen = HashSet::default();
        while seen.len() < MOST_PASSES && seen.insert(self.state()) {
            let writes = self.ask(now, |programs, now| {
                let (evaluator, structure, mut writes) =
                    (Evaluator::new(programs.model), programs.structure, Vec::new());
                let eval = evaluator.plain();
                for Fault { origin, row, test } in &now.faults {
                    let Some(test) = test.filter(|test| layout.tests.contains(test)) else { continue };
                    let env = eval.bind(origin.query(eval.spec()), row)?;
                    Equations { eval, structure, layout, env }.solve(structure.tests[test].body, &mut writes)?;
                }
                Ok(writes)
            })?;
            self.write_all(now, &writes, fault)?;
        }
        if now.is_consistent() || roles.marks.is_empty() { Ok(()) } else { self.even_out(now, roles, fault, layout) }
    }

    /// An even layout has paths of two lengths. So all members get one mark, and those that end paths of one length
    /// the other.
    fn even_out(&mut self, now: &mut Survey, roles: &Roles, fault: &Fault, layout: &Layout) -> Result<(), Error> {
        let (spec, structure, start) = (self.setting.spec, self.structure, self.trail.len());
        let mut best = (now.distance(), Writes::new());
        for mark in [0, 1] {
            let alike = self.marks_of(now, roles, &layout.members, mark)?;
            self.write_all(now, &alike, fault)?;
            let voter = |vote: &Fault| {
                vote.subject(spec).and_then(|(relation, tuple)| Some(tuple[structure.member_column(relation)?]))
            };
            let votes = Vec::from_iter(now.votes.iter().filter_map(|it| Some((it.value, voter(&it.as_fault(spec))?))));
            let values = || votes.iter().map(|vote| vote.0);
            for usual in values().min().into_iter().chain(values().max()) {
                let others = Vec::from_iter(votes.iter().filter(|vote| vote.0 != usual).map(|vote| vote.1));
                let (flips, before) = (self.marks_of(now, roles, &others, 1 - mark)?, self.trail.len());
                self.write_all(now, &flips, fault)?;
                if let Some(after) = self.survey()?.filter(|after| after.distance() < best.0) {
                    best = (after.distance(), [&alike[..], &flips].concat());
                }
                self.undo_to(before)?;
            }
            self.undo_to(start)?;
            *now = self.survey()?.unwrap_or(std::mem::take(now));
        }
        self.write_all(now, &best.1, fault).map(drop)
    }

    fn marks_of(&mut self, now: &mut Survey, roles: &Roles, members: &[i64], value: i64) -> Result<Writes, Error> {
        self.ask(now, |programs, _| {
            let (evaluator, mut writes) = (Evaluator::new(programs.model), Vec::new());
            for (&member, &(load, var)) in members.iter().flat_map(|it| roles.marks.iter().map(move |mark| (it, mark)))
            {
                writes.extend(
                    Cell::of_load(evaluator.plain(), load, &Env::of([var], &[member]))?.map(|cell| (cell, value)),
                );
            }
            Ok(writes)
        })
    }
}

struct Equations<'m> {
    eval: Eval<'m, 'm>,
    structure: &'m Structure,
    layout: &'m Layout,
    env: Env,
}

impl Equations<'_> {
    /// Adds the writes that bring a formula nearer to holding.
    fn solve(&self, (formula, want): Literal, writes: &mut Writes) -> Result<(), Error> {
        let Self { eval, structure, layout, env } = self;
        if eval.is((formula, want), env)? {
            return Ok(());
        }
        match eval.spec().exprs[formula] {
            Expr::Not(inner) => self.solve((inner, !want), writes),
            Expr::If(test, then, otherwise) => {
                self.solve((if eval.is((test, true), env)? { then } else { otherwise }, want), writes)
            }
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let before = writes.len();
                self.solve((a, want), writes)?;
                // A first side that no write makes true may say that the second reads no member at all.
                let is_in_hand = writes.len() > before || eval.is((a, want), env)?;
                if is_in_hand == ((op == BinaryOp::And) == want) { self.solve((b, want), writes) } else { Ok(()) }
            }
            Expr::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), a, b) if (op == BinaryOp::Eq) == want => {
                for (side, other) in [(a, b), (b, a)] {
                    if let Some(cell) = Cell::of_load(*eval, side, env)?
                        && structure.is_writable[cell.field]
                        && !structure.is_link(eval.spec(), cell.field)
                        && !layout.pointers.contains(&cell)
                    {
                        writes.extend(eval.value(other, env)?.map(|value| (cell, value)));
                        break;
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
