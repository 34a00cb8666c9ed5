//! Edits of the model: the ways to add or remove a tuple, by a recipe, by inverting the rules that give
//! it, or by the external constraints that write it.

use spec_lang::typed::{Clause, Column, ExprId, Pattern, Query, RelationId, Rule, Source, Target};

use super::goals::{At, BEAM, Ways};
use super::invert::Interval;
use crate::Error;
use crate::analysis::{Env, Subject, Tuple, as_var};
use crate::planner::state::{Op, Ops, State};
use crate::query::variables;

/// How many rows are searched for one that a rule can be made to fire on.
const MOST_HOSTS: usize = 4096;
const MOST_DERIVATIONS: usize = 64;

/// A way, and the row that it makes.
pub type NewRows = Result<Vec<(Ops, Env)>, Error>;

impl<'a> State<'a, '_, '_> {
    pub fn make_member(&mut self, relation: RelationId, tuple: &[i64], member: bool, at: At) -> Ways {
        if self.is_member(relation, tuple)? == member {
            return Ok(vec![Ops::new()]);
        }
        let Some(at) = self.deeper(at) else { return Ok(Vec::new()) };
        if self.has_recipes(relation) {
            return self.by_recipe(relation, tuple, member);
        }
        if let Some(walk) = self.spec.relations[relation].walk {
            return if member { Ok(Vec::new()) } else { self.release(walk, tuple[0], at) };
        }
        let ways = if member {
            self.insert(relation, &tuple.iter().copied().map(Some).collect::<Vec<_>>(), at)?
                .into_iter()
                .map(|(way, _)| way)
                .collect()
        } else {
            self.remove(relation, tuple, at)?
        };
        if ways.is_empty() { self.by_externals(relation, tuple, member) } else { Ok(ways) }
    }

    /// Takes out of the hypothesis those of these tuples that no rule gives any more. One write can end many.
    pub fn prune(&mut self, tuples: &[(RelationId, Tuple)]) -> Result<(), Error> {
        for (relation, tuple) in tuples
            .iter()
            .filter(|(relation, tuple)| tuple.len() > 1 && !self.has_recipes(*relation))
            .collect::<Vec<_>>()
        {
            if self.eval().derivations(Target::Relation(*relation), tuple, 1)?.is_empty() {
                self.set_member(*relation, tuple, false)?;
            }
        }
        for (relation, tuple) in tuples {
            if let Some(base) = self.spec.relations[*relation].repeats
                && self.eval().derivations(Target::Relation(base), tuple, 2)?.len() < 2
            {
                self.set_member(*relation, tuple, false)?;
            }
        }
        self.commit();
        Ok(())
    }

    pub fn has_recipes(&self, relation: RelationId) -> bool {
        self.spec.recipes.iter().any(|recipe| recipe.relation == relation)
    }

    /// The first recipe that works.
    fn by_recipe(&mut self, relation: RelationId, tuple: &[i64], member: bool) -> Ways {
        for (index, recipe) in
            self.spec.recipes.iter().enumerate().filter(|(_, it)| it.relation == relation && it.insert == member)
        {
            let mut env = Env::of(recipe.params.iter().copied(), tuple);
            let ways = self.by(|this| {
                let applies = recipe.when.map_or(Ok(true), |when| this.eval().is((when, true), &env))?;
                this.apply(Op::Recipe(index, tuple.into()))?;
                Ok(applies
                    && this.execute(&recipe.script.body, &mut env)?
                    && this.set_member(relation, tuple, member).map(|()| true)?)
            })?;
            if !ways.is_empty() {
                return Ok(ways);
            }
        }
        Ok(Vec::new())
    }

