//! From a spec to the jobs and steps of a ledger.

use spec_lang::typed::{Aggregate, Column, Demand, ExprId, Moment, RelationId, RuleId, Stratum, Target, WalkId};

use super::keys::Shape;
use super::ledger::{Job, Ledger, Step, Surroundings, UNPINNED};
use super::links::Role;
use super::members::Members;
use super::ranks::MOST_TABLES;
use super::slots::MOST_SLOTS;
use super::store::{KeysId, Recursion, Store};
use super::tally::Tally;
use super::task::{Goal, Task};
use super::touch::Layout;
use super::trails::Trails;
use crate::Error;
use crate::analysis::{Origin, Tallied, recursive_atoms};
use crate::check::{require, verify_identity};
use crate::model::{Inquiry, Model, Setting};

/// Slots that are cheap whatever the size of the memory.
const FREE_SLOTS: u64 = 1 << 16;

pub struct Compiler<'a> {
    pub model: &'a Model<'a>,
    pub store: Store,
    pub jobs: Vec<Job>,
    pub steps: Vec<Step>,
    origins: Vec<Origin>,
    pub regions_move: bool,
    pub reads_image_size: bool,
    /// The expressions that programs have asked to have kept, and whether each has its steps yet.
    pub tallies: Vec<ExprId>,
    tallied: Vec<bool>,
    /// The keys of the one number 0.
    pub zero: KeysId,
    /// Those of other ranges of units. They never have a hashed id.
    numbers: Vec<KeysId>,
    bytes: u64,
}

/// A ledger in which everything is pending.
pub fn compile(around: Surroundings, have_regions_moved: bool) -> Result<Ledger, Error> {
    let Surroundings { spec, memory, options } = around;
    if spec.constraints.iter().any(|(_, it)| matches!(it.moment, Moment::Patch(_))) {
        return Err(Error::Budget("patches"));
    }
    let memo = &Default::default();
    let mut model = Model::new(Setting { spec, options, memo }, memory);
    verify_identity(&mut model)?;
    require(&mut model, &spec.requirements)?;

    let (mut store, bytes) = (Store { flaws: vec![0], ..Store::default() }, model.meter.bytes);
    let zero = store.keys_for(&[Shape::range(0, 1)]);
    let mut layout = Layout::of(memory, have_regions_moved);
    let mut compiler = Compiler {
        model: &model,
        store,
        jobs: Vec::new(),
        steps: Vec::new(),
        origins: Vec::new(),
        regions_move: layout.regions_move(),
        reads_image_size: false,
        tallies: Vec::new(),
        tallied: Vec::new(),
        zero,
        numbers: Vec::new(),
        bytes,
    };
    compiler.tables()?;
    compiler.pins()?;
    spec.strata.iter().try_for_each(|stratum| compiler.stratum(stratum))?;
    compiler.constraints()?;

    layout.end = layout.end.filter(|_| compiler.reads_image_size);
    let Compiler { store, jobs, steps, origins, tallies, tallied, regions_move, .. } = compiler;
    let totals = tallies.into_iter().zip(0..tallied.len()).filter(|it| tallied[it.1]).collect();
    let (inquiry, consts) = (Inquiry { totals, regions_move, ..Inquiry::default() }, model.consts.clone());
    let most_work = bytes.saturating_mul(16).saturating_add(1 << 24).min(model.meter.work);
    let most_links = bytes.saturating_mul(2).saturating_add(1 << 22) as usize;
    Ok(Ledger {
        layout,
        store,
        jobs,
        steps,
        finished: 0,
        origins,
        inquiry,
        consts,
        most_work,
        most_links,
        buffers: Default::default(),
    })
}

impl<'a> Compiler<'a> {
    /// The most slots that a guess at a shape may take.
    fn most_slots(&self) -> u64 {
        (self.bytes / 4).clamp(FREE_SLOTS, MOST_SLOTS as u64)
    }

    /// The numbers `low..=high`, if they are few enough for each to have a slot.
    pub fn narrow(&self, low: i64, high: i64) -> Option<Shape> {
        (low <= high && high.abs_diff(low) < self.most_slots())
            .then(|| Shape::range(low, high.abs_diff(low) as u32 + 1))
    }

    /// As many numbers of a range as may have slots.
    pub fn first_of(&self, start: i64, end: i64) -> Shape {
        Shape::range(start, end.max(start).abs_diff(start).min(self.most_slots()) as u32)
    }

    /// Records are expected to make an array in the largest region.
    pub fn records(&self, size: i64) -> Shape {
        let largest = self.model.memory.regions().iter().max_by_key(|region| region.end - region.start);
        let (region, stride) = (largest.cloned().unwrap_or_default(), size.clamp(1, u32::MAX.into()) as u32);
        let len = Some((region.end - region.start) / u64::from(stride) + 1).filter(|&len| len <= self.most_slots());
        Shape { start: region.start as i64, stride, len: len.unwrap_or(0) as u32, is_record: true }
    }

