//! Which fields share bits.

use std::collections::{BTreeSet, HashMap};

use spec_lang::typed::{FieldId, Table};
use spec_lang::{Outline, Spec};

pub struct Storage {
    /// For each field, itself and the named fields that it overlaps: views, and members laid over each other.
    pub shares: Table<FieldId, BTreeSet<FieldId>>,
    /// Values like `u32le @ address`, which may lie anywhere.
    pub loose: Vec<FieldId>,
}

impl Storage {
    pub fn of(spec: &Spec, outline: &Outline) -> Self {
        let mut ids = HashMap::new();
        spec.fields.iter().for_each(|(id, field)| _ = ids.entry(field.name.as_str()).or_insert(id));
        let (mut bases, mut is_named) = (spec.fields.map(|id, _| vec![id]), spec.fields.map(|_, _| false));
        // A view comes after the fields that it is of.
        for member in &outline.members {
            let Some(&id) = ids.get(member.name.as_str()) else { continue };
            let below = member.bases.iter().filter_map(|base| ids.get(base.as_str()));
            let below = Vec::from_iter(below.flat_map(|&base| bases[base].clone()));
            bases[id].extend(below);
            is_named[id] = true;
        }
        let mut covers = spec.fields.map(|id, _| vec![id]);
        for members in spec.records.iter().map(|record| &record.members).chain([&spec.roots]) {
            let extents = Vec::from_iter(members.iter().filter_map(|it| Some((it.field, it.extent()?))));
            for (field, own) in &extents {
                let over = extents.iter().filter(|(_, other)| own.start < other.end && other.start < own.end);
                covers[*field].extend(over.map(|(other, _)| *other));
            }
        }
        let mut shares = spec.fields.map(|_, _| BTreeSet::new());
        for (field, bases) in bases.iter() {
            for &other in bases.iter().flat_map(|&base| &covers[base]) {
                shares[field].insert(other);
                shares[other].insert(field);
            }
        }
        Self { shares, loose: is_named.iter().filter(|(_, is_named)| !**is_named).map(|(id, _)| id).collect() }
    }
}
