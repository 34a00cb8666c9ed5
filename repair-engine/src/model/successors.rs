//! A function from node to node, tabulated a page at a time.
//!
//! Following a chain is serial, but its links can be worked out in batches beforehand. Then a link
//! costs one load, whatever the spec had to compute, and a page of consecutive nodes costs nothing.

use std::ops::Range;
use std::sync::Arc;

use spec_lang::typed::RelationId;

use super::{Key, Model};
use crate::Error;
use crate::facts::{BAD, Bits, Links, STOP};
use crate::lanes::is_run;
use crate::lower::graph::NodeId;
use crate::lower::{Lowerer, Value};
use crate::machine::Batch;
use crate::program::{Program, Rows};

const PAGE: u32 = 512;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Unknown,
    /// Each node leads to the one after it.
    Consecutive,
    Listed,
}

pub struct Successors {
    program: Arc<Program>,
    start: i64,
    size: u32,
    pages: Vec<Page>,
    /// Zeroed, so that pages that are never written take no memory.
    links: Vec<u32>,
    /// Where links depend on the key, no page is ever known. This has the key, and the nodes whose links hold for it.
    window: Option<(i64, Range<u32>)>,
}

impl Successors {
    /// The nodes are those of a set's bitmap. `step` lowers one to the rows that stop there, and the successor of the others.
    pub fn new<'a>(
        model: &'a Model<'a>,
        key: Key,
        set: RelationId,
        step: impl FnOnce(&mut Lowerer<'a>, Value) -> Result<(NodeId, Value), Error>,
    ) -> Result<Self, Error> {
        let program = model.program(key, |lowerer| {
            let (start, last) = lowerer.bitmap(set);
            let bounds = [lowerer.input(0).node, lowerer.input(1).node];
            let node = Value::between(lowerer.expand(Rows::Range, &bounds, 1)[0], start, last);
            lowerer.expect_rows(last.abs_diff(start) + 1);
            let (stops, next) = lowerer.in_place(|lowerer| step(lowerer, node))?;
            let inside = lowerer.within(next, start, last);
            let graph = &mut lowerer.graph;
            let (valid, offset) = (graph.and(next.defined, inside), graph.affine(next.node, 1, start.wrapping_neg()));
            let (stop, bad) = (graph.constant(STOP.into()), graph.constant(BAD.into()));
            let link = graph.select(valid, offset, bad);
            let link = graph.select(stops, stop, link);
            lowerer.emit(0, lowerer.mask, [link]);
            Ok(())
        })?;
        let Bits { start, size, .. } = model.tuples(set).bits;
        let pages = vec![Page::Unknown; size.div_ceil(PAGE) as usize];
        Ok(Self { program, start, size, pages, links: vec![0; size as usize], window: None })
    }

    /// For a step that reads a key, as its third input.
    pub fn for_each_key(self) -> Self {
        Self { window: Some((0, 0..0)), ..self }
    }

    /// Says whose walk the next questions are about.
    pub fn begin(&mut self, key: i64) {
        self.window.iter_mut().for_each(|window| *window = (key, 0..0));
    }

    #[inline]
    pub fn next(&mut self, model: &Model, node: u32) -> Result<u32, Error> {
        Ok(match self.page(model, node)? {
            Page::Listed => self.links[node as usize],
            _ => node + 1,
        })
    }

    #[inline]
    fn page(&mut self, model: &Model, node: u32) -> Result<Page, Error> {
        match self.pages[(node / PAGE) as usize] {
            Page::Unknown if let Some((key, known)) = self.window.clone() => {
                self.slide(model, key, known, node).map(|()| Page::Listed)
            }
            Page::Unknown => self.tabulate(model, node / PAGE * PAGE),
            known => Ok(known),
        }
    }

    /// The window doubles while the walk goes on from near its end.
    fn slide(&mut self, model: &Model, key: i64, known: Range<u32>, node: u32) -> Result<(), Error> {
        if known.contains(&node) {
            return Ok(());
        }
        let len = 2 * known.len() as u32;
        let end = self.size.min(node + if node.wrapping_sub(known.end) < len { len.min(PAGE) } else { 8 });
        let mut links = self.links[node as usize..].iter_mut();
        let inputs = [self.start + i64::from(node), self.start + i64::from(end), key];
        model.context().run(&self.program, &inputs, &mut |batch: &Batch| {
            batch.column(0).iter().zip(&mut links).for_each(|(&next, link)| *link = next as u32);
        })?;
        self.window = Some((key, node..end));
        Ok(())
    }

    #[cold]
    fn tabulate(&mut self, model: &Model, first: u32) -> Result<Page, Error> {
        let end = self.size.min(first + PAGE);
        let (links, mut at, mut page) = (&mut self.links, first as usize, Page::Consecutive);
        let bounds = [first, end].map(|offset| self.start + i64::from(offset));
        model.context().run(&self.program, &bounds, &mut |batch: &Batch| {
            let batch = batch.column(0);
            if page == Page::Consecutive && !(batch[0] == at as i64 + 1 && is_run(batch, 0)) {
                page = Page::Listed;
                (first..at as u32).for_each(|node| links[node as usize] = node + 1);
            }
            if page == Page::Listed {
                links[at..].iter_mut().zip(batch).for_each(|(link, &next)| *link = next as u32);
            }
            at += batch.len();
        })?;
        self.pages[(first / PAGE) as usize] = page;
        Ok(page)
    }
}

impl Links for (&mut Successors, &Model<'_>) {
    #[inline]
    fn begin(&mut self, key: i64) {
        self.0.begin(key);
    }

    #[inline]
    fn next(&mut self, node: u32) -> Result<u32, Error> {
        self.0.next(self.1, node)
    }

    #[inline]
    fn consecutive(&mut self, node: u32) -> Result<u32, Error> {
        Ok(if self.0.page(self.1, node)? == Page::Consecutive { PAGE - node % PAGE } else { 0 })
    }
}