    fn shape(&self, column: Column) -> Result<Shape, Error> {
        Ok(match column {
            Column::Int => Shape::default(),
            Column::Range(start, end) => {
                let bounds = self.model.constant(start)?.zip(self.model.constant(end)?);
                bounds.map_or_else(Shape::default, |(start, end)| self.first_of(start, end))
            }
            Column::Record(size) => self.records(self.model.constant(size)?.unwrap_or(1)),
        })
    }

    /// A range in which every number has a slot.
    fn whole(&self, start: ExprId, end: ExprId) -> Result<Shape, Error> {
        let (start, end) = self.model.constant(start)?.zip(self.model.constant(end)?).unwrap_or_default();
        let len = end.max(start).abs_diff(start);
        if len > self.bytes.saturating_mul(8).clamp(FREE_SLOTS, MOST_SLOTS as u64) {
            return Err(Error::Budget("too long a range"));
        }
        Ok(Shape::range(start, len as u32))
    }

    /// Equal ranges have the same keys, so that their tasks can be fused.
    pub fn numbers(&mut self, start: ExprId, end: ExprId) -> Result<KeysId, Error> {
        let shape = self.whole(start, end)?;
        let known = self.numbers.iter().copied().find(|&keys| self.store.keys[keys].shape() == shape);
        let keys = known.unwrap_or_else(|| self.store.keys_for(&[shape]));
        self.numbers.push(keys);
        Ok(keys)
    }

    fn tables(&mut self) -> Result<(), Error> {
        let spec = self.model.spec;
        for (_, relation) in spec.relations.iter() {
            let columns = match relation.walk.map(|walk| spec.walks[walk].domain) {
                Some((start, end)) => vec![self.whole(start, end)?],
                None => relation.columns.iter().map(|&column| self.shape(column)).collect::<Result<_, _>>()?,
            };
            self.store.add_table(columns);
        }
        for (id, relation) in spec.relations.iter() {
            if let Some(base) = relation.repeats {
                (self.store.tables[id].keys, self.store.tables[base].repeats) =
                    (self.store.tables[base].keys, Some(id));
            }
        }
        for (_, walk) in spec.walks.iter() {
            let (key, recursion) = (self.shape(walk.key)?, self.recursion(&[walk.visited]));
            self.store.recursions[recursion].ranks.changed = Some(Vec::new());
            let (nodes, keys) = (self.store.tables[walk.visited].keys, self.store.keys_for(&[key]));
            self.store.trails.push(Trails::new(walk.visited, recursion, nodes, keys));
        }
        Ok(())
    }

    fn recursion(&mut self, tables: &[RelationId]) -> usize {
        let (index, outgoing) = (self.store.recursions.len(), vec![Vec::new(); tables.len()]);
        self.store.recursions.push(Recursion { tables: tables.into(), outgoing, ..Recursion::default() });
        (0..).zip(tables).for_each(|(place, &table)| self.store.tables[table].recursion = Some((index, place)));
        index
    }

    /// Programs are specialised to the constants, and mean nothing without the preconditions.
    fn pins(&mut self) -> Result<(), Error> {
        let spec = self.model.spec;
        let signatures = spec.format.iter().flat_map(|it| [it.signature].into_iter().chain(it.fallback));
        let exprs = (spec.consts.iter().map(|(_, constant)| constant.value))
            .chain(spec.requirements.iter().map(|requirement| requirement.holds))
            .chain(signatures.chain(spec.foreign.iter().map(|foreign| foreign.signature)));
        let pins = exprs.map(|expr| Ok((expr, self.model.constant(expr)?))).collect::<Result<Vec<_>, Error>>()?;
        self.task(&Task::new(&[], Vec::new(), Goal::Pins(&pins), Role::Flaw(UNPINNED)))?;
        self.steps.push(Step::Pinned);
        Ok(())
    }

    fn count(&mut self, origin: Origin) -> usize {
        self.origins.push(origin);
        self.store.flaws.push(0);
        self.origins.len()
    }

