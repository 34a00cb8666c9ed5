//! Joins: where a test equates something about the holder of a pointer with something about its target, as a hash
//! chain does with the bucket, that value says which holders a member can have.

use foldhash::{HashMap, HashSet};
use spec_lang::dnf::Literal;
use spec_lang::typed::{BinaryOp, Clause, Expr, ExprId, FieldId, VarId};

use super::programs::{Programs, truth};
use crate::Error;
use crate::analysis::{Test, TestKind, for_each_within, whole_row};
use crate::machine::{Batch, Context};
use crate::model::Key;

/// What an expression depends on.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Neither,
    Holder,
    Target,
    Both,
}

pub struct Join<'m> {
    programs: Programs<'m>,
    link: usize,
    /// The test's loop, the clauses after it, and its load of the pointer.
    vars: Vec<VarId>,
    clauses: &'m [Clause],
    pointer: ExprId,
    /// Where all of these hold, the test demands that the two keys are equal.
    conditions: Vec<Literal>,
    keys: [ExprId; 2],
}

/// The holders that may lead to some members, each list with one holder after another.
#[derive(Default)]
pub struct Partners {
    keys: HashMap<i64, i64>,
    by_key: HashMap<i64, Vec<i64>>,
    /// Those to which the test does not apply.
    keyless: Vec<i64>,
}

impl Partners {
    /// `None` if any holder may lead to it.
    pub fn of(&self, member: i64) -> Option<Vec<i64>> {
        Some([&self.by_key[self.keys.get(&member)?][..], &self.keyless].concat())
    }
}

impl<'m> Join<'m> {
    pub fn of(programs: Programs<'m>, link: usize) -> Option<Self> {
        let (spec, own) = (programs.model.spec, &programs.structure.links[link]);
        let (source, _) = own.anchor().filter(|_| own.is_direct)?;
        let from_test = |test: &Test| {
            let (first, clauses) = spec.constraints[test.constraint].query.clauses.split_first()?;
            let (_, vars) = whole_row(first).filter(|it| it.0 == source && test.kind == TestKind::Plain)?;
            let pointer = programs.in_other_names(own.pointer, test, &vars).unwrap_or(own.pointer);
            let mut conditions = test.guards.clone();
            for clause in clauses {
                match *clause {
                    Clause::Filter(filter) => conditions.push((filter, true)),
                    Clause::Let(..) => {}
                    _ => return None,
                }
            }
            let mut join = Self { programs, link, vars, clauses, pointer, conditions, keys: [pointer; 2] };
            let is_apart = join.conditions.iter().all(|it| join.side(it.0) != Side::Both);
            (is_apart && join.find_keys(test.body, &mut HashSet::default())).then_some(join)
        };
        programs.structure.tests.iter().find_map(from_test)
    }

