//! Grades a plan by comparing what the user owns before and after it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use repair_store::{Edit, Memory, Patch, Ranges};
use spec_lang::typed::{Asset, Bytes, Text};

use super::{Holdings, Inventory, Item, Original};
use crate::analysis::{Env, Row, Subject, Tuple};
use crate::model::Model;
use crate::query::{Evaluator, Writer};
use crate::{Effect, Error, FileFate, Grade, Message};

#[derive(Default)]
pub struct Effects<'a> {
    pub list: Vec<Effect>,
    pub more_rescues: usize,
    /// Where in the list an asset leaves bytes to another.
    pub cessions: Vec<usize>,
    /// How many bytes are given up, and one for each asset that is; without assets, how many tuples.
    pub lost: u64,
    /// How many bytes assets hold afterwards.
    pub kept: Option<u64>,
    /// The worst that happens to each subject.
    pub grades: HashMap<Subject<'a>, Grade>,
    /// The assets afterwards, if the spec has any.
    pub holdings: Option<Holdings>,
    /// What needs consent, though no asset's bytes are given up.
    pub alterations: Vec<Effect>,
    /// The files that do not stay whole.
    pub files: Vec<Affected>,
    /// The files and folders that the first model lacks, and whose records the plan writes to: the index of the
    /// declaration, the binding, and the record.
    pub arrivals: Vec<(usize, Tuple, Range<u64>)>,
}

pub struct Affected {
    /// The one that it ends up with, unless it is lost.
    pub id: i64,
    pub fate: FileFate,
    /// As it was.
    pub size: u64,
    /// Where in the list it is described.
    pub effect: Option<usize>,
    /// What it is called after a move.
    pub now: Option<Message>,
}

/// Whether an asset stands for a file: its label is a name and nothing else, unlike "the data at cluster {c}".
pub fn is_file(asset: &Asset) -> bool {
    let is_wording = |text: &Text| matches!(text, Text::Bytes(Bytes::Literal(words)) if !words.is_empty());
    match &asset.label {
        Text::Concat(parts) => !parts.iter().any(is_wording),
        label => !is_wording(label),
    }
}

/// A file is called by the path that it ends up with, since damage may have hidden that. Returns whether `now` is one.
pub fn call_by_path(name: &mut Message, words: &mut Message, now: &Message) -> bool {
    let is_path = |name: &Message| name.0.starts_with(b"/");
    if is_path(now) && now != name {
        let was = std::mem::replace(name, now.clone());
        if is_path(&was) {
            words.0.extend([b"; it was called ", &*was.0].concat());
        }
    }
    is_path(now)
}

