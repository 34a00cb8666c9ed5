//! Bytes that a plan destroys, though they are not blank and may belong to something else: a trailer, boot code,
//! another disk's table. The spec accounts for what a check of the image as given reads.

use std::ops::Range;

use repair_store::{Memory, Patch, Ranges};
use spec_lang::typed::{Bytes, Demand, Table};

use super::Entry;
use crate::analysis::Env;
use crate::check::is_true;
use crate::model::Model;
use crate::query::Evaluator;
use crate::{Effect, Error, Grade, field_map};

const SECTOR: u64 = 512;
/// So many bytes of a sector may be a few fields of a record that came to light during the repair.
const FEW: usize = 16;

/// `patch` turns `given` into `after`. `first` is the model that the rounds began with.
pub fn destroyed(
    [given, after]: [&dyn Memory; 2],
    first: &Model,
    patch: &Patch,
    entries: &[Entry],
    copied: &[Range<u64>],
) -> Result<Vec<Effect>, Error> {
    let accounted = entries.iter().filter(|entry| entry.review.is_accounted);
    let accounted = Ranges::from_iter(accounted.flat_map(|entry| &entry.writes).chain(copied).cloned());
    let kept = Ranges::from_iter(accounted.iter().cloned().chain(mirrors(first)?));
    let scan = Scan { given, after };
    let end = given.regions().last().map_or(0, |region| region.end);
    let cut = Ranges::from_iter(patch.resize.filter(|&len| len < end).map(|len| len..end));
    let edited = Ranges::from_iter(patch.edits.iter().map(|edit| edit.range.start..edit.range.end.min(end)));

    let doubtful = |[edited, cut]: [&Ranges; 2], own: &Ranges| -> Result<_, Error> {
        let overwritten = scan.sectors(&edited.without(own), |lost, _| lost > FEW)?;
        Ok([overwritten, scan.sectors(&cut.without(own), |lost, _| lost > 0)?])
    };
    let [mut overwritten, mut cut] = doubtful([&edited, &cut], &kept)?;
    let suspect = Ranges::from_iter(overwritten.iter().chain(cut.iter()).cloned());
    if !suspect.is_empty() {
        let is_cleared =
            |own: &Ranges| doubtful([&overwritten, &cut], own).is_ok_and(|left| left.iter().all(|it| it.is_empty()));
        let is_enough = |read: &[Range<u64>]| is_cleared(&read.iter().chain(kept.iter()).cloned().collect());
        let own = Ranges::from_iter(read_among(first, &suspect, &is_enough)?.into_iter().chain(kept.iter().cloned()));
        [overwritten, cut] = doubtful([&overwritten, &cut], &own)?;
    }
    // Without its signature, the image may have become something else since it had this format.
    if !edited.is_empty() && !has_signature(first, given)? {
        let sectors = edited.iter().map(|it| it.start / SECTOR * SECTOR..it.end.next_multiple_of(SECTOR).min(end));
        let replaced =
            scan.sectors(&Ranges::from_iter(sectors).without(&accounted), |lost, all| lost > FEW && 2 * lost > all)?;
        let patched = scan.sectors(&edited.without(&accounted), |lost, _| lost > 4 * FEW)?;
        overwritten = overwritten.iter().chain(replaced.iter()).chain(patched.iter()).cloned().collect();
    }

    let effect = |bytes: &Range<u64>, what| Effect {
        grade: Grade::Discard,
        asset: format!("whatever lies in bytes {}-{}", bytes.start, bytes.end - 1).into(),
        fate: format!("is {what}, though it is not blank and may belong to something else").into(),
    };
    Ok(overwritten
        .iter()
        .map(|it| effect(it, "overwritten"))
        .chain(cut.iter().map(|it| effect(it, "cut off")))
        .collect())
}

fn has_signature(first: &Model, given: &dyn Memory) -> Result<bool, Error> {
    first.spec.format.as_ref().map_or(Ok(true), |it| is_true(&mut Model::new(first.setting, given), it.signature))
}

