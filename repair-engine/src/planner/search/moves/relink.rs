//! Moves that change what the links reach, or what a member inherits along them.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, RelationId};

use super::{Basis, Breadth, FEW_SOLUTIONS, MOST_HOSTS, MOST_VALUES, Moves};
use crate::Error;
use crate::analysis::{Env, Row, Tuple};
use crate::explain::Reads;
use crate::planner::search::programs::Host;
use crate::planner::search::survey::{Fault, Fragment, Vote};
use crate::query::Cell;

/// How far back the links to a member are followed: for the values that it inherits, and for ways round it.
const LONGEST_PATH: usize = 64;
const NEAR_PATH: usize = 3;

/// A row of a link.
struct Derivation {
    link: usize,
    env: Env,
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

    fn hosts(&self, relation: RelationId, tuple: Option<&[i64]>) -> Result<Vec<Host>, Error> {
        let structure = self.programs.structure;
        let direct = structure.feeders[relation].iter().filter(|feeder| structure.links[feeder.link].is_direct);
        let each = direct.map(|feeder| self.programs.hosts(relation, feeder, tuple));
        Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    /// Clears the pointers that lead nowhere, or to where another one does.
    pub(super) fn end_chains(&mut self, relation: RelationId) -> Result<(), Error> {
        let hosts = self.hosts(relation, None)?;
        let (shared, before) = (shared_targets(&hosts), self.found.len());
        let mut nulls = HashMap::default();
        for host in hosts.iter().filter(|host| !host.leads_on || shared.contains(&host.target)) {
            if nulls.get(&host.link) != Some(&Some(host.target))
                && self.found.len() < before + 4 * MOST_HOSTS
                && let Some(cell) = self.pointer(host.link, &host.binding)?
            {
                nulls.insert(host.link, self.null(&cell)?);
                self.clear(&cell)?;
            }
        }
        Ok(())
    }

    /// Points a link at the head of a fragment: one that leads nowhere, or round the fragment.
    pub(super) fn attach(&mut self, fragment: &Fragment) -> Result<(), Error> {
        let (structure, mut hosts) = (self.programs.structure, self.hosts(fragment.relation, Some(&fragment.head))?);
        let Some(feeder) = structure.feeders[fragment.relation].first() else { return Ok(()) };
        let Some(column) = feeder.columns.iter().position(|&it| it == structure.links[feeder.link].column) else {
            return Ok(());
        };
        let exits = HashSet::from_iter(fragment.exits.iter().map(|exit| exit[column]));
        let shared = shared_targets(&hosts);
        let is_likely = |host: &Host| !host.leads_on || exits.contains(&host.target) || shared.contains(&host.target);
        hosts.retain(|host| {
            self.breadth == Breadth::Wide
                || is_likely(host)
                || host.failures == 0 && structure.links[host.link].holder.is_none()
        });
        hosts.sort_by_cached_key(|host| (host.failures, !is_likely(host)));
        for host in hosts.iter().take(MOST_HOSTS) {
            if let Some(cell) = self.pointer(host.link, &host.binding)? {
                self.add(&cell, fragment.head[column], if is_likely(host) { Basis::Named } else { Basis::Arbitrary })?;
                // Another fragment may have a better claim to the place.
                if !host.leads_on && hosts.len() <= MOST_HOSTS && self.breadth != Breadth::Quick {
                    self.aim_at_heads(host.link, &host.binding, &cell)?;
                }
            }
        }
        Ok(())
    }

    fn aim_at_heads(&mut self, link: usize, binding: &[i64], cell: &Cell) -> Result<(), Error> {
        let before = self.found.len();
        for head in self.heads() {
            if self.found.len() < before + MOST_VALUES && !self.programs.aims(link, binding, head..head + 1)?.is_empty()
            {
                self.add(cell, head, Basis::Named)?;
            }
        }
        Ok(())
    }

    fn derivations(&self, relation: RelationId, tuple: &[i64]) -> Result<Vec<Derivation>, Error> {
        let (structure, mut found) = (self.programs.structure, Vec::new());
        for feeder in &structure.feeders[relation] {
            let link = &structure.links[feeder.link];
            let wanted =
                Vec::from_iter(feeder.columns.iter().map(|&column| link.head[column]).zip(tuple.iter().copied()));
            let rows = self.eval.rows_where(&link.clauses, &Env::default(), &wanted, FEW_SOLUTIONS)?;
            found.extend(rows.into_iter().map(|env| Derivation { link: feeder.link, env }));
        }
        Ok(found)
    }

    fn holder(&self, Derivation { link, env }: &Derivation) -> Option<(RelationId, Tuple)> {
        let link = &self.programs.structure.links[*link];
        link.holder
            .map(|(clause, source)| (source, link.clauses[clause].bound().filter_map(|var| env.get(var)).collect()))
    }

    /// The links that lead to a tuple, the nearest first.
    fn path(&self, relation: RelationId, tuple: &[i64], longest: usize) -> Result<Vec<Derivation>, Error> {
        let mut path = self.derivations(relation, tuple)?;
        for _ in 1..longest {
            let Some((source, holder)) = path.last().and_then(|it| self.holder(it)) else { break };
            let Some(earlier) = self.derivations(source, &holder)?.pop() else { break };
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

    fn redirect_path(&mut self, path: &[Derivation]) -> Result<(), Error> {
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
            for onward in structure.links.iter().filter(|it| it.is_direct) {
                let Some((clause, _)) = onward.holder.filter(|it| it.1 == link.relation) else { continue };
                for row in
                    self.eval.rows(&onward.clauses, &Env::of(onward.clauses[clause].bound(), &target), MOST_VALUES)?
                {
                    self.eval
                        .value(onward.head[onward.column], &row)?
                        .map_or(Ok(()), |next| self.add(&cell, next, Basis::Arbitrary))?;
                }
            }
        }
        Ok(())
    }

    /// Changes a field that the value of a vote was worked out from, to a value that others like it have.
    pub(super) fn vote(&mut self, vote: &Vote) -> Result<(), Error> {
        let (spec, structure) = (self.eval.spec(), self.programs.structure);
        let row = Row { binding: vote.binding.clone(), reached: vote.origin.query(spec).clauses.len() };
        let (fault, mut reads) = (Fault { origin: vote.origin, row, test: None }, Reads::thorough());
        let env = self.eval.bind(vote.origin.query(spec), &fault.row)?;
        self.eval.reads(vote.origin.culprits(spec, &fault.row), &env, &mut reads)?;
        let path =
            fault.subject(spec).map_or(Ok(Vec::new()), |(relation, tuple)| self.path(relation, tuple, LONGEST_PATH))?;
        for Derivation { link, env } in &path {
            self.eval.reads(structure.links[*link].head.clone(), env, &mut reads)?;
        }
        reads.cells.retain(|cell| structure.is_writable[cell.field] && !spec.fields[cell.field].is_ref);
        let mut usual =
            reads.cells.iter().map(|cell| Ok((cell.field, self.read(cell)?))).collect::<Result<Vec<_>, Error>>()?;
        usual.sort_unstable();
        usual.dedup();
        for cell in &reads.cells {
            self.add(cell, self.read(cell)? ^ 1, Basis::Plausible)?;
            for &(_, value) in usual.iter().filter(|it| it.0 == cell.field).take(FEW_SOLUTIONS) {
                self.add(cell, value, Basis::Arbitrary)?;
            }
        }
        if self.breadth == Breadth::Wide { self.redirect_path(&path[..path.len().min(NEAR_PATH)]) } else { Ok(()) }
    }
}

fn shared_targets(hosts: &[Host]) -> HashSet<i64> {
    let mut targets = Vec::from_iter(hosts.iter().filter(|host| host.leads_on).map(|host| host.target));
    targets.sort_unstable();
    targets.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect()
}
