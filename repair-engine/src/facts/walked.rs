//! The trails of one walk, held as runs of consecutive nodes.

use std::ops::Range;
use std::sync::OnceLock;

use spec_lang::typed::{WalkEnd, WalkFact};

use super::bits::{Bits, offset_in};
use super::sparse::Sparse;
use crate::Error;

/// The node has no successor, and needs none.
pub const STOP: u32 = u32::MAX;
/// Its successor is undefined or outside the range.
pub const BAD: u32 = u32::MAX - 1;

/// Where each node leads. Nodes are offsets from the start of the walk's range.
pub trait Links {
    /// Says whose walk the next questions are about.
    fn begin(&mut self, key: i64);
    fn next(&mut self, node: u32) -> Result<u32, Error>;
    /// How many links from `node` on are known to lead to the next node.
    fn consecutive(&mut self, node: u32) -> Result<u32, Error>;
}

/// Consecutive nodes, as offsets from the start of the walk's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub first: u32,
    pub len: u32,
}

/// The walk of one key.
struct Trail {
    key: i64,
    runs: Range<u32>,
    len: u32,
    end: WalkEnd,
}

#[derive(Default)]
pub struct Walked {
    pub start: i64,
    pub size: u32,
    trails: Vec<Trail>,
    started: Sparse,
    /// Each key and its trail, in a few sorted stretches that merge as they grow, and in one at the end.
    by_key: Vec<(i64, u32)>,
    stretches: Vec<usize>,
    runs: Vec<Run>,
    /// The keys of the last generation.
    pub delta: Vec<i64>,
    directory: OnceLock<Directory>,
}

/// Finds the trail that a node is on. Few checks ask, so it is built on demand.
struct Directory {
    /// The first node of each run, in the high half, and the run, in ascending order.
    by_node: Vec<u64>,
    /// The position of each run's first node, and the number of positions.
    positions: Vec<u32>,
    /// The trail of each run.
    owners: Vec<u32>,
}

/// Where a node stands. Positions number the nodes of all trails, one trail after another.
#[derive(Clone, Copy)]
pub struct Spot {
    pub key: i64,
    pub position: u32,
    /// The position of the trail's first node, and one past its last.
    pub trail: (u32, u32),
}

impl Walked {
    pub fn new(start: i64, size: u32, started: Sparse) -> Self {
        Self { start, size, started, ..Self::default() }
    }

    pub fn offset(&self, node: i64) -> Option<u32> {
        offset_in(self.start, self.size, node)
    }

    pub fn keys(&self) -> usize {
        self.trails.len()
    }

    /// Runs one generation. `starts` holds pairs of a key and a node.
    pub fn advance(&mut self, links: &mut impl Links, visited: &mut Bits, starts: &mut [i64]) -> Result<(), Error> {
        let starts = starts.as_chunks_mut::<2>().0;
        starts.sort();
        let (known, mut heads) = (self.trails.len(), Vec::with_capacity(starts.len()));
        self.delta.clear();
        for &mut [key, node] in starts {
            if self.started.insert(key) {
                self.by_key.push((key, self.trails.len() as u32));
                let head = self.offset(node);
                let end = if head.is_some() { WalkEnd::Joined } else { WalkEnd::Bad };
                heads.push(head.filter(|&head| visited.set(head)));
                self.trails.push(Trail { key, runs: 0..0, len: 0, end });
                self.delta.push(key);
            }
        }
        // A generation without new keys is the last.
        let mut from = known;
        while let Some(&earlier) = self.stretches.last()
            && (heads.is_empty() || from - earlier < 2 * (self.by_key.len() - from))
        {
            from = earlier;
            self.stretches.pop();
        }
        self.by_key[from..].sort_by_key(|(key, _)| *key);
        self.stretches.push(from);
        for (trail, head) in self.trails[known..].iter_mut().zip(heads) {
            let first = self.runs.len();
            if let Some(head) = head {
                links.begin(trail.key);
                trail.end = follow(links, visited, head, &mut self.runs)?;
            }
            trail.runs = first as u32..self.runs.len() as u32;
            trail.len = self.runs[first..].iter().map(|run| run.len).sum();
        }
        Ok(())
    }

