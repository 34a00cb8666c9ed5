//! From a symptom to the fields that may be at fault, and the values that they might have had.

mod relink;
mod solve;
mod votes;

use std::rc::Rc;

use spec_lang::typed::ExprId;

use super::programs::Programs;
use super::survey::{Fault, Fragment, Survey, Vote};
use crate::Error;
use crate::analysis::Env;
use crate::planner::state::Considered;
use crate::query::{Cell, Eval};

/// A row that this many values make true has named them.
const FEW_SOLUTIONS: usize = 2;
/// How many values are tried where nothing singles one out, and how many places for one fragment.
const MOST_VALUES: usize = 6;
const MOST_HOSTS: usize = 16;

#[derive(Clone)]
pub struct Move {
    pub cell: Cell,
    pub value: i64,
    pub basis: Basis,
    pub is_null: bool,
    /// Whether a false row has singled out this value for this field.
    pub is_solution: bool,
    /// Whether it leaves two ways to a member, where another move does not.
    pub is_second_way: bool,
    /// For a sweep: the fields that its own was found through.
    pub through: Vec<Cell>,
    /// What it is meant to end.
    pub fault: Fault,
    /// The moves that it was chosen from, if the plan is to be explained.
    pub considered: Option<Rc<[Considered<'static>]>>,
}

impl Move {
    pub fn new(cell: Cell, value: i64, basis: Basis, fault: Fault) -> Self {
        let (is_null, is_solution, is_second_way) = (false, false, false);
        Self { cell, value, basis, is_null, is_solution, is_second_way, through: Vec::new(), fault, considered: None }
    }
}

/// Why a value is tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// Nothing else could make the row true.
    Forced,
    /// The row or the fragment names it.
    Named,
    /// The row allows many values, and this one leads to members that are missing.
    Leading,
    /// It is null, or one bit from the old value.
    Plausible,
    Arbitrary,
    /// It takes the row out of the constraint's reach.
    Evasion,
}

#[derive(Clone, Copy)]
pub enum Symptom<'s> {
    Fault(&'s Fault),
    Fragment(&'s Fragment),
    Vote(&'s Vote),
    /// Two missing fragments, which could be one; or the last one twice.
    Gap(&'s Fragment, &'s Fragment),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    /// Leaves out what takes a scan of the whole structure for each row.
    Quick,
    Usual,
    /// Adds moves that mend nothing by themselves, but may lead out of a dead end.
    Wide,
}

pub struct Moves<'m> {
    programs: Programs<'m>,
    eval: Eval<'m, 'm>,
    survey: &'m Survey,
    breadth: Breadth,
    fault: Fault,
    found: Vec<Move>,
}

impl<'m> Moves<'m> {
    pub fn of(
        programs: Programs<'m>,
        eval: Eval<'m, 'm>,
        survey: &'m Survey,
        symptom: Symptom,
        breadth: Breadth,
    ) -> Result<Vec<Move>, Error> {
        let fault = match symptom {
            Symptom::Fault(fault)
            | Symptom::Fragment(Fragment { fault, .. })
            | Symptom::Gap(_, Fragment { fault, .. }) => fault.clone(),
            Symptom::Vote(vote) => Fault::of(eval.spec(), programs.structure, vote.test, &[]),
        };
        let mut this = Self { programs, eval, survey, breadth, fault, found: Vec::new() };
        match symptom {
            Symptom::Fault(fault) => this.fault(fault)?,
            Symptom::Fragment(fragment) if fragment.is_missing => {
                this.attach(fragment)?;
                for relation in fragment.alternatives(eval.spec(), programs.structure) {
                    this.attach(&Fragment { relation, ..fragment.clone() })?;
                }
            }
            Symptom::Fragment(fragment) => this.redirect(fragment.relation, &fragment.head)?,
            Symptom::Vote(_) if breadth == Breadth::Quick => this.all_votes()?,
            Symptom::Vote(vote) => this.vote(vote)?,
            Symptom::Gap(fragment, next) => this.join(fragment, next)?,
        }
        Ok(this.found)
    }

    fn add(&mut self, cell: &Cell, value: i64, basis: Basis) -> Result<(), Error> {
        let fits = self.programs.structure.is_writable[cell.field] && cell.wrap(value) == value;
        let is_new = !self.found.iter().any(|it| it.value == value && it.cell == *cell);
        if fits && is_new && self.read(cell)? != value {
            let is_null = cell.null(self.eval)? == Some(value);
            self.found.push(Move { is_null, ..Move::new(cell.clone(), value, basis, self.fault.clone()) });
        }
        Ok(())
    }

    fn read(&self, cell: &Cell) -> Result<i64, Error> {
        cell.read(self.eval.context.memory)
    }

    fn clear(&mut self, cell: &Cell) -> Result<(), Error> {
        cell.null(self.eval)?.map_or(Ok(()), |null| self.add(cell, null, Basis::Plausible))
    }

    fn locate(&self, load: ExprId, env: &Env) -> Result<Option<Cell>, Error> {
        Ok(Cell::of_load(self.eval, load, env)?.filter(|cell| self.programs.structure.is_writable[cell.field]))
    }

    fn heads(&self) -> impl Iterator<Item = i64> + use<'m> {
        self.survey.heads(self.programs.structure)
    }
}
