//! Hosts: the rows of links whose pointers could lead to a member that is missing.

use foldhash::HashSet;
use spec_lang::typed::{Clause, RelationId, Source};

use super::outlook::Outlook;
use super::programs::Programs;
use super::survey::Fragment;
use crate::Error;
use crate::analysis::{Feeder, Link, Tuple, as_var, loads};
use crate::lower::graph::{FALSE, NodeId};
use crate::lower::{Lowerer, Value};
use crate::machine::{Context, RowLists};
use crate::model::Key;
use crate::program::Op;

impl<'m> Programs<'m> {
    pub fn direct_feeders(self, relation: RelationId) -> impl Iterator<Item = &'m Feeder> + Clone {
        self.structure.feeders[relation].iter().filter(move |feeder| self.structure.links[feeder.link].is_direct)
    }

    /// The rows whose pointer could lead to a tuple, which would then pass its own tests. Without a tuple, all.
    pub fn hosts(self, relation: RelationId, tuple: Option<&[i64]>) -> Result<Vec<Host>, Error> {
        let each = self.direct_feeders(relation).map(|feeder| self.hosts_among(relation, feeder, tuple, None));
        Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Those that can be reached from a root through such rows and sound members alone. That takes no scan of the
    /// whole structure, where the links hand something down that tells the places apart.
    pub fn hosts_on_the_way(
        self,
        relation: RelationId,
        tuple: &[i64],
        is_faulty: impl Fn(RelationId, &[i64]) -> bool,
    ) -> Result<Vec<Host>, Error> {
        let link = |index: usize| &self.structure.links[index];
        let (mut hosts, mut seen, mut done) = (Vec::new(), HashSet::default(), 0);
        for feeder in self.direct_feeders(relation).filter(|feeder| link(feeder.link).holder.is_none()) {
            hosts.extend(self.hosts_among(relation, feeder, Some(tuple), None)?);
        }
        while done < hosts.len() {
            hosts[done..].iter_mut().for_each(|it| it.leads_on &= !is_faulty(link(it.link).relation, &it.head));
            let onward =
                hosts[done..].iter().filter(|host| host.leads_on).map(|it| (link(it.link).relation, it.head.clone()));
            let onward = Vec::from_iter(onward.filter(|member| seen.insert(member.clone())));
            done = hosts.len();
            for feeder in self.direct_feeders(relation) {
                let Some((_, source)) = link(feeder.link).holder else { continue };
                let holders =
                    Vec::from_iter(onward.iter().filter(|it| it.0 == source).flat_map(|it| it.1.iter().copied()));
                hosts.extend(self.hosts_among(relation, feeder, Some(tuple), Some(&holders))?);
            }
        }
        Ok(hosts)
    }

    /// Those among the loose ends of a set, and among the rows that lead past the tuple, whose own tests then pass.
    pub fn hosts_at_loose_ends(self, fragment: &Fragment, outlook: &Outlook) -> Result<Vec<Host>, Error> {
        let mut hosts = Vec::new();
        for feeder in self.direct_feeders(fragment.relation) {
            let Some((_, vars)) = self.structure.links[feeder.link].anchor() else {
                hosts.extend(self.hosts_among(fragment.relation, feeder, Some(&fragment.head), None)?);
                continue;
            };
            let past =
                fragment.exits.iter().filter_map(|(_, exit)| outlook.inlets.get(&(feeder.link, exit[0]))).flatten();
            let past = Vec::from_iter(past.flat_map(|binding| &binding[..vars.len()]).copied());
            let partners = outlook.partners.get(&feeder.link).and_then(|it| it.of(fragment.head[0]));
            for holders in [partners.as_ref().unwrap_or(&outlook.loose_ends[feeder.link]), &past] {
                let found = self.hosts_among(fragment.relation, feeder, Some(&fragment.head), Some(holders))?;
                hosts.extend(found.into_iter().map(|host| Host { leads_on: false, ..host }));
            }
        }
        Ok(hosts)
    }

    /// `holders` are the members whose rows are wanted, one after another.
    fn hosts_among(
        self,
        relation: RelationId,
        feeder: &Feeder,
        tuple: Option<&[i64]>,
        holders: Option<&[i64]>,
    ) -> Result<Vec<Host>, Error> {
        let (spec, link) = (self.model.spec, &self.structure.links[feeder.link]);
        let vars = || link.clauses.iter().flat_map(Clause::bound);
        let program =
            self.model.program(Key::Hosts(feeder.link, tuple.map(|_| relation), holders.is_some()), |lowerer| {
                let (on_pointer, others) = self.split_clauses(link);
                if let Some((_, vars)) = link.anchor().filter(|_| holders.is_some()) {
                    let holder = lowerer.given(vars.len());
                    vars.into_iter().zip(holder).for_each(|(var, value)| lowerer.env.bind(var, value));
                }
                // A loop over a variable that the tuple fixes is a test.
                for (index, &column) in
                    feeder.columns.iter().enumerate().filter(|_| tuple.is_some() && link.holder.is_none())
                {
                    if let Some(var) = as_var(spec, link.head[column]).filter(|_| column != link.column) {
                        let wanted = lowerer.input(index);
                        lowerer.env.bind(var, wanted);
                    }
                }
                lowerer.clauses(&others, None, &mut |_, _, _| {})?;
                let mut head = lowerer.in_place(|lowerer| lowerer.exprs(&link.head))?;
                let (present, target, mut failures) = (head.clone(), head[link.column], FALSE);
                let leads_on = lowerer.in_place(|lowerer| {
                    lowerer.clauses(&on_pointer, None, &mut |_, _, _| {})?;
                    let is_member = lowerer.contains(link.relation, &head)?;
                    let is_member = lowerer.is_true(is_member);
                    Ok(lowerer.graph.and(lowerer.mask, is_member))
                })?;
                if tuple.is_some() {
                    for (index, &column) in feeder.columns.iter().enumerate() {
                        let wanted = lowerer.input(index);
                        if column != link.column {
                            lowerer.require_equal(head[column], wanted);
                        }
                        head[column] = wanted;
                    }
                    // Otherwise the tuple is the same in every place, and so are its failures.
                    if head.len() > feeder.columns.len() {
                        let failures = Value::any(self.failures(lowerer, &Source::Relation(link.relation), &head)?);
                        lowerer.require_equal(failures, Value::any(FALSE));
                    }
                    let [before, behind] = self.failures_of_insertion(lowerer, link, &head, target.when(leads_on))?;
                    if holders.is_some() && head.len() == 1 {
                        lowerer.require_equal(Value::any(before), Value::any(FALSE));
                    }
                    failures = lowerer.graph.op(Op::Add, before, behind);
                }
                let values = [failures, leads_on].into_iter().chain(present.iter().map(|value| value.node));
                lowerer.emit(0, lowerer.mask, values.chain(lowerer.nodes_of(vars())));
                Ok(())
            })?;
        let (mut rows, given) = (RowLists(vec![Vec::new()]), holders.unwrap_or_default());
        Context { given, ..self.model.context() }.run(&program, tuple.unwrap_or_default(), &mut rows)?;
        let host = |row: &[i64]| {
            let (head, binding) = row[2..].split_at(link.head.len());
            let (failures, leads_on, target) = (row[0], row[1] != 0, head[link.column]);
            Host { failures, leads_on, target, head: head.into(), link: feeder.link, binding: binding.into() }
        };
        Ok(rows.0[0].chunks_exact(2 + link.head.len() + vars().count()).map(host).collect())
    }

    /// The conditions on a link's pointer, and its other clauses.
    pub fn split_clauses(self, link: &Link) -> (Vec<Clause>, Vec<Clause>) {
        let asks_pointer =
            |test| loads(self.model.spec, self.model.analysis, vec![test]).iter().any(|it| it.0 == link.pointer);
        link.clauses.iter().cloned().partition(|it| matches!(it, Clause::Filter(test) if asks_pointer(*test)))
    }

    /// How many tests the holder of a pointer would fail, and how many a tuple would, if that were put between the
    /// holder and its target.
    fn failures_of_insertion(
        self,
        lowerer: &mut Lowerer<'m>,
        link: &Link,
        tuple: &[Value],
        target: Value,
    ) -> Result<[NodeId; 2], Error> {
        let Some((source, vars)) = link.anchor() else { return Ok([FALSE; 2]) };
        let holder = Vec::from_iter(vars.into_iter().filter_map(|var| lowerer.env.get(var)));
        lowerer.stand_in = Some((link.pointer, tuple[link.column]));
        let before = self.failures(lowerer, source, &holder)?;
        if link.holder.is_none() {
            return Ok([before, FALSE]);
        }
        lowerer.stand_in = Some((link.pointer, target));
        let behind = self.failures(lowerer, &Source::Relation(link.relation), tuple)?;
        Ok([before, lowerer.graph.select(target.defined, behind, FALSE)])
    }
}

/// A row of a link.
pub struct Host {
    pub link: usize,
    pub binding: Tuple,
    /// How many tests would fail with the new tuple behind it.
    pub failures: i64,
    /// Where it points now, and whether that is a member.
    pub target: i64,
    pub leads_on: bool,
    /// The tuple that it gives now.
    pub head: Tuple,
}
