//! The assets that a guess has touched: they seem whole, but may not be what they were.

use foldhash::HashSet;
use spec_lang::typed::{Id, LabelId, Text};

use super::History;
use crate::analysis::{Env, Subject, Violated};
use crate::check::Checked;
use crate::facts::hash;
use crate::model::Model;
use crate::planner::assets::Effects;
use crate::query::{Eval, Evaluator, Writer};
use crate::{Confidence, Effect, Error, FileState, Grade, Severity, Suspect};

#[derive(Clone)]
pub struct Suspicion {
    /// The same for the same asset.
    pub key: u64,
    /// The index of the change.
    pub change: usize,
    /// Unless too many have been put into words.
    pub words: Option<Suspect>,
    /// The label that named it, which may give a better name once the repair is done.
    pub name: Option<(Text, Env)>,
}

/// How to name an asset.
pub struct Concern<'a> {
    pub key: u64,
    /// What an `extract` calls it.
    pub id: Option<i64>,
    pub name: &'a Text,
    pub env: Env,
}

/// What a violation is about: whatever its message names with a label that names assets too, or else its subject.
pub fn concerns<'a>(
    eval: Eval<'_, 'a>,
    message: Option<&'a Text>,
    subject: Option<&Subject<'a>>,
    env: &Env,
) -> Result<Vec<Concern<'a>>, Error> {
    let (assets, mut found) = (&eval.spec().assets, Vec::new());
    let names_assets = |id| assets.iter().flat_map(|asset| labels(&asset.label)).any(|(other, _)| other == id);
    for (id, name) in message.into_iter().flat_map(labels).filter(|(id, _)| names_assets(*id)) {
        let Text::Label(_, arguments) = name else { continue };
        let Some(values) = eval.values(arguments, env)? else { continue };
        let key = hash([id.index() as i64].into_iter().chain(values.iter().copied()));
        found.push(Concern { key, id: values.first().copied(), name, env: env.clone() });
    }
    let Some(subject) = subject.filter(|_| found.is_empty()) else { return Ok(found) };
    for (index, asset) in assets.iter().enumerate() {
        let Some(env) = subject.bind(&asset.query) else { continue };
        let key = hash([!index as i64].into_iter().chain(subject.tuple.iter().copied()));
        let rows = eval.rows(&asset.query.clauses, &env, 1)?;
        let id = subject.tuple.first().copied();
        found.extend(rows.into_iter().map(|env| Concern { key, id, name: &asset.label, env }));
    }
    Ok(found)
}

fn labels(text: &Text) -> Vec<(LabelId, &Text)> {
    match text {
        Text::Label(id, _) => vec![(*id, text)],
        Text::Concat(parts) => parts.iter().flat_map(labels).collect(),
        _ => Vec::new(),
    }
}

/// The ids of the files that violations are about.
pub fn violators(checked: &Checked) -> Result<Vec<i64>, Error> {
    let (evaluator, spec, mut ids) = (Evaluator::new(&checked.model), checked.model.spec, Vec::new());
    let counts = |it: &&Violated| it.origin.severity(spec) == Severity::Error;
    for Violated { origin, rows, .. } in checked.violated.iter().filter(counts) {
        for row in rows {
            checked.model.meter.renew()?;
            let (query, eval) = (origin.query(spec), evaluator.plain());
            let env = eval.bind(query, row)?;
            let message = origin.constraint(spec).filter(|_| query.clauses.len() == row.reached).map(|it| &it.message);
            let concerns = concerns(eval, message, Subject::of(query, &env).as_ref(), &env)?;
            ids.extend(concerns.iter().filter_map(|concern| concern.id));
        }
    }
    Ok(ids)
}

impl History {
    /// What the repairs have done to files, by their ids.
    pub fn file_states(&self, effects: Option<&Effects>) -> Vec<(i64, FileState)> {
        let stands = |change: usize, state| {
            state == FileState::Partial || self.entries[change].change.confidence != Confidence::Proven
        };
        let marked = self.marks.iter().filter(|&&(_, change, state)| stands(change, state));
        let cut = effects.iter().flat_map(|it| &it.grades).filter(|(_, grade)| **grade == Grade::Discard);
        let seen_later = self.effects.iter().filter_map(|(_, subject)| Some(&subject.as_ref()?.1));
        let cut = cut.map(|(subject, _)| &subject.tuple).chain(seen_later).filter_map(|tuple| tuple.first());
        marked.map(|&(id, _, state)| (id, state)).chain(cut.map(|&id| (id, FileState::Partial))).collect()
    }

    /// Adds the names that the repaired image has for the suspects, where those differ.
    pub fn rename_suspects(&mut self, after: &Model) -> Result<(), Error> {
        let names = Vec::from_iter(self.suspicions.iter_mut().map(|suspicion| suspicion.name.take()));
        let (evaluator, mut writer) = (Evaluator::new(after), Writer::default());
        for (suspicion, name) in self.suspicions.iter_mut().zip(&names) {
            let Some((Suspect { guess, asset }, (name, env))) = suspicion.words.as_mut().zip(name.as_ref()) else {
                continue;
            };
            after.meter.renew()?;
            let now = writer.message(evaluator.plain(), name, env)?;
            if now != *asset {
                guess.0.extend([b"; it ends up as ", &*now.0].concat());
            }
        }
        Ok(())
    }
}

/// Each once, unless a checksum has proven the guess or the asset is listed as lost; and how many more there are.
pub fn suspects(history: &History, effects: &[Effect]) -> (Vec<Suspect>, usize) {
    let lost = effects.iter().filter(|effect| effect.grade == Grade::Discard).map(|effect| &effect.asset);
    let (mut names, mut keys) = (HashSet::from_iter(lost), HashSet::default());
    let (mut listed, mut more) = (Vec::new(), 0);
    let stands = |it: &&Suspicion| history.entries[it.change].change.confidence == Confidence::Guess;
    for suspicion in history.suspicions.iter().filter(stands).filter(|suspicion| keys.insert(suspicion.key)) {
        match &suspicion.words {
            Some(suspect) => listed.extend(names.insert(&suspect.asset).then(|| suspect.clone())),
            None => more += 1,
        }
    }
    (listed, more)
}
