//! Keeps a repair: writes it for good, and puts on record what it does and why.

use spec_lang::typed::{Script, Source, Text};

use super::round::Round;
use crate::analysis::{Env, Origin, Row, Subject};
use crate::explain::problem;
use crate::files::has_files;
use crate::planner::assets::{is_file, loss};
use crate::planner::candidates::Harm;
use crate::planner::candidates::Repair;
use crate::planner::consent::Entry;
use crate::planner::history::{
    Casualty, Concern, Move, Record, Standing, Suspicion, Write, concerns, file_named, holder, in_words,
};
use crate::planner::state::{ChoicePoint, Content, Decision, Grounds, Op};
use crate::{Change, ChangeDetail, Confidence, Effect, Error, FileState, Grade, Listing, Location, Message, Suspect};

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
        repair.harms.iter().try_for_each(|harm| self.note_harm(harm, index))?;
        let review = self.state.review(origin, row, &repair, confidence)?;
        self.write(&repair)?;

        let grade = self.grade(&repair);
        let described = self.history.described.entry(origin).or_default();
        *described += 1;
        let is_listed = *described <= self.options.detail;
        let is_described = is_listed || repair.declared == Some(Grade::Discard) || review.objection.is_some();
        let is_suspect = confidence == Confidence::Guess && repair.declared.is_none_or(|it| it == Grade::Recompute);
        let counts_files = self.options.listing != Listing::Nothing && has_files(spec);
        let may_move = counts_files && repair.declared == Some(Grade::Rescue);
        let env = (is_described || is_suspect || may_move)
            .then(|| self.state.evaluator.plain().bind(origin.query(spec), row));
        let env = env.transpose()?.unwrap_or_default();
        let detail = is_described.then(|| self.describe(origin, row, &env, &repair)).transpose()?;
        match (repair.declared.filter(|&grade| grade > Grade::Recompute), &detail) {
            (Some(grade), Some(ChangeDetail { problem, action, .. })) => {
                let asset = Message([&*problem.0, b":"].concat());
                self.history.effects.push((Effect { grade, asset, fate: action.clone() }, None, index));
            }
            (Some(_), None) => self.history.more_rescues += 1,
            (None, _) if is_suspect => self.suspect(origin, row, &env, &repair, detail.as_ref())?,
            (None, _) => {}
        }
        if may_move {
            self.note_moves(origin, row, &env, &repair, detail.is_some())?;
        }
        if let Some(detail) = detail.as_ref().filter(|_| counts_files && repair.declared == Some(Grade::Discard)) {
            self.note_casualty(origin, row, &env, &repair, detail)?;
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
        self.history.records.push(Record {
            origin,
            binding: row.binding.clone(),
            writes: repair.ops.iter().filter_map(Write::of).collect(),
            takes_room: repair.ops.iter().any(|op| matches!(op, Op::Take(..))),
            lists_writes: repair.script.is_none() && own_words(&repair).is_none(),
            standing: Standing::Stands,
        });
        let writes = repair.ops.iter().filter_map(Op::written).collect();
        let (constraint, detail) = (origin.name(spec).to_owned(), detail.filter(|_| is_listed));
        let touched = repair.subjects.into_iter().map(|subject| (subject.source.cloned(), subject.tuple)).collect();
        let change = Change { constraint, grade, confidence, follows: false, detail };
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
    fn note_harm(&mut self, Harm { subject, from, to }: &Harm<'a>, change: usize) -> Result<(), Error> {
        let (eval, first) = (self.state.evaluator.plain(), self.state.original.holdings()?);
        for (asset, inventory) in eval.spec().assets.iter().zip(&first.inventories) {
            let Some(env) = subject.bind(&asset.query).filter(|_| !inventory.has(&subject.tuple)) else { continue };
            for row in eval.rows(&asset.query.clauses, &env, 1)? {
                let (is_file, asset) = (is_file(asset), self.writer.message(eval, &asset.label, &row)?);
                let effect = Effect { grade: Grade::Discard, asset, fate: loss(*from, *to) };
                if is_file {
                    let (ids, size) = (Vec::from_iter(subject.tuple.first().copied()), Some(from.unsigned_abs()));
                    let (path, note) = (effect.asset.clone(), effect.fate.clone());
                    self.history.casualties.push(Casualty { ids, change, path, size, note });
                }
                self.history.effects.push((effect, Some((subject.source.cloned(), subject.tuple.clone())), change));
            }
        }
        Ok(())
    }

    fn concerns(&self, origin: Origin, row: &Row, env: &Env, repair: &Repair<'a>) -> Result<Vec<Concern<'a>>, Error> {
        let constraint = origin.constraint(self.state.spec).filter(|it| it.query.clauses.len() == row.reached);
        let (eval, subject) = (self.state.evaluator.plain(), repair.subjects.first());
        if let (None, Some(subject), [Op::Store { cell, .. }]) = (&repair.script, subject, &*repair.ops)
            && self.state.spec.fields[cell.field].is_ref
            && !has_files(eval.spec())
            && let Some(holder) = holder(eval, subject, cell)?.filter(|holder| holder.tuple != subject.tuple)
        {
            return concerns(eval, None, Some(&holder), env);
        }
        concerns(eval, constraint.map(|it| &it.message), subject, env)
    }

    /// Follows the effect that the rescue declares, if it `is_described`.
    fn note_moves(
        &mut self,
        origin: Origin,
        row: &Row,
        env: &Env,
        repair: &Repair<'a>,
        is_described: bool,
    ) -> Result<(), Error> {
        let (eval, change) = (self.state.evaluator.plain(), self.history.entries.len());
        for Concern { id, name, env, .. } in self.concerns(origin, row, env, repair)? {
            let Some(id) = id.filter(|_| file_named(eval.spec(), name).is_some()) else { continue };
            let was = is_described.then(|| self.writer.message(eval, name, &env)).transpose()?;
            let words = was.map(|was| (self.history.effects.len() - 1, name.clone(), env, was));
            self.history.moves.push(Move { id, change, words });
        }
        Ok(())
    }

    /// A file whose record is gone is no asset in any model. Only the discard of its name tells of it.
    fn note_casualty(
        &mut self,
        origin: Origin,
        row: &Row,
        env: &Env,
        repair: &Repair<'a>,
        detail: &ChangeDetail,
    ) -> Result<(), Error> {
        let (eval, change) = (self.state.evaluator.plain(), self.history.entries.len());
        let constraint = origin.constraint(eval.spec()).filter(|it| it.query.clauses.len() == row.reached);
        if let Some(name) = constraint.and_then(|it| file_named(eval.spec(), &it.message)) {
            let ids = self.concerns(origin, row, env, repair)?.iter().filter_map(|concern| concern.id).collect();
            let path = self.writer.message(eval, name, env)?;
            let problem = detail.problem.0.strip_prefix(&*path.0).unwrap_or(&detail.problem.0).trim_ascii_start();
            let note = Message([problem, b": ", &detail.action.0].concat());
            self.history.casualties.push(Casualty { ids, change, path, size: None, note });
        }
        Ok(())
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
            self.history.suspicions.push(Suspicion {
                key: concern.key,
                id: concern.id,
                change,
                words: words.transpose()?,
                name,
            });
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
        } else if let Some(words) = own_words(repair) {
            action = words.into();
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
        let writes = Vec::from_iter(ops.iter().filter_map(Write::of));
        let (eval, model) = (self.state.evaluator.plain(), self.state.model);
        let (writes, steps) = in_words(model.spec, model.analysis, &writes);
        let scripted = script.map(|(script, env)| self.writer.message(eval, &script.description, env)).transpose()?;
        Ok((writes, scripted.unwrap_or(steps)))
    }
}

/// What to call a repair without a script, where that says more than a list of its writes.
fn own_words(repair: &Repair) -> Option<String> {
    if !repair.ops.iter().any(|op| matches!(op, Op::Witness(_))) {
        return (repair.grounds == Grounds::Copy).then(|| "follow the spare copy".to_owned());
    }
    Some(match &*repair.ops {
        [Op::Store { old, new, .. }, _] if (old ^ new).count_ones() == 1 => "flip one bit back".to_owned(),
        [_, _] => "put one byte back".to_owned(),
        ops => format!("put {} bytes back", ops.len() - 1),
    })
}
