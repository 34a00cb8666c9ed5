//! The repair dependence graph: which constraint's repair can violate which constraint.
//!
//! It takes an edit to do what it is for: the write that removes a tuple does not add one to the same relation, and
//! an external constraint does not change the model that dictates it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use spec_lang::Spec;
use spec_lang::typed::{
    Bytes, Clause, Constraint, ConstraintId, Demand, Expr, FieldId, Moment, PoolId, Query, Script, Source, Statement,
    Target,
};

use super::influence::{Event, Events, Influence, Way};
use super::storage::Storage;

/// A repair of `from` does `repair`, which leads to `cause`, which can violate `to`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: ConstraintId,
    pub to: ConstraintId,
    pub repair: Event,
    pub cause: Event,
}

impl Edge {
    /// A finite model can shrink only so often.
    pub fn only_shrinks(&self) -> bool {
        matches!((self.repair, self.cause), (Event::Lose(_), Event::Lose(_)))
    }
}

/// For each change to the model, the events that can bring it about.
type Causes = BTreeMap<Event, Events>;

pub struct Dependence<'a> {
    spec: &'a Spec,
    storage: &'a Storage,
    causes: Causes,
    /// The same, but only what a repair would do on purpose.
    means: Causes,
    /// The reverse of `causes`.
    effects: Causes,
}

impl<'a> Dependence<'a> {
    pub fn of(spec: &'a Spec, storage: &'a Storage) -> Self {
        let (causes, mut means, mut effects) = (causes(spec, true), causes(spec, false), Causes::new());
        for (&effect, causes) in &causes {
            causes.iter().for_each(|&cause| _ = effects.entry(cause).or_default().insert(effect));
        }
        let mut scripted = Causes::new();
        for recipe in &spec.recipes {
            let edit = if recipe.insert { Event::Gain(recipe.relation) } else { Event::Lose(recipe.relation) };
            scripted.entry(edit).or_default().extend(writes(spec, [&recipe.script]));
            scripted.entry(edit.opposite().expect("it is an edit")).or_default();
        }
        // A relation with recipes is edited in no other way.
        means.extend(scripted);
        Self { spec, storage, causes, means, effects }
    }

