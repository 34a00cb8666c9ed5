//! What the repairs have done to the user's files.

use foldhash::HashSet;
use repair_store::Ranges;
use spec_lang::Spec;
use spec_lang::typed::{LabelId, Text};

use super::History;
use super::suspects::{labels, violators};
use crate::analysis::{Env, Subject};
use crate::check::Checked;
use crate::files::{Roll, has_files};
use crate::planner::assets::{Effects, is_file, label};
use crate::query::{Evaluator, Writer};
use crate::{Confidence, Error, FileFate, FileState, Grade, Listing, Message};

/// A rescue that a mend declares, of the file with this id.
#[derive(Clone)]
pub struct Move {
    pub id: i64,
    pub change: usize,
    /// If it is described: its place in [`History::effects`], the label of the file, and what that gave at the time.
    pub words: Option<(usize, Text, Env, Message)>,
}

/// A file that a discard is about. It is lost unless the repaired image has one of these ids.
#[derive(Clone)]
pub struct Casualty {
    pub ids: Vec<i64>,
    pub change: usize,
    pub path: Message,
    pub size: Option<u64>,
    pub note: Message,
}

/// The first part of a message that names a file: a label of an asset, or one that such a label is made of.
pub fn file_named<'a>(spec: &Spec, message: &'a Text) -> Option<&'a Text> {
    let (id, name) = labels(message).into_iter().next()?;
    let (mut open, mut seen) = (
        Vec::from_iter(spec.assets.iter().filter(|it| is_file(it)).map(|it| &it.label)),
        HashSet::<LabelId>::default(),
    );
    while let Some(text) = open.pop() {
        match text {
            Text::Label(other, _) => open.extend(seen.insert(*other).then(|| &spec.labels[*other].text)),
            Text::Concat(parts) => open.extend(parts),
            Text::If(_, then, otherwise) => open.extend([&**then, otherwise]),
            _ => {}
        }
    }
    seen.contains(&id).then_some(name)
}

impl History {
    /// The marks that stand, each with the index of its change.
    fn standing_marks(&self) -> impl Iterator<Item = (i64, usize, FileState)> {
        self.marks.iter().copied().filter(|&(_, change, state)| {
            let is_proven = self.entries[change].change.confidence == Confidence::Proven;
            self.counts(change) && (state == FileState::Partial || !is_proven)
        })
    }

    /// What is known against files, by their ids.
    pub fn file_states(&self, effects: Option<&Effects>) -> Vec<(i64, FileState)> {
        let cut = effects.iter().flat_map(|it| &it.grades).filter(|(_, grade)| **grade == Grade::Discard);
        let seen_later = self.declared().filter_map(|(_, subject)| Some(&subject?.1));
        let cut = cut.map(|(subject, _)| &subject.tuple).chain(seen_later).filter_map(|tuple| tuple.first());
        let marked = self.standing_marks().map(|(id, _, state)| (id, state));
        marked.chain(cut.map(|&id| (id, FileState::Partial))).collect()
    }

    /// The files of the repaired image, if they are asked for. Gives suspects and rescues their final names too.
    pub fn call_the_roll(
        &mut self,
        last: &Checked,
        effects: &Effects,
        is_damaged: bool,
    ) -> Result<Option<Roll>, Error> {
        let is_wanted = match last.model.setting.options.listing {
            Listing::Nothing => false,
            Listing::Totals => is_damaged,
            Listing::Files => true,
        };
        let mut roll = match (is_wanted && has_files(last.model.spec)).then(|| Roll::of(&last.model)).transpose() {
            Err(error) if error.is_about_the_bytes() => None,
            roll => roll?,
        };
        let ids = self.suspicions.iter().filter_map(|it| it.id).chain(self.moves.iter().map(|it| it.id));
        let ids = ids.chain(self.casualties.iter().flat_map(|it| it.ids.iter().copied()));
        let present = roll.as_ref().map(|roll| roll.present(ids));
        self.rename_suspects(&last.model, present.as_ref())?;
        if let Some((roll, present)) = roll.as_mut().zip(present) {
            self.mark_moves(last, &present, roll)?;
            self.mark_harm(last, effects, &present, roll)?;
            self.mark_arrivals(last, effects, roll)?;
        }
        Ok(roll)
    }

