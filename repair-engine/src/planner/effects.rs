//! Grades a plan by comparing what the user owns before and after it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use repair_store::Patch;
use spec_lang::typed::Asset;

use super::census::{Census, Item};
use crate::analysis::Subject;
use crate::check::Row;
use crate::explain::Writer;
use crate::model::{Model, Tuple};
use crate::probe::{Env, Probe};
use crate::{Effect, Error, Grade, Message};

#[derive(Default)]
pub struct Effects<'a> {
    pub list: Vec<Effect>,
    /// The worst that happens to each subject.
    pub grades: HashMap<Subject<'a>, Grade>,
}

pub fn effects<'a>(before: &'a Probe<'a>, after: &Model, patch: &Patch) -> Result<Effects<'a>, Error> {
    let (model, mut effects) = (before.plain().model(), Effects::default());
    if model.spec.assets.is_empty() {
        effects.list = lost_tuples(model, after)?;
        return Ok(effects);
    }
    let (old, new) = (model_census(model)?, model_census(after)?);
    let holders = Holders::of(&new, patch);
    let (probe, mut names) = (Probe::new(after), [Writer::default(), Writer::default()]);
    let label = |probe: &Probe, writer: &mut Writer, index: usize, binding: &Tuple| {
        let (eval, asset) = (probe.plain(), &probe.plain().spec().assets[index]);
        let env = eval.bind(&asset.query, &Row { binding: binding.clone(), reached: asset.query.clauses.len() })?;
        writer.message(eval, &asset.label, &env)
    };
    for (index, asset) in model.spec.assets.iter().enumerate() {
        for (item, fate) in fates(asset, index, &old[index], &new[index], &holders) {
            let [old_names, new_names] = &mut names;
            let (grade, fate) = match fate {
                Fate::Cut(size) => (Grade::Discard, format!("is cut from {} to {size} bytes", item.size).into()),
                Fate::Loses(bytes) => (Grade::Discard, format!("loses {bytes} bytes").into()),
                Fate::Gone => (Grade::Discard, "is given up".to_owned().into()),
                Fate::KeptAs(index, binding) => {
                    (Grade::Rescue, Message([b"is kept as ", &*label(&probe, new_names, index, binding)?.0].concat()))
                }
            };
            if let Some(subject) = Subject::of(&asset.query, &Env::of(asset.query.bound(), &item.binding)) {
                let worst = effects.grades.entry(subject).or_insert(grade);
                *worst = grade.max(*worst);
            }
            effects.list.push(Effect { grade, asset: label(before, old_names, index, &item.binding)?, fate });
        }
    }
    effects.list.sort_by_key(|effect| std::cmp::Reverse(effect.grade));
    Ok(effects)
}

fn model_census(model: &Model) -> Result<Vec<Census>, Error> {
    model.spec.assets.iter().map(|asset| Census::take(model, asset)).collect()
}

enum Fate<'c> {
    Cut(i64),
    Loses(u64),
    Gone,
    /// As an asset of the declaration with this index.
    KeptAs(usize, &'c Tuple),
}

