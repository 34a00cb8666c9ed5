//! Counts the files of a repaired image by their fates. Names cost most of a listing, so totals do without them.

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{Attribute, Extract};

use super::rows::kind_of;
use crate::lower::Value;
use crate::machine::{Batch, Collector, Context};
use crate::model::Model;
use crate::{Amount, Census, Error, FileFate, FileKind, Listed, Listing, Message, Moved, Tree};

/// Folders of a damaged image may lie in a circle.
const MOST_DEPTH: usize = 256;
const COLUMNS: [Attribute; 4] = [Attribute::Id, Attribute::Parent, Attribute::Size, Attribute::Mode];

/// The files of one model, and what is known against them.
pub struct Roll {
    rows: Rows,
    tree: Option<Tree>,
    /// By id, each with its reason.
    fates: HashMap<i64, (FileFate, Option<Message>)>,
    lost: Vec<Listed>,
    /// By id, unless they are not described.
    moves: Vec<(i64, Option<Moved>)>,
}

#[derive(Default)]
struct Rows {
    /// The id, the folder and the size.
    files: Vec<(Option<i64>, Option<i64>, u64)>,
    /// The folder of each folder.
    folders: HashMap<i64, Option<i64>>,
}

/// Whether an image holds several files, and is not one itself.
pub fn has_files(spec: &Spec) -> bool {
    spec.extracts.iter().any(|it| !it.is_asset && !it.query.clauses.is_empty())
}

impl Roll {
    pub fn of(model: &Model) -> Result<Self, Error> {
        let mut rows = Rows::default();
        for extract in model.spec.extracts.iter().filter(|extract| !extract.is_asset) {
            rows.scan(model, extract)?;
        }
        let is_listed = model.setting.options.listing == Listing::Files;
        let tree = is_listed.then(|| super::tree(model, &HashMap::default())).transpose()?;
        Ok(Self { rows, tree, fates: HashMap::default(), lost: Vec::new(), moves: Vec::new() })
    }

    /// Those of these ids that a file or a folder has.
    pub fn present(&self, ids: impl IntoIterator<Item = i64>) -> HashSet<i64> {
        let (ids, files) = (HashSet::from_iter(ids), self.rows.files.iter().filter_map(|file| file.0));
        files.chain(self.rows.folders.keys().copied()).filter(|id| ids.contains(id)).collect()
    }

    /// Of several fates for one file, the worst stands, with its first reason.
    pub fn mark(&mut self, id: i64, fate: FileFate, note: Option<&Message>) {
        let known = self.fates.entry(id).or_default();
        if (fate, note.is_some()) > (known.0, known.1.is_some()) {
            *known = (fate, note.cloned());
        }
    }

    /// Notes a move, perhaps with the new path and the old name.
    pub fn shift(&mut self, id: i64, names: Option<(Message, Option<Message>)>) {
        let moved = names.map(|(mut path, was)| {
            path.0.extend(self.rows.folders.contains_key(&id).then_some(b'/'));
            Moved { path, was: was.filter(|was| was.0.starts_with(b"/")) }
        });
        let note = moved.as_ref().and_then(|it| Some(Message([b"was ", &*it.was.as_ref()?.0].concat())));
        self.mark(id, FileFate::Moved, note.as_ref());
        self.moves.push((id, moved));
    }

    /// Adds a file that the model no longer has.
    pub fn lose(&mut self, path: Message, size: Option<u64>, note: Message) {
        self.lost.push(Listed { path, size, fate: FileFate::Lost, note: Some(note) });
    }

    pub fn census(mut self) -> Census {
        let (mut census, mut moved) = (Census::default(), HashSet::default());
        self.moves.sort_by_key(|(_, words)| words.is_none());
        for (_, words) in self.moves.into_iter().filter(|(id, _)| moved.insert(*id)) {
            census.more_moves += usize::from(words.is_none());
            census.moves.extend(words);
        }
        let is_moved = |id: &i64| moved.contains(id);
        let moves_folders = self.rows.folders.keys().any(is_moved);
        let fate = |id: Option<i64>, folder: Option<i64>, size: u64| {
            let above = std::iter::successors(folder, |folder| *self.rows.folders.get(folder)?);
            match id.and_then(|id| self.fates.get(&id)) {
                Some((FileFate::Partial, note)) if size == 0 => (FileFate::Lost, note.as_ref()),
                Some((fate, note)) => (*fate, note.as_ref()),
                None if moves_folders && above.take(MOST_DEPTH).any(|id| is_moved(&id)) => (FileFate::Moved, None),
                None => (FileFate::Whole, None),
            }
        };
        for &(id, folder, bytes) in &self.rows.files {
            census.count(fate(id, folder, bytes).0, Amount { files: 1, bytes });
        }
        let tree = self.tree.take().unwrap_or_default();
        for (index, file) in tree.files.iter().enumerate().filter(|(_, file)| file.kind != FileKind::Folder) {
            let (fate, note) = fate(file.id, tree.files[file.parent].id, file.size);
            census.listed.push(Listed { path: tree.path(index), size: Some(file.size), fate, note: note.cloned() });
        }
        // One repair may clear a file, and another remove its name.
        let mut paths = HashSet::default();
        for lost in self.lost.into_iter().filter(|lost| paths.insert(lost.path.clone())) {
            census.count(FileFate::Lost, Amount { files: 1, bytes: lost.size.unwrap_or(0) });
            census.listed.push(lost);
        }
        census
    }
}

impl Rows {
    fn scan<'a>(&mut self, model: &Model<'a>, extract: &'a Extract) -> Result<(), Error> {
        let (mut lowerer, mut values) = (model.lowerer(), Vec::new());
        lowerer.allow_deferring();
        lowerer.clauses(&extract.query.clauses, None, &mut |_, _, _| {})?;
        for column in COLUMNS {
            values.push(extract.attribute(column).map_or(Ok(Value::UNDEFINED), |value| lowerer.heavy_expr(value))?);
        }
        lowerer.emit(0, lowerer.mask, values.iter().flat_map(|value| [value.node, value.defined]));
        model.meter.renew()?;
        model.context().run(&lowerer.finish()?, &[], self)
    }
}

impl Collector for Rows {
    const SPLITS: bool = true;

    fn accept(&mut self, _: usize, batch: &Batch, context: Context) -> Result<(), Error> {
        let columns = [0, 2, 4, 6].map(|index| (batch.column(index), batch.column(index + 1)));
        batch.for_each(|row| {
            let [id, folder, size, mode] = columns.map(|(values, defined)| (defined[row] == 1).then(|| values[row]));
            match kind_of(mode.and_then(|mode| mode.try_into().ok())) {
                FileKind::Folder => self.folders.extend(id.map(|id| (id, folder))),
                FileKind::Special => self.files.push((id, folder, 0)),
                _ => self.files.push((id, folder, size.and_then(|size| size.try_into().ok()).unwrap_or(0))),
            }
        });
        context.meter.hold(self.files.len() + self.folders.len())
    }

    fn fork(&self) -> Self {
        Self::default()
    }

    fn merge(&mut self, later: Self, context: Context) -> Result<(), Error> {
        self.files.extend(later.files);
        self.folders.extend(later.folders);
        context.meter.hold(self.files.len() + self.folders.len())
    }
}
