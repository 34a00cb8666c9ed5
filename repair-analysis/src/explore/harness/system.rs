//! A harness as a system to search. A step is run once, and from then on only its effect is laid on or taken off.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use repair_api::{Memory, Report, Severity, Slice, approve};
use repair_engine::{Passage, Timeline};
use repair_runtime::{Stored, panic_message};

use super::delta::{AFTER, BEFORE, Delta, Digest};
use super::turn::{Choices, EVERYTHING, Footprint};
use super::{Harness, Local, Next, Turn};
use crate::explore::search::{Actors, Move, Moves, System, actor};
use crate::explore::{Error, Fault, Harm, Part, Step, fingerprint};
use crate::wording::first_violation;

pub struct Effect {
    author: Author,
    delta: Delta,
    /// The marks of the histories that it turns over.
    turned: Vec<u32>,
    /// What it does to the harness's `digest` and `rest`.
    changes: (u128, u128),
    footprints: Option<Rc<[Footprint]>>,
}

enum Author {
    /// With its choices, and what it remembers before and after.
    Thread(usize, Vec<i64>, [Local; 2]),
    Repair,
    Outside(Arc<[u8]>),
}

/// The marks that a step turns, and how it breaks the properties over time.
fn passage(timeline: &mut Timeline, after: &[u8], delta: &Delta) -> Result<(Vec<u32>, Option<Fault>), Error> {
    let Passage { findings, is_readable, turned } = timeline.judge(after, &delta.ranges)?;
    let message = match (is_readable, findings.is_empty()) {
        (true, true) => return Ok((turned, None)),
        (true, false) => first_violation(&Report { findings, ..Report::default() }),
        (false, _) => "a history or a rule reads something out of range".to_owned().into(),
    };
    Ok((turned, Some(Fault { harm: Harm::Violation, message })))
}

impl<T: Stored + ?Sized> Harness<T> {
    fn offer(&mut self, author: Author, mut delta: Delta, turned: Vec<u32>, fault: Option<Fault>) -> Move<Effect> {
        let digest = delta.complete(self.store.arena(), self.digest);
        let (actor, locals) = match &author {
            Author::Thread(index, _, [before, after]) => (actor(*index), before.fingerprint ^ after.fingerprint),
            _ => (0, 0),
        };
        let changes =
            (digest.0 ^ self.digest.0, turned.iter().fold(locals, |sum, place| sum ^ fingerprint(Part::Mark, place)));
        let (leads_to, effect) =
            (self.fingerprint() ^ changes.0 ^ changes.1, Effect { author, delta, turned, changes, footprints: None });
        Move { actor, commutes: 0, leads_to, fault: fault.map(Box::new), effect }
    }

    /// A step to other bytes that no thread takes.
    fn leap(&mut self, author: Author, bytes: &[u8], fault: Option<Fault>) -> Result<Move<Effect>, Error> {
        let now = self.store.arena();
        let changed = (0..now.len().max(bytes.len())).filter(|&at| now.get(at) != bytes.get(at)).map(|at| at..at + 1);
        let delta = Delta::new(changed, bytes);
        // A repair is a step like any other. What has come from outside may be many.
        let timeline = self.timeline.as_mut().filter(|_| matches!(author, Author::Repair));
        let (turned, breach) = timeline.map(|it| passage(it, bytes, &delta)).transpose()?.unwrap_or_default();
        Ok(self.offer(author, delta, turned, fault.or(breach)))
    }

    /// The only step that a damaged state has, if damage is repaired.
    fn repair(&mut self) -> Result<Option<Move<Effect>>, Error> {
        let (Some(loss), memory) = (self.repairs, Slice::new(self.store.arena())) else { return Ok(None) };
        if !self.checker.finds(&memory, Severity::Pending)? {
            return Ok(None);
        }
        let ((fault, plan), mut bytes) = (self.checker.fix(&memory)?, self.store.arena().to_vec());
        let is_repaired =
            fault.harm != Harm::NotRepairable && approve(&plan, loss).is_ok_and(|it| it.apply(&mut bytes).is_ok());
        Ok(Some(self.leap(Author::Repair, &bytes, (!is_repaired).then_some(fault))?))
    }

    /// Adds the steps of a thread, and gives their footprint.
    fn run(&mut self, index: usize, moves: &mut Vec<Move<Effect>>) -> Result<Footprint, Error> {
        let (before, mut choices, mut footprint) =
            (self.threads[index].local.clone(), Choices::default(), Footprint::default());
        let Some(local) = before.value.as_deref() else { return Ok(footprint) };
        loop {
            let mut turn = Turn { transaction: self.store.begin()?, choices: &mut choices, reads: None };
            let outcome = match catch_unwind(AssertUnwindSafe(|| (self.threads[index].body)(&mut turn, local))) {
                Ok(outcome) => outcome.map_err(|error| error.to_string()),
                Err(payload) => Err(format!("it panicked: {}", panic_message(&*payload))),
            };
            let Turn { transaction, reads, .. } = { turn };
            let (state, mut turned, mut fault) = (transaction.state(), Vec::new(), None);
            let mut delta = Delta::new(state.written(), state.arena());
            if let (Some(timeline), Ok((Next::Again | Next::Done, _))) = (&mut self.timeline, &outcome) {
                (turned, fault) = passage(timeline, state.arena(), &delta)?;
            }
            let len = state.arena().len();
            transaction.rollback();
            match reads {
                Some(reads) => footprint.reads.extend(reads),
                None => footprint.reads_all = true,
            }
            footprint
                .writes
                .extend(delta.ranges.iter().cloned().chain((len != self.store.arena().len()).then_some(EVERYTHING)));
            let after = match outcome {
                Ok((Next::Wait, _)) => None,
                Ok((_, after)) => Some(after),
                Err(error) => {
                    let message = format!("thread {} failed: {error}", self.threads[index].name).into();
                    (delta, fault) = (
                        Delta::new(std::iter::empty(), self.store.arena()),
                        Some(Fault { harm: Harm::Failure, message }),
                    );
                    Some(before.clone())
                }
            };
            moves.extend(after.map(|after| {
                self.offer(Author::Thread(index, choices.values(), [before.clone(), after]), delta, turned, fault)
            }));
            if !choices.advance() {
                return Ok(footprint);
            }
        }
    }

