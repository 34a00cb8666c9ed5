//! Every image of one size at once: its bytes are unknowns, and its model and its verdict are terms over them.

mod expression;
mod memory;
mod model;
mod paths;
mod rows;
mod script;
mod walks;

use std::collections::{BTreeMap, HashMap};

use repair_engine::smt::{Number, Truth, Value};
use spec_lang::Spec;
use spec_lang::typed::{Constraint, Demand, ExprId, KeyPart, Moment, RelationId, Table, VarId, WalkId};

pub use self::memory::Memory;
use self::rows::Row;
use self::walks::Trail;
use super::Bound;

/// How many terms one world may be built from. Beyond this, no solver would finish.
const FUEL: usize = 400_000;

/// What keeps a spec from being put to the solver.
#[derive(Clone, Copy, Debug)]
pub struct Obstacle(pub &'static str);

pub type Built<T> = Result<T, Obstacle>;

/// The variables in scope. A later entry hides an earlier one.
pub type Env = Vec<(VarId, Value)>;

pub struct World<'a> {
    spec: &'a Spec,
    bound: Bound,
    pub memory: Memory,
    consts: Vec<Value>,
    /// For each tuple that a relation might have, whether it does.
    relations: Table<RelationId, BTreeMap<Vec<i64>, Truth>>,
    /// In their place, tuples of terms, of which no two that it has are equal.
    paths: Table<RelationId, Vec<(Truth, Vec<Number>)>>,
    walks: Table<WalkId, Vec<Trail>>,
    /// The cases in which a loop or a set goes beyond the bound, so that the terms are not to be trusted.
    beyond: Vec<Truth>,
    /// Whether the terms would be others for an image of another size.
    pub depends_on_size: bool,
    /// Whether the signature matches and the requirements hold.
    pub admitted: Truth,
    /// Whether no rule reads anything undefined.
    pub readable: Truth,
    known: HashMap<(ExprId, Vec<Value>), Value>,
    fuel: usize,
}

/// One row that a constraint might have.
pub struct Case {
    pub env: Env,
    /// Whether it has the row.
    pub present: Truth,
    /// Whether the row is there and violates it, or cannot be read.
    pub fails: Truth,
}

impl<'a> World<'a> {
    pub fn new(spec: &'a Spec, bound: Bound, memory: Memory) -> Built<Self> {
        if !spec.heaps.is_empty() {
            return Err(Obstacle("it has a heap"));
        } else if spec.constraints.iter().any(|(_, it)| matches!(it.moment, Moment::Patch(_))) {
            return Err(Obstacle("it has patches"));
        }
        let mut world = Self {
            spec,
            bound,
            memory,
            consts: Vec::new(),
            relations: spec.relations.map(|_, _| BTreeMap::new()),
            paths: spec.relations.map(|_, _| Vec::new()),
            walks: spec.walks.map(|_, _| Vec::new()),
            beyond: Vec::new(),
            depends_on_size: false,
            admitted: Truth::TRUE,
            readable: Truth::TRUE,
            known: HashMap::new(),
            fuel: FUEL,
        };
        for (_, constant) in spec.consts.iter() {
            let value = world.value(constant.value, &Env::new())?;
            world.consts.push(value);
        }
        world.memory.freeze_what_was_read();
        world.admitted = world.admission()?;
        spec.strata.iter().try_for_each(|stratum| world.fill(stratum))?;
        Ok(world)
    }

    fn admission(&mut self) -> Built<Truth> {
        let (spec, mut parts) = (self.spec, Vec::new());
        let mut holds = |expr| self.value(expr, &Env::new()).map(|value| value.is_true());
        if let Some(format) = &spec.format {
            let foreign = spec.foreign.iter().map(|it| holds(it.signature)).collect::<Built<Vec<_>>>()?;
            let fallback = format.fallback.map_or(Ok(Truth::FALSE), &mut holds)?;
            parts.push(&holds(format.signature)? | &(&fallback & &!&Truth::any(foreign)));
        }
        for requirement in &spec.requirements {
            parts.push(holds(requirement.holds)?);
        }
        Ok(Truth::all(parts))
    }

    /// Whether everything that has been worked out so far stays within the bound.
    pub fn is_within(&self) -> Truth {
        !&Truth::any(self.beyond.iter().cloned())
    }

    fn spend(&mut self, terms: usize) -> Built<()> {
        self.fuel = self.fuel.checked_sub(terms).ok_or(Obstacle("it is too large to spell out at this size"))?;
        Ok(())
    }

    pub fn cases(&mut self, constraint: &Constraint) -> Built<Vec<Case>> {
        let (mut cases, mut keys) = (Vec::new(), Vec::<(Truth, Vec<Value>)>::new());
        for Row { env, present, unreadable } in self.rows(&constraint.query, &Env::new())? {
            let passes = match &constraint.demand {
                _ if present == Truth::FALSE => Truth::TRUE,
                Demand::Holds(holds) | Demand::Equals { holds, .. } | Demand::Copies { holds, .. } => {
                    self.value(*holds, &env)?.is_true()
                }
                Demand::Unique { key, .. } => {
                    let key = self.key(key, &env)?;
                    self.spend(keys.len() * key.len())?;
                    let is_same = |(there, other): &(Truth, Vec<Value>)| {
                        let parts = key.iter().zip(other).map(|(a, b)| a.number.equals(&b.number));
                        Truth::all(parts.chain([there.clone(), Truth::Known(key.len() == other.len())]))
                    };
                    let defined = Truth::all(key.iter().map(|part| part.defined.clone()));
                    let passes = &defined & &!&Truth::any(keys.iter().map(is_same));
                    keys.push((&present & &defined, key));
                    passes
                }
            };
            cases.push(Case { env, fails: &unreadable | &(&present & &!&passes), present });
        }
        Ok(cases)
    }

    fn key(&mut self, key: &[KeyPart], env: &Env) -> Built<Vec<Value>> {
        let mut values = Vec::new();
        for part in key {
            match *part {
                KeyPart::Int(expr) => values.push(self.value(expr, env)?),
                KeyPart::Bytes(stored) => {
                    let (len, bytes) = self.stored(stored, env)?;
                    values.extend([len].into_iter().chain(bytes.into_iter().map(Value::from)));
                }
            }
        }
        Ok(values)
    }
}
