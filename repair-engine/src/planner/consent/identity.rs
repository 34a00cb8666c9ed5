//! Assets that a plan renames or makes up. The writes that have no warrant are taken back, and the assets are listed
//! again over the final sets: one that is then missing, or has another name, owes itself to those writes.

use std::ops::Range;

use repair_store::{Memory, Ranges, ReadError, Window};

use super::{Entry, Warrant};
use crate::analysis::{Env, Subject};
use crate::model::Model;
use crate::planner::assets::{Effects, Holdings, Inventory, Item, Original, label};
use crate::query::{Evaluator, Writer};
use crate::{Effect, Error, Grade, Message};

/// Adds to `effects`, which are those from `original` to `after`.
pub fn altered<'a>(
    original: &'a Original<'a>,
    after: &Model,
    entries: &[Entry],
    effects: &mut Effects<'a>,
) -> Result<(), Error> {
    let Some(new) = effects.holdings.take() else { return Ok(()) };
    let (before, old): (_, &Holdings) = (original.evaluator.plain(), original.holdings()?);
    let (evaluator, mut writers) = (Evaluator::new(after), [Writer::default(), Writer::default()]);
    let chose_blindly = entries.iter().any(|entry| entry.review.warrant == Warrant::Nothing && entry.is_repair);
    for (index, asset) in before.spec().assets.iter().enumerate() {
        let earlier = |item: &Item| old.inventories[index].find(&item.binding);
        let mut olds = old.inventories[index].items.iter().peekable();
        let is_changed = |item: &&Item| {
            while olds.next_if(|was| was.binding < item.binding).is_some() {}
            olds.peek().is_none_or(|was| was.binding != item.binding || was.name != item.name)
        };
        let (renamed, arrived): (Vec<_>, Vec<_>) =
            new.inventories[index].items.iter().filter(is_changed).partition(|item| earlier(item).is_some());
        for (items, needed) in [(renamed, Warrant::Shown), (arrived, Warrant::Argued)] {
            let writes = |is_warranted| {
                let entries = entries.iter().filter(move |entry| (entry.review.warrant >= needed) == is_warranted);
                Ranges::from_iter(entries.flat_map(|entry| entry.writes.iter().cloned()))
            };
            if items.is_empty() {
                continue;
            }
            let warranted = writes(true);
            let ranges = writes(false).without(&warranted);
            let reverted = Reverted { after: after.memory, before: before.model().memory, ranges };
            let rest = Inventory::of_names(after, &reverted, index)?;
            for item in items {
                let is_owed = rest.find(&item.binding).is_none_or(|it| it.name != item.name);
                let was_blank = || match before.model().record_at(Subject::source(&asset.query), &item.binding)? {
                    Some(record) if warranted.overlap(&record) > 0 => Ok(false),
                    Some(record) => is_zero(before.model().memory, record),
                    None => Ok(item.is_blank),
                };
                if !(is_owed || chose_blindly && earlier(item).is_none() && was_blank()?) {
                    continue;
                }
                let [old_names, new_names] = &mut writers;
                let now = label(&evaluator, new_names, index, &item.binding)?;
                let (name, fate) =
                    match earlier(item).map(|_| label(&original.evaluator, old_names, index, &item.binding)) {
                        None => (now, "is made up from bytes that were no such thing".to_owned().into()),
                        Some(was) => match was? {
                            was if was == now => (was, "is altered, and nothing shows what it was".to_owned().into()),
                            was => (was, Message([b"is altered to ", &*now.0].concat())),
                        },
                    };
                let subject = Subject::of(&asset.query, &Env::of(asset.query.bound(), &item.binding));
                effects.grades.extend(subject.map(|subject| (subject, Grade::Discard)));
                effects.alterations.push(Effect { grade: Grade::Discard, asset: name, fate });
            }
        }
    }
    Ok(())
}

fn is_zero(memory: &dyn Memory, bytes: Range<u64>) -> Result<bool, Error> {
    let mut start = [0; 512];
    memory.read(bytes.start, &mut start[..(bytes.end - bytes.start).min(512) as usize])?;
    Ok(start == [0; 512])
}

/// The final bytes, but for some that are as they were.
struct Reverted<'m> {
    after: &'m dyn Memory,
    before: &'m dyn Memory,
    ranges: Ranges,
}

impl Memory for Reverted<'_> {
    fn regions(&self) -> &[Range<u64>] {
        self.after.regions()
    }

    fn is_written(&self, _: Range<u64>) -> bool {
        true
    }

    fn window(&self, address: u64) -> Result<Option<Window<'_>>, ReadError> {
        let Some(now) = self.after.window(address)? else { return Ok(None) };
        let (stretch, is_reverted) = self.ranges.stretch_at(address);
        let now = now.clip(stretch);
        let was = if is_reverted { self.before.window(address)? } else { None };
        Ok(Some(was.map(|was| was.clip(now.start..now.end())).unwrap_or(now)))
    }
}
