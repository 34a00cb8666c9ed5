//! The assets that a guess has touched: they seem whole, but may not be what they were.

use foldhash::HashSet;
use spec_lang::typed::{Expr, Id, KeyPart, LabelId, Place, Text};

use super::History;
use crate::analysis::{Env, Subject, Violated, for_each_within};
use crate::check::Checked;
use crate::facts::hash;
use crate::model::Model;
use crate::planner::assets::call_by_path;
use crate::query::{Cell, Eval, Evaluator, Writer};
use crate::{Confidence, Effect, Error, Grade, Severity, Suspect};

#[derive(Clone)]
pub struct Suspicion {
    /// The same for the same asset.
    pub key: u64,
    /// What an `extract` calls it.
    pub id: Option<i64>,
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

/// The asset whose record holds a cell, where assets are records or lie in an array of them. A write that ends a
/// violation often lies in a neighbour of its subject.
pub fn holder<'a>(eval: Eval<'_, 'a>, subject: &Subject, cell: &Cell) -> Result<Option<Subject<'a>>, Error> {
    let spec = eval.spec();
    let record = spec.records.iter().find(|record| record.members.iter().any(|member| member.field == cell.field));
    let offset_of = |field| Some(record?.members.iter().find(|member| member.field == field)?.extent()?.start);
    let start_of = |cell: &Cell| Some(cell.bytes().start.checked_sub(offset_of(cell.field)?)? as i64);
    let size = record.and_then(|record| record.size.fixed()).filter(|&size| size > 0);
    let (Some(start), Some(size), &[near]) = (start_of(cell), size, &*subject.tuple) else { return Ok(None) };
    for asset in spec.assets.iter().filter(|asset| Subject::variables(&asset.query).count() == 1) {
        let (mut roots, mut places) = (vec![asset.size], Vec::new());
        asset.query.for_each_expr(&mut |expr| roots.push(expr));
        roots.extend(
            asset.name.iter().filter_map(|part| if let KeyPart::Int(value) = part { Some(value) } else { None }),
        );
        for_each_within(spec, roots, |_, expr| {
            places.extend(if let Expr::Load(place) = expr { offset_of(place.field).map(|_| place) } else { None });
            true
        });
        let record_of = |member: i64| -> Result<Option<i64>, Error> {
            let env = Env::of(Subject::variables(&asset.query), &[member]);
            let is_known = |place: &&&Place| {
                let mut exprs = place.pieces.iter().flat_map(|piece| [piece.address, piece.bit, piece.width]);
                exprs.all(|expr| eval.can_evaluate(expr, &env))
            };
            let Some(place) = places.iter().find(is_known) else { return Ok(None) };
            Ok(Cell::locate(eval, place, &env)?.as_ref().and_then(start_of))
        };
        let by_index = record_of(near)?.map(|known| near.saturating_add((start - known) / size as i64));
        for member in by_index.into_iter().chain([start]) {
            if record_of(member)? == Some(start) {
                return Ok(Subject::source(&asset.query).map(|source| Subject::new(source, &[member])));
            }
        }
    }
    Ok(None)
}

pub fn labels(text: &Text) -> Vec<(LabelId, &Text)> {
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
    /// Gives the suspects the names that the repaired image has for them. `present` are the ids of those that it holds.
    pub fn rename_suspects(&mut self, after: &Model, present: Option<&HashSet<i64>>) -> Result<(), Error> {
        let names = Vec::from_iter(self.suspicions.iter_mut().map(|suspicion| suspicion.name.take()));
        let (evaluator, mut writer) = (Evaluator::new(after), Writer::default());
        for (suspicion, name) in self.suspicions.iter_mut().zip(&names) {
            let Some((Suspect { guess, asset }, (name, env))) = suspicion.words.as_mut().zip(name.as_ref()) else {
                continue;
            };
            if present.zip(suspicion.id).is_some_and(|(present, id)| !present.contains(&id)) {
                continue;
            }
            after.meter.renew()?;
            let now = writer.message(evaluator.plain(), name, env)?;
            if !call_by_path(asset, guess, &now) && now != *asset {
                guess.0.extend([b"; it ends up as ", &*now.0].concat());
            }
        }
        Ok(())
    }
}

/// Each once, unless the guess is proven or taken back, or the asset is listed as lost; and how many more there are.
pub fn suspects(history: &History, effects: &[Effect]) -> (Vec<Suspect>, usize) {
    let lost = effects.iter().filter(|effect| effect.grade == Grade::Discard).map(|effect| &effect.asset);
    let (mut names, mut keys) = (HashSet::from_iter(lost), HashSet::default());
    let (mut listed, mut more) = (Vec::new(), 0);
    let stands = |it: &&Suspicion| {
        history.counts(it.change) && history.entries[it.change].change.confidence == Confidence::Guess
    };
    for suspicion in history.suspicions.iter().filter(stands).filter(|suspicion| keys.insert(suspicion.key)) {
        match &suspicion.words {
            Some(suspect) => listed.extend(names.insert(&suspect.asset).then(|| suspect.clone())),
            None => more += 1,
        }
    }
    (listed, more)
}