    /// Edits the model, and writes what the external constraints about that tuple then dictate.
    fn by_externals(&mut self, relation: RelationId, tuple: &[i64], member: bool) -> Ways {
        self.by(|this| {
            this.set_member(relation, tuple, member)?;
            let mark = this.mark();
            for (_, constraint) in
                this.spec.constraints.iter().filter(|(_, it)| it.demand.is_external() && !it.is_draft)
            {
                let vars: Vec<_> = Subject::variables(&constraint.query).collect();
                if vars.is_empty() || vars.len() > tuple.len() {
                    continue;
                }
                for row in this.eval().rows(&constraint.query.clauses, &Env::of(vars, tuple), BEAM)? {
                    this.dictate(&constraint.demand, &row)?;
                }
            }
            let derived = !this.eval().derivations(Target::Relation(relation), tuple, 1)?.is_empty();
            Ok(derived == member && this.since(mark).iter().any(|op| op.written().is_some()))
        })
    }

    /// The conditions of a rule that its head alone decides, which need no search for the rule's other variables.
    pub fn own_guards(&self, rule: &'a Rule, tuple: &[i64]) -> (Env, Vec<ExprId>) {
        let mut env = Env::default();
        for (&column, &value) in rule.head.iter().zip(tuple) {
            as_var(self.spec, column).inspect(|&var| env.set(var, Some(value)));
        }
        let guard = |clause: &Clause| match *clause {
            Clause::Filter(test) if self.eval().can_evaluate(test, &env) => Some(test),
            _ => None,
        };
        let guards = rule.query.clauses.iter().filter_map(guard).collect();
        (env, guards)
    }

