//! The fields that no check reads, in the records where it reads others.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::smallvec;
use spec_lang::Spec;
use spec_lang::typed::{FieldId, Member, Record, Shape, Table};

use super::{Bits, Instance, Instances, MOST_INSTANCES};
use crate::facts::hash;

/// Some stretches, each widened by as much as the fields of one struct can lie apart, and by `more` bytes.
pub fn around(spec: &Spec, stretches: &[Range<u64>], more: u64) -> Vec<Range<u64>> {
    let members = spec.records.iter().flat_map(|record| &record.members);
    let margin = members.filter_map(extent).map(|(offset, len)| offset + len).max().unwrap_or(0) + more;
    stretches.iter().map(|it| it.start.saturating_sub(margin)..it.end.saturating_add(margin)).collect()
}

pub fn add_unread(spec: &Spec, fields: &mut Table<FieldId, Instances>) {
    for record in &spec.records {
        let (found, is_thinned) =
            (addresses(record, fields), record.members.iter().any(|it| fields[it.field].is_thinned));
        for member in &record.members {
            let Some((offset, len @ 1..)) = extent(member).filter(|_| !fields[member.field].is_read) else { continue };
            let instance = |&(address, role): &(u64, u64)| {
                let bytes = address + offset..address + offset + len;
                let bits = match member.shape {
                    Shape::Integer { big_endian: true, .. } => bytes.rev().map(|at| 8 * at..8 * at + 8).collect(),
                    _ => smallvec![8 * bytes.start..8 * bytes.end],
                };
                Instance { bits: Bits(bits), role }
            };
            let step = found.len().div_ceil(MOST_INSTANCES).max(1);
            let list = found.iter().step_by(step).map(instance).collect();
            fields[member.field] = Instances { list, is_read: false, is_thinned: is_thinned || step > 1 };
        }
    }
}

/// The address and the role of each record of a struct.
fn addresses(record: &Record, fields: &Table<FieldId, Instances>) -> Vec<(u64, u64)> {
    let mut found = BTreeMap::<u64, (u64, usize)>::new();
    for member in &record.members {
        let Some((offset, len)) = extent(member) else { continue };
        for instance in fields[member.field].list.iter().filter(|it| it.bits.width() == 8 * len) {
            let (role, count) = found.entry(instance.bits.hull().start / 8 - offset).or_default();
            (*role, *count) = (hash([*role as i64, instance.role as i64].into_iter()), *count + 1);
        }
    }
    // Where a check reads only a few fields of many, they tell it that there is no record.
    let most = found.values().map(|&(_, count)| count).max().unwrap_or(0);
    found.into_iter().filter(|(_, (_, count))| 2 * count > most).map(|(address, (role, _))| (address, role)).collect()
}

/// The offset and the size of a field that holds no records, if they are the same in every image.
fn extent(member: &Member) -> Option<(u64, u64)> {
    member.extent().map(|bytes| (bytes.start, bytes.end - bytes.start))
}
