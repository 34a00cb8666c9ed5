//! Gives each member a pointer that leads to it. The tests say which pointers may; the rest is kept as even, and as
//! much like the order that survives, as it can be.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use spec_lang::typed::{Clause, Expr, FieldId, RelationId, Source, Target};

use super::roles::Roles;
use super::sort::sort;
use super::{Layout, Writes};
use crate::Error;
use crate::analysis::{Env, Feeder, Link, TestKind, Tuple, loads, whole_tuple};
use crate::lower::Value;
use crate::lower::graph::FALSE;
use crate::machine::RowLists;
use crate::model::Key;
use crate::planner::search::programs::{Programs, into_scope};
use crate::planner::search::survey::{Fault, Survey};
use crate::planner::search::trials::Search;
use crate::query::{Cell, Eval, Evaluator};

impl Search<'_> {
    pub(super) fn lay_out_links(
        &mut self,
        now: &mut Survey,
        roles: &Roles,
        fault: &Fault,
        layout: &mut Layout,
    ) -> Result<(), Error> {
        let (spec, structure) = (self.setting.spec, self.structure);
        for (relation, _) in spec.relations.iter() {
            let links = || structure.feeders[relation].iter().map(|feeder| &structure.links[feeder.link]);
            let speaks_of_it = |&test: &usize| {
                let first = spec.constraints[structure.tests[test].constraint].query.clauses.first();
                let source = first.and_then(whole_tuple).map(|it| it.0);
                source == Some(relation)
                    || structure.tests[test].kind == TestKind::Member(relation)
                    || matches!(structure.tests[test].kind, TestKind::Agreement(..)) && !roles.marks.is_empty()
                    || links().any(|link| {
                        source == Some(link.relation)
                            || roles.tests[test].loads.iter().any(|load| link.follows(spec, load.1))
                    })
            };
            let tests = HashSet::from_iter((0..structure.tests.len()).filter(speaks_of_it));
            let faults = now.faults.iter().chain(now.fragments.iter().map(|it| &it.fault)).filter_map(|it| it.test);
            let dissent = now.votes.iter().filter(|it| it.dissents).map(|it| it.test);
            if !faults.chain(dissent).any(|test| tests.contains(&test)) || links().any(|link| !link.is_direct) {
                continue;
            }
            if let Some((writes, members)) = self.ask(now, |programs, _| lay_out(programs, roles, relation))? {
                self.write_all(now, &writes, fault)?;
                layout.pointers.extend(writes.into_iter().map(|(cell, _)| cell));
                layout.members.extend(members);
                layout.tests.extend(tests);
            }
        }
        Ok(())
    }
}

/// A row of a link, whatever its pointer holds.
#[derive(Clone)]
struct Slot {
    link: usize,
    env: Env,
}

struct Grower<'m> {
    programs: Programs<'m>,
    eval: Eval<'m, 'm>,
    roles: &'m Roles,
    relation: RelationId,
    /// Each link's clauses that give its slots, once the holder is given.
    clauses: &'m [Vec<Clause>],
    /// Whether the tests put the members in an order.
    is_ordered: bool,
    writes: Writes,
}

