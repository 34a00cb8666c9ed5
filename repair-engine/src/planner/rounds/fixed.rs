//! The last word on fixed fields. No write names one, but another field or an address can reach the same bytes.

use std::ops::Range;

use foldhash::HashSet;
use repair_store::{Memory, Patch, Ranges};
use spec_lang::Spec;
use spec_lang::typed::{Expr, FieldId, Member, Shape};

use crate::analysis::is_heap_table;
use crate::model::Model;
use crate::planner::consent::Entry;
use crate::{Error, Finding, Location, Report, Severity, Violation, field_map};

/// A fixed field, and some of its bits in the numbering of [`field_map::Bits`].
type Instance = (FieldId, Range<u64>);

/// The first bytes of a fixed field that `patch` changes or cuts off, as it turns `given` into `after`. `first` is
/// the model of a check of the image as given.
pub fn changed(first: &Model, [given, after]: [&dyn Memory; 2], patch: &Patch) -> Result<Option<Location>, Error> {
    let spec = first.spec;
    if patch.is_empty() || !spec.fields.iter().any(|(field, _)| is_kept(spec, field)) {
        return Ok(None);
    }
    let end = patch.resize.unwrap_or(u64::MAX);
    let cut = end..given.regions().last().map_or(0, |region| region.end);
    let edited = Ranges::from_iter(patch.edits.iter().map(|edit| edit.range.clone()).chain([cut]));
    for (field, bits) in instances(first, &edited)? {
        for address in edited.within(&bytes_of(&bits)).flatten() {
            let (mut old, mut new) = ([0], [0]);
            let own = (0..8).filter(|bit| bits.contains(&(8 * address + bit))).fold(0, |own, bit| own | 1 << bit);
            if address < end {
                given.read(address, &mut old)?;
                after.read(address, &mut new)?;
            }
            if address >= end || (old[0] ^ new[0]) & own != 0 {
                return Ok(Some(Location { field: spec.fields[field].name.clone(), bytes: address..address + 1 }));
            }
        }
    }
    Ok(None)
}

/// What stands in the way of a plan that changes those bytes.
pub fn obstacle(before: &Report, entries: &[Entry], location: Location) -> Report {
    let writer = entries.iter().rev().find(|it| it.writes.iter().any(|bytes| bytes.contains(&location.bytes.start)));
    let constraint = writer.map(|entry| &entry.change.constraint);
    let repair = constraint.map_or("the repair".to_owned(), |name| format!("the repair of `{name}`"));
    let message = format!("{repair} would change {}, which is fixed", location.field).into();
    let repaired = before.findings.iter().find(|it| Some(&it.constraint) == constraint).or(before.findings.first());
    let finding = Finding {
        constraint: "fixed".into(),
        source: repaired.map(|it| it.source.clone()).unwrap_or_default(),
        severity: Severity::Error,
        is_derived: false,
        count: 1,
        violations: vec![Violation { message, binding: Vec::new(), location: Some(location), cause: None }],
    };
    Report { findings: vec![finding], ..before.clone() }
}

fn is_kept(spec: &Spec, field: FieldId) -> bool {
    spec.fields[field].is_fixed && !is_heap_table(spec, field)
}

fn bytes_of(bits: &Range<u64>) -> Range<u64> {
    bits.start / 8..bits.end.div_ceil(8)
}

/// Those that meet `edited`, in ascending order: roots, what a check reads, and the rest of the records that it reads.
fn instances(model: &Model, edited: &Ranges) -> Result<Vec<Instance>, Error> {
    let (spec, mut found) = (model.spec, HashSet::default());
    let mut add = |field, bits: Range<u64>| {
        found.extend((edited.overlap(&bytes_of(&bits)) > 0).then_some((field, bits)));
    };
    for root in spec.roots.iter().filter(|root| is_kept(spec, root.field)) {
        let own = spec.consts.iter().find(|(_, it)| it.name == spec.fields[root.field].name);
        if let Some(&Expr::Mapped { address, len }) = own.map(|(_, it)| &spec.exprs[it.value])
            && let Some((address, len)) = model.constant(address)?.zip(model.constant(len)?)
        {
            add(root.field, 8 * address as u64..8 * (address + len) as u64);
        }
    }
    // For each member of a struct that has fixed ones: its own bytes in the record, and theirs.
    let (mut neighbours, mut margin) = (spec.fields.map(|_, _| None), 0);
    for record in &spec.records {
        let fixed = record.members.iter().filter(|it| is_kept(spec, it.field));
        let fixed = Vec::from_iter(fixed.filter_map(|it| Some((it.field, extent(spec, it)?))));
        margin = fixed.iter().fold(margin, |most, it| most.max(it.1.end));
        for member in record.members.iter().filter(|_| !fixed.is_empty()) {
            neighbours[member.field] = member.extent().map(|own| (own, fixed.clone()));
        }
    }
    let near = Ranges::from_iter(edited.iter().map(|it| it.start.saturating_sub(margin)..it.end));
    field_map::reads(model, &near, true, &mut |_, field, bits| {
        if is_kept(spec, field) {
            bits.ranges().iter().for_each(|range| add(field, range.clone()));
        }
        if let Some((own, fixed)) = &neighbours[field]
            && bits.width() == 8 * (own.end - own.start)
            && let Some(record) = (bits.hull().start / 8).checked_sub(own.start)
        {
            fixed.iter().for_each(|(field, bytes)| add(*field, 8 * (record + bytes.start)..8 * (record + bytes.end)));
        }
        true
    })?;
    let mut found = Vec::from_iter(found);
    found.sort_unstable_by_key(|(field, bits)| (bits.start, bits.end, *field));
    Ok(found)
}

/// A member's bytes within its struct, also if it holds records.
fn extent(spec: &Spec, member: &Member) -> Option<Range<u64>> {
    fn size(spec: &Spec, shape: &Shape) -> Option<u64> {
        match shape {
            Shape::Record(name) => spec.records.iter().find(|it| it.name == *name)?.size.fixed(),
            Shape::Array(element, count) => size(spec, element)?.checked_mul(count.fixed()?).filter(|&it| it < 1 << 32),
            _ => shape.size(),
        }
    }
    let offset = member.offset.fixed()?;
    Some(offset..offset + size(spec, &member.shape)?)
}
