//! The rows of one `extract` declaration.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;
use spec_lang::typed::{Attribute, Codec, Extract, VarId};

use crate::analysis::{Env, Subject, Tuple};
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Collector, Context};
use crate::model::Model;
use crate::query::{Evaluator, Writer, variables};
use crate::{Error, File, FileKind, FileState};

/// How many names one thread works out at a time.
const NAMES: usize = 1024;
/// The sinks: the files, and then the pieces of each `holds`.
const FILES: usize = 0;
const PIECES: usize = 1;

/// A file as the spec gives it. Its name may be anything.
pub struct Row {
    pub file: File,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// The name is a path from the top.
    Path,
    /// In the folder with this id.
    In(i64),
    Unknown,
}

struct Piece {
    /// The index of its `holds`.
    kind: usize,
    offset: Option<i64>,
    /// `None` if they are not in the image.
    bytes: Option<Range<u64>>,
}

#[derive(Default)]
struct Found {
    /// For each file, its variables and then its attributes.
    files: Vec<Vec<Option<i64>>>,
    pieces: HashMap<Tuple, Vec<Piece>>,
    count: usize,
}

pub fn of<'a>(model: &Model<'a>, extract: &'a Extract) -> Result<Vec<Row>, Error> {
    let vars = Vec::from_iter(extract.query.clauses.iter().flat_map(variables));
    let (mut lowerer, mut found) = (model.lowerer(), Found::default());
    lower(&mut lowerer, extract, &vars)?;
    model.meter.renew()?;
    model.context().run(&lowerer.finish()?, &[], &mut found)?;
    found.files.sort();
    let rows = |files: &[Vec<Option<i64>>]| {
        let (evaluator, mut writer) = (Evaluator::new(model), Writer::default());
        let row = |values: &Vec<Option<i64>>| {
            let env = Env(vars.iter().copied().zip(values.iter().copied()).collect());
            let binding = Tuple::from_iter(extract.query.bound().filter_map(|var| env.get(var)));
            model.meter.renew()?;
            let name = writer.message(evaluator.plain(), &extract.name, &env)?.0;
            let mut row = row(extract, name, &values[vars.len()..]);
            if extract.is_asset && extract.content.is_empty() {
                let bytes = model.record_at(Subject::source(&extract.query), &binding)?;
                row.file.size = bytes.as_ref().map_or(row.file.size, |bytes| bytes.end - bytes.start);
                lay_out(&mut row.file, &[Piece { kind: 0, offset: None, bytes }], false);
            } else {
                let has_holes = extract.content.iter().any(|pieces| pieces.offset.is_some());
                let pieces = found.pieces.get(&binding).map_or(&[][..], Vec::as_slice);
                row.file.codec =
                    pieces.first().map(|it| extract.content[it.kind].codec).filter(|&it| it != Codec::Plain);
                lay_out(&mut row.file, pieces, has_holes);
            }
            Ok(row)
        };
        files.iter().map(row).collect::<Result<Vec<_>, Error>>()
    };
    let rows: Result<Vec<_>, _> = match model.parallel {
        true => found.files.par_chunks(NAMES).map(rows).collect(),
        false => found.files.chunks(NAMES).map(rows).collect(),
    };
    Ok(rows?.into_iter().flatten().collect())
}

fn lower(lowerer: &mut Lowerer, extract: &Extract, vars: &[VarId]) -> Result<(), Error> {
    lowerer.allow_deferring();
    lowerer.clauses(&extract.query.clauses, None, &mut |_, _, _| {})?;
    let mut values = Vec::from_iter(vars.iter().filter_map(|&var| lowerer.env.get(var)));
    for &(_, value) in &extract.attributes {
        values.push(lowerer.heavy_expr(value)?);
    }
    lowerer.emit(FILES, lowerer.mask, values.iter().flat_map(|value| [value.node, value.defined]));
    let binding = lowerer.nodes_of(extract.query.bound());
    for (kind, pieces) in extract.content.iter().enumerate() {
        lowerer.branch(|lowerer| {
            lowerer.clauses(&pieces.query.clauses, None, &mut |_, _, _| {})?;
            let (address, len) = lowerer.stored(pieces.bytes)?;
            let offset = pieces.offset.map(|offset| lowerer.expr(offset)).transpose()?;
            let offset = offset.unwrap_or(Value::UNDEFINED);
            let piece = [offset.node, offset.defined, address.node, address.defined, len.node];
            lowerer.emit(PIECES + kind, lowerer.mask, piece.into_iter().chain(binding.clone()));
            Ok(())
        })?;
    }
    Ok(())
}