pub fn effects<'a>(
    original: &'a Original<'a>,
    after: &Model,
    patch: &Patch,
    mut rescues_to_name: usize,
) -> Result<Effects<'a>, Error> {
    let before = &original.evaluator;
    let (model, mut effects) = (before.plain().model(), Effects::default());
    if model.spec.assets.is_empty() {
        return lost_tuples(model, after);
    }
    let (old, new) = original.holdings_and(after)?;
    effects.kept = Some(new.held());
    let written = rewritten(patch, old, [model.memory, after.memory])?;
    let (evaluator, mut names) = (Evaluator::new(after), [Writer::default(), Writer::default()]);
    for (index, asset) in model.spec.assets.iter().enumerate() {
        for (item, fate, missing) in fates(asset, index, &old.inventories[index], &new, &written) {
            // What was read as a record, but turns out to be another asset's bytes, never was one.
            let record = model.record_at(Subject::source(&asset.query), &item.binding)?;
            let is_content = |bytes: Range<u64>| new.overlap(&bytes) > 0 && written.overlap(&bytes) == 0;
            if matches!(fate, Fate::Gone | Fate::KeptAs(..)) && record.is_some_and(is_content) {
                continue;
            }
            let (grade, shrinkage) = match fate {
                Fate::Grows(_) | Fate::KeptAs(..) | Fate::Cedes(..) => (Grade::Rescue, 0),
                Fate::Cut(size) => (Grade::Discard, item.size.abs_diff(size)),
                Fate::Loses(_) => (Grade::Discard, 0),
                Fate::Lost | Fate::Gone => (Grade::Discard, item.size.unsigned_abs()),
            };
            // A size may be the very thing that is damaged, so bytes count where the spec says which they are.
            let lost = if asset.content.is_empty() { shrinkage } else { missing };
            effects.lost = effects.lost.saturating_add(lost + u64::from(matches!(fate, Fate::Lost | Fate::Gone)));
            if let Some(subject) = Subject::of(&asset.query, &Env::of(asset.query.bound(), &item.binding)) {
                let worst = effects.grades.entry(subject).or_insert(grade);
                *worst = grade.max(*worst);
            }
            let (holder, binding, file_fate) = match fate {
                Fate::Cut(_) | Fate::Loses(_) => (asset, &item.binding, FileFate::Partial),
                Fate::Lost | Fate::Gone => (asset, &item.binding, FileFate::Lost),
                // Data that comes back to its file has not moved.
                Fate::KeptAs(..) if !is_file(asset) => (asset, &item.binding, FileFate::Whole),
                Fate::KeptAs(index, binding) => (&model.spec.assets[index], binding, FileFate::Moved),
                Fate::Grows(_) | Fate::Cedes(..) => (asset, &item.binding, FileFate::Whole),
            };
            let id = binding.first().copied().filter(|_| is_file(holder) && file_fate != FileFate::Whole);
            let affected = |effect| {
                id.map(|id| Affected { id, fate: file_fate, size: item.size.unsigned_abs(), effect, now: None })
            };
            match (grade, rescues_to_name) {
                (Grade::Rescue, 0) => {
                    effects.more_rescues += 1;
                    effects.files.extend(affected(None));
                    continue;
                }
                (Grade::Rescue, _) => rescues_to_name -= 1,
                _ => {}
            }
            effects.cessions.extend(matches!(fate, Fate::Cedes(..)).then_some(effects.list.len()));
            let [old_names, new_names] = &mut names;
            let (mut name, mut file) =
                (label(before, old_names, index, &item.binding)?, affected(Some(effects.list.len())));
            let stays = !matches!(fate, Fate::Lost | Fate::Gone | Fate::KeptAs(..));
            let mut fate = match fate {
                Fate::Cut(size) => loss(item.size, Some(size)),
                Fate::Grows(size) => format!("grows from {} to {size} bytes", item.size).into(),
                Fate::Loses(bytes) => format!("loses {bytes} bytes").into(),
                Fate::Lost | Fate::Gone => loss(item.size, None),
                Fate::Cedes(index, binding) => {
                    Message([b"no longer claims bytes of ", &*label(&evaluator, new_names, index, binding)?.0].concat())
                }
                Fate::KeptAs(index, binding) => match label(&evaluator, new_names, index, binding)? {
                    same if same == name => {
                        file = None;
                        "keeps its name, in a changed entry".to_owned().into()
                    }
                    other => {
                        file.iter_mut().for_each(|file| file.now = Some(other.clone()));
                        Message([b"is kept as ", &*other.0].concat())
                    }
                },
            };
            if stays && is_file(asset) {
                call_by_path(&mut name, &mut fate, &label(&evaluator, new_names, index, &item.binding)?);
            }
            effects.files.extend(file);
            effects.list.push(Effect { grade, asset: name, fate });
        }
    }
    for (index, asset) in model.spec.assets.iter().enumerate().filter(|(_, asset)| is_file(asset)) {
        let mut olds = old.inventories[index].items.iter().peekable();
        for item in &new.inventories[index].items {
            while olds.next_if(|was| was.binding < item.binding).is_some() {}
            if olds.peek().is_none_or(|was| was.binding != item.binding || was.name != item.name) {
                let record = after.record_at(Subject::source(&asset.query), &item.binding)?;
                let record = record.filter(|record| written.overlap(record) > 0);
                effects.arrivals.extend(record.map(|record| (index, item.binding.clone(), record)));
            }
        }
    }
    Ok(Effects { holdings: Some(new), ..effects })
}

/// What a person calls an asset of the declaration with this index.
pub fn label(evaluator: &Evaluator, writer: &mut Writer, index: usize, binding: &Tuple) -> Result<Message, Error> {
    let (eval, asset) = (evaluator.plain(), &evaluator.plain().spec().assets[index]);
    let env = eval.bind(&asset.query, &Row { binding: binding.clone(), reached: asset.query.clauses.len() })?;
    writer.message(eval, &asset.label, &env)
}

/// The bytes of a patch, less held ones that were written before the first model was built.
fn rewritten(patch: &Patch, held: &Holdings, memories: [&dyn Memory; 2]) -> Result<Ranges, Error> {
    let (mut written, mut pages) = (Vec::<Range<u64>>::new(), [[0; 512]; 2]);
    for Edit { range, .. } in &patch.edits {
        if held.overlap(range) == 0 {
            written.push(range.clone());
            continue;
        }
        for at in range.clone().step_by(512) {
            let len = (range.end - at).min(512);
            for (memory, page) in memories.iter().zip(&mut pages) {
                memory.read(at, &mut page[..len as usize])?;
            }
            for byte in (at..at + len).zip(pages[0].iter().zip(&pages[1])).filter(|(_, (a, b))| a != b).map(|it| it.0) {
                match written.last_mut() {
                    Some(last) if last.end == byte => last.end += 1,
                    _ => written.push(byte..byte + 1),
                }
            }
        }
    }
    Ok(Ranges::from_iter(written))
}

