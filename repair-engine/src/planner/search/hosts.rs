//! Hosts: the rows of links whose pointers could lead to a member that is missing.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, RelationId};

use super::programs::Programs;
use crate::Error;
use crate::analysis::{Feeder, Link, Tuple, as_var, loads};
use crate::lower::graph::{FALSE, NodeId};
use crate::lower::{Lowerer, Value};
use crate::machine::{Batch, Context, RowLists};
use crate::model::Key;
use crate::program::Op;

/// For each link and each of some members, the bindings of the rows that lead there.
pub type Inlets = HashMap<(usize, i64), Vec<Tuple>>;

impl<'m> Programs<'m> {
    fn direct_feeders(self, relation: RelationId) -> impl Iterator<Item = &'m Feeder> + Clone {
        self.structure.feeders[relation].iter().filter(move |feeder| self.structure.links[feeder.link].is_direct)
    }

    /// The rows whose pointer could lead to a tuple, which would then pass its own tests. Without a tuple, all.
    pub fn hosts(self, relation: RelationId, tuple: Option<&[i64]>) -> Result<Vec<Host>, Error> {
        let each = self.direct_feeders(relation).map(|feeder| self.hosts_among(relation, feeder, tuple, None));
        Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Those that can be reached from a root through such rows and sound members alone. That takes no scan of the
    /// whole structure. There are none if every row would do, as it would in a list.
    pub fn hosts_on_the_way(
        self,
        relation: RelationId,
        tuple: &[i64],
        is_faulty: impl Fn(RelationId, &[i64]) -> bool,
    ) -> Result<Vec<Host>, Error> {
        let link = |index: usize| &self.structure.links[index];
        if self.direct_feeders(relation).any(|feeder| link(feeder.link).head.len() == 1) {
            return Ok(Vec::new());
        }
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

    /// Finds the links to many members in one scan.
    pub fn inlets(self, members: &HashSet<i64>) -> Result<Inlets, Error> {
        let mut inlets = Inlets::default();
        for (index, link) in self.structure.links.iter().enumerate() {
            let program = self.model.program(Key::Inlets(index), |lowerer| {
                let target =
                    lowerer.head(&link.clauses, &link.head[link.column..=link.column], None, &mut |_, _, _| {})?[0];
                let binding = lowerer.nodes_of(link.clauses.iter().flat_map(Clause::bound));
                lowerer.emit(0, lowerer.mask, [target.node].into_iter().chain(binding));
                Ok(())
            })?;
            self.model.context().run(&program, &[], &mut |batch: &Batch| {
                batch.for_each(|row| {
                    if members.contains(&batch.column(0)[row]) {
                        let binding = (1..batch.width()).map(|column| batch.column(column)[row]).collect();
                        inlets.entry((index, batch.column(0)[row])).or_default().push(binding);
                    }
                });
            })?;
        }
        Ok(inlets)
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
                let asks_pointer =
                    |test| loads(spec, self.model.analysis, vec![test]).iter().any(|it| it.0 == link.pointer);
                let (on_pointer, others): (Vec<_>, Vec<_>) = link
                    .clauses
                    .iter()
                    .cloned()
                    .partition(|it| matches!(it, Clause::Filter(test) if asks_pointer(*test)));
                if let Some((clause, _)) = link.holder.filter(|_| holders.is_some()) {
                    let holder = lowerer.given(link.clauses[clause].bound().count());
                    link.clauses[clause].bound().zip(holder).for_each(|(var, value)| lowerer.env.bind(var, value));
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
                        let failures = Value::any(self.failures(lowerer, link.relation, &head)?);
                        lowerer.require_equal(failures, Value::any(FALSE));
                    }
                    failures = self.failures_of_insertion(lowerer, link, &head, target.when(leads_on))?;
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

    /// How many tests would fail if a tuple were put between the holder of a pointer and its target, if it has one.
    fn failures_of_insertion(
        self,
        lowerer: &mut Lowerer<'m>,
        link: &Link,
        tuple: &[Value],
        target: Value,
    ) -> Result<NodeId, Error> {
        let Some((clause, source)) = link.holder else { return Ok(FALSE) };
        let holder = Vec::from_iter(link.clauses[clause].bound().filter_map(|var| lowerer.env.get(var)));
        lowerer.stand_in = Some((link.pointer, tuple[link.column]));
        let before = self.failures(lowerer, source, &holder)?;
        lowerer.stand_in = Some((link.pointer, target));
        let behind = self.failures(lowerer, link.relation, tuple)?;
        let behind = lowerer.graph.select(target.defined, behind, FALSE);
        Ok(lowerer.graph.op(Op::Add, before, behind))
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
