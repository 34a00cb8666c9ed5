//! Moves that change what the links reach.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, RelationId};

use super::{Basis, Breadth, FEW_SOLUTIONS, MOST_HOSTS, MOST_VALUES, Moves};
use crate::Error;
use crate::analysis::{Env, Feeder, Tuple};
use crate::planner::search::hosts::Host;
use crate::planner::search::outlook::{Outlook, repeated};
use crate::planner::search::survey::{Fault, Fragment};
use crate::query::Cell;

/// How far back the links to a member are followed, for ways round it.
pub const NEAR_PATH: usize = 3;

/// A row of a link.
pub struct Derivation {
    pub link: usize,
    pub env: Env,
}

impl Moves<'_> {
    fn pointer(&self, link: usize, binding: &[i64]) -> Result<Option<Cell>, Error> {
        let link = &self.programs.structure.links[link];
        let mut env = Env::of(link.clauses.iter().flat_map(Clause::bound), binding);
        for clause in &link.clauses {
            if let Clause::Let(var, value) = *clause {
                env.set(var, self.eval.value(value, &env)?);
            }
        }
        self.locate(link.pointer, &env)
    }

    /// Clears the pointers that lead nowhere, or to where another one does.
    pub(super) fn end_chains(&mut self, relation: RelationId) -> Result<(), Error> {
        let hosts = self.programs.hosts(relation, None)?;
        let (shared, before) = (shared_targets(&hosts), self.found.len());
        let mut nulls = HashMap::default();
        for host in hosts.iter().filter(|host| !host.leads_on || shared.contains(&host.target)) {
            if nulls.get(&host.link) != Some(&Some(host.target))
                && self.found.len() < before + 4 * MOST_HOSTS
                && let Some(cell) = self.pointer(host.link, &host.binding)?
            {
                nulls.insert(host.link, cell.null(self.eval)?);
                self.clear(&cell)?;
            }
        }
        Ok(())
    }

    /// Points a link at the head of a fragment: one that leads nowhere, or round the fragment.
    pub(super) fn attach(&mut self, fragment: &Fragment) -> Result<(), Error> {
        let (structure, relation) = (self.programs.structure, fragment.relation);
        let Some(column) = structure.member_column(relation) else { return Ok(()) };
        let mut hosts = match self.breadth {
            Breadth::Quick
                if self.programs.direct_feeders(relation).all(|it| structure.links[it.link].head.len() == 1) =>
            {
                self.programs.hosts_at_loose_ends(fragment, &self.survey.outlook)?
            }
            Breadth::Quick => self.programs.hosts_on_the_way(relation, &fragment.head, |relation, tuple| {
                self.survey.outlook.faulty.contains(&(relation, tuple.into()))
            })?,
            _ => self.programs.hosts(relation, Some(&fragment.head))?,
        };
        // A pointer that fails a test says nothing about where the fragment belongs.
        let is_sound =
            |from: &Tuple| self.survey.faults.iter().all(|it| it.subject(self.eval.spec()) != Some((relation, from)));
        let exits =
            HashSet::from_iter(fragment.exits.iter().filter(|(from, _)| is_sound(from)).map(|(_, to)| to[column]));
        let shared = shared_targets(&hosts);
        let is_likely = |host: &Host| !host.leads_on || exits.contains(&host.target) || shared.contains(&host.target);
        hosts.retain(|host| {
            self.breadth == Breadth::Wide
                || is_likely(host)
                || host.failures == 0 && structure.links[host.link].holder.is_none()
        });
        // A pointer that jumps over the fragment needs no second write behind it.
        let jumps = |host: &Host| exits.contains(&host.target);
        hosts.sort_by_cached_key(|host| (!jumps(host), host.failures, !is_likely(host)));
        for host in hosts.iter().take(MOST_HOSTS) {
            if let Some(cell) = self.pointer(host.link, &host.binding)? {
                let before = self.found.len();
                self.add(&cell, fragment.head[column], if is_likely(host) { Basis::Named } else { Basis::Arbitrary })?;
                self.found[before..].iter_mut().for_each(|it| it.is_second_way = jumps(&hosts[0]) && !jumps(host));
                // Another fragment may have a better claim to the place.
                if !host.leads_on && hosts.len() <= MOST_HOSTS && self.breadth != Breadth::Quick {
                    self.aim_at_heads(host.link, &host.binding, &cell)?;
                }
            }
        }
        Ok(())
    }

    /// Points the last link of one fragment of a chain at the head of another, or ends it.
    pub(super) fn join(&mut self, fragment: &Fragment, next: &Fragment) -> Result<(), Error> {
        let structure = self.programs.structure;
        let holds_tail =
            |feeder: &&Feeder| structure.links[feeder.link].holder.is_some_and(|it| it.1 == fragment.relation);
        let onward = Vec::from_iter(structure.feeders[fragment.relation].iter().filter(holds_tail));
        let (&[feeder], &[head]) = (onward.as_slice(), next.head.as_slice()) else { return Ok(()) };
        let cell = self.pointer(feeder.link, &fragment.tail)?.filter(|_| structure.links[feeder.link].is_direct);
        cell.map_or(Ok(()), |cell| {
            if fragment.head == next.head { self.clear(&cell) } else { self.add(&cell, head, Basis::Arbitrary) }
        })
    }

    fn aim_at_heads(&mut self, link: usize, binding: &[i64], cell: &Cell) -> Result<(), Error> {
        let before = self.found.len();
        for head in self.programs.aims(link, binding, self.heads().collect(), false)? {
            if self.found.len() < before + MOST_VALUES {
                self.add(cell, head, Basis::Named)?;
            }
        }
        Ok(())
    }

    /// Without an outlook, it takes a scan.
    pub(super) fn derivations(
        &self,
        relation: RelationId,
        tuple: &[i64],
        outlook: Option<&Outlook>,
    ) -> Result<Vec<Derivation>, Error> {
        let (structure, mut found) = (self.programs.structure, Vec::new());
        for feeder in &structure.feeders[relation] {
            let link = &structure.links[feeder.link];
            let wanted =
                Vec::from_iter(feeder.columns.iter().map(|&column| link.head[column]).zip(tuple.iter().copied()));
            let member = wanted.iter().find(|it| it.0 == link.head[link.column]).map(|it| it.1);
            let starts = outlook.zip(member).map_or(vec![Env::default()], |(outlook, member)| {
                let rows = outlook.inlets.get(&(feeder.link, member)).into_iter().flatten().take(MOST_HOSTS);
                rows.map(|binding| Env::of(link.clauses.iter().flat_map(Clause::bound), binding)).collect()
            });
            for start in starts {
                let rows = self.eval.rows_where(&link.clauses, &start, &wanted, FEW_SOLUTIONS)?;
                found.extend(rows.into_iter().map(|env| Derivation { link: feeder.link, env }));
            }
        }
        Ok(found)
    }

    pub(super) fn holder(&self, Derivation { link, env }: &Derivation) -> Option<(RelationId, Tuple)> {
        let link = &self.programs.structure.links[*link];
        link.holder
            .map(|(clause, source)| (source, link.clauses[clause].bound().filter_map(|var| env.get(var)).collect()))
    }

    /// The links that lead on from a member.
    pub(super) fn onward(&self, relation: RelationId, tuple: &[i64]) -> Result<Vec<Derivation>, Error> {
        let mut found = Vec::new();
        for (index, link) in self.programs.structure.links.iter().enumerate().filter(|(_, it)| it.is_direct) {
            let Some((clause, _)) = link.holder.filter(|it| it.1 == relation) else { continue };
            let rows = self.eval.rows(&link.clauses, &Env::of(link.clauses[clause].bound(), tuple), MOST_VALUES)?;
            found.extend(rows.into_iter().map(|env| Derivation { link: index, env }));
        }
        Ok(found)
    }

    /// The links that lead to a tuple, the nearest first.
    pub(super) fn path(&self, relation: RelationId, tuple: &[i64], longest: usize) -> Result<Vec<Derivation>, Error> {
        let mut path =
            self.derivations(relation, tuple, (self.breadth == Breadth::Quick).then_some(&self.survey.outlook))?;
        for _ in 1..longest {
            let Some((source, holder)) = path.last().and_then(|it| self.holder(it)) else { break };
            let Some(earlier) = self.derivations(source, &holder, None)?.pop() else { break };
            path.push(earlier);
        }
        Ok(path)
    }

    /// Points the links that lead to a tuple elsewhere.
    pub(super) fn redirect(&mut self, relation: RelationId, tuple: &[i64]) -> Result<(), Error> {
        let mut path = self.path(relation, tuple, if self.breadth == Breadth::Wide { NEAR_PATH } else { 1 })?;
        // A link from a member that fails the same test only passes on what went wrong before it.
        path.retain(|derivation| {
            let (holder, Fault { test, .. }) = (self.holder(derivation), &self.fault);
            let is_holder =
                |it: &Fault| it.test == *test && holder.as_ref().is_some_and(|(_, tuple)| it.row.binding == *tuple);
            self.breadth != Breadth::Quick || !self.survey.faults.iter().any(is_holder)
        });
        self.redirect_path(&path)
    }

    /// A wrong length can pass its own tests by chance, and then shows only in the junk that it leads to. So the links
    /// that work out the way to a faulty member get the other values that suit both their ends.
    pub(super) fn recompute_way(&mut self, relation: RelationId, tuple: &[i64]) -> Result<(), Error> {
        let (programs, links) = (self.programs, &self.programs.structure.links);
        if programs.structure.feeders[relation].iter().all(|feeder| links[feeder.link].is_direct) {
            return Ok(());
        }
        for Derivation { link: index, env } in self.derivations(relation, tuple, None)? {
            let link = &links[index];
            let Some(cell) = self.locate(link.pointer, &env)?.filter(|_| !link.is_direct) else { continue };
            let binding = Tuple::from_iter(link.clauses.iter().flat_map(Clause::bound).filter_map(|var| env.get(var)));
            let aims = programs.aims(index, &binding, self.domain(&cell)?.into(), true)?;
            if aims.len() <= FEW_SOLUTIONS {
                aims.into_iter().try_for_each(|value| self.add(&cell, value, Basis::Named))?;
            }
        }
        Ok(())
    }

    pub(super) fn redirect_path(&mut self, path: &[Derivation]) -> Result<(), Error> {
        let structure = self.programs.structure;
        for Derivation { link: index, env } in path {
            let link = &structure.links[*index];
            let Some(cell) = self.locate(link.pointer, env)?.filter(|_| link.is_direct) else { continue };
            let binding = Tuple::from_iter(link.clauses.iter().flat_map(Clause::bound).filter_map(|var| env.get(var)));
            self.clear(&cell)?;
            if self.breadth != Breadth::Quick {
                self.aim_at_heads(*index, &binding, &cell)?;
            }
            // Going round a member lets it be put back in another place.
            let Some(target) = self.eval.values(&link.head, env)?.filter(|_| self.breadth == Breadth::Wide) else {
                continue;
            };
            for Derivation { link, env } in self.onward(link.relation, &target)? {
                let link = &structure.links[link];
                self.eval
                    .value(link.head[link.column], &env)?
                    .map_or(Ok(()), |next| self.add(&cell, next, Basis::Arbitrary))?;
            }
        }
        Ok(())
    }
}

fn shared_targets(hosts: &[Host]) -> HashSet<i64> {
    repeated(hosts.iter().filter(|host| host.leads_on).map(|host| host.target).collect())
}