    /// The constraints that a check evaluates.
    pub fn constraints(&self) -> impl Iterator<Item = (ConstraintId, &'a Constraint)> + use<'a> {
        self.spec.constraints.iter().filter(|(_, constraint)| constraint.moment == Moment::Check)
    }

    /// Some events, and all that can bring them about.
    pub fn behind(&self, events: Events) -> Events {
        closure(events, &self.causes, &Events::new())
    }

    /// What a repair of a constraint may set out to do.
    pub fn repairs(&self, constraint: &Constraint) -> Events {
        let spec = self.spec;
        let (mut influence, mut scripts) = (Influence::new(spec, false), Vec::from_iter(&constraint.fallbacks));
        match &constraint.demand {
            _ if !constraint.is_repaired() => return Events::new(),
            _ if !constraint.mends.is_empty() => return writes(spec, constraint.mends.iter().map(|it| &it.script)),
            Demand::Equals { place, .. } => return [Event::Write(place.field)].into(),
            Demand::Copies { place, .. } => return [Event::Write(place.field)].into(),
            Demand::Holds(holds) => _ = influence.value(*holds, Way::Up),
            Demand::Unique { key, fresh } => {
                influence.key(key);
                scripts.extend(fresh.iter().map(|(_, script)| script));
            }
        }
        let suggestions = spec.suggestions.iter().filter(|it| subject(&it.query) == subject(&constraint.query));
        let mut repairs = influence.rows(&constraint.query, Way::Down).events();
        repairs.extend(writes(spec, scripts.into_iter().chain(suggestions.map(|it| &it.script))));
        repairs.retain(|&repair| self.is_possible(repair));
        repairs
    }

    /// The fields that a repair of a constraint may write.
    #[cfg(feature = "smt")]
    pub fn written(&self, constraint: &Constraint) -> Vec<FieldId> {
        let steps = closure(self.repairs(constraint), &self.means, &Events::new());
        steps.into_iter().filter_map(|step| if let Event::Write(field) = step { Some(field) } else { None }).collect()
    }

    pub fn by_name(&self, edges: &[Edge]) -> Vec<(String, String)> {
        let name = |id| self.spec.constraints[id].name.clone();
        BTreeSet::from_iter(edges.iter().map(|edge| (name(edge.from), name(edge.to)))).into_iter().collect()
    }

    /// Whether there is a field to write for it, or an external constraint that writes it down.
    fn is_possible(&self, repair: Event) -> bool {
        let is_written_down = |edit| {
            let mut externals = self.constraints().filter(|(_, it)| it.demand.is_external());
            externals
                .any(|(_, it)| Influence::new(self.spec, false).rows(&it.query, Way::Either).events().contains(edit))
        };
        let steps = closure([repair].into(), &self.means, &Events::new());
        let is_write = |step: &Event| matches!(*step, Event::Write(field) if !self.spec.fields[field].is_fixed);
        steps.iter().any(is_write) || repair.opposite().is_some() && is_written_down(&repair)
    }

    /// What can make a row of a constraint fail, and the fields that it reads at more than one place.
    pub fn hazards(&self, constraint: &Constraint) -> (Events, HashSet<FieldId>) {
        let mut influence = Influence::new(self.spec, true);
        match &constraint.demand {
            Demand::Holds(holds) => influence.value(*holds, Way::Down),
            Demand::Unique { key, .. } => influence.key(key),
            Demand::Equals { place, value, .. } => {
                place.pieces.iter().for_each(|piece| _ = influence.values(&[piece.address, piece.bit]));
                influence.values(&[*value])
            }
            Demand::Copies { place, value, .. } => match value {
                Bytes::Stored(original) => influence.bytes(*original).values(&[place.address]),
                Bytes::Literal(_) => influence.values(&[place.address]),
            },
        };
        let (mut events, mut loads) = influence.rows(&constraint.query, Way::Up).events_and_loads();
        loads.sort();
        loads.dedup();
        let fields = loads
            .iter()
            .filter_map(|&it| if let Expr::Load(it) = &self.spec.exprs[it] { Some(it.field) } else { None });
        let (mut once, own) = (HashSet::new(), dictated(constraint));
        let twice = fields.filter(|&field| Some(field) == own || !once.insert(field)).collect();
        events.extend(own.map(Event::Write));
        (events, twice)
    }

    /// At most one for each pair of constraints: one that does more than shrink the model, if there is any.
    pub fn edges(&self) -> Vec<Edge> {
        let hazards = Vec::from_iter(self.constraints().map(|(id, it)| (id, it, self.hazards(it))));
        let mut endangered = BTreeMap::<Event, Vec<usize>>::new();
        for (index, (_, _, (events, _))) in hazards.iter().enumerate() {
            events.iter().for_each(|&event| endangered.entry(event).or_default().push(index));
        }
        let mut edges = Vec::new();
        for (from, constraint, (own_hazards, twice)) in &hazards {
            let kept = if constraint.demand.is_external() { self.behind(own_hazards.clone()) } else { Events::new() };
            let kept =
                Events::from_iter(kept.into_iter().flat_map(|it| it.opposite().map(|other| [it, other])).flatten());
            let mut found = BTreeMap::<usize, Edge>::new();
            for (repair, causes) in self.consequences(self.repairs(constraint), &kept) {
                for (cause, index) in causes
                    .iter()
                    .flat_map(|it| endangered.get(it).into_iter().flatten().map(move |&index| (*it, index)))
                {
                    let (to, target, (_, reads_own)) = &hazards[index];
                    let is_harmless = match cause {
                        // Whether two external constraints write one place is a question of its own.
                        Event::Write(field) if constraint.demand.is_external() && dictated(target) == Some(field) => {
                            !reads_own.contains(&field) || to == from && !has_loop(constraint)
                        }
                        Event::Write(field) => to == from && !(twice.contains(&field) && has_loop(constraint)),
                        edit => to == from && edit == repair,
                    };
                    let edge = Edge { from: *from, to: *to, repair, cause };
                    if !is_harmless && found.get(&index).is_none_or(|it| it.only_shrinks() && !edge.only_shrinks()) {
                        found.insert(index, edge);
                    }
                }
            }
            edges.extend(found.into_values());
        }
        edges
    }

    /// What each repair leads to, except for the edits in `kept`.
    fn consequences(&self, repairs: Events, kept: &Events) -> Vec<(Event, Events)> {
        let mut reached = kept.clone();
        let mut follow = |repair: Event| {
            let mut steps = closure([repair].into(), &self.means, &Events::new());
            let undone = Events::from_iter(steps.iter().filter_map(|step| step.opposite()));
            steps.extend(Vec::from_iter(steps.iter().flat_map(|&step| self.overlapping(step))));
            if repair.opposite().is_some() {
                return closure(steps, &self.effects, &(&undone | kept));
            }
            // Plain writes are all alike, so what one has led to need not be followed again.
            let led_to = closure(&steps - &reached, &self.effects, &reached);
            reached.extend(&led_to);
            led_to
        };
        repairs.into_iter().map(|repair| (repair, follow(repair))).collect()
    }

    /// The writes that one may amount to, itself among them.
    pub fn overlapping(&self, event: Event) -> Vec<Event> {
        let (Event::Write(field), Storage { shares, loose }) = (event, self.storage) else { return Vec::new() };
        match loose.contains(&field) {
            true => shares.iter().map(|(other, _)| Event::Write(other)).collect(),
            false => shares[field].iter().chain(loose).map(|&other| Event::Write(other)).collect(),
        }
    }
}

/// The field that an external constraint writes.
pub fn dictated(constraint: &Constraint) -> Option<FieldId> {
    match &constraint.demand {
        Demand::Equals { place, .. } => Some(place.field),
        Demand::Copies { place, .. } => Some(place.field),
        _ => None,
    }
}

fn subject(query: &Query) -> Option<&Source> {
    query.clauses.iter().find_map(|clause| if let Clause::For(_, source) = clause { Some(source) } else { None })
}

fn has_loop(constraint: &Constraint) -> bool {
    subject(&constraint.query).is_some()
}

fn causes(spec: &Spec, sees_constants: bool) -> Causes {
    let mut causes = Causes::new();
    let mut add = |relation, way, events: Events| {
        let edit = if way == Way::Up { Event::Gain(relation) } else { Event::Lose(relation) };
        causes.entry(edit).or_default().extend(events);
    };
    for way in [Way::Up, Way::Down] {
        for (_, rule) in spec.rules.iter() {
            let mut influence = Influence::new(spec, sees_constants);
            influence.values(&rule.head).rows(&rule.query, way);
            match rule.target {
                Target::Relation(relation) => add(relation, way, influence.events()),
                Target::Walk(walk) => {
                    let walk = &spec.walks[walk];
                    add(walk.visited, way, influence.values(&[walk.step, walk.until]).events());
                }
            }
        }
        for (repeats, set) in spec.relations.iter().filter_map(|(id, relation)| Some((id, relation.repeats?))) {
            add(repeats, way, [if way == Way::Up { Event::Gain(set) } else { Event::Lose(set) }].into());
        }
    }
    causes
}

fn closure(mut events: Events, links: &Causes, blocked: &Events) -> Events {
    let mut pending = Vec::from_iter(events.iter().copied());
    while let Some(event) = pending.pop() {
        let next = links.get(&event).into_iter().flatten().copied();
        pending.extend(next.filter(|next| !blocked.contains(next) && events.insert(*next)));
    }
    events
}

/// The fields that scripts write, with the pools that they make grow.
fn writes<'s>(spec: &'s Spec, scripts: impl IntoIterator<Item = &'s Script>) -> Events {
    let mut pending = Vec::from_iter(scripts.into_iter().flat_map(|script| Statement::within(&script.body)));
    let (mut fields, mut pools) = (Vec::new(), HashSet::<PoolId>::new());
    while let Some(statement) = pending.pop() {
        match statement {
            Statement::Assign(place, _) => fields.push(Event::Write(place.field)),
            Statement::Write(place, _) | Statement::Fill(place, _) => fields.push(Event::Write(place.field)),
            Statement::Solve(equation) => {
                let read = Influence::new(spec, false).values(&[*equation]).events();
                fields.extend(read.into_iter().filter(|event| event.opposite().is_none()));
            }
            Statement::Take(_, pool, _) if pools.insert(*pool) => {
                pending.extend(spec.pools[*pool].grow.iter().flat_map(|(_, body)| Statement::within(body)));
            }
            Statement::Take(..) | Statement::Let(..) | Statement::Give(_) | Statement::Resize(_) => {}
            Statement::AppendPacked { .. } | Statement::AppendReplaced(_) => {}
            Statement::Advise(_) | Statement::If(..) | Statement::For(..) | Statement::Ranked(..) => {}
        }
    }
    fields.into_iter().collect()
}
