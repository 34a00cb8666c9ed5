//! A recursion that hands several numbers down, such as the bounds on a tree's keys, has too many possible tuples to
//! list. It gets one tuple of terms for each way to derive one.

use std::collections::HashSet;

use repair_engine::smt::Truth;
use spec_lang::typed::{Column, RelationId, Stratum};

use super::{Built, Env, World};

impl World<'_> {
    /// The relation of a stratum that is filled this way, and how many values its first column has.
    pub(super) fn path_relation(&mut self, stratum: &Stratum) -> Built<Option<(RelationId, i64)>> {
        let (&[relation], true) = (stratum.relations.as_slice(), stratum.recursive) else { return Ok(None) };
        let columns = &self.spec.relations[relation].columns;
        let numbers = columns.iter().filter(|it| matches!(it, Column::Int)).count();
        let (Column::Range(start, end), 2..) = (columns[0], numbers) else { return Ok(None) };
        let (ends, _) = self.values(&[start, end], &Env::new())?;
        Ok(Some((relation, ends[1].most.saturating_sub(ends[0].least).min(self.bound.rows))))
    }

    /// A path passes each member once, and may end at one of them again. The last pass shows whether that was enough.
    pub(super) fn follow_paths(&mut self, stratum: &Stratum, relation: RelationId, members: i64) -> Built<()> {
        let (spec, mut seen) = (self.spec, HashSet::new());
        for pass in 0..=members + 1 {
            let is_last = pass > members;
            let heads = stratum.rules.iter().map(|&rule| self.fire(&spec.rules[rule], is_last));
            for (fires, head) in heads.collect::<Built<Vec<_>>>()?.concat() {
                if !seen.insert((fires.clone(), head.clone())) {
                    continue;
                }
                match &fires & &!&self.contains(relation, &head)? {
                    is_new if is_last => self.beyond.push(is_new),
                    is_new if is_new != Truth::FALSE => self.paths[relation].push((is_new, head)),
                    _ => {}
                }
            }
            self.known.retain(|(expr, _), _| !spec.exprs.traits(*expr).reads_model);
        }
        Ok(())
    }
}