/// The writes, and the members that they lead to. There are none unless each member's place is settled.
fn lay_out(programs: Programs, roles: &Roles, relation: RelationId) -> Result<Option<(Writes, Vec<i64>)>, Error> {
    let Programs { model, structure } = programs;
    let Some((column, required)) = structure.member_column(relation).zip(required(programs, relation)?) else {
        return Ok(None);
    };
    let without_holder = |link: &Link| {
        let (_, mut others) = programs.split_clauses(link);
        others.retain(|clause| link.holder.is_none_or(|(index, _)| *clause != link.clauses[index]));
        others
    };
    let (clauses, evaluator) = (Vec::from_iter(structure.links.iter().map(without_holder)), Evaluator::new(model));
    let (eval, writes) = (evaluator.plain(), Vec::new());
    let mut grower = Grower { programs, eval, roles, relation, clauses: &clauses, is_ordered: false, writes };
    grower.is_ordered = grower.has_order();

    // The other columns of a tuple say which roots it belongs under.
    let rest = |tuple: &[i64]| Tuple::from_iter(tuple[..column].iter().chain(&tuple[column + 1..]).copied());
    let (mut groups, mut places) = (Vec::<(Vec<_>, Vec<i64>)>::new(), HashMap::default());
    for (root, sentinel) in grower.roots()? {
        let Some(tuple) = grower.tuple(&root, 0, relation)? else { return Ok(None) };
        let place = *places.entry(rest(&tuple)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Default::default);
        groups[place].0.push((root, sentinel));
    }
    for tuple in &required {
        let Some(&place) = places.get(&rest(tuple)) else { return Ok(None) };
        groups[place].1.push(tuple[column]);
    }
    for (roots, mut members) in groups {
        let (roots, sentinels): (Vec<_>, Vec<_>) = roots.into_iter().unzip();
        members.retain(|&member| !sentinels.contains(&Some(member)));
        // Two roots may have two owners, so a member that could go under either goes nowhere.
        let Some(shares) = grower.share(&roots, members.into(), false)? else { return Ok(None) };
        for ((root, sentinel), members) in roots.into_iter().zip(sentinels).zip(shares) {
            let members = grower.in_order(&root, members.into())?;
            if !grower.grow(root, members, sentinel)? {
                return Ok(None);
            }
        }
    }
    Ok(Some((grower.writes, required.iter().map(|tuple| tuple[column]).collect())))
}

/// The tuples that links must lead to, if the constraints say, and leave no choice of relation.
fn required(Programs { model, structure }: Programs, relation: RelationId) -> Result<Option<Vec<Tuple>>, Error> {
    let mut all = None::<Vec<Tuple>>;
    for (index, test) in structure.tests.iter().enumerate() {
        let Expr::Contains(_, tuple) = &model.spec.exprs[test.body.0] else { continue };
        if test.kind != TestKind::Member(relation) || !test.body.1 {
            continue;
        }
        if !structure.alternatives(model.spec, index).is_empty() {
            return Ok(None);
        }
        let program = model.program(Key::Required(index), |lowerer| {
            lowerer.clauses(&model.spec.constraints[test.constraint].query.clauses, None, &mut |_, _, _| {})?;
            into_scope(lowerer, test)?;
            let tuple = lowerer.head(&[], tuple, None, &mut |_, _, _| {})?;
            lowerer.emit(0, lowerer.mask, tuple.iter().map(|value| value.node));
            Ok(())
        })?;
        let mut rows = RowLists(vec![Vec::new()]);
        model.context().run(&program, &[], &mut rows)?;
        all.get_or_insert_default().extend(rows.0[0].chunks_exact(tuple.len()).map(Tuple::from));
    }
    all.iter_mut().for_each(|all| {
        all.sort_unstable();
        all.dedup();
    });
    Ok(all)
}

