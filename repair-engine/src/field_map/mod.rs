//! Where each field of a spec lies in one image.
//!
//! A spec does not list its records: it reads them where its rules lead. So the instances of a field are the
//! places at which a check reads it. A field that no check reads is found through its neighbours in a struct.

mod records;
mod trace;

use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;
use spec_lang::typed::{FieldId, Id, Table};

pub(crate) use self::trace::reads;
use crate::Error;
use crate::facts::hash;
use crate::model::Model;

/// How many instances of one field are kept.
pub const MOST_INSTANCES: usize = 1 << 16;

/// The instances of every field of a spec.
#[derive(Clone, Debug)]
pub struct FieldMap {
    /// In the order of the spec's table of fields.
    pub fields: Table<FieldId, Instances>,
}

/// The places of one field.
#[derive(Clone, Debug, Default)]
pub struct Instances {
    /// In ascending order. No two start at the same bit.
    pub list: Vec<Instance>,
    /// Whether a check reads the field by name.
    pub is_read: bool,
    /// Whether there are more than [`MOST_INSTANCES`], so that the list is an even sample.
    pub is_thinned: bool,
}

/// One stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// Where it is.
    pub bits: Bits,
    /// The same for instances that the same rules and constraints read, such as the sizes of all folders.
    pub role: u64,
}

/// Ranges of bits, least significant first. Bit `8 * a + k` has the value `1 << k` in the byte at address `a`.
/// A byte string counts as a number with its first byte lowest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bits(SmallVec<[Range<u64>; 1]>);

impl Bits {
    /// The ranges. There is at least one, and none is empty.
    pub fn ranges(&self) -> &[Range<u64>] {
        &self.0
    }

    /// How many bits there are.
    pub fn width(&self) -> u64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    /// From the lowest bit address to one past the highest.
    pub fn hull(&self) -> Range<u64> {
        self.0.iter().fold(self.0[0].clone(), |all, it| all.start.min(it.start)..all.end.max(it.end))
    }

    /// The starts of the stretches ascend, and so do their ends.
    fn touches(&self, stretches: &[Range<u64>]) -> bool {
        self.0.iter().any(|range| {
            let next = stretches.partition_point(|bytes| bytes.end <= range.start / 8);
            stretches.get(next).is_some_and(|bytes| bytes.start < range.end.div_ceil(8))
        })
    }
}

impl FieldMap {
    /// Lists the instances that have a bit in one of the ascending `stretches` of bytes.
    pub(crate) fn of(model: &Model, stretches: &[Range<u64>]) -> Result<Self, Error> {
        let spec = model.spec;
        // A field that is not read is known by others of its record, which may lie outside the range.
        let near = records::around(spec, stretches, 0);
        let mut tallies = spec.fields.map(|_, _| Tally::default());
        trace::reads(model, stretches, true, &mut |reader, field, bits| {
            if bits.touches(&near) {
                tallies[field].add(bits, reader);
            }
            true
        })?;
        let mut fields = tallies.map(|_, tally| tally.instances());
        records::add_unread(spec, &mut fields);
        for field in (0..fields.len()).map(FieldId::new) {
            fields[field].list.retain(|instance| instance.bits.touches(stretches));
        }
        Ok(Self { fields })
    }

    /// The instances that have a bit in the byte at `address`, narrowest first.
    pub fn at(&self, address: u64) -> Vec<(FieldId, &Instance)> {
        let all = self.fields.iter().flat_map(|(field, instances)| instances.list.iter().map(move |it| (field, it)));
        let byte = address..address.saturating_add(1);
        let mut found: Vec<_> = all.filter(|(_, it)| it.bits.touches(std::slice::from_ref(&byte))).collect();
        found.sort_by_key(|(_, instance)| instance.bits.width());
        found
    }
}

/// The places at which one field has been read so far.
#[derive(Default)]
struct Tally {
    /// The role of each, and its latest reader.
    places: HashMap<Bits, (u64, usize)>,
    /// How many times the places have been cut to about half.
    halvings: u32,
}

impl Tally {
    /// The reads of one reader come together.
    fn add(&mut self, bits: Bits, reader: usize) {
        let stays = |bits: &Bits, halvings| {
            hash(bits.0.iter().flat_map(|it| [it.start as i64, it.end as i64])).leading_zeros() >= halvings
        };
        if self.halvings > 0 && !stays(&bits, self.halvings) {
            return;
        }
        let (role, latest) = self.places.entry(bits).or_insert((0, usize::MAX));
        if std::mem::replace(latest, reader) != reader {
            *role = hash([*role as i64, reader as i64].into_iter());
        }
        while self.places.len() > MOST_INSTANCES {
            self.halvings += 1;
            self.places.retain(|bits, _| stays(bits, self.halvings));
        }
    }

    fn instances(&self) -> Instances {
        let mut list: Vec<_> =
            self.places.iter().map(|(bits, &(role, _))| Instance { bits: bits.clone(), role }).collect();
        list.sort_by_cached_key(|it| {
            (it.bits.hull().start, !it.bits.width(), Vec::from_iter(it.bits.0.iter().map(|it| it.start)))
        });
        // A byte of a string is no instance of its own where the whole string is one.
        list.dedup_by(|part, whole| {
            let (inner, outer) = (part.bits.hull(), whole.bits.hull());
            let is_inside = inner.start == outer.start || whole.bits.0.len() == 1 && inner.end <= outer.end;
            if is_inside {
                whole.role = hash([whole.role as i64, part.role as i64].into_iter());
            }
            is_inside
        });
        Instances { is_read: !list.is_empty(), list, is_thinned: self.halvings > 0 }
    }
}
