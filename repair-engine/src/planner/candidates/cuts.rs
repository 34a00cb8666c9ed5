//! Repairs to walks. Without evidence for where a link should lead, a chain can only be cut.

use spec_lang::typed::{Target, WalkEnd, WalkFact, WalkId};

use super::goals::{At, Ways};
use super::invert::Interval;
use crate::analysis::Env;
use crate::machine::Hypothesis;
use crate::planner::state::{Op, Ops, State};

impl State<'_, '_, '_> {
    pub fn invert_walk(&mut self, walk: WalkId, fact: WalkFact, key: i64, goal: Interval, at: At) -> Ways {
        let (trail, mut ways) = (self.trail(walk, key)?, Vec::new());
        match fact {
            WalkFact::Len if (0..trail.len.into()).contains(goal.end()) => {
                ways = self.cut(walk, key, *goal.end() as u32, at)?
            }
            WalkFact::End if goal.contains(&(WalkEnd::Stop as i64)) => {
                // A shared node may have been taken by the wrong key; a bad last node may have been reached wrongly.
                let earlier = trail.len.checked_sub(1).filter(|_| trail.end == WalkEnd::Bad).map(|len| (key, len));
                let mut cuts: Vec<_> = [Some((key, trail.len)), trail.rival, earlier].into_iter().flatten().collect();
                cuts.sort_by_key(|&(_, len)| len == 0);
                for (key, len) in cuts {
                    ways.extend(self.cut(walk, key, len, at)?);
                }
            }
            _ => {}
        }
        Ok(ways)
    }

    /// The ways to keep a node from being visited.
    pub fn release(&mut self, walk: WalkId, node: i64, at: At) -> Ways {
        let walked = &self.model.walks[walk];
        match walked.offset(node).and_then(|offset| walked.locate(offset)) {
            Some(spot) => self.cut(walk, spot.key, spot.position - spot.trail.0, at),
            None => Ok(Vec::new()),
        }
    }

    /// The ways to end a key's walk after `len` nodes.
    fn cut(&mut self, id: WalkId, key: i64, len: u32, at: At) -> Ways {
        let (walk, trail) = (&self.spec.walks[id], self.trail(id, key)?);
        let mut ways = match len.checked_sub(1).and_then(|last| trail.node_at(&self.model.walks[id], last)) {
            Some(node) => {
                let mut ways = self.achieve((walk.until, true), at.with(&Env::at_node(walk, node, Some(key))))?;
                let offset = self.model.walks[id].offset(node);
                ways.iter_mut().for_each(|way| way.extend(offset.map(|offset| Op::Relink(id, offset))));
                if walk.own_key.is_some() { self.ending_at(ways, (id, key), node)? } else { ways }
            }
            None => {
                let starts = self.eval().derivations(Target::Walk(id), &[key], 4)?;
                self.in_turn(starts.len(), |this, index| {
                    this.drop_row(&starts[index].0.query.clauses, at.with(&starts[index].1))
                })?
            }
        };
        ways.iter_mut().for_each(|way| way.push(Op::Cut(id, key)));
        Ok(ways)
    }

    /// A write to the key may send the walk elsewhere, and the node that was cut may then be another's.
    fn ending_at(&mut self, ways: Vec<Ops>, (walk, key): (WalkId, i64), node: i64) -> Ways {
        let mut kept = Vec::new();
        for way in ways {
            let (last, way) = self.tentatively(|state| {
                state.replay(&way)?;
                state.walk_fact(walk, WalkFact::Last, key)
            })?;
            kept.extend((last == Some(node)).then_some(way));
        }
        Ok(kept)
    }
}
