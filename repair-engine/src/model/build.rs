//! Filling the model, level by level. Recursion is semi-naive.

use std::collections::VecDeque;
use std::sync::Arc;

use spec_lang::typed::{
    Clause, ConstraintId, ExprId, RelationId, Rule, RuleId, Source, Stratum, Table, Target, WalkId,
};

use super::derived::{Derived, Found, Heads};
use super::successors::Successors;
use super::violations::Sinks;
use super::{Key, Model, SharedScans};
use crate::Error;
use crate::analysis::{Atom, Origin, as_var, filled_by, recursive_atoms};
use crate::facts::{BAD, Walked};
use crate::lower::graph::{NodeId, TRUE};
use crate::lower::{Lowerer, Value};
use crate::program::{Program, Rows};

/// A rule, and the clause that takes only the newest tuples.
type Variant = (RuleId, Option<Atom>);

/// A walk while it is being built.
struct Walker {
    id: WalkId,
    links: Successors,
    /// Pairs of a key and a node that rules have given since the last generation.
    starts: Vec<i64>,
}

impl<'a> Model<'a> {
    pub fn build(&mut self, needed: &Table<RelationId, bool>, shared: &mut SharedScans) -> Result<(), Error> {
        let spec = self.spec;
        let levels = &self.analysis.levels;
        let (mut seeds, mut plans) = (Vec::from_iter(levels.iter().map(|_| Vec::new())), Vec::new());
        for level in levels {
            let mut recursions = Vec::new();
            for stratum in level.iter().filter(|it| it.relations.iter().any(|&relation| needed[relation])) {
                let (mut stratum, mut variants) = (stratum.clone(), Vec::new());
                stratum.relations.retain(|&relation| needed[relation]);
                stratum.walks.retain(|&walk| needed[spec.walks[walk].visited]);
                for &id in stratum.rules.iter().filter(|&&rule| needed[filled_by(spec, &spec.rules[rule])]) {
                    let atoms = recursive_atoms(spec, &stratum, &spec.rules[id]);
                    let streamed =
                        matches!(spec.rules[id].target, Target::Relation(it) if self.analysis.streamed[it].is_some());
                    // Rows that are unreadable show only where a rule runs once, as written.
                    self.doubtful[id] = streamed || atoms.len() > 1 || atoms.iter().any(|atom| atom.clause > 0);
                    match atoms.is_empty() {
                        _ if streamed => {}
                        true => seeds[self.analysis.runs_at[id]].push((id, None)),
                        false => variants.extend(atoms.into_iter().map(|atom| (id, Some(atom)))),
                    }
                }
                recursions.push((stratum, variants));
            }
            plans.push(recursions);
        }
        for (mut seeds, recursions) in seeds.into_iter().zip(plans).filter(|it| !it.0.is_empty() || !it.1.is_empty()) {
            seeds.sort_by_key(|(id, _)| *id);
            let mut walkers = Vec::new();
            for &id in recursions.iter().flat_map(|(stratum, _)| &stratum.walks) {
                walkers.push(Walker { id, links: self.links(id)?, starts: Vec::new() });
            }
            let constraints = shared.join(self, seeds.iter().map(|(id, _)| &spec.rules[*id].query));
            let Derived { heads, sinks } = self.derive(&self.rules(None, &seeds, constraints)?, &seeds)?;
            shared.violated.extend(sinks.violated());
            self.add(heads, &mut walkers)?;
            for (stratum, variants) in recursions {
                self.saturate(&stratum, &variants, &mut walkers)?;
                for &relation in stratum.relations.iter().filter(|&&it| self.analysis.streamed[it].is_none()) {
                    self.facts.relations[relation].complete();
                }
            }
        }
        Ok(())
    }

    pub fn links(&self, id: WalkId) -> Result<Successors, Error> {
        let walk = &self.spec.walks[id];
        let links = Successors::new(self, Key::Walk(id), walk.visited, |lowerer, node| {
            if let Some((var, _)) = walk.own_key {
                let key = lowerer.input(2).node;
                lowerer.env.bind(var, lowerer.column_value(key, walk.key, None));
            }
            lowerer.env.bind(walk.node, node);
            let (until, next) = (lowerer.expr(walk.until)?, lowerer.expr(walk.step)?);
            Ok((lowerer.is_true(until), next.when(lowerer.graph.and(until.defined, next.defined))))
        })?;
        Ok(if walk.own_key.is_some() { links.for_each_key() } else { links })
    }

    fn rules(
        &self,
        stratum: Option<&Stratum>,
        variants: &[Variant],
        constraints: Vec<ConstraintId>,
    ) -> Result<(Arc<Program>, Sinks), Error> {
        let rules = variants.iter().map(|(id, atom)| (*id, atom.as_ref().map(|atom| atom.clause))).collect();
        self.program_with(Key::Rules(rules, constraints.clone()), |lowerer| {
            lowerer.allow_deferring();
            self.lower_rules(lowerer, stratum, variants)?;
            Sinks::lower_all(lowerer, self.spec, constraints.into_iter().map(Origin::Constraint), 2 * variants.len())
        })
    }