fn row(extract: &Extract, name: Vec<u8>, values: &[Option<i64>]) -> Row {
    let given = |attribute| extract.attributes.iter().position(|it| it.0 == attribute).map(|index| values[index]);
    let value = |attribute| given(attribute).flatten();
    let small = |attribute| value(attribute).and_then(|value| u32::try_from(value).ok());
    let mode = small(Attribute::Mode);
    let file = File {
        name,
        id: value(Attribute::Id),
        kind: kind_of(mode),
        size: value(Attribute::Size).and_then(|size| size.try_into().ok()).unwrap_or(u64::MAX),
        mode: mode.map(|mode| mode & 0o7777),
        user: small(Attribute::User),
        group: small(Attribute::Group),
        modified: value(Attribute::Modified),
        accessed: value(Attribute::Accessed),
        state: match [Attribute::Partial, Attribute::Suspect].map(|it| value(it) == Some(1)) {
            [true, _] => FileState::Partial,
            [_, true] => FileState::Suspect,
            _ if given(Attribute::Size) == Some(None) => FileState::Suspect,
            _ => FileState::Whole,
        },
        ..File::default()
    };
    let place = given(Attribute::Parent).map_or(Place::Path, |parent| parent.map_or(Place::Unknown, Place::In));
    Row { file, place }
}

pub fn kind_of(mode: Option<u32>) -> FileKind {
    match mode.map_or(0, |mode| mode >> 12 & 15) {
        0 | 8 => FileKind::File,
        4 => FileKind::Folder,
        10 => FileKind::Link,
        _ => FileKind::Special,
    }
}

/// Gives a file the pieces that lie within its size, each place once. Without a size, it ends where they do.
fn lay_out(file: &mut File, pieces: &[Piece], has_holes: bool) {
    if matches!(file.kind, FileKind::Folder | FileKind::Special) {
        file.size = 0;
        return;
    }
    if file.codec.is_some() {
        file.pieces.extend(pieces.iter().filter_map(|piece| Some((0, piece.bytes.clone()?))));
        if file.pieces.len() < pieces.len() || file.size == u64::MAX {
            (file.size, file.state) = (0, FileState::Partial);
        }
        return;
    }
    let (mut placed, mut end) = (Vec::new(), 0u64);
    for piece in pieces {
        let offset = piece.offset.map_or(end, |offset| offset as u64);
        let Some(bytes) = piece.bytes.clone() else {
            if offset < file.size {
                file.state = FileState::Partial;
            }
            continue;
        };
        end = offset.saturating_add(bytes.end - bytes.start);
        placed.push((offset, bytes));
    }
    placed.sort_by_key(|piece| piece.0);
    end = 0;
    for (offset, bytes) in placed {
        let kept = offset.max(end)..offset.saturating_add(bytes.end - bytes.start).min(file.size);
        if !kept.is_empty() {
            file.pieces.push((kept.start, bytes.start + (kept.start - offset)..bytes.start + (kept.end - offset)));
            end = kept.end;
        }
    }
    if file.size == u64::MAX {
        file.size = end;
    } else if end < file.size && !has_holes {
        (file.size, file.state) = (end, FileState::Partial);
    }
}

impl Collector for Found {
    fn accept(&mut self, sink: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let columns = Vec::from_iter((0..batch.width()).map(|index| batch.column(index)));
        batch.for_each(|row| {
            let value = |index: usize| (columns[index + 1][row] == 1).then(|| columns[index][row]);
            if sink == FILES {
                self.count += 1;
                return self.files.push((0..columns.len()).step_by(2).map(value).collect());
            }
            let bytes = value(2).map(|start| start as u64..(start + columns[4][row]) as u64);
            let pieces = self.pieces.entry(columns[5..].iter().map(|column| column[row]).collect()).or_default();
            if let (Some(Piece { offset, bytes: Some(last), .. }), Some(bytes)) = (pieces.last_mut(), &bytes)
                && last.end == bytes.start
                && offset.map(|offset| offset.wrapping_add((last.end - last.start) as i64)) == value(0)
            {
                last.end = bytes.end;
            } else {
                self.count += 1;
                pieces.push(Piece { kind: sink - PIECES, offset: value(0), bytes });
            }
        });
        context.meter.hold(self.count)
    }
}