    fn turn_to(&mut self, side: usize, effect: &Effect) -> Result<(), Error> {
        effect.delta.apply(side, self.store.state())?;
        effect.delta.ranges.iter().for_each(|range| self.checker.touch(range.clone()));
        self.timeline.iter_mut().for_each(|it| it.advance(self.store.arena(), &effect.delta.ranges, &effect.turned));
        if let Author::Thread(index, _, locals) = &effect.author {
            self.threads[*index].local = locals[side].clone();
        }
        (self.digest, self.rest) = (Digest(self.digest.0 ^ effect.changes.0), self.rest ^ effect.changes.1);
        Ok(())
    }
}

impl<T: Stored + ?Sized> System for Harness<T> {
    type Effect = Effect;
    const STOPS: bool = true;

    fn moves(&mut self, asleep: Actors) -> Result<Moves<Effect>, Error> {
        if let Some(repair) = self.repair()? {
            return Ok(Ok(vec![repair]));
        }
        let (mut moves, threads) = (Vec::new(), 0..self.threads.len());
        // Nothing that a sleeping thread reads has changed since it was last run.
        let footprint = |index: usize| match self.footprints.last().filter(|_| asleep & actor(index) != 0) {
            Some(earlier) => Ok(earlier[index].clone()),
            None => self.run(index, &mut moves),
        };
        let footprints: Rc<[Footprint]> = threads.map(footprint).collect::<Result<_, _>>()?;
        for own in moves.chunk_by_mut(|a, b| a.actor == b.actor && a.actor != 0) {
            let Author::Thread(index, ..) = own[0].effect.author else { continue };
            let others = footprints.iter().enumerate().filter(|(_, other)| other.commutes_with(&footprints[index]));
            let commutes = others.fold(0, |set, (other, _)| set | actor(other));
            own.iter_mut().for_each(|it| (it.commutes, it.effect.footprints) = (commutes, Some(footprints.clone())));
        }
        let waiting = || self.threads.iter().filter(|thread| thread.local.value.is_some()).map(|it| it.name.as_str());
        if moves.is_empty() && asleep == 0 && waiting().next().is_some() {
            let message = format!("these threads wait for ever: {}", Vec::from_iter(waiting()).join(", ")).into();
            return Ok(Err(Fault { harm: Harm::Deadlock, message }));
        }
        Ok(Ok(moves))
    }

    fn follow(&mut self, step: &Step) -> Result<Vec<Move<Effect>>, Error> {
        if let Some(bytes) = &step.state {
            return Ok(vec![self.leap(Author::Outside(bytes.clone()), bytes, None)?]);
        }
        let mut moves = self.moves(0)?.unwrap_or_default();
        let leaves = |effect: &Effect, Digest(wanted)| self.digest.0 ^ effect.changes.0 == wanted;
        moves.retain(|Move { effect, .. }| {
            step.admits(&self.name(effect)) && step.digest.is_none_or(|it| leaves(effect, it))
        });
        Ok(moves)
    }

    fn take(&mut self, effect: &Effect) -> Result<(), Error> {
        self.footprints.push(effect.footprints.clone().unwrap_or_default());
        self.turn_to(AFTER, effect)
    }

    fn undo(&mut self, effect: &Effect) -> Result<(), Error> {
        self.footprints.pop();
        self.turn_to(BEFORE, effect)
    }

    fn judge(&mut self) -> Result<Option<Fault>, Error> {
        let memory = Slice::new(self.store.arena());
        let is_faulty = self.repairs.is_none() && self.checker.finds(&memory, Severity::Pending)?;
        Ok(is_faulty.then(|| self.checker.violation(&memory)).transpose()?)
    }

    fn fingerprint(&self) -> u128 {
        self.digest.0 ^ self.rest
    }

    fn name(&self, effect: &Effect) -> Step {
        match &effect.author {
            Author::Thread(index, values, _) => Step::new(&self.threads[*index].name, values),
            Author::Repair => Step::new("repair", &[]),
            Author::Outside(bytes) => Step::outside(bytes.clone()),
        }
    }

    fn show(&self, visit: &mut dyn FnMut(&dyn Memory)) {
        visit(&Slice::new(self.store.arena()));
    }
}
