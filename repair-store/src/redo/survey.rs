//! How a file stands to the records of a log, when nothing but their bytes can tell.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::record::{Record, read_padded};
use crate::ranges::{align, chunks, intersect, offsets};
use crate::{Content, Edit, Patch, digest};

const CHUNK: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The file has all the commits.
    Whole,
    /// It is as a crash leaves it.
    Torn,
    /// The log is its own, but something else has written to it too.
    Changed,
    /// The log is another file's, or it has lost a commit that the file lacks.
    Foreign,
}

/// Also gives the writes that bring the file to the last of the records. If there is a gap between them, only the
/// digest can show that nothing is missing.
pub fn survey(file: &File, records: &[Record], has_gap: bool) -> io::Result<(Standing, Patch)> {
    let Some(last) = records.last() else { return Ok((Standing::Whole, Patch::default())) };
    let (len, [_, new_len]) = (file.metadata()?.len(), last.lens());
    let covered = align(records.iter().flat_map(Record::pieces).map(|piece| piece.range), 1, u64::MAX);
    let read = |range: &Range<u64>| {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        read_padded(file, range.start, &mut bytes).map(|()| bytes)
    };
    let now = covered.iter().map(read).collect::<io::Result<Vec<_>>>()?;

    // A crash leaves each byte with one of the values that it has had.
    let (mut wanted, mut is_known) = (now.clone(), Vec::from_iter(now.iter().map(|it| vec![false; it.len()])));
    for piece in records.iter().flat_map(Record::pieces).filter(|piece| !piece.range.is_empty()) {
        let index = covered.partition_point(|range| range.end <= piece.range.start);
        let place = offsets(&piece.range, covered[index].start);
        wanted[index][place.clone()].copy_from_slice(piece.new);
        for (at, (old, new)) in place.zip(piece.old.iter().zip(piece.new)) {
            is_known[index][at] |= [old, new].contains(&&now[index][at]);
        }
    }
    let lens = || records.iter().flat_map(Record::lens);
    let is_known = is_known.iter().flatten().all(|&it| it) && lens().any(|it| it <= len) && lens().any(|it| it >= len);
    let is_whole = len == new_len && now == wanted;

    let edits = covered.iter().zip(wanted).filter(|(range, _)| range.start < new_len).map(|(range, mut bytes)| {
        let range = intersect(range, &(0..new_len));
        bytes.truncate((range.end - range.start) as usize);
        Edit { range, content: Content::Bytes(bytes) }
    });
    let patch = Patch { edits: edits.collect(), resize: (len != new_len).then_some(new_len) };
    if is_whole && !has_gap {
        return Ok((Standing::Whole, patch));
    }
    let mut sum = 0_u128;
    for chunk in chunks(0..len.min(new_len), CHUNK) {
        sum = sum.wrapping_add(digest(chunk.start, &read(&chunk)?));
    }
    for (edit, now) in patch.edits.iter().zip(&now) {
        let Content::Bytes(new) = &edit.content else { continue };
        sum = sum.wrapping_add(digest(edit.range.start, new)).wrapping_sub(digest(edit.range.start, &now[..new.len()]));
    }
    let standing = match (is_known, sum == last.digest()) {
        (_, true) if is_whole => Standing::Whole,
        (true, true) => Standing::Torn,
        (true, false) if !has_gap => Standing::Changed,
        (false, true) => Standing::Changed,
        // Nothing was promised of these after a power cut, which may have left old ones.
        _ if !last.is_durable() => return Ok((Standing::Whole, Patch::default())),
        _ => Standing::Foreign,
    };
    Ok((standing, patch))
}
