//! Where the fields of a healthy database lie. This shares nothing with the spec.

use std::collections::BTreeMap;
use std::ops::Range;

pub const PAGE: usize = 4096;

pub struct Fields<'a> {
    bytes: &'a [u8],
    pub by_name: BTreeMap<String, Vec<Range<usize>>>,
    /// The start of the later meta page.
    pub meta: usize,
}

impl<'a> Fields<'a> {
    pub fn of(bytes: &'a [u8]) -> Self {
        let mut this = Self { bytes, by_name: BTreeMap::new(), meta: 0 };
        this.meta = if this.number(PAGE + 144, 8) > this.number(144, 8) { PAGE } else { 0 };
        for start in [0, PAGE] {
            this.field("meta header", start, 24);
            this.field("other: transaction", start + 144, 8);
        }
        this.field("other: last page", this.meta + 136, 8);
        this.tree(this.meta + 40, true);
        this.tree(this.meta + 88, false);
        this
    }

    pub fn number(&self, at: usize, len: usize) -> usize {
        self.bytes[at..at + len].iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    fn field(&mut self, name: &str, at: usize, len: usize) -> usize {
        self.by_name.entry(name.into()).or_default().push(at..at + len);
        self.number(at, len.min(8))
    }

    fn tree(&mut self, at: usize, is_free: bool) {
        self.field("other: totals", at + 6, 34);
        match self.field("root", at + 40, 8) {
            usize::MAX => {}
            root => self.page("page", root * PAGE, is_free),
        }
    }

    fn page(&mut self, kind: &str, at: usize, is_free: bool) {
        // A sub-page's number and most pages' width are never read, so a flip there would flatter us.
        let flags = self.field(&format!("{kind} flags"), at + 10, 2);
        let lower = self.field(&format!("{kind} lower"), at + 12, 2);
        self.field(&format!("{kind} upper"), at + 14, 2);
        match (kind, flags & 0x20 != 0) {
            ("page", _) => _ = self.field("page number", at, 8),
            (_, true) => _ = self.field("sub-page width", at + 8, 2),
            _ => {}
        }
        for pointer in (at + 16..at + lower).step_by(2).filter(|_| flags & 0x20 == 0) {
            let node = at + self.field(&format!("{kind} pointer"), pointer, 2);
            if flags & 1 != 0 {
                let child = self.field("child", node, 6);
                self.page(kind, child * PAGE, is_free);
            } else {
                self.leaf_node(node, is_free);
            }
        }
    }

    fn leaf_node(&mut self, node: usize, is_free: bool) {
        let (flags, mut data) = (self.field("other: node flags", node + 4, 2), node + 8 + self.number(node + 6, 2));
        if flags & 1 != 0 {
            let run = self.field("overflow", data, 8) * PAGE;
            self.field("run number", run, 8);
            self.field("run flags", run + 10, 2);
            self.field("run span", run + 12, 4);
            data = run + 16;
        } else if flags & 2 != 0 {
            self.tree(data, false);
        } else if flags & 4 != 0 {
            self.page("sub-page", data, false);
        }
        for k in 0..if is_free { self.number(data, 8) } else { 0 } {
            self.field("free entry", data + 8 + 8 * k, 8);
        }
    }
}