    fn lower_rules<'m>(
        &'m self,
        lowerer: &mut Lowerer<'m>,
        stratum: Option<&Stratum>,
        variants: &[Variant],
    ) -> Result<(), Error> {
        for (index, (id, atom)) in variants.iter().enumerate() {
            lowerer.branch(|lowerer| {
                let rule = &self.spec.rules[*id];
                let mut unreadable = |lowerer: &mut Lowerer, mask: NodeId, _| lowerer.emit(2 * index + 1, mask, []);
                let skip = stratum.zip(atom.as_ref()).map(|(stratum, atom)| self.drive(lowerer, stratum, atom, None));
                let skip = skip.transpose()?.flatten();
                let head = match self.as_range(lowerer, rule) {
                    Some((clauses, bounds)) => {
                        let mut bounds = lowerer.head(clauses, &bounds, skip, &mut unreadable)?;
                        let is_single =
                            bounds[0].high < i64::MAX && lowerer.graph.affine(bounds[0].node, 1, 1) == bounds[1].node;
                        bounds.truncate(if is_single { 1 } else { 2 });
                        bounds
                    }
                    None => lowerer.rule(rule, skip, &mut unreadable)?,
                };
                lowerer.emit(2 * index, lowerer.mask, head.iter().map(|value| value.node));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// If a rule ends by putting a whole range into a bitmap, the clauses before that, and the bounds.
    fn as_range(&self, lowerer: &Lowerer, rule: &'a Rule) -> Option<(&'a [Clause], [ExprId; 2])> {
        let (Target::Relation(set), &[member], [before @ .., last @ Clause::For(_, Source::Range(start, end))]) =
            (rule.target, rule.head.as_slice(), rule.query.clauses.as_slice())
        else {
            return None;
        };
        let (first_bit, last_bit) = lowerer.bitmap(set);
        (first_bit <= last_bit && last.bound().next() == Some(as_var(self.spec, member)?))
            .then_some((before, [*start, *end]))
    }

    /// Gives an atom's variables the values of the newest tuples, or of `given`. Returns the clause that this replaces.
    fn drive<'m>(
        &'m self,
        lowerer: &mut Lowerer<'m>,
        stratum: &Stratum,
        atom: &Atom,
        given: Option<Value>,
    ) -> Result<Option<usize>, Error> {
        if atom.vars.iter().all(Option::is_none) {
            return Ok(None);
        }
        let tuple = match (atom.over, given) {
            (Target::Relation(relation), _) if let Some(rule) = lowerer.streamed(relation) => {
                lowerer.apart(|lowerer| self.driven_head(lowerer, stratum, rule, given))?
            }
            (_, Some(given)) => vec![given],
            (Target::Relation(relation), None) => {
                let columns = lowerer.expand(Rows::Delta(atom.over), &[], atom.vars.len());
                lowerer.columns_of(relation, &columns)
            }
            (Target::Walk(walk), None) => {
                let key = lowerer.expand(Rows::Delta(atom.over), &[], 1)[0];
                vec![lowerer.column_value(key, self.spec.walks[walk].key, None)]
            }
        };
        for (var, value) in atom.vars.iter().zip(tuple) {
            if let Some(var) = *var {
                lowerer.env.bind(var, value.when(TRUE));
            }
        }
        Ok(atom.is_whole_clause.then_some(atom.clause))
    }

    /// The head of a rule with one recursive atom.
    fn driven_head<'m>(
        &'m self,
        lowerer: &mut Lowerer<'m>,
        stratum: &Stratum,
        rule: &Rule,
        given: Option<Value>,
    ) -> Result<Vec<Value>, Error> {
        let skip = self.drive(lowerer, stratum, &recursive_atoms(self.spec, stratum, rule)[0], given)?;
        lowerer.rule(rule, skip, &mut |_, _, _| {})
    }

    fn derive(&self, (program, sinks): &(Arc<Program>, Sinks), variants: &[Variant]) -> Result<Derived, Error> {
        let heads = variants.iter().map(|(id, _)| Heads::new(self, *id)).collect();
        let mut derived = Derived { heads, sinks: sinks.clone() };
        self.context().run(program, &[], &mut derived)?;
        Ok(derived)
    }

    fn add(&mut self, derived: Vec<Heads>, walkers: &mut [Walker]) -> Result<(), Error> {
        for heads in derived {
            self.doubtful[heads.rule] |= heads.unreadable;
            match self.spec.rules[heads.rule].target {
                Target::Walk(walk) => {
                    if let Some(walker) = walkers.iter_mut().find(|it| it.id == walk) {
                        heads.into_parts().for_each(|found| walker.starts.extend(found.rows));
                    }
                }
                Target::Relation(relation) => {
                    heads.into_parts().for_each(|found| self.add_to(relation, found));
                    self.meter.hold(self.facts.relations[relation].stored_values())?;
                }
            }
        }
        Ok(())
    }

    fn add_to(&mut self, relation: RelationId, found: Found) {
        let mut tuples = std::mem::take(&mut self.facts.relations[relation]);
        if self.analysis.recurs[relation] {
            found.for_each_word(|index, members| tuples.insert_word(index, members));
            tuples.insert_all(found.rows);
        } else {
            let mut repeats = self.analysis.repeated_in[relation].map(|repeats| &mut self.facts.relations[repeats]);
            found.add_to(&mut tuples.bits, |index, again| {
                if let Some(repeats) = repeats.as_mut().filter(|_| again != 0) {
                    repeats.bits.add_word(index, again);
                }
            });
            let again = tuples.append(found.rows);
            if let Some(repeats) = repeats {
                repeats.append(again);
            }
        }
        self.facts.relations[relation] = tuples;
    }

    fn saturate(&mut self, stratum: &Stratum, variants: &[Variant], walkers: &mut [Walker]) -> Result<(), Error> {
        if stratum.walks.is_empty() && stratum.relations.iter().all(|&it| self.facts.relations[it].delta.is_empty()) {
            return Ok(());
        }
        let program = self.rules(Some(stratum), variants, Vec::new())?;
        let mut chain = self.chain(stratum, variants)?;
        loop {
            let growing = stratum.relations.iter().any(|&it| !self.facts.relations[it].delta.is_empty());
            if !growing && !self.advance(stratum, walkers)? {
                return Ok(());
            }
            if let Some(links) = &mut chain {
                self.chase(variants[0].0, links)?;
            }
            let derived = self.derive(&program, variants)?.heads;
            stratum.relations.iter().for_each(|&it| self.facts.relations[it].clear_delta());
            stratum.walks.iter().for_each(|&it| self.facts.walks[it].delta.clear());
            self.add(derived, walkers)?;
        }
    }

    /// Runs a generation of the stratum's walks. Returns whether any key was new.
    fn advance(&mut self, stratum: &Stratum, walkers: &mut [Walker]) -> Result<bool, Error> {
        let mut any = false;
        for walker in walkers.iter_mut().filter(|walker| stratum.walks.contains(&walker.id)) {
            let set = self.spec.walks[walker.id].visited;
            let mut walked: Walked = std::mem::take(&mut self.facts.walks[walker.id]);
            let mut visited = std::mem::take(&mut self.facts.relations[set].bits);
            walked.advance(&mut (&mut walker.links, &*self), &mut visited, &mut walker.starts)?;
            self.meter.hold(walked.keys())?;
            walker.starts.clear();
            any |= !walked.delta.is_empty();
            (self.facts.walks[walker.id], self.facts.relations[set].bits) = (walked, visited);
        }
        Ok(any)
    }

    /// If the recursion takes each member of a dense set to at most one other, that function.
    fn chain(&mut self, stratum: &Stratum, variants: &[Variant]) -> Result<Option<Successors>, Error> {
        let ([(id, Some(atom))], []) = (variants, stratum.walks.as_slice()) else { return Ok(None) };
        let rule = &self.spec.rules[*id];
        let Target::Relation(set) = rule.target else { return Ok(None) };
        let bits = &self.facts.relations[set].bits;
        let only_loop = |rule: &Rule| {
            let atoms = recursive_atoms(self.spec, stratum, rule);
            atoms[0].is_whole_clause && rule.query.bound().count() == atoms[0].vars.len()
        };
        let through = match atom.over {
            Target::Relation(relation) => self.analysis.streamed[relation].map(|rule| &self.spec.rules[rule]),
            Target::Walk(_) => None,
        };
        if bits.size == 0 || !only_loop(rule) || !through.is_none_or(only_loop) {
            return Ok(None);
        }
        let links = Successors::new(self, Key::Chain(*id), set, |lowerer, node| {
            let head = self.driven_head(lowerer, stratum, rule, Some(node))?[0];
            Ok((lowerer.graph.not(lowerer.mask), head))
        })?;
        self.doubtful[*id] = true;
        Ok(Some(links))
    }

    /// Follows a function from the newest members, many chains at once so that their cache misses
    /// overlap. Only members that lead out of the bitmap are left for the rule itself.
    fn chase(&mut self, rule: RuleId, links: &mut Successors) -> Result<(), Error> {
        let Target::Relation(set) = self.spec.rules[rule].target else { return Ok(()) };
        let mut bits = std::mem::take(&mut self.facts.relations[set].bits);
        let (mut queue, mut left) = (VecDeque::new(), std::mem::take(&mut self.facts.relations[set].delta));
        left.retain(|&member| bits.offset(member).map(|offset| queue.push_back(offset)).is_none());
        let mut order = self.facts.relations[set].order.take();
        while let Some(mut node) = queue.pop_front() {
            loop {
                if let Some(order) = &mut order {
                    order.push(bits.start + i64::from(node));
                }
                match links.next(self, node)? {
                    BAD => left.push(bits.start + i64::from(node)),
                    next if next > BAD || !bits.set(next) => {}
                    next if queue.is_empty() => {
                        node = next;
                        continue;
                    }
                    next => queue.push_back(next),
                }
                break;
            }
        }
        let tuples = &mut self.facts.relations[set];
        (tuples.bits, tuples.delta, tuples.order) = (bits, left, order);
        Ok(())
    }
}