    /// `hint` makes a search for keys that ascend cost a step or two each.
    #[inline]
    fn trail(&self, key: i64, hint: &mut usize) -> Option<&Trail> {
        if let [_] = *self.stretches
            && let Some(near) = self.by_key.get(*hint..*hint + 4).filter(|near| near[0].0 <= key && key <= near[3].0)
        {
            *hint += near.iter().filter(|entry| entry.0 < key).count();
        } else {
            let mut end = self.by_key.len();
            for &start in self.stretches.iter().rev() {
                *hint = start + self.by_key[start..end].partition_point(|entry| entry.0 < key);
                if self.by_key.get(*hint).is_some_and(|entry| entry.0 == key) {
                    break;
                }
                end = start;
            }
        }
        self.by_key.get(*hint).filter(|entry| entry.0 == key).map(|entry| &self.trails[entry.1 as usize])
    }

    pub fn runs_of(&self, key: i64, hint: &mut usize) -> &[Run] {
        self.trail(key, hint).map_or(&[], |trail| &self.runs[trail.runs.start as usize..trail.runs.end as usize])
    }

    #[inline]
    pub fn fact(&self, fact: WalkFact, of: i64, hint: &mut usize) -> Option<i64> {
        match fact {
            WalkFact::Len => Some(self.trail(of, hint).map_or(0, |trail| trail.len.into())),
            WalkFact::End => Some(self.trail(of, hint).map_or(WalkEnd::Stop, |trail| trail.end) as i64),
            WalkFact::Last => self.runs_of(of, hint).last().map(|run| self.start + i64::from(run.first + run.len - 1)),
            WalkFact::Owner => self.locate(self.offset(of)?).map(|spot| spot.key),
            WalkFact::Before => {
                let spot = self.locate(self.offset(of)?).filter(|spot| spot.position > spot.trail.0)?;
                self.runs_at(spot.position - 1..spot.position).next().map(|run| self.start + i64::from(run.first))
            }
        }
    }

    fn directory(&self) -> &Directory {
        self.directory.get_or_init(|| {
            let mut by_node: Vec<_> =
                (0..).zip(&self.runs).map(|(index, run)| u64::from(run.first) << 32 | index).collect();
            by_node.sort();
            let ends = self.runs.iter().scan(0, |position, run| {
                *position += run.len;
                Some(*position)
            });
            let owners = (0..).zip(&self.trails).flat_map(|(index, trail)| trail.runs.clone().map(move |_| index));
            Directory { by_node, owners: owners.collect(), positions: std::iter::once(0).chain(ends).collect() }
        })
    }

    pub fn locate(&self, node: u32) -> Option<Spot> {
        let Directory { by_node, positions, owners } = self.directory();
        let index = *by_node[..by_node.partition_point(|&entry| entry >> 32 <= node.into())].last()? as u32;
        let run = self.runs[index as usize];
        let trail = &self.trails[owners[index as usize] as usize];
        (node - run.first < run.len).then(|| Spot {
            key: trail.key,
            position: positions[index as usize] + node - run.first,
            trail: (positions[trail.runs.start as usize], positions[trail.runs.end as usize]),
        })
    }

    /// The nodes at some positions.
    pub fn runs_at(&self, wanted: Range<u32>) -> impl Iterator<Item = Run> {
        let positions = &self.directory().positions;
        let first = positions.partition_point(|&position| position <= wanted.start) - 1;
        let runs = self.runs[first..].iter().zip(&positions[first..]);
        runs.take_while(move |(_, position)| **position < wanted.end).map(move |(run, &position)| {
            let skipped = wanted.start.saturating_sub(position);
            Run { first: run.first + skipped, len: run.len.min(wanted.end - position) - skipped }
        })
    }
}

/// Walks on from `head`, which is claimed already.
fn follow(links: &mut impl Links, visited: &mut Bits, head: u32, runs: &mut Vec<Run>) -> Result<WalkEnd, Error> {
    let (own, mut run) = (runs.len(), Run { first: head, len: 1 });
    let next = loop {
        let last = run.first + run.len - 1;
        let straight = links.consecutive(last)?;
        let claimed = if straight > 0 { visited.claim(last + 1, straight) } else { 0 };
        if claimed > 0 {
            run.len += claimed;
            continue;
        }
        match links.next(last)? {
            next if next >= BAD || !visited.set(next) => break next,
            next if next == last + 1 => run.len += 1,
            next => runs.push(std::mem::replace(&mut run, Run { first: next, len: 1 })),
        }
    };
    runs.push(run);
    Ok(match next {
        STOP => WalkEnd::Stop,
        BAD => WalkEnd::Bad,
        _ if runs[own..].iter().any(|run| next.wrapping_sub(run.first) < run.len) => WalkEnd::Cycle,
        _ => WalkEnd::Joined,
    })
}