impl<'m> Grower<'m> {
    fn link(&self, index: usize) -> &'m Link {
        &self.programs.structure.links[index]
    }

    fn feeders(&self) -> &'m [Feeder] {
        &self.programs.structure.feeders[self.relation]
    }

    fn field(&self, link: &Link) -> Option<FieldId> {
        if let Expr::Load(place) = &self.eval.spec().exprs[link.pointer] { Some(place.field) } else { None }
    }

    fn has_order(&self) -> bool {
        let (spec, tests) = (self.programs.model.setting.spec, &self.programs.structure.tests);
        tests.iter().zip(&self.roles.tests).filter(|(_, role)| role.is_order).any(|(test, role)| {
            let source = spec.constraints[test.constraint].query.clauses.first().and_then(whole_tuple).map(|it| it.0);
            self.feeders().iter().map(|feeder| self.link(feeder.link)).any(|link| {
                source == Some(link.relation) && role.places_by(spec, None)
                    || source.is_some()
                        && source == link.holder.map(|it| it.1)
                        && role.places_by(spec, self.field(link))
            })
        })
    }

    /// The slots that no pointer leads to. Those of a member that is there from the start come with that sentinel.
    fn roots(&self) -> Result<Vec<(Slot, Option<i64>)>, Error> {
        let (Programs { model, structure }, mut roots) = (self.programs, Vec::new());
        for &Feeder { link, .. } in self.feeders() {
            let Some((_, source)) = self.link(link).holder else {
                roots.extend(self.slots(link, &[])?.into_iter().map(|slot| (slot, None)));
                continue;
            };
            for (_, rule) in model.spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(source)) {
                let follows = loads(model.spec, model.analysis, rule.head.clone());
                if follows.iter().any(|load| structure.is_writable[load.1])
                    || rule.query.clauses.iter().any(|clause| matches!(clause, Clause::For(_, Source::Relation(_))))
                {
                    continue;
                }
                for env in self.eval.rows(&rule.query.clauses, &Env::default(), usize::MAX)? {
                    let Some(tuple) = self.eval.values(&rule.head, &env)? else { continue };
                    let sentinel = structure.member_column(source).map(|column| tuple[column]);
                    roots.extend(self.slots(link, &tuple)?.into_iter().map(|slot| (slot, sentinel)));
                }
            }
        }
        Ok(roots)
    }

    fn slots(&self, index: usize, holder: &[i64]) -> Result<Vec<Slot>, Error> {
        let link = self.link(index);
        let given = link.holder.map(|(clause, _)| Env::of(link.clauses[clause].bound(), holder)).unwrap_or_default();
        let rows = self.eval.rows(&self.clauses[index], &given, usize::MAX)?;
        Ok(rows.into_iter().map(|env| Slot { link: index, env }).collect())
    }

    /// What a relation would get if a slot led to a member.
    fn tuple(&self, slot: &Slot, member: i64, relation: RelationId) -> Result<Option<Tuple>, Error> {
        let (link, feeders) = (self.link(slot.link), &self.programs.structure.feeders[relation]);
        let Some(feeder) = feeders.iter().find(|feeder| feeder.link == slot.link) else { return Ok(None) };
        let value = |&column: &usize| {
            if column == link.column { Ok(Some(member)) } else { self.eval.value(link.head[column], &slot.env) }
        };
        feeder.columns.iter().map(value).collect()
    }

    /// The slots that a member would have, if `slot` led to it.
    fn onward(&self, slot: &Slot, member: i64) -> Result<Vec<Slot>, Error> {
        let mut slots = Vec::new();
        for feeder in self.feeders() {
            if let Some((_, source)) = self.link(feeder.link).holder
                && let Some(holder) = self.tuple(slot, member, source)?
            {
                slots.extend(self.slots(feeder.link, &holder)?);
            }
        }
        Ok(slots)
    }

    fn cell(&self, slot: &Slot) -> Result<Option<Cell>, Error> {
        Cell::of_load(self.eval, self.link(slot.link).pointer, &slot.env)
    }

    /// The members that a slot may lead to, as far as the tests about their places go.
    fn admitted(&self, slot: &Slot, members: impl Iterator<Item = i64>) -> Result<Vec<i64>, Error> {
        let (programs, link, spec) = (self.programs, self.link(slot.link), self.programs.model.setting.spec);
        let binding = Tuple::from_iter(link.clauses.iter().flat_map(Clause::bound).filter_map(|var| slot.env.get(var)));
        programs.scan(Key::Admitted(slot.link), (&link.clauses, &binding), link.pointer, members.collect(), |lowerer| {
            if let Some((source, vars)) = link.anchor() {
                let holder = Vec::from_iter(vars.into_iter().filter_map(|var| lowerer.env.get(var)));
                let is_asked = |test: usize| self.roles.tests[test].places_by(spec, self.field(link));
                let failures = Value::any(programs.failures_among(lowerer, source, &holder, &is_asked)?);
                lowerer.require_equal(failures, Value::any(FALSE));
            }
            let tuple = lowerer.in_place(|lowerer| lowerer.exprs(&link.head))?;
            lowerer.stand_in = None;
            let is_asked = |test: usize| self.roles.tests[test].places_by(spec, None);
            let failures = programs.failures_among(lowerer, &Source::Relation(link.relation), &tuple, &is_asked)?;
            lowerer.require_equal(Value::any(failures), Value::any(FALSE));
            Ok(())
        })
    }

    /// Shares members out among slots. Those that several slots admit are spread evenly, if `may_tie`.
    fn share(
        &self,
        slots: &[Slot],
        members: VecDeque<i64>,
        may_tie: bool,
    ) -> Result<Option<Vec<VecDeque<i64>>>, Error> {
        if slots.len() == 1 {
            return Ok(Some(vec![members]));
        }
        let mut choices = HashMap::<i64, SmallVec<[usize; 2]>>::default();
        for (index, slot) in slots.iter().enumerate().filter(|_| !members.is_empty()) {
            for member in self.admitted(slot, members.iter().copied())? {
                let choices = choices.entry(member).or_default();
                choices.push(index);
                if choices.len() > 1 && !may_tie {
                    return Ok(None);
                }
            }
        }
        let mut shares = vec![VecDeque::new(); slots.len()];
        for (rank, &member) in members.iter().enumerate() {
            let Some(choices) = choices.get(&member) else { return Ok(None) };
            shares[choices[rank * choices.len() / members.len()]].push_back(member);
        }
        Ok(Some(shares))
    }

    /// First as the pointers that are left have them, and then as the tests want them.
    fn in_order(&self, root: &Slot, members: Vec<i64>) -> Result<Vec<i64>, Error> {
        let read = |slot: &Slot| self.cell(slot)?.map(|cell| cell.read(self.programs.model.memory)).transpose();
        let (mut last_slots, mut next) = (HashMap::default(), HashMap::default());
        for &member in &members {
            let slot = self.onward(root, member)?.pop();
            next.insert(member, slot.as_ref().map(read).transpose()?.flatten());
            last_slots.extend(slot.map(|slot| (member, slot)));
        }
        let followers = HashSet::from_iter(next.values().flatten().copied());
        let heads = members.iter().copied().filter(|member| !followers.contains(member));
        let mut ordered = Vec::new();
        for mut member in read(root)?.into_iter().chain(heads).chain(members.iter().copied()).map(Some) {
            while let Some((own, after)) = member.and_then(|it| next.remove_entry(&it)) {
                ordered.push(own);
                member = after;
            }
        }
        if self.is_ordered {
            sort(&mut ordered, &mut |earlier, later| match last_slots.get(&earlier) {
                Some(slot) => Ok(!self.admitted(slot, [later].into_iter())?.is_empty()),
                None => Ok(true),
            })?;
        }
        Ok(ordered)
    }

    /// Returns whether each member has found a place. A slot that is left gets its null, or else leads to `sentinel`.
    fn grow(&mut self, root: Slot, members: Vec<i64>, sentinel: Option<i64>) -> Result<bool, Error> {
        let mut open = vec![(root, VecDeque::from(members))];
        while let Some((slot, mut members)) = open.pop() {
            let Some(cell) = self.cell(&slot)? else { return Ok(false) };
            let Some(&first) = members.front() else {
                self.writes.extend(cell.null(self.eval)?.or(sentinel).map(|end| (cell, end)));
                continue;
            };
            let (mut chosen, mut slots) = (first, self.onward(&slot, first)?);
            let mut shares = None;
            if slots.len() > 1 {
                let mut rest = members.clone();
                let middle = rest.remove(members.len() / 2).unwrap_or(first);
                let below_middle = self.onward(&slot, middle)?;
                shares = self.share(&below_middle, rest, self.is_ordered)?;
                (chosen, slots) = if shares.is_some() { (middle, below_middle) } else { (chosen, slots) };
            }
            if shares.is_none() {
                members.pop_front();
                shares = self.share(&slots, members, self.is_ordered)?;
            }
            let Some(shares) = shares else { return Ok(false) };
            self.writes.push((cell, chosen));
            open.extend(slots.into_iter().zip(shares));
        }
        Ok(true)
    }
}
