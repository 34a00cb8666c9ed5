//! Keeps a repair: writes it for good, and puts on record what it does and why.

use spec_lang::typed::{Script, Source, Text};

use super::round::Round;
use crate::analysis::{Env, Origin, Row, Subject};
use crate::explain::problem;
use crate::planner::assets::loss;
use crate::planner::candidates::Harm;
use crate::planner::candidates::Repair;
use crate::planner::consent::Entry;
use crate::planner::history::{Concern, Suspicion, concerns};
use crate::planner::state::{ChoicePoint, Content, Decision, Grounds, Op};
use crate::{Change, ChangeDetail, Confidence, Effect, Error, FileState, Grade, Location, Message, Suspect};

/// How many writes of one change are put into words.
const SHOWN_WRITES: usize = 3;

impl<'a> Round<'_, 'a, '_, '_> {
    pub fn keep(&mut self, origin: Origin, row: &Row, mut repair: Repair<'a>) -> Result<(), Error> {
        let (spec, index) = (self.state.spec, self.history.entries.len());
        let mut is_repair = false;
        if let Some(&Op::Witness(grounds)) = repair.ops.iter().find(|op| matches!(op, Op::Witness(_))) {
            repair.grounds = grounds;
        } else {
            is_repair = !origin.is_external(spec);
            if self.rewrites_checksum(origin, row, &repair) {
                repair.grounds = Grounds::Unexplained;
                self.history.resealed += usize::from(is_repair);
            }
        }
        let stated = repair.script.as_ref().and_then(|(script, _)| script.grounds.as_ref());
        let confidence = stated.map_or(repair.grounds.in_words().0, |(confidence, _)| *confidence);
        repair.harms.iter().try_for_each(|harm| self.note_harm(harm))?;
        let review = self.state.review(origin, row, &repair, confidence)?;
        self.write(&repair)?;

        let grade = self.grade(&repair);
        let described = self.history.described.entry(origin).or_default();
        *described += 1;
        let is_listed = *described <= self.options.detail;
        let is_described = is_listed || repair.declared == Some(Grade::Discard) || review.objection.is_some();
        let is_suspect = confidence == Confidence::Guess && repair.declared.is_none_or(|it| it == Grade::Recompute);
        let env = (is_described || is_suspect).then(|| self.state.evaluator.plain().bind(origin.query(spec), row));
        let env = env.transpose()?.unwrap_or_default();
        let detail = is_described.then(|| self.describe(origin, row, &env, &repair)).transpose()?;
        match (repair.declared.filter(|&grade| grade > Grade::Recompute), &detail) {
            (Some(grade), Some(ChangeDetail { problem, action, .. })) => {
                let asset = Message([&*problem.0, b":"].concat());
                self.history.effects.push((Effect { grade, asset, fate: action.clone() }, None));
            }
            (Some(_), None) => self.history.more_rescues += 1,
            (None, _) if is_suspect => self.suspect(origin, row, &env, &repair, detail.as_ref())?,
            (None, _) => {}
        }
        if repair.declared == Some(Grade::Discard) || is_suspect || review.objection.is_some() {
            let state = if grade == Grade::Discard { FileState::Partial } else { FileState::Suspect };
            let concerns = self.concerns(origin, row, &env, &repair)?;
            self.history.marks.extend(concerns.iter().filter_map(|it| Some((it.id?, index, state))));
        }
        if repair.has_runner_up && confidence < Confidence::Proven {
            let (decision, is_derived) = (Decision::of(origin, row, &repair.ops), repair.script.is_none());
            self.history.choice_points.push(ChoicePoint::Change { decision, index, is_derived });
        }
        for op in &repair.ops {
            match op {
                Op::Advise(advice) => drop(self.history.advice.insert(advice.clone())),
                Op::Bytes { at, content: Content::CopyOf(from), .. } => {
                    self.history.copied.push(*from..from + (at.end - at.start))
                }
                _ => {}
            }
        }
        let objection = review.objection.zip(detail.as_ref()).map(|(why, ChangeDetail { problem, action, .. })| {
            let (asset, fate) = ([&*problem.0, b":"].concat(), [&*action.0, b"; ", why.in_words().as_bytes()].concat());
            Box::new(Effect { grade: Grade::Discard, asset: Message(asset), fate: Message(fate) })
        });
        let writes = repair.ops.iter().filter_map(Op::written).collect();
        let (constraint, detail) = (origin.name(spec).to_owned(), detail.filter(|_| is_listed));
        let touched = repair.subjects.into_iter().map(|subject| (subject.source.cloned(), subject.tuple)).collect();
        let change = Change { constraint, grade, confidence, detail };
        self.history.entries.push(Entry { change, touched, writes, is_repair, review, objection });
        Ok(())
    }

    /// Whether all that it does is to store a new checksum, in place of one that failed before any repair.
    fn rewrites_checksum(&self, origin: Origin, row: &Row, repair: &Repair) -> bool {
        let (spec, Origin::Constraint(id)) = (self.state.spec, origin) else { return false };
        let checksum = self.state.model.analysis.stakes(spec).checksums[id];
        let stores_it = |op: &Op| matches!(op, Op::Store { cell, .. } if Some(cell.field) == checksum);
        let is_dictated = origin.is_external(spec)
            || repair.grounds != Grounds::Copy && repair.script.is_none() && repair.ops.iter().all(stores_it);
        is_dictated && self.history.unexplained.contains(&(origin, row.binding.clone()))
    }

    fn write(&mut self, Repair { ops, subjects, .. }: &Repair<'a>) -> Result<(), Error> {
        self.history.left.extend(self.state.fingerprints(ops)?);
        self.state.replay(ops)?;
        // A write to a string, or to a field that overlaps, can leave these without a store to the same field.
        self.history.left.extend(self.state.fingerprints(ops)?);
        for subject in subjects {
            self.state.walks_of(subject)?.into_iter().try_for_each(|(walk, key)| self.state.adopt(walk, key))?;
        }
        self.is_stale |= !self.is_local(ops, subjects)?;
        self.state.commit();
        Ok(())
    }

    fn grade(&self, repair: &Repair) -> Grade {
        let of_op = |op: &Op| match (op, repair.declared) {
            (Op::Take(..), Some(_)) => Grade::Rescue,
            (Op::Recipe(index, _), None) if self.state.spec.recipes[*index].insert => Grade::Rescue,
            (_, None) if self.state.is_loss(op) => Grade::Discard,
            _ => Grade::Recompute,
        };
        repair.ops.iter().map(of_op).chain(repair.declared).max().unwrap_or(Grade::Recompute)
    }

    /// Comparing the first model with the last misses assets that came to light only in between.
    fn note_harm(&mut self, Harm { subject, from, to }: &Harm<'a>) -> Result<(), Error> {
        let (eval, first) = (self.state.evaluator.plain(), self.state.original.holdings()?);
        for (asset, inventory) in eval.spec().assets.iter().zip(&first.inventories) {
            let Some(env) = subject.bind(&asset.query).filter(|_| !inventory.has(&subject.tuple)) else { continue };
            for row in eval.rows(&asset.query.clauses, &env, 1)? {
                let asset = self.writer.message(eval, &asset.label, &row)?;
                let effect = Effect { grade: Grade::Discard, asset, fate: loss(*from, *to) };
                self.history.effects.push((effect, Some((subject.source.cloned(), subject.tuple.clone()))));
            }
        }
        Ok(())
    }

    fn concerns(&self, origin: Origin, row: &Row, env: &Env, repair: &Repair<'a>) -> Result<Vec<Concern<'a>>, Error> {
        let constraint = origin.constraint(self.state.spec).filter(|it| it.query.clauses.len() == row.reached);
        concerns(self.state.evaluator.plain(), constraint.map(|it| &it.message), repair.subjects.first(), env)
    }

    fn suspect(
        &mut self,
        origin: Origin,
        row: &Row,
        env: &Env,
        repair: &Repair<'a>,
        detail: Option<&ChangeDetail>,
    ) -> Result<(), Error> {
        let (eval, change) = (self.state.evaluator.plain(), self.history.entries.len());
        for concern in self.concerns(origin, row, env, repair)? {
            let words = detail.map(|detail| {
                let asset = self.writer.message(eval, concern.name, &concern.env);
                asset.map(|asset| Suspect { asset, guess: detail.action.clone() })
            });
            let name = (detail.is_some() && matches!(concern.name, Text::Label(..)))
                .then(|| (concern.name.clone(), concern.env));
            self.history.suspicions.push(Suspicion { key: concern.key, change, words: words.transpose()?, name });
        }
        Ok(())
    }

    /// Writes inside the records of sets that no rule reads leave the rest of the model as it is.
    fn is_local(&self, ops: &[Op], subjects: &[Subject]) -> Result<bool, Error> {
        let (model, mut records) = (self.state.model, Vec::new());
        for subject in subjects {
            match subject.source {
                // In a heap, rules reach records through pointers, without reading their set.
                Some(&Source::Relation(set)) if !model.analysis.feeds[set] && model.spec.heaps.is_empty() => {
                    records.extend(model.record_at(subject.source, &subject.tuple)?)
                }
                _ => return Ok(false),
            }
        }
        Ok(ops
            .iter()
            .filter_map(Op::written)
            .all(|bytes| records.iter().any(|it| it.start <= bytes.start && bytes.end <= it.end)))
    }

    fn describe(&mut self, origin: Origin, row: &Row, env: &Env, repair: &Repair<'a>) -> Result<ChangeDetail, Error> {
        let eval = self.state.evaluator.plain();
        let (writes, mut action) = self.action(&repair.ops, repair.script.as_ref())?;
        let mut reason = repair.grounds.in_words().1.to_owned().into();
        if let Some((script, env)) = &repair.script {
            if let Some((_, why)) = &script.grounds {
                reason = self.writer.message(eval, why, env)?;
            }
        } else if repair.ops.iter().any(|op| matches!(op, Op::Witness(_))) {
            action = undoing(&repair.ops).into();
        } else if repair.grounds == Grounds::Copy {
            action = "follow the spare copy".to_owned().into();
        }
        let problem = problem(eval, &mut self.writer, origin, row, env)?;
        Ok(ChangeDetail { problem, action, reason, writes })
    }

    /// The first few fields that are written, and what is done in words.
    pub fn action(
        &mut self,
        ops: &[Op],
        script: Option<&(&'a Script, Env)>,
    ) -> Result<(Vec<Location>, Message), Error> {
        let written = || ops.iter().filter(|op| op.written().is_some());
        let (writes, mut steps): (Vec<_>, Vec<_>) = written().take(SHOWN_WRITES).filter_map(|op| self.step(op)).unzip();
        let more = written().count() - steps.len();
        steps.extend((more > 0).then(|| format!("and {more} more")));
        let eval = self.state.evaluator.plain();
        let scripted = script.map(|(script, env)| self.writer.message(eval, &script.description, env)).transpose()?;
        Ok((writes, scripted.unwrap_or_else(|| steps.join(", ").into())))
    }

    fn step(&self, op: &Op) -> Option<(Location, String)> {
        let spec = self.state.spec;
        match op {
            Op::Store { cell, old, new, .. } => {
                Some((cell.location(spec), format!("set {} from {old} to {new}", spec.fields[cell.field].name)))
            }
            Op::Bytes { field, at, .. } => {
                let field = spec.fields[*field].name.clone();
                Some((Location { field: field.clone(), bytes: at.clone() }, format!("rewrite {field}")))
            }
            Op::Resize { old, new } => {
                let location = Location { field: "the end of the image".into(), bytes: op.written()? };
                Some((location, format!("resize the image from {old} to {new} bytes")))
            }
            _ => None,
        }
    }
}

fn undoing(ops: &[Op]) -> String {
    match ops {
        [Op::Store { old, new, .. }, _] if (old ^ new).count_ones() == 1 => "flip one bit back".to_owned(),
        [_, _] => "put one byte back".to_owned(),
        _ => format!("put {} bytes back", ops.len() - 1),
    }
}