    /// A rescue that leaves a file its path has not moved it.
    fn mark_moves(&mut self, last: &Checked, present: &HashSet<i64>, roll: &mut Roll) -> Result<(), Error> {
        let moves = std::mem::take(&mut self.moves);
        let (evaluator, mut writer) = (Evaluator::new(&last.model), Writer::default());
        for Move { id, change, words } in &moves {
            if !self.counts(*change) || !present.contains(id) {
                continue;
            }
            let Some((effect, label, env, was)) = words else {
                roll.shift(*id, None);
                continue;
            };
            last.model.meter.renew()?;
            let (now, fate) = (writer.message(evaluator.plain(), label, env)?, &mut self.effects[*effect].0.fate);
            if now != *was {
                fate.0.extend([b"; it ends up as ", &*now.0].concat());
                roll.shift(*id, Some((now, Some(was.clone()))));
            }
        }
        Ok(())
    }

    /// A record that a rescue has made is a new place for what it leads to.
    fn mark_arrivals(&self, last: &Checked, effects: &Effects, roll: &mut Roll) -> Result<(), Error> {
        let rescues = self.entries.iter().filter(|entry| entry.change.grade == Grade::Rescue);
        let rescued = Ranges::from_iter(rescues.flat_map(|entry| entry.writes.iter().cloned()));
        let (evaluator, mut writer) = (Evaluator::new(&last.model), Writer::default());
        let made = effects.arrivals.iter().filter(|(.., record)| rescued.overlap(record) > 0);
        for (number, (index, binding, _)) in made.enumerate() {
            last.model.meter.renew()?;
            let is_described = number < last.model.setting.options.detail;
            let path = is_described.then(|| label(&evaluator, &mut writer, *index, binding)).transpose()?;
            roll.shift(binding[0], path.map(|path| (path, None)));
        }
        Ok(())
    }

    fn mark_harm(
        &self,
        last: &Checked,
        effects: &Effects,
        present: &HashSet<i64>,
        roll: &mut Roll,
    ) -> Result<(), Error> {
        for file in &effects.files {
            match (file.fate, file.effect.map(|index| &effects.list[index])) {
                (FileFate::Lost, Some(it)) => roll.lose(it.asset.clone(), Some(file.size), it.fate.clone()),
                (FileFate::Moved, it) => roll.shift(file.id, file.now.clone().zip(it.map(|it| Some(it.asset.clone())))),
                (fate, effect) => roll.mark(file.id, fate, effect.map(|it| &it.fate)),
            }
        }
        for Casualty { ids, path, size, note, .. } in self.casualties.iter().filter(|it| self.counts(it.change)) {
            match ids.iter().find(|id| present.contains(id)) {
                Some(&id) => roll.mark(id, FileFate::Partial, Some(note)),
                None => roll.lose(path.clone(), *size, note.clone()),
            }
        }
        for (id, change, state) in self.standing_marks() {
            let action = self.entries[change].change.detail.as_ref().map(|detail| &detail.action);
            roll.mark(id, if state == FileState::Partial { FileFate::Partial } else { FileFate::Suspect }, action);
        }
        let files = || last.model.spec.assets.iter().filter(|asset| is_file(asset));
        let is_of_file = |subject: &Subject| files().any(|asset| Subject::source(&asset.query) == subject.source);
        let altered = effects.grades.iter().filter(|(subject, grade)| **grade == Grade::Discard && is_of_file(subject));
        for id in altered.filter_map(|(subject, _)| subject.tuple.first().copied()).chain(violators(last)?) {
            roll.mark(id, FileFate::Suspect, None);
        }
        Ok(())
    }
}
