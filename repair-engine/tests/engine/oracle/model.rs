//! Relations and walks, and the naive fixpoint that fills them.

use std::collections::{BTreeMap, BTreeSet};

use spec_lang::typed::{Id, RelationId, Rule, Spec, Stratum, Table, Target, WalkEnd, WalkFact, WalkId};

use super::Tuple;
use super::evaluate::{Evaluator, Variables};

#[derive(Clone)]
pub struct Model {
    pub relations: Table<RelationId, Relation>,
    pub walks: Table<WalkId, Walks>,
}

impl Model {
    pub fn new(spec: &Spec) -> Self {
        Self {
            relations: spec.relations.map(|_, _| Relation::default()),
            walks: spec.walks.map(|_, _| Walks::default()),
        }
    }
}

#[derive(Clone, Default)]
pub struct Relation {
    pub tuples: BTreeSet<Tuple>,
    /// By column and value. Without it, cases that are large enough to be split across threads take minutes.
    index: BTreeMap<(usize, i64), Vec<Tuple>>,
}

impl Relation {
    fn insert(&mut self, tuple: Tuple) -> bool {
        if self.tuples.contains(&tuple) {
            return false;
        }
        for (column, &value) in tuple.iter().enumerate() {
            self.index.entry((column, value)).or_default().push(tuple.clone());
        }
        self.tuples.insert(tuple)
    }

    /// The tuples that have a value in a column, or all of them.
    pub fn having(&self, entry: Option<&(usize, i64)>) -> Box<dyn Iterator<Item = &Tuple> + '_> {
        match entry {
            Some(entry) => Box::new(self.index.get(entry).into_iter().flatten()),
            None => Box::new(self.tuples.iter()),
        }
    }
}

/// Everything that one walk declaration has visited.
#[derive(Clone, Default)]
pub struct Walks {
    nodes: BTreeMap<i64, Vec<i64>>,
    ends: BTreeMap<i64, WalkEnd>,
    /// For each node, its key and the node before it.
    visits: BTreeMap<i64, (i64, Option<i64>)>,
}

impl Walks {
    pub fn nodes(&self, key: i64) -> &[i64] {
        self.nodes.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn fact(&self, fact: WalkFact, subject: i64) -> Option<i64> {
        match fact {
            WalkFact::Len => Some(self.nodes(subject).len() as i64),
            WalkFact::End => Some(*self.ends.get(&subject).unwrap_or(&WalkEnd::Stop) as i64),
            WalkFact::Last => self.nodes(subject).last().copied(),
            WalkFact::Owner => Some(self.visits.get(&subject)?.0),
            WalkFact::Before => self.visits.get(&subject)?.1,
        }
    }

    /// Moves a key on to a node, or ends its walk. `None` is a node outside the domain.
    fn visit(&mut self, key: i64, node: Option<i64>) {
        let end = match node.map(|node| (node, self.fact(WalkFact::Owner, node))) {
            None => WalkEnd::Bad,
            Some((_, Some(owner))) if owner == key => WalkEnd::Cycle,
            Some((_, Some(_))) => WalkEnd::Joined,
            Some((node, None)) => {
                self.visits.insert(node, (key, self.fact(WalkFact::Last, key)));
                return self.nodes.entry(key).or_default().push(node);
            }
        };
        self.ends.insert(key, end);
    }
}

/// What a rule gives on the model as it stands.
#[derive(Clone, Default)]
pub struct Firing {
    pub heads: Vec<Tuple>,
    pub unreadable: BTreeSet<Tuple>,
}

pub fn fire(evaluator: &Evaluator, rule: &Rule, variables: &mut Variables) -> Firing {
    let mut firing = Firing::default();
    evaluator.rows(&rule.query, variables, &mut |row, variables| match row
        .readable
        .then(|| evaluator.values(&rule.head, variables))
        .flatten()
    {
        Some(head) => firing.heads.push(head),
        None => drop(firing.unreadable.insert(row.binding.to_vec())),
    });
    firing
}

pub fn fill(evaluator: &mut Evaluator, stratum: &Stratum, variables: &mut Variables) {
    loop {
        let starts = saturate(evaluator, stratum, variables);
        let mut advanced = false;
        for &walk in &stratum.walks {
            advanced |= advance(evaluator, walk, starts.get(&walk).unwrap_or(&BTreeSet::new()), variables);
        }
        if !advanced {
            return find_repeats(evaluator, stratum, variables);
        }
    }
}

/// A stratum with repeats has only the rules of the set that they are repeats of.
fn find_repeats(evaluator: &mut Evaluator, stratum: &Stratum, variables: &mut Variables) {
    let spec = evaluator.spec;
    let Some(&repeats) = stratum.relations.iter().find(|&&id| spec.relations[id].repeats.is_some()) else { return };
    let mut seen = BTreeSet::new();
    for &rule in &stratum.rules {
        for head in fire(evaluator, &spec.rules[rule], variables).heads {
            if let Some(again) = seen.replace(head) {
                evaluator.model_mut().relations[repeats].insert(again);
            }
        }
    }
}

/// Runs the rules until no relation grows. Gives the `[key, first node]` pairs of each walk.
fn saturate(
    evaluator: &mut Evaluator,
    stratum: &Stratum,
    variables: &mut Variables,
) -> BTreeMap<WalkId, BTreeSet<Tuple>> {
    let mut starts = BTreeMap::<WalkId, BTreeSet<Tuple>>::new();
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for rule in stratum.rules.iter().map(|&rule| &evaluator.spec.rules[rule]) {
            for head in fire(evaluator, rule, variables).heads {
                match rule.target {
                    Target::Relation(relation) => grew |= evaluator.model_mut().relations[relation].insert(head),
                    Target::Walk(walk) => drop(starts.entry(walk).or_default().insert(head)),
                }
            }
        }
    }
    starts
}

/// Runs one generation of a walk. Says whether any key was new.
fn advance(evaluator: &mut Evaluator, id: WalkId, starts: &BTreeSet<Tuple>, variables: &mut Variables) -> bool {
    let walk = &evaluator.spec.walks[id];
    let mut walks = std::mem::take(&mut evaluator.model_mut().walks[id]);
    let domain = evaluator.values(&[walk.domain.0, walk.domain.1], variables).map_or(0..0, |ends| ends[0]..ends[1]);
    let inside = |node: Option<i64>| node.filter(|node| domain.contains(node));

    let mut new_keys = Vec::new();
    for start in starts {
        let key = start[0];
        if !walks.nodes.contains_key(&key) && !walks.ends.contains_key(&key) {
            walks.visit(key, inside(Some(start[1])));
            new_keys.push(key);
        }
    }
    for &key in &new_keys {
        while !walks.ends.contains_key(&key) {
            variables[walk.node.index()] = walks.fact(WalkFact::Last, key);
            walk.own_key.inspect(|(var, _)| variables[var.index()] = Some(key));
            match evaluator.value(walk.until, variables) {
                None => walks.visit(key, None),
                Some(0) => walks.visit(key, inside(evaluator.value(walk.step, variables))),
                Some(_) => drop(walks.ends.insert(key, WalkEnd::Stop)),
            }
        }
    }

    for &node in new_keys.iter().flat_map(|&key| walks.nodes(key)) {
        evaluator.model_mut().relations[walk.visited].insert(vec![node]);
    }
    evaluator.model_mut().walks[id] = walks;
    !new_keys.is_empty()
}
