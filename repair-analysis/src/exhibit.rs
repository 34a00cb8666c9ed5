//! The bytes behind a report or a plan, kept so that they can be shown once the image has changed.

use std::collections::HashMap;
use std::ops::Range;

use repair_api::{Location, Memory, Options, Patch, Spec};
use repair_store::{Overlay, Section};
use spec_lang::typed::Demand;

/// How many bytes an excerpt has at most.
const WIDTH: u64 = 16;
/// How far a field or an edit is searched for bytes that change.
const REACH: u64 = 64 << 10;
/// How many other fields are listed.
pub const MOST_OTHERS: usize = 32;

/// A few bytes of a field. Each side lacks those that lie past its end of the image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Where they start: with the field, or in a long one at the first byte that changes.
    pub start: u64,
    /// As they were found.
    pub before: Vec<u8>,
    /// As the patch leaves them.
    pub after: Vec<u8>,
}

/// What was asked for, and what else the patch changes. Bytes that cannot be read are left out.
#[derive(Clone, Debug, Default)]
pub struct Exhibit {
    /// The size of the image as it was found.
    pub size: u64,
    /// By the bytes of the field.
    pub excerpts: HashMap<Range<u64>, Excerpt>,
    /// The first changed fields that none of the explained writes covers. One that no spec knows has an empty name.
    pub others: Vec<Location>,
}

/// A spec, and the bytes that it describes; `None` for all.
pub type Scope = (Spec, Option<Range<u64>>);

/// What to take excerpts of.
pub struct Wanted<'a> {
    /// Fields that are at fault.
    pub faults: Vec<&'a Location>,
    /// Writes whose fields are known.
    pub writes: Vec<&'a Location>,
}

impl Exhibit {
    /// `scopes` name the other changed bytes; of two that hold a byte, the later does.
    pub fn of(memory: &dyn Memory, patch: &Patch, wanted: &Wanted, scopes: &[Scope], options: &Options) -> Self {
        let (mut exhibit, mut patched) = (Self { size: size(memory), ..Self::default() }, Overlay::new(memory));
        if patched.apply(patch).is_err() {
            return exhibit;
        }
        let sides = Sides { before: memory, after: &patched };
        let unexplained = |address: &u64| !wanted.writes.iter().any(|write| write.bytes.contains(address));
        let edits = patch.edits.iter().flat_map(|edit| sides.differences(&edit.range));
        let changed = Vec::from_iter(edits.filter(unexplained).take(MOST_OTHERS * WIDTH as usize));
        exhibit.others = fields_at(&changed, &patched, scopes, options);
        for Location { bytes, .. } in wanted.faults.iter().chain(&wanted.writes).copied().chain(&exhibit.others) {
            exhibit.excerpts.extend(sides.excerpt(bytes).map(|excerpt| (bytes.clone(), excerpt)));
        }
        exhibit
    }
}

fn size(memory: &dyn Memory) -> u64 {
    memory.regions().last().map_or(0, |last| last.end)
}

struct Sides<'a> {
    before: &'a dyn Memory,
    after: &'a dyn Memory,
}

impl Sides<'_> {
    fn read(&self, bytes: &Range<u64>, most: u64) -> Option<Excerpt> {
        let side = |memory: &dyn Memory| {
            let mut contents = vec![0; bytes.end.min(size(memory)).saturating_sub(bytes.start).min(most) as usize];
            (contents.is_empty() || memory.read(bytes.start, &mut contents).is_ok()).then_some(contents)
        };
        Some(Excerpt { start: bytes.start, before: side(self.before)?, after: side(self.after)? })
    }

    fn differences(&self, bytes: &Range<u64>) -> impl Iterator<Item = u64> + use<> {
        self.read(bytes, REACH).into_iter().flat_map(|Excerpt { start, before, after }| {
            let differing = (0..after.len()).filter(move |&index| before.get(index) != after.get(index));
            differing.map(move |index| start + index as u64)
        })
    }

    fn excerpt(&self, bytes: &Range<u64>) -> Option<Excerpt> {
        let first = (bytes.end - bytes.start > WIDTH).then(|| self.differences(bytes).next()).flatten();
        self.read(&(first.unwrap_or(bytes.start)..bytes.end), WIDTH).filter(|it| it.before.len() + it.after.len() > 0)
    }
}

/// The fields that hold these ascending addresses. Neighbours of one name, as in a bitmap, become one.
fn fields_at(addresses: &[u64], memory: &dyn Memory, scopes: &[Scope], options: &Options) -> Vec<Location> {
    let scope_of = |address: &u64| scopes.iter().rposition(|(_, it)| it.as_ref().is_none_or(|it| it.contains(address)));
    let mut known = HashMap::new();
    for (index, scope) in scopes.iter().enumerate() {
        let own = Vec::from_iter(addresses.iter().copied().filter(|address| scope_of(address) == Some(index)));
        known.extend((!own.is_empty()).then(|| look_up(&own, memory, scope, options)).flatten().into_iter().flatten());
    }
    let mut fields = Vec::<Location>::new();
    for &address in addresses {
        let field = known.remove(&address).unwrap_or(Location { field: String::new(), bytes: address..address + 1 });
        match fields.last_mut() {
            Some(last) if last.bytes == field.bytes => {}
            Some(last) if last.field == field.field && last.bytes.end >= field.bytes.start => {
                last.bytes.end = last.bytes.end.max(field.bytes.end);
            }
            _ => fields.push(field),
        }
    }
    fields.truncate(MOST_OTHERS);
    fields
}

/// The field at each address that has one: one that the spec dictates, else a struct's, else the narrowest.
fn look_up(addresses: &[u64], memory: &dyn Memory, scope: &Scope, options: &Options) -> Option<Vec<(u64, Location)>> {
    let (spec, bytes) = (scope.0.typed(), scope.1.clone().unwrap_or(0..size(memory)));
    let (section, start) = (Section::new(memory, bytes.clone())?, bytes.start);
    let ranges = Vec::from_iter(addresses.iter().map(|address| address - start..address - start + 1));
    let field_map = repair_engine::inspect(spec, &section, options, |model| model.field_map_of(&ranges)).ok()?;
    let is_dictated = |field| {
        spec.constraints.iter().any(|(_, constraint)| match &constraint.demand {
            Demand::Equals { place, .. } => place.field == field,
            Demand::Copies { place, .. } => place.field == field,
            _ => false,
        })
    };
    let found = addresses.iter().filter_map(|&address| {
        let places = field_map.at(address - start).into_iter().map(|(field, it)| (field, it.bits.hull()));
        let (field, bits) =
            places.min_by_key(|&(field, _)| (!is_dictated(field), !spec.fields[field].name.contains('.')))?;
        let bytes = start + bits.start / 8..start + bits.end.div_ceil(8);
        Some((address, Location { field: spec.fields[field].name.clone(), bytes }))
    });
    Some(found.collect())
}