    /// Looks for an equation that follows from a literal, and adds what must hold for that to the conditions.
    fn find_keys(&mut self, (expr, want): Literal, seen: &mut HashSet<Literal>) -> bool {
        match self.programs.model.spec.exprs[expr] {
            _ if !seen.insert((expr, want)) => false,
            Expr::Not(inner) => self.find_keys((inner, !want), seen),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                [(a, b), (b, a)].into_iter().any(|(one, other)| {
                    let is_needed = (op == BinaryOp::And) == want;
                    let found = (is_needed || self.side(other) != Side::Both) && self.find_keys((one, want), seen);
                    self.conditions.extend((found && !is_needed).then_some((other, !want)));
                    found
                })
            }
            Expr::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), a, b) if (op == BinaryOp::Eq) == want => {
                let keys = [[a, b], [b, a]]
                    .into_iter()
                    .find(|it| it.map(|key| self.side(key)) == [Side::Holder, Side::Target]);
                keys.map(|keys| self.keys = keys).is_some()
            }
            _ => false,
        }
    }

    /// Visits the parts of some expressions, also through names, but not those of the pointer's load.
    fn for_each_part(&self, mut open: Vec<ExprId>, mut visit: impl FnMut(ExprId, &Expr)) {
        let (spec, mut named) = (self.programs.model.spec, HashSet::default());
        while !open.is_empty() {
            for_each_within(spec, std::mem::take(&mut open), |id, expr| {
                if let Expr::Var(var) = *expr
                    && named.insert(var)
                {
                    open.extend(self.programs.model.analysis.clauses(spec).definitions[var]);
                }
                visit(id, expr);
                id != self.pointer
            });
        }
    }

    fn side(&self, root: ExprId) -> Side {
        let (mut of_holder, mut of_target) = (false, false);
        self.for_each_part(vec![root], |id, expr| {
            of_holder |= matches!(expr, Expr::Var(var) if self.vars.contains(var));
            of_target |= id == self.pointer;
        });
        [Side::Neither, Side::Holder, Side::Target, Side::Both][usize::from(of_holder) + 2 * usize::from(of_target)]
    }

    /// Whether writes to these fields could have changed a key, as one to a back link does.
    pub fn rests_on(&self, fields: &HashSet<FieldId>) -> bool {
        let mut found = false;
        self.for_each_part(self.keys.into(), |id, expr| {
            found |= self.programs.model.spec.exprs.traits(id).reads_model
                || id != self.pointer && matches!(expr, Expr::Load(place) if fields.contains(&place.field));
        });
        found
    }

    /// The keys of those of some members to which the test applies.
    pub fn keys_of(&self, members: &[i64]) -> Result<HashMap<i64, i64>, Error> {
        let mut keys = HashMap::default();
        self.scan(Side::Target, members, |key, member| keys.extend(key.map(|key| (member[0], key))))?;
        Ok(keys)
    }

    pub fn partners(&self, members: &[i64], holders: &[i64]) -> Result<Partners, Error> {
        let keys = self.keys_of(members)?;
        let (mut by_key, mut keyless) = (HashMap::from_iter(keys.values().map(|&key| (key, Vec::new()))), Vec::new());
        self.scan(Side::Holder, holders, |key, holder| match key {
            Some(key) => by_key.get_mut(&key).into_iter().for_each(|list| list.extend(holder)),
            None => keyless.extend(holder),
        })?;
        Ok(Partners { keys, by_key, keyless })
    }

    fn scan(&self, side: Side, given: &[i64], mut visit: impl FnMut(Option<i64>, &[i64]) + Send) -> Result<(), Error> {
        let (model, is_target) = (self.programs.model, side == Side::Target);
        let is_own = |expr| [Side::Neither, side].contains(&self.side(expr));
        let program = model.program(Key::Join(self.link, is_target), |lowerer| {
            let row = lowerer.given(if is_target { 1 } else { self.vars.len() });
            match is_target {
                true => lowerer.stand_in = Some((self.pointer, row[0])),
                false => self.vars.iter().zip(&row).for_each(|(&var, &value)| lowerer.env.bind(var, value)),
            }
            let (has_key, key) = lowerer.in_place(|lowerer| {
                let names = self.clauses.iter().filter(|it| matches!(it, Clause::Let(_, value) if is_own(*value)));
                lowerer.clauses(&Vec::from_iter(names.cloned()), None, &mut |_, _, _| {})?;
                for &condition in self.conditions.iter().filter(|it| is_own(it.0)) {
                    truth(lowerer, condition).map(|holds| lowerer.restrict(holds))?;
                }
                let key = lowerer.expr(self.keys[usize::from(is_target)])?;
                Ok((lowerer.graph.and(lowerer.mask, key.defined), key.node))
            })?;
            lowerer.emit(0, lowerer.mask, [has_key, key].into_iter().chain(row.iter().map(|value| value.node)));
            Ok(())
        })?;
        let mut row = Vec::new();
        Context { given, ..model.context() }.run(&program, &[], &mut |batch: &Batch| {
            batch.for_each(|lane| {
                row.clear();
                row.extend((2..batch.width()).map(|column| batch.column(column)[lane]));
                visit((batch.column(0)[lane] != 0).then(|| batch.column(1)[lane]), &row);
            })
        })
    }
}