    fn stratum(&mut self, stratum: &Stratum) -> Result<(), Error> {
        let (spec, first) = (self.model.spec, self.steps.len());
        let is_linear = |&rule: &RuleId| recursive_atoms(spec, stratum, &spec.rules[rule]).len() <= 1;
        let is_tangled = stratum.relations.len() > MOST_TABLES || !stratum.rules.iter().all(is_linear);
        if stratum.recursive && !stratum.walks.is_empty() {
            return Err(Error::Budget("a walk whose keys depend on its nodes"));
        } else if is_tangled {
            stratum.relations.iter().for_each(|&relation| self.store.tables[relation].doubted = Some(Vec::new()));
        } else if stratum.recursive {
            self.recursion(&stratum.relations);
        }
        // The rules that take a recursion further run for the same units at the same time.
        let tasks = stratum.rules.iter().map(|&rule| self.rule(stratum, rule));
        let (onward, others): (Vec<_>, Vec<_>) = tasks.partition(Task::is_recursive);
        others.iter().try_for_each(|task| self.task(task))?;
        self.tasks(&onward)?;
        if is_tangled {
            self.steps.push(Step::Untangle { tangle: self.store.tangles.len(), first });
            self.store.tangles.push(stratum.relations.clone());
        }
        for &walk in &stratum.walks {
            self.task(&Task::new(&[], Vec::new(), Goal::Step(walk), Role::End(walk)))?;
        }
        let of_rules = stratum.relations.iter().filter(|&&it| spec.relations[it].walk.is_none());
        let mut recursions = Vec::from_iter(of_rules.filter_map(|&it| self.store.tables[it].recursion));
        recursions.dedup_by_key(|(recursion, _)| *recursion);
        self.steps.extend(recursions.into_iter().map(|(recursion, _)| Step::Recur(recursion)));
        self.steps.extend(stratum.walks.iter().copied().map(Step::Walk));
        // A set's repeats are known after the set.
        let mut relations = stratum.relations.clone();
        relations.sort_by_key(|&relation| self.store.tables[relation].repeats.is_none());
        self.steps.extend(relations.into_iter().map(Step::Commit));
        Ok(())
    }

    fn rule(&mut self, stratum: &Stratum, id: RuleId) -> Task<'a> {
        let (spec, blame) = (self.model.spec, Role::Flaw(self.count(Origin::Rule(id))));
        let rule = &spec.rules[id];
        let (role, atom) = match (rule.target, recursive_atoms(spec, stratum, rule).as_slice()) {
            (Target::Walk(walk), _) => (Role::Start(walk), None),
            (Target::Relation(to), [atom])
                if let (Target::Relation(from), None) = (atom.over, &self.table(to).doubted) =>
            {
                (Role::Recur(from, to), Some(atom.clause))
            }
            (Target::Relation(to), _) => (Role::Derive(to), None),
        };
        Task::new(&rule.query.clauses, rule.head.clone(), Goal::Give(role), blame).with(atom, None)
    }

    fn constraints(&mut self) -> Result<(), Error> {
        let mut tasks = Vec::new();
        for (id, constraint) in self.model.spec.constraints.iter().filter(|(_, it)| it.moment == Moment::Check) {
            let place = self.count(Origin::Constraint(id));
            let task = |head, goal| Task::new(&constraint.query.clauses, head, goal, Role::Flaw(place));
            match &constraint.demand {
                Demand::Unique { key, .. } => self.task(&task(Vec::new(), Goal::Unique(key, Role::Unique(place))))?,
                demand => tasks.push(task(Vec::from_iter(demand.holds()), Goal::Holds)),
            }
        }
        self.tasks(&tasks)
    }

    /// Makes room for the tallies that programs have asked for.
    pub fn reserve_tallies(&mut self) {
        while let Some(&expr) = self.tallies.get(self.store.tallies.len()) {
            let (kind, groups) = match Tallied::of(self.model.spec, expr) {
                Some(Tallied::Rows { kind, group: Some(_), .. }) => (kind, self.store.keys_for(&[Shape::default()])),
                Some(Tallied::Rows { kind, .. }) => (kind, self.zero),
                _ => (Aggregate::Sum, self.zero),
            };
            self.store.tallies.push(Tally::new(kind, groups));
            self.tallied.push(false);
        }
    }

    /// Adds the steps of a tally, unless it has them. A value that is no aggregate is the sum of itself.
    pub fn tally(&mut self, index: usize) -> Result<(), Error> {
        if std::mem::replace(&mut self.tallied[index], true) {
            return Ok(());
        }
        let expr = self.tallies[index];
        let (clauses, value, group) = match Tallied::of(self.model.spec, expr) {
            Some(Tallied::Rows { query, value, group, .. }) => (query.clauses.as_slice(), value, group),
            _ => (&[][..], expr, None),
        };
        self.task(&Task::new(clauses, vec![value], Goal::Term(index), Role::Unreadable(index)).with(None, group))?;
        self.steps.push(Step::Publish(index));
        Ok(())
    }

    pub fn table(&self, relation: RelationId) -> &Members {
        &self.store.tables[relation]
    }

    pub fn walk_keys(&self, walk: WalkId) -> KeysId {
        self.store.trails[walk].keys
    }
}