/// What to say of an asset that shrinks, or ceases to be.
pub fn loss(from: i64, to: Option<i64>) -> Message {
    to.map_or("is given up".to_owned(), |to| format!("is cut from {from} to {to} bytes")).into()
}

enum Fate<'c> {
    Cut(i64),
    Grows(i64),
    Loses(u64),
    /// It is gone, and so are bytes that it held.
    Lost,
    /// It is gone, and has no heir.
    Gone,
    /// As an asset of the declaration with this index.
    KeptAs(usize, &'c Tuple),
    /// Bytes that it seemed to hold go to another asset.
    Cedes(usize, &'c Tuple),
}

/// What becomes of each asset that does not stay as it was, and how many of its bytes are gone.
fn fates<'c>(
    asset: &Asset,
    index: usize,
    old: &'c Inventory,
    holdings: &'c Holdings,
    written: &Ranges,
) -> Vec<(&'c Item, Fate<'c>, u64)> {
    let holder = |address| holdings.piece_at(address).map(|(index, (_, binding))| (index, binding));
    let (mut lost, mut ceded) = (HashMap::<&Tuple, u64>::default(), HashMap::default());
    let (mut displaced, mut previous) = (HashSet::default(), None);
    for piece @ (bytes, binding) in &old.content {
        let is_first = previous.replace(binding) != Some(binding);
        let (len, same) = (bytes.end - bytes.start, holdings.piece_at(bytes.start) == Some((index, piece)));
        match if same { 0 } else { len - holdings.overlap(bytes) } + written.overlap(bytes) {
            0 if same => {}
            0 => {
                displaced.extend((is_first && holder(bytes.start) != Some((index, binding))).then_some(binding));
                let mut holders = [bytes.start, bytes.end - 1].into_iter().filter_map(holder);
                ceded.extend(holders.find(|&other| other != (index, binding)).map(|other| (binding, other)));
            }
            missing => *lost.entry(binding).or_default() += missing.min(len),
        }
    }
    let mut later = holdings.inventories[index].items.iter().peekable();
    let (mut pairs, mut arrivals) = (Vec::new(), HashMap::default());
    for item in &old.items {
        while let Some(arrival) = later.next_if(|later| later.binding < item.binding) {
            arrivals.insert((arrival.name, arrival.size), &arrival.binding);
        }
        let same = later.next_if(|later| later.binding == item.binding);
        // With another name and other first bytes, it is a newcomer in this one's place.
        let same = same.filter(|same| same.name == item.name || !displaced.contains(&item.binding));
        if same.is_none_or(|same| same.name != item.name || same.size != item.size)
            || lost.contains_key(&item.binding)
            || ceded.contains_key(&item.binding)
        {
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
        let heir = || moved().or_else(|| holder(*first_bytes.get(&item.binding)?));
        let fate = match (same, lost.get(&item.binding)) {
            (Some(same), _) if same.size < item.size => Fate::Cut(same.size),
            (Some(_), Some(&bytes)) => Fate::Loses(bytes),
            (None, Some(_)) => Fate::Lost,
            (Some(same), None) if same.size > item.size => Fate::Grows(same.size),
            (Some(_), None) if let Some(&(index, binding)) = ceded.get(&item.binding) => Fate::Cedes(index, binding),
            (Some(same), None) => Fate::KeptAs(index, &same.binding),
            (None, None) => heir().map_or(Fate::Gone, |(index, binding)| Fate::KeptAs(index, binding)),
        };
        (item, fate, lost.get(&item.binding).copied().unwrap_or(0))
    };
    pairs.into_iter().map(fate).collect()
}

/// Without assets, every tuple counts, except in sets that hold what is left over.
fn lost_tuples<'a>(before: &Model, after: &Model) -> Result<Effects<'a>, Error> {
    let mut effects = Effects::default();
    for (id, relation) in before.spec.relations.iter().filter(|(id, _)| before.analysis.is_data[*id]) {
        let mut lost = before.store(id)?.without(after.store(id)?);
        let show = |tuple: Tuple| match *tuple {
            [member] => member.to_string(),
            _ => format!("({})", tuple.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
        };
        let first: Vec<_> = lost.by_ref().take(3).map(show).collect();
        let more = lost.count();
        effects.lost += (first.len() + more) as u64;
        let fate = match more {
            _ if first.is_empty() => continue,
            0 => format!("loses {}", first.join(", ")),
            more => format!("loses {} and {more} more", first.join(", ")),
        };
        let kind = if relation.columns.len() == 1 { "set" } else { "relation" };
        effects.list.push(Effect {
            grade: Grade::Discard,
            asset: format!("the {kind} {}", relation.name).into(),
            fate: fate.into(),
        });
    }
    Ok(effects)
}
