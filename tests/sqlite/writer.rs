//! A second writer, which keeps to the format but not to SQLite's habits: cells lie in ascending order with gaps of
//! all sizes, varints are longer than they need be, the root is the last page, and the header has no page count.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::raw::local_size;

pub struct Writer {
    file: File,
    page_size: usize,
    usable: usize,
    pages: usize,
    free: (usize, usize),
}

fn word(n: usize) -> [u8; 4] {
    (n as u32).to_be_bytes()
}

fn half(n: usize) -> [u8; 2] {
    (n as u16).to_be_bytes()
}

fn varint(n: i64, least: usize) -> Vec<u8> {
    let n = n as u64;
    let groups = |n: u64, len: usize| (0..len).rev().map(move |k| (n >> (7 * k)) as u8 | 0x80);
    let Some(len) = (least..9).find(|len| n >> (7 * len) == 0) else {
        return groups(n >> 8, 8).chain([n as u8]).collect();
    };
    let mut bytes = Vec::from_iter(groups(n, len));
    bytes[len - 1] &= 0x7F;
    bytes
}

/// Values are text, but for one number in the given place.
fn record(values: &[&[u8]], number: Option<usize>) -> Vec<u8> {
    let serial = |(index, value): (usize, &&[u8])| if number == Some(index) { 4 } else { 13 + 2 * value.len() as i64 };
    let types = Vec::from_iter(values.iter().enumerate().flat_map(|it| varint(serial(it), 1)));
    [&[types.len() as u8 + 1][..], &types, &values.concat()].concat()
}

impl Writer {
    pub fn new(path: &Path, page_size: usize, reserved: usize) -> Self {
        Self { file: File::create(path).unwrap(), page_size, usable: page_size - reserved, pages: 1, free: (0, 0) }
    }

    fn allocate(&mut self) -> usize {
        self.pages += 1 + usize::from(self.pages * self.page_size == 1 << 30);
        self.pages
    }

    fn write(&self, page: usize, offset: usize, bytes: &[u8]) {
        self.file.write_all_at(bytes, ((page - 1) * self.page_size + offset) as u64).unwrap();
    }

    /// Adds a trunk and its leaves, which stay holes in the file.
    pub fn add_free_pages(&mut self, leaves: usize) {
        let trunk = self.allocate();
        let entries = Vec::from_iter((0..leaves).flat_map(|_| word(self.allocate())));
        self.write(trunk, 0, &[&word(self.free.0)[..], &word(leaves), &entries].concat());
        self.free = (trunk, self.free.1 + 1 + leaves);
    }

    fn leaf_cell(&mut self, rowid: i64, payload: &[u8]) -> Vec<u8> {
        let (local, rest) = payload.split_at(local_size(payload.len(), self.usable, true));
        let mut next = None;
        for piece in rest.chunks(self.usable - 4).rev() {
            let page = self.allocate();
            self.write(page, 0, &[&next.unwrap_or([0; 4])[..], piece].concat());
            next = Some(word(page));
        }
        let padding = 1 + usize::from(rowid % 8 == 1);
        [&varint(payload.len() as i64, padding)[..], &varint(rowid, padding), local, next.as_ref().map_or(&[], |it| it)]
            .concat()
    }

    fn write_node(&self, page: usize, cells: &[Vec<u8>], right: Option<usize>) {
        let gap = |index: usize| [0, 5, 2, 0][index % 4] * usize::from(index < 40);
        let content = self.usable - cells.iter().enumerate().map(|(index, it)| it.len() + gap(index)).sum::<usize>();
        let head = if page == 1 { 100 } else { 0 };
        let (mut at, mut link, mut fragments, mut pointers) = (content, head + 1, 0, Vec::new());
        for (index, cell) in cells.iter().enumerate() {
            self.write(page, at, cell);
            pointers.extend(half(at));
            at += cell.len();
            if gap(index) < 4 {
                fragments += gap(index) as u8;
            } else {
                self.write(page, link, &half(at));
                self.write(page, at + 2, &half(gap(index)));
                link = at;
            }
            at += gap(index);
        }
        let right = right.map_or(Vec::new(), |page| word(page).into());
        self.write(page, head, &[if right.is_empty() { 13 } else { 5 }]);
        self.write(page, head + 3, &[&half(cells.len())[..], &half(content), &[fragments], &right, &pointers].concat());
    }

    /// Writes the table `t` with one text column, and all else. Each slice of rows is a leaf.
    pub fn finish(mut self, leaves: &[&[(i64, String)]]) {
        let mut dividers = Vec::new();
        for rows in leaves {
            let cell = |(rowid, text): &(i64, String)| self.leaf_cell(*rowid, &record(&[text.as_bytes()], None));
            let cells = Vec::from_iter(rows.iter().map(cell));
            let page = self.allocate();
            self.write_node(page, &cells, None);
            dividers.push([&word(page)[..], &varint(rows[rows.len() - 1].0, 3)].concat());
        }
        let (right, root) = (self.pages, self.allocate());
        self.write_node(root, &dividers[..leaves.len() - 1], Some(right));
        let row = self.leaf_cell(1, &record(&[b"table", b"t", b"t", &word(root), b"CREATE TABLE t(a)"], Some(3)));
        self.write_node(1, &[row], None);

        let geometry =
            [(self.page_size >> 8) as u8, (self.page_size >> 16) as u8, 1, 1, (self.page_size - self.usable) as u8];
        let numbers = [7, 0, self.free.0, self.free.1, 1, 1, 0, 0, 1].map(word).concat();
        self.write(1, 0, &[b"SQLite format 3\0", &geometry[..], &[64, 32, 32], &numbers].concat());
        self.file.set_len((self.pages * self.page_size) as u64).unwrap();
    }
}
