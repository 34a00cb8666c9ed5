//! The assets that a guess has touched: they seem whole, but may not be what they were.

use foldhash::HashSet;
use spec_lang::typed::{Id, LabelId, Text};

use super::History;
use crate::analysis::{Env, Subject};
use crate::facts::hash;
use crate::model::Model;
use crate::query::{Eval, Evaluator, Writer};
use crate::{Confidence, Effect, Error, Grade, Suspect};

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
        found.push(Concern { key: hash([id.index() as i64].into_iter().chain(values)), name, env: env.clone() });
    }
    let Some(subject) = subject.filter(|_| found.is_empty()) else { return Ok(found) };
    for (index, asset) in assets.iter().enumerate() {
        let Some(env) = subject.bind(&asset.query) else { continue };
        let key = hash([!index as i64].into_iter().chain(subject.tuple.iter().copied()));
        let rows = eval.rows(&asset.query.clauses, &env, 1)?;
        found.extend(rows.into_iter().map(|env| Concern { key, name: &asset.label, env }));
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

impl History {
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
