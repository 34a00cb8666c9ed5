//! Finds and damages the fields of a healthy database. The peer's `dbstat` table says which page is what.

use std::ops::Range;

use crate::database::Database;

/// The bytes of a big-endian number.
pub type Field = Range<usize>;

pub const CHANGE_COUNTER: Field = 24..28;
pub const PAGE_COUNT: Field = 28..32;
pub const FIRST_TRUNK: Field = 32..36;
pub const FREE_COUNT: Field = 36..40;
pub const LARGEST_ROOT: Field = 52..56;
pub const VALID_FOR: Field = 92..96;

pub fn field(at: usize, len: usize) -> Field {
    at..at + len
}

#[derive(Clone)]
pub struct Page {
    pub number: usize,
    pub tree: String,
    /// `internal`, `leaf` or `overflow`.
    pub role: String,
    pub cells: usize,
}

/// A part that a kind of cell lacks is empty.
pub struct Cell {
    pub pointer: Field,
    pub child: Field,
    pub size: Field,
    pub rowid: Field,
    pub local: Field,
    pub overflow: Field,
}

#[derive(Clone)]
pub struct Raw {
    pub bytes: Vec<u8>,
    pub page_size: usize,
    /// Tree by tree, in the order of their keys.
    pub pages: Vec<Page>,
}

impl Raw {
    pub fn of(database: &Database) -> Self {
        let page = |line: &str| {
            let [number, tree, role, cells] = Vec::from_iter(line.split('|'))[..] else { panic!("{line}") };
            let [number, cells] = [number, cells].map(|it| it.parse().unwrap());
            Page { number, tree: tree.into(), role: role.into(), cells }
        };
        Self {
            bytes: database.bytes(),
            page_size: database.sql("PRAGMA page_size").trim().parse().unwrap(),
            pages: database.sql("SELECT pageno, name, pagetype, ncell FROM dbstat").lines().map(page).collect(),
        }
    }

    pub fn get(&self, field: Field) -> usize {
        self.bytes[field].iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    pub fn set(&mut self, field: Field, value: usize) {
        let len = field.len();
        self.bytes[field].copy_from_slice(&(value as u64).to_be_bytes()[8 - len..]);
    }

    pub fn start(&self, page: usize) -> usize {
        (page - 1) * self.page_size
    }

    pub fn head(&self, page: usize) -> usize {
        self.start(page).max(100)
    }

    pub fn erase(&mut self, page: usize) {
        let bytes = self.head(page)..self.start(page + 1);
        self.bytes[bytes].fill(0);
    }

    pub fn find(&self, tree: &str, role: &str) -> Vec<Page> {
        self.pages.iter().filter(|page| page.tree == tree && page.role == role).cloned().collect()
    }

    pub fn right_child(&self, page: usize) -> Field {
        field(self.head(page) + 8, 4)
    }

    /// The pointer that leads to a b-tree page from its parent.
    pub fn pointer_to(&self, page: usize) -> Field {
        let branches = self.pages.iter().filter(|it| it.role == "internal");
        let pointers =
            |it: &Page| self.cells(it).into_iter().map(|cell| cell.child).chain([self.right_child(it.number)]);
        branches.flat_map(pointers).find(|pointer| self.get(pointer.clone()) == page).unwrap()
    }

    /// The root page in the schema's row for a tree, in a database with short names in UTF-8.
    pub fn root_of(&self, tree: &str) -> Field {
        let rows = self.find("sqlite_schema", "leaf").into_iter().flat_map(|page| self.cells(&page));
        let root = |Cell { local, .. }| {
            let record = &self.bytes[local.clone()];
            let [kind, name, table] = [1, 2, 3].map(|column| usize::from(record[column] - 13) / 2);
            let at = usize::from(record[0]) + kind;
            (&record[at..at + name] == tree.as_bytes())
                .then(|| field(local.start + at + name + table, record[4].into()))
        };
        rows.into_iter().find_map(root).unwrap()
    }

    pub fn cells(&self, page: &Page) -> Vec<Cell> {
        let (head, usable) = (self.head(page.number), self.page_size - self.get(20..21));
        let (is_leaf, is_table) = (self.bytes[head] & 8 != 0, self.bytes[head] & 1 != 0);
        let varint = |at: usize, is_there: bool| {
            field(at, if is_there { 1 + self.bytes[at..].iter().take_while(|&&byte| byte >= 0x80).count() } else { 0 })
        };
        let cell = |index: usize| {
            let pointer = field(head + if is_leaf { 8 } else { 12 } + 2 * index, 2);
            let child = field(self.start(page.number) + self.get(pointer.clone()), if is_leaf { 0 } else { 4 });
            let size = varint(child.end, is_leaf || !is_table);
            let rowid = varint(size.end, is_table);
            let payload =
                self.bytes[size.clone()].iter().fold(0, |number, &byte| number << 7 | usize::from(byte & 0x7F));
            let local = field(rowid.end, local_size(payload, usable, is_table));
            let overflow = field(local.end, if local.len() < payload { 4 } else { 0 });
            Cell { pointer, child, size, rowid, local, overflow }
        };
        (0..page.cells).map(cell).collect()
    }
}

/// How much of a payload stays in its cell.
pub fn local_size(payload: usize, usable: usize, is_table: bool) -> usize {
    let least = (usable - 12) * 32 / 255 - 23;
    let most = if is_table { usable - 35 } else { (usable - 12) * 64 / 255 - 23 };
    let even = least + payload.saturating_sub(least) % (usable - 4);
    [payload, even].into_iter().find(|&size| size <= most).unwrap_or(least)
}