/// What becomes of each asset that does not stay as it was.
fn fates<'c>(
    asset: &Asset,
    index: usize,
    old: &'c Census,
    new: &'c Census,
    holders: &Holders<'c>,
) -> Vec<(&'c Item, Fate<'c>)> {
    let mut lost = HashMap::<&Tuple, u64>::default();
    for (bytes, binding) in &old.content {
        match holders.missing(bytes) {
            0 => {}
            missing => *lost.entry(binding).or_default() += missing,
        }
    }
    let mut later = new.items.iter().peekable();
    let (mut pairs, mut arrivals) = (Vec::new(), HashMap::default());
    for item in &old.items {
        while let Some(arrival) = later.next_if(|later| later.binding < item.binding) {
            arrivals.insert((arrival.name, arrival.size), &arrival.binding);
        }
        let same = later.next_if(|later| later.binding == item.binding);
        if same.is_none_or(|same| same.name != item.name || same.size < item.size) || lost.contains_key(&item.binding) {
            pairs.push((item, same));
        }
    }
    arrivals.extend(later.map(|arrival| ((arrival.name, arrival.size), &arrival.binding)));
    let vanished: HashSet<_> = pairs.iter().filter(|(_, same)| same.is_none()).map(|(item, _)| &item.binding).collect();
    let first_bytes: HashMap<_, _> =
        old.content.iter().rev().filter(|it| vanished.contains(&it.1)).map(|it| (&it.1, it.0.start)).collect();
    let fate = |(item, same): (&'c Item, Option<&'c Item>)| {
        let moved = || {
            arrivals.get(&(item.name, item.size)).filter(|_| !asset.name.is_empty()).map(|&binding| (index, binding))
        };
        let heir = || moved().or_else(|| holders.at(*first_bytes.get(&item.binding)?));
        let fate = match (same, lost.get(&item.binding)) {
            (Some(same), _) if same.size < item.size => Fate::Cut(same.size),
            (Some(_), Some(&bytes)) => Fate::Loses(bytes),
            (Some(same), None) => Fate::KeptAs(index, &same.binding),
            (None, Some(_)) => Fate::Gone,
            (None, None) => heir().map_or(Fate::Gone, |(index, binding)| Fate::KeptAs(index, binding)),
        };
        (item, fate)
    };
    pairs.into_iter().map(fate).collect()
}

/// Who holds which bytes after the repair.
struct Holders<'c> {
    /// In ascending order of address.
    pieces: Vec<(u64, usize, &'c Tuple)>,
    /// The bytes that some asset holds, and those that the patch writes: each sorted and disjoint.
    held: Vec<Range<u64>>,
    written: Vec<Range<u64>>,
}

impl<'c> Holders<'c> {
    fn of(censuses: &'c [Census], patch: &Patch) -> Self {
        let mut all: Vec<_> =
            censuses.iter().enumerate().flat_map(|(index, it)| it.content.iter().map(move |it| (it, index))).collect();
        all.sort_by_key(|((bytes, _), _)| bytes.start);
        let mut held: Vec<Range<u64>> = Vec::new();
        for ((bytes, _), _) in &all {
            match held.last_mut() {
                Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
                _ => held.push(bytes.clone()),
            }
        }
        let pieces = all.into_iter().map(|((bytes, binding), index)| (bytes.start, index, binding)).collect();
        Self { pieces, held, written: patch.edits.iter().map(|edit| edit.range.clone()).collect() }
    }

    /// How many of these bytes are held by nothing, or written over.
    fn missing(&self, bytes: &Range<u64>) -> u64 {
        let overlap = |ranges: &[Range<u64>]| {
            let near = ranges[ranges.partition_point(|it| it.end <= bytes.start)..]
                .iter()
                .take_while(|it| it.start < bytes.end);
            near.map(|it| it.end.min(bytes.end) - it.start.max(bytes.start)).sum::<u64>()
        };
        let len = bytes.end - bytes.start;
        (len - overlap(&self.held) + overlap(&self.written)).min(len)
    }

    fn at(&self, address: u64) -> Option<(usize, &'c Tuple)> {
        self.pieces[..self.pieces.partition_point(|piece| piece.0 <= address)].last().map(|piece| (piece.1, piece.2))
    }
}

/// Without assets, every tuple counts, except in sets that hold what is left over.
fn lost_tuples(before: &Model, after: &Model) -> Result<Vec<Effect>, Error> {
    let mut effects = Vec::new();
    for (id, relation) in before.spec.relations.iter().filter(|(id, _)| !before.analysis.complement[*id]) {
        let mut lost = before.store(id)?.without(after.store(id)?);
        let show = |tuple: Tuple| match *tuple {
            [member] => member.to_string(),
            _ => format!("({})", tuple.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
        };
        let first: Vec<_> = lost.by_ref().take(3).map(show).collect();
        let fate = match lost.count() {
            _ if first.is_empty() => continue,
            0 => format!("loses {}", first.join(", ")),
            more => format!("loses {} and {more} more", first.join(", ")),
        };
        let kind = if relation.columns.len() == 1 { "set" } else { "relation" };
        effects.push(Effect {
            grade: Grade::Discard,
            asset: format!("the {kind} {}", relation.name).into(),
            fate: fate.into(),
        });
    }
    Ok(effects)
}
