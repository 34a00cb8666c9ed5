//! Makes a tree of rows whose names and parents may be anything.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::rows::{Place, Row};
use crate::{File, FileKind, Tree};

/// What lies deeper is kept in lost+found, so that no path grows without bound.
const MOST_DEPTH: usize = 256;
const LONGEST_NAME: usize = 255;
/// Room for what makes a name differ from the others in its folder.
const SUFFIX: usize = 12;

#[derive(Default)]
struct Growth {
    tree: Tree,
    depths: Vec<usize>,
    names: HashMap<(usize, Vec<u8>), usize>,
    /// Folders that no row has described so far.
    implied: HashSet<usize>,
    /// The rows that wait for the folder with an id.
    waiting: BTreeMap<i64, Vec<Row>>,
    /// The first name of each file.
    first: HashMap<i64, usize>,
}

pub fn grow(rows: Vec<Row>) -> Tree {
    let (mut growth, mut loose) = (Growth::default(), Vec::new());
    growth.tree.files.push(File::default());
    growth.depths.push(0);
    growth.implied.insert(0);
    let folders =
        HashSet::from_iter(rows.iter().filter(|it| it.file.kind == FileKind::Folder).filter_map(|it| it.file.id));
    for row in rows {
        match row.place {
            Place::In(parent) => growth.waiting.entry(parent).or_default().push(row),
            _ => loose.push(row),
        }
    }
    loose.sort_by_key(|row| row.place == Place::Unknown);
    for mut row in loose {
        let parent = if row.place == Place::Path { growth.follow(&mut row.file.name) } else { growth.lost_found() };
        growth.add(parent, vec![row]);
    }
    // First those whose folder is gone. What is left then lies in a circle, or too deep.
    let mut orphans = Vec::from_iter(growth.waiting.keys().rev().copied().filter(|id| !folders.contains(id)));
    while let Some((id, rows)) =
        orphans.pop().and_then(|id| growth.waiting.remove_entry(&id)).or_else(|| growth.waiting.pop_first())
    {
        let lost_found = growth.lost_found();
        let parent = growth.folder(lost_found, format!("#{id}").as_bytes());
        growth.add(parent, rows);
    }
    growth.tree
}

impl Growth {
    /// Adds some rows to a folder, and all that lies below them.
    fn add(&mut self, parent: usize, rows: Vec<Row>) {
        let mut pending = vec![(parent, rows)];
        while let Some((parent, rows)) = pending.pop() {
            for Row { file, place } in rows {
                let (id, is_folder) = (file.id, file.kind == FileKind::Folder);
                let index = match is_folder && place == Place::Path && file.name.is_empty() {
                    true if self.implied.contains(&parent) => self.describe(parent, file),
                    true => parent,
                    false => self.insert(parent, file),
                };
                let Some(id) = id else { continue };
                if is_folder && self.depths[index] < MOST_DEPTH {
                    pending.extend(self.waiting.remove(&id).map(|rows| (index, rows)));
                } else if !is_folder && place != Place::Path {
                    self.tree.files[index].same_as =
                        Some(*self.first.entry(id).or_insert(index)).filter(|&it| it != index);
                }
            }
        }
    }

    /// Gives the folder that a path leads to, and leaves its last name.
    fn follow(&mut self, path: &mut Vec<u8>) -> usize {
        let whole = std::mem::take(path);
        let mut names = whole.splitn(MOST_DEPTH, |&byte| byte == b'/').filter(|name| !matches!(*name, b"" | b"."));
        let Some(mut last) = names.next() else { return 0 };
        let mut parent = 0;
        for name in names {
            parent = self.folder(parent, std::mem::replace(&mut last, name));
        }
        *path = last.to_vec();
        parent
    }

    /// What is kept there may have relied on its own folder to keep others out.
    fn lost_found(&mut self) -> usize {
        let index = self.folder(0, b"lost+found");
        self.tree.files[index].mode = Some(0o700);
        index
    }

    fn folder(&mut self, parent: usize, name: &[u8]) -> usize {
        let mut name = safe(name);
        while let Some(&index) = self.names.get(&(parent, name.clone())) {
            if self.tree.files[index].kind == FileKind::Folder {
                return index;
            }
            name = numbered(&name, index);
        }
        let index = self.insert(parent, File { name, ..File::default() });
        self.implied.insert(index);
        index
    }

    fn describe(&mut self, index: usize, file: File) -> usize {
        let implied = &mut self.tree.files[index];
        *implied = File { parent: implied.parent, name: std::mem::take(&mut implied.name), ..file };
        self.implied.remove(&index);
        index
    }

    fn insert(&mut self, parent: usize, file: File) -> usize {
        let (index, mut key) = (self.tree.files.len(), (parent, safe(&file.name)));
        for number in index.. {
            match self.names.get(&key) {
                Some(&other) if file.kind == FileKind::Folder && self.implied.contains(&other) => {
                    return self.describe(other, file);
                }
                Some(_) => key.1 = numbered(&safe(&file.name), number),
                None => break,
            }
        }
        self.tree.files.push(File { parent, name: key.1.clone(), ..file });
        self.depths.push(self.depths[parent] + 1);
        self.names.insert(key, index);
        index
    }
}

fn safe(name: &[u8]) -> Vec<u8> {
    let mut name =
        Vec::from_iter(cut(name, LONGEST_NAME).iter().map(|&it| if b"/\0".contains(&it) { b'_' } else { it }));
    if matches!(&*name, b"" | b"." | b"..") {
        name.insert(0, b'_');
    }
    name
}

fn numbered(name: &[u8], number: usize) -> Vec<u8> {
    [cut(name, LONGEST_NAME - SUFFIX), format!("~{number}").as_bytes()].concat()
}

/// Never in the middle of a character.
fn cut(name: &[u8], len: usize) -> &[u8] {
    &name[..str::from_utf8(name).map_or(len.min(name.len()), |text| text.floor_char_boundary(len))]
}