    fn remove(&mut self, relation: RelationId, tuple: &[i64], at: At) -> Ways {
        // The tuple goes first, so that a derivation through itself does not count.
        let removed = self.by(|this| this.set_member(relation, tuple, false).map(|()| true))?;
        self.then(removed, |this| {
            let mut rules = this.spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(relation));
            if let (Some((_, rule)), None) = (rules.next(), rules.next()) {
                let ((env, guards), mut ways) = (this.own_guards(rule, tuple), Vec::new());
                for guard in guards.into_iter().rev() {
                    ways.extend(this.achieve((guard, false), at.with(&env))?);
                }
                if !ways.is_empty() {
                    return Ok(ways);
                }
            }
            let derivations = this.eval().derivations(Target::Relation(relation), tuple, MOST_DERIVATIONS)?;
            this.in_turn(derivations.len(), |this, index| {
                this.stop_firing(derivations[index].0, tuple, at.with(&derivations[index].1))
            })
        })
    }

    /// The ways to keep one row of a rule from giving a tuple.
    pub fn stop_firing(&mut self, rule: &'a Rule, tuple: &[i64], at: At) -> Ways {
        let mut ways = self.drop_row(&rule.query.clauses, at)?;
        if ways.is_empty() {
            for (&column, &value) in rule.head.iter().zip(tuple) {
                ways.extend(self.invert_unequal(column, value, at)?);
            }
        }
        let id = self.spec.rules.iter().find(|(_, other)| std::ptr::eq(*other, rule)).map(|(id, _)| id);
        let unfire = id.zip(Subject::of(&rule.query, at.env)).map(|(id, subject)| Op::Unfire(id, subject.tuple));
        ways.iter_mut().for_each(|way| way.extend(unfire.clone()));
        Ok(ways)
    }

    /// The ways to take a row out of a query: by a condition if possible, else by its tuples.
    pub fn drop_row(&mut self, clauses: &'a [Clause], at: At) -> Ways {
        let ways = self.fail_condition(clauses, at)?;
        if ways.is_empty() { self.leave_source(clauses, at) } else { Ok(ways) }
    }

    pub fn fail_condition(&mut self, clauses: &'a [Clause], at: At) -> Ways {
        let mut ways = Vec::new();
        for clause in clauses.iter().rev() {
            if let Clause::Filter(test) = *clause {
                ways.extend(self.achieve((test, false), at)?);
            }
        }
        Ok(ways)
    }

    pub fn leave_source(&mut self, clauses: &'a [Clause], at: At) -> Ways {
        let mut ways = Vec::new();
        for clause in clauses.iter().rev() {
            let Clause::For(patterns, source) = clause else { continue };
            let Some(tuple) = self.eval().tuple(patterns, at.env)? else { continue };
            ways.extend(match *source {
                Source::Relation(relation) => self.make_member(relation, &tuple, false, at)?,
                Source::Range(_, end) => self.invert(end, i64::MIN..=tuple[0], at)?,
                Source::Walk(walk, _) => self.release(walk, tuple[1], at)?,
                Source::Steps(_) => Vec::new(),
            });
        }
        Ok(ways)
    }

    /// The ways to give a query a row that it lacks, in which some expressions have the given values.
    pub fn add_row(&mut self, clauses: &'a [Clause], wanted: &[(ExprId, i64)], at: At) -> NewRows {
        let Some(at) = self.deeper(at) else { return Ok(Vec::new()) };
        let mut env = at.env.clone();
        for &(expr, value) in wanted {
            as_var(self.spec, expr).filter(|&var| !env.has(var)).inspect(|&var| env.set(var, Some(value)));
        }
        let loops = self.model.analysis.clauses(self.spec).without_filters(clauses);
        // A row that yields nothing now is the best host: nothing is displaced.
        let (mut idle, mut busy) = (Vec::new(), Vec::new());
        for row in self.eval().rows(loops, &env, MOST_HOSTS)? {
            let passes = !self.eval().rows(clauses, &row, 1)?.is_empty();
            if passes {
                busy.push(row)
            } else {
                idle.push(row)
            }
            if idle.len() == BEAM {
                break;
            }
        }
        let mut found = Vec::new();
        for row in idle.into_iter().chain(busy.into_iter().take(BEAM)) {
            let ways = self.fulfil(clauses, wanted, at.with(&row))?;
            found.extend(ways.into_iter().filter(|way| !way.is_empty()).map(|way| (way, row.clone())));
            if found.len() >= BEAM / 2 {
                break;
            }
        }
        if found.is_empty() { self.add_source_row(clauses, wanted, at.with(&env)) } else { Ok(found) }
    }

    /// Gives expressions their values and makes the conditions true, in a row whose loops are bound.
    fn fulfil(&mut self, clauses: &'a [Clause], wanted: &[(ExprId, i64)], at: At) -> Ways {
        self.in_turn(wanted.len() + clauses.len(), |this, index| match wanted.get(index) {
            Some(&(expr, value)) => this.invert(expr, value..=value, at),
            None => match clauses[index - wanted.len()] {
                Clause::Filter(test) => this.achieve((test, true), at),
                _ => Ok(vec![Ops::new()]),
            },
        })
    }

    /// Adds a tuple to the relation that a query's only loop runs over.
    fn add_source_row(&mut self, clauses: &'a [Clause], wanted: &[(ExprId, i64)], at: At) -> NewRows {
        let [Clause::For(patterns, Source::Relation(relation)), rest @ ..] = clauses else { return Ok(Vec::new()) };
        let mut known = Vec::new();
        for pattern in patterns {
            known.push(self.eval().tuple(&[*pattern], at.env)?.map(|value| value[0]));
        }
        let mut found = Vec::new();
        for (way, tuple) in self.insert_some(*relation, &known, at)? {
            let mut row = at.env.clone();
            for (pattern, value) in patterns.iter().zip(tuple) {
                if let Pattern::Bind(var) = *pattern {
                    row.set(var, Some(value));
                }
            }
            rest.iter().flat_map(variables).filter(|&var| !at.env.has(var)).for_each(|var| row.set(var, None));
            let ways = self.then(vec![way], |this| this.fulfil(rest, wanted, at.with(&row)))?;
            found.extend(ways.into_iter().map(|way| (way, row.clone())));
        }
        Ok(found)
    }

    /// Inserts a tuple with these columns. An open column gets a value of its range that nothing has yet.
    fn insert_some(&mut self, relation: RelationId, known: &[Option<i64>], at: At) -> Result<Vec<(Ops, Tuple)>, Error> {
        let mut open = known.iter().enumerate().filter(|(_, value)| value.is_none()).map(|(column, _)| column);
        let mut found = Vec::new();
        match (open.next(), open.next()) {
            (None, _) => {
                let tuple: Tuple = known.iter().flatten().copied().collect();
                found.extend(self.make_member(relation, &tuple, true, at)?.into_iter().map(|way| (way, tuple.clone())));
                found.retain(|(way, _)| !way.is_empty());
                return Ok(found);
            }
            (Some(column), None) => {
                for value in self.unused_values(relation, column)? {
                    let mut known = known.to_vec();
                    known[column] = Some(value);
                    found.extend(self.insert_some(relation, &known, at)?);
                    if found.len() >= BEAM / 2 {
                        break;
                    }
                }
            }
            _ => {}
        }
        if found.is_empty() && !self.has_recipes(relation) { self.insert(relation, known, at) } else { Ok(found) }
    }

    fn unused_values(&self, relation: RelationId, column: usize) -> Result<Vec<i64>, Error> {
        let Column::Range(start, end) = self.spec.relations[relation].columns[column] else { return Ok(Vec::new()) };
        let Some((start, end)) = self.model.constant(start)?.zip(self.model.constant(end)?) else {
            return Ok(Vec::new());
        };
        let counts = self.model.counts(relation, column)?;
        let unused = |&value: &i64| counts.get(value) + self.edits.growth(relation, Some((column, value))) == 0;
        Ok((start..end).take(1 << 20).filter(unused).take(8 * BEAM).collect())
    }

    /// Makes a rule fire.
    fn insert(&mut self, relation: RelationId, known: &[Option<i64>], at: At) -> Result<Vec<(Ops, Tuple)>, Error> {
        let mut found = Vec::new();
        for (_, rule) in self.spec.rules.iter().filter(|(_, rule)| rule.target == Target::Relation(relation)) {
            let wanted: Vec<_> =
                rule.head.iter().zip(known).filter_map(|(&column, value)| Some((column, (*value)?))).collect();
            for (way, row) in self.add_row(&rule.query.clauses, &wanted, at.with(&Env::default()))? {
                let fired = !self.eval().rows(&rule.query.clauses, &row, 1)?.is_empty();
                let displaced = self.eval().values(&rule.head, &row)?.filter(|_| fired);
                let (tuple, way) = self.tentatively(|this| {
                    this.replay(&way)?;
                    let Some(tuple) = this.eval().values(&rule.head, &this.refresh(&row)?)? else { return Ok(None) };
                    if this.is_member(relation, &tuple)? {
                        return Ok(None);
                    }
                    this.set_member(relation, &tuple, true)?;
                    displaced.map_or(Ok(()), |displaced| this.set_member(relation, &displaced, false))?;
                    Ok(Some(tuple))
                })?;
                found.extend(tuple.map(|tuple| (way, tuple)));
            }
        }
        Ok(found)
    }

    /// The ways to change the column of a tuple that the variable `value` stands for.
    pub fn replace_column(&mut self, clauses: &'a [Clause], value: ExprId, goal: Interval, at: At) -> Ways {
        let (Some(var), Some(Clause::For(patterns, Source::Relation(relation)))) =
            (as_var(self.spec, value), clauses.first())
        else {
            return Ok(Vec::new());
        };
        let column = patterns.iter().position(|pattern| *pattern == Pattern::Bind(var));
        let (Some(column), Some(old)) = (column, self.eval().tuple(patterns, at.env)?) else { return Ok(Vec::new()) };
        let mut new = old.clone();
        new[column] = old[column].clamp(*goal.start(), *goal.end());
        let added = self.make_member(*relation, &new, true, at)?;
        self.then(added, |this| this.make_member(*relation, &old, false, at))
    }

    /// When the recursion that a query's first loop reads found a row's values.
    pub fn discovery(&self, query: &Query, row: &Env) -> Option<u32> {
        let Some(Clause::For(_, Source::Relation(relation))) = query.clauses.first() else { return None };
        let stratum = self.spec.strata.iter().find(|stratum| stratum.relations.contains(relation))?;
        let values = || query.bound().filter_map(|var| row.get(var));
        stratum
            .relations
            .iter()
            .flat_map(|&set| values().filter_map(move |value| self.model.tuples(set).rank(value)))
            .max()
    }
}
