//! Asks Z3 for the values of coupled fields that change least: the fewest fields, then the least distance in all.

use std::convert::Infallible;

use crate::smt::z3::ast::{BV, Int};
use crate::smt::z3::{Optimize, SatResult};
use crate::smt::{Number, Value, arithmetic, limit, session};
use foldhash::HashMap;
use spec_lang::Spec;
use spec_lang::typed::{Constraint, Demand, Expr, ExprId, Moment};

use super::{Part, for_each_part};
use crate::Error;
use crate::analysis::Env;
use crate::planner::state::{Fit, Op, Ops, State};
use crate::query::Cell;

/// A few seconds' worth for one violation. A linear one takes a thousandth of that.
pub const STEPS: u32 = 20_000_000;
const MOST_UNKNOWNS: usize = 32;

pub enum Leaf {
    Named(ExprId),
    Unknown(usize),
    Given(Option<i64>),
}

pub struct Puzzle<'a> {
    pub spec: &'a Spec,
    pub leaves: HashMap<ExprId, Leaf>,
    /// Each with its value now.
    pub unknowns: Vec<(Cell, i64)>,
}

impl State<'_, '_, '_> {
    /// If it can, the answer also satisfies the other constraints over the same rows.
    pub fn least_change(&self, constraint: &Constraint, env: &Env) -> Result<Option<Ops>, Error> {
        let body = |it: &Constraint| if let Demand::Holds(holds) = it.demand { Some(holds) } else { None };
        let is_sibling = |it: &&Constraint| it.query == constraint.query && it.moment == Moment::Check && !it.is_draft;
        let own = Vec::from_iter(body(constraint));
        let all = Vec::from_iter(self.spec.constraints.iter().map(|(_, it)| it).filter(is_sibling).filter_map(body));
        let mut puzzle = Puzzle { spec: self.spec, leaves: HashMap::default(), unknowns: Vec::new() };
        self.gather(&mut puzzle, own.clone(), env, true)?;
        self.gather(&mut puzzle, all.clone(), env, false)?;
        let values = session(|| puzzle.solve(&all).or_else(|| puzzle.solve(&own)));
        let stores = |values: Vec<i64>| {
            let changed = puzzle.unknowns.into_iter().zip(values).filter(|((_, old), new)| old != new);
            changed.map(|((cell, old), new)| Op::Store { cell, old, new, fit: Fit::Nearest }).collect()
        };
        Ok(values.map(stores))
    }

    fn gather(&self, puzzle: &mut Puzzle, roots: Vec<ExprId>, env: &Env, may_change: bool) -> Result<(), Error> {
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for_each_part((self.spec, self.model.analysis), roots, |id, part| match *part {
            Part::Operator => {}
            Part::Named(value) => named.push((id, Leaf::Named(value))),
            Part::Unknown => others.push((id, may_change)),
            Part::Given => others.push((id, false)),
        });
        puzzle.leaves.extend(named);
        for (id, is_unknown) in others {
            if puzzle.leaves.contains_key(&id) {
                continue;
            }
            let cell = match &self.spec.exprs[id] {
                Expr::Load(place) if is_unknown && puzzle.unknowns.len() < MOST_UNKNOWNS => {
                    Cell::locate(self.eval(), place, env)?
                }
                _ => None,
            };
            let leaf = match cell.zip(self.eval().value(id, env)?) {
                None => Leaf::Given(self.eval().value(id, env)?),
                Some(unknown) => {
                    Leaf::Unknown(puzzle.unknowns.iter().position(|it| *it == unknown).unwrap_or_else(|| {
                        puzzle.unknowns.push(unknown);
                        puzzle.unknowns.len() - 1
                    }))
                }
            };
            puzzle.leaves.insert(id, leaf);
        }
        Ok(())
    }
}

impl Puzzle<'_> {
    fn solve(&self, conditions: &[ExprId]) -> Option<Vec<i64>> {
        let unknowns = Vec::from_iter(self.unknowns.iter().map(|_| Int::fresh_const("n")));
        let mut known = HashMap::default();
        match conditions.iter().map(|&it| self.linear(it, &unknowns, &mut known)).collect::<Option<Vec<_>>>() {
            Some(conditions) => self.solve_as_integers(&conditions, &unknowns),
            None => self.solve_as_bits(conditions),
        }
    }

    fn solve_as_bits(&self, conditions: &[ExprId]) -> Option<Vec<i64>> {
        let unknowns =
            Vec::from_iter(self.unknowns.iter().map(|(cell, _)| Number::unknown(cell.width(), cell.limits().0 < 0)));
        let (solver, mut known) = (Optimize::new(), HashMap::default());
        solver.set_params(&limit(STEPS));
        conditions.iter().for_each(|&it| solver.assert(self.value(it, &unknowns, &mut known).is_true().term()));
        // Wide enough for the sum of all distances.
        let width = self.unknowns.iter().map(|(cell, _)| cell.width()).max()? + MOST_UNKNOWNS.ilog2() + 2;
        let wide = |number: &Number| number.term.sign_ext(8).extract(width - 1, 0);
        let (mut changed, mut distance) = (BV::from_u64(0, width), BV::from_u64(0, width));
        for (new, (_, old)) in unknowns.iter().zip(&self.unknowns) {
            let (old, difference) = (Number::from(*old), wide(new).bvsub(wide(&(*old).into())));
            changed = changed.bvadd(wide(&(&!&new.equals(&old)).into()));
            distance = distance.bvadd(new.is_below(&old).term().ite(&difference.bvneg(), &difference));
        }
        // The values themselves break ties, so that every Z3 gives the same answer.
        [changed, distance].into_iter().chain(unknowns.iter().map(wide)).for_each(|goal| solver.minimize(&goal));
        let model = (solver.check(&[]) == SatResult::Sat).then(|| solver.get_model())??;
        unknowns.iter().map(|it| Some(model.eval(&it.term, true)?.as_u64()? as i64)).collect()
    }

    fn value(&self, id: ExprId, unknowns: &[Number], known: &mut HashMap<ExprId, Value>) -> Value {
        if let Some(value) = known.get(&id) {
            return value.clone();
        }
        let value = match self.leaves.get(&id) {
            Some(Leaf::Named(value)) => self.value(*value, unknowns, known),
            Some(Leaf::Unknown(index)) => unknowns[*index].clone().into(),
            Some(Leaf::Given(value)) => (*value).into(),
            None => {
                let Ok(value) =
                    arithmetic(&self.spec.exprs[id], |it| Ok::<_, Infallible>(self.value(it, unknowns, known)));
                value.expect("what is no leaf is an operator")
            }
        };
        known.entry(id).or_insert(value).clone()
    }
}
