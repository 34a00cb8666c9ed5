//! How a tuple comes to be in the model: one step back, to a rule, the bytes that it read and the tuples before.

use spec_lang::typed::{Clause, Expr, RelationId, Rule, Source, Span, Target, WalkFact, WalkId};

use super::Inspector;
use crate::analysis::Env;
use crate::explain::Reads;
use crate::query::Cell;
use crate::{Error, Location};

/// How many rows of each rule are looked at.
const MOST_ROWS: usize = 8;

/// A tuple of a set or relation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    /// The set or relation.
    pub relation: RelationId,
    /// The values.
    pub tuple: Vec<i64>,
}

/// One way in which a tuple is derived.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// What gives it.
    pub ground: Ground,
    /// The variables of the row.
    pub binding: Vec<(String, i64)>,
    /// The stored values that the row read.
    pub reads: Vec<(Location, i64)>,
    /// The tuples that it rests on.
    pub premises: Vec<Fact>,
}

/// What puts a tuple in the model.
#[derive(Clone, Copy, Debug)]
pub enum Ground {
    /// The rule that is written here.
    Rule(Span),
    /// The walk of this key comes to it from the node before.
    Step(i64),
}

impl<'a> Inspector<'a> {
    /// Some of the derivations of a tuple. In a recursion, they may rest on the tuple itself.
    pub fn derivations(&self, fact: &Fact) -> Result<Vec<Derivation>, Error> {
        let relation = &self.model().spec.relations[fact.relation];
        match relation.walk {
            Some(walk) => self.visit(walk, fact),
            None => self.fired(Target::Relation(relation.repeats.unwrap_or(fact.relation)), &fact.tuple),
        }
    }

    fn visit(&self, walk: WalkId, fact: &Fact) -> Result<Vec<Derivation>, Error> {
        let (model, node) = (self.model(), fact.tuple[0]);
        let [owner, before] = [WalkFact::Owner, WalkFact::Before].map(|it| model.walks[walk].fact(it, node, &mut 0));
        let Some(key) = owner else { return Ok(Vec::new()) };
        let Some(before) = before else { return self.fired(Target::Walk(walk), &[key, node]) };
        Ok(vec![Derivation {
            ground: Ground::Step(key),
            binding: vec![(model.spec.vars[model.spec.walks[walk].node].name.clone(), before)],
            reads: self.contents(&self.evaluator.plain().link_cells(walk, before)?)?,
            premises: vec![Fact { relation: fact.relation, tuple: vec![before] }],
        }])
    }

    fn fired(&self, target: Target, tuple: &[i64]) -> Result<Vec<Derivation>, Error> {
        let rows = self.evaluator.plain().derivations(target, tuple, MOST_ROWS)?;
        rows.iter().map(|(rule, row)| self.row(rule, row)).collect()
    }

    fn row(&self, rule: &'a Rule, row: &Env) -> Result<Derivation, Error> {
        let (eval, spec) = (self.evaluator.plain(), self.model().spec);
        let (mut roots, mut reads, mut premises) = (rule.head.clone(), Reads::default(), Vec::new());
        rule.query.for_each_expr(&mut |expr| roots.push(expr));
        eval.reads(roots, row, &mut reads)?;
        for clause in &rule.query.clauses {
            let (relation, tuple) = match *clause {
                Clause::For(ref patterns, Source::Relation(relation)) => (relation, eval.tuple(patterns, row)?),
                Clause::For(ref patterns, Source::Walk(walk, _)) => {
                    (spec.walks[walk].visited, eval.tuple(&patterns[1..], row)?)
                }
                Clause::Filter(test) if let Expr::Contains(relation, ref tuple) = spec.exprs[test] => {
                    (relation, eval.values(tuple, row)?)
                }
                _ => continue,
            };
            premises.extend(tuple.map(|tuple| Fact { relation, tuple: tuple.to_vec() }));
        }
        let named = rule.query.variables().filter_map(|var| Some((spec.vars[var].name.clone(), row.get(var)?)));
        // An element of an array has the name of its index, and hides that.
        let mut binding = Vec::from_iter(named.filter(|(name, _)| !name.is_empty()));
        binding.dedup_by(|later, kept| {
            later.0 == kept.0 && {
                kept.1 = later.1;
                true
            }
        });
        Ok(Derivation { ground: Ground::Rule(rule.span), binding, reads: self.contents(&reads.cells)?, premises })
    }

    fn contents(&self, cells: &[Cell]) -> Result<Vec<(Location, i64)>, Error> {
        cells.iter().map(|cell| Ok((cell.location(self.model().spec), cell.read(self.memory())?))).collect()
    }
}