/// Both sides of each mirror. They are often rewritten, and this is much quicker than tracing a check.
fn mirrors(model: &Model) -> Result<Vec<Range<u64>>, Error> {
    let (evaluator, mut places) = (Evaluator::new(model), Vec::new());
    for (_, constraint) in model.spec.constraints.iter() {
        let Demand::Copies { place, value: Bytes::Stored(value), mirror: true, .. } = constraint.demand else {
            continue;
        };
        for row in evaluator.plain().rows(&constraint.query.clauses, &Env::default(), 16)? {
            places.extend(
                evaluator.plain().extent(place, &row)?.into_iter().chain(evaluator.plain().extent(value, &row)?),
            );
        }
    }
    Ok(places)
}

/// What a check reads of these bytes. Reading one field of a struct accounts for the whole record.
fn read_among(
    model: &Model,
    wanted: &Ranges,
    is_enough: &(dyn Fn(&[Range<u64>]) -> bool + Sync),
) -> Result<Vec<Range<u64>>, Error> {
    let (spec, mut read, mut latest, mut asked) = (model.spec, Vec::<Range<u64>>::new(), 0, 0);
    let mut in_record: Table<_, _> = spec.fields.map(|_, _| None);
    for record in &spec.records {
        record.members.iter().for_each(|member| in_record[member.field] = member.extent().zip(record.size.fixed()));
    }
    let traced = field_map::reads(model, wanted, false, &mut |reader, field, bits| {
        let mut bytes = bits.hull().start / 8..bits.hull().end.div_ceil(8);
        if let Some((member, size)) = &in_record[field] {
            bytes = bytes.end.saturating_sub(member.end).min(bytes.start)
                ..(bytes.start + size).saturating_sub(member.start).max(bytes.end);
        }
        if wanted.overlap(&bytes) > 0 && read.last() != Some(&bytes) {
            read.push(bytes);
        }
        // Each time that there is twice as much; or an eighth more, if it is another reader's turn.
        let is_due = reader != latest && read.len() > asked + asked / 8 || read.len() > 2 * asked;
        (latest, asked) = (reader, if is_due { read.len() } else { asked });
        !(is_due && is_enough(&read))
    });
    match traced {
        // What could not be traced stays in doubt.
        Err(error) if !error.is_about_the_bytes() => Err(error),
        _ => Ok(read),
    }
}

struct Scan<'m> {
    given: &'m dyn Memory,
    after: &'m dyn Memory,
}

impl Scan<'_> {
    /// The stretches of `ranges` in the sectors where too much is lost. `is_much` is told how many bytes that are not
    /// blank change, and how many there are.
    fn sectors(&self, ranges: &Ranges, is_much: fn(usize, usize) -> bool) -> Result<Ranges, Error> {
        let pieces = ranges.iter().flat_map(|range| {
            let sectors = range.start / SECTOR..range.end.div_ceil(SECTOR);
            sectors.map(|sector| range.start.max(sector * SECTOR)..range.end.min((sector + 1) * SECTOR))
        });
        let (mut pieces, mut found) = (pieces.peekable(), Vec::<Range<u64>>::new());
        while let Some(Range { start, .. }) = pieces.peek().cloned() {
            let (mut lost, mut all, mut end) = (0, 0, start);
            while let Some(piece) = pieces.next_if(|piece| piece.start / SECTOR == start / SECTOR) {
                let (mut pages, len) = ([[0; SECTOR as usize]; 2], (piece.end - piece.start) as usize);
                self.given.read(piece.start, &mut pages[0][..len])?;
                self.after.read(piece.start, &mut pages[1][..len])?;
                for (old, new) in pages[0].iter().zip(&pages[1]).take(len).filter(|(old, _)| ![0, 0xFF].contains(*old))
                {
                    (lost, all) = (lost + usize::from(old != new), all + 1);
                }
                end = piece.end;
            }
            match found.last_mut() {
                _ if !is_much(lost, all) => {}
                Some(last) if start - last.end < SECTOR => last.end = end,
                _ => found.push(start..end),
            }
        }
        Ok(Ranges::from_iter(found))
    }
}
