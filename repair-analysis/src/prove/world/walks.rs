//! Walks, unrolled: all keys claim their first nodes in ascending order, and then each runs to its end.

use std::collections::BTreeMap;

use repair_engine::smt::{Number, Truth, Value};
use spec_lang::typed::{Column, WalkEnd, WalkFact, WalkId};

use super::model::add;
use super::{Built, Env, World};

pub struct Trail {
    key: i64,
    /// For each position, whether the walk gets that far, and the node there.
    nodes: Vec<(Truth, Number)>,
    end: Number,
}

impl Trail {
    fn end_at(&mut self, when: &Truth, end: WalkEnd) {
        self.end = Number::choose(when, &(end as i64).into(), &self.end);
    }

    fn has(&self, node: &Number) -> Truth {
        Truth::any(self.nodes.iter().map(|(is_there, it)| is_there & &it.equals(node)))
    }
}

impl World<'_> {
    pub(super) fn walk(&mut self, id: WalkId, starts: Vec<(Truth, Vec<Number>)>) -> Built<()> {
        let (walk, mut firsts) = (&self.spec.walks[id], BTreeMap::<i64, Value>::new());
        for (fires, head) in starts {
            for (key, is_it) in self.cases_of(&head[0], walk.key, &fires, true)? {
                let least = firsts.entry(key).or_insert_with(|| None.into());
                let wins = Truth::all([fires.clone(), is_it, &!&least.defined | &head[1].is_below(&least.number)]);
                *least = Value::choose(&wins, &head[1].clone().into(), least);
            }
        }
        let (domain, _) = self.values(&[walk.domain.0, walk.domain.1], &Env::new())?;
        let longest = domain[1].most.saturating_sub(domain[0].least).min(self.bound.rows);
        let (mut trails, mut visited) = (Vec::new(), BTreeMap::new());
        for (key, first) in firsts {
            let mut trail = Trail { key, nodes: Vec::new(), end: (WalkEnd::Stop as i64).into() };
            self.visit(id, &mut trail, &mut visited, &first.defined, first.number.into(), &domain)?;
            trails.push(trail);
        }
        for trail in &mut trails {
            for position in 0..longest {
                let (is_there, node) = trail.nodes[position as usize].clone();
                let mut env = vec![(walk.node, node.into())];
                env.extend(walk.own_key.map(|(var, _)| (var, Some(trail.key).into())));
                let until = self.value(walk.until, &env)?;
                let next = self.value(walk.step, &env)?.when(&until.defined);
                self.visit(id, trail, &mut visited, &(&is_there & &!&until.is_true()), next, &domain)?;
            }
            self.beyond.extend(trail.nodes.pop().map(|(is_there, _)| is_there));
        }
        (self.walks[id], self.relations[walk.visited]) = (trails, visited);
        Ok(())
    }

    fn visit(
        &mut self,
        id: WalkId,
        trail: &mut Trail,
        visited: &mut BTreeMap<Vec<i64>, Truth>,
        goes_on: &Truth,
        next: Value,
        domain: &[Number],
    ) -> Built<()> {
        let is_inside = &next.defined & &next.number.is_in(&domain[0], &domain[1]);
        let (arrives, (start, end)) = (goes_on & &is_inside, self.spec.walks[id].domain);
        let node = next.number.within(domain[0].least, domain[1].most.saturating_sub(1));
        let cases = self.cases_of(&node, Column::Range(start, end), &arrives, true)?;
        let is_taken = |(value, is_it): &(i64, Truth)| is_it & visited.get(&vec![*value]).unwrap_or(&Truth::FALSE);
        let (is_taken, is_own) = (Truth::any(cases.iter().map(is_taken)), trail.has(&node));
        trail.end_at(&(goes_on & &!&is_inside), WalkEnd::Bad);
        trail.end_at(&(&arrives & &is_taken), WalkEnd::Joined);
        trail.end_at(&(&arrives & &is_own), WalkEnd::Cycle);
        let is_there = &arrives & &!&is_taken;
        cases.iter().for_each(|(value, is_it)| add(visited, vec![*value], &(is_it & &is_there)));
        trail.nodes.push((is_there, node));
        Ok(())
    }

    /// The positions and nodes that a key might visit.
    pub(super) fn nodes_of(&self, walk: WalkId, key: &Number) -> Vec<(Truth, Vec<Number>)> {
        let of_trail = |trail: &Trail| {
            let is_it = key.equals(&trail.key.into());
            let row = |(position, (is_there, node)): (i64, &(Truth, Number))| {
                (&is_it & is_there, vec![position.into(), node.clone()])
            };
            Vec::from_iter((0..).zip(&trail.nodes).map(row))
        };
        self.walks[walk].iter().flat_map(of_trail).collect()
    }

    pub(super) fn fact(&mut self, walk: WalkId, fact: WalkFact, of: &Number) -> Built<Value> {
        self.spend(self.walks[walk].iter().map(|trail| trail.nodes.len()).sum())?;
        let mut result: Value = matches!(fact, WalkFact::Len | WalkFact::End).then_some(0).into();
        let mut unless = |when: Truth, number: Number| result = Value::choose(&when, &number.into(), &result);
        for trail in &self.walks[walk] {
            let is_key = of.equals(&trail.key.into());
            match fact {
                WalkFact::End => unless(is_key, trail.end.clone()),
                WalkFact::Owner => unless(trail.has(of), trail.key.into()),
                WalkFact::Len => {
                    (1..).zip(&trail.nodes).for_each(|(len, (it, _))| unless(&is_key & it, Number::from(len)))
                }
                WalkFact::Last => trail.nodes.iter().for_each(|(it, node)| unless(&is_key & it, node.clone())),
                WalkFact::Before => {
                    for [(_, before), (is_there, node)] in trail.nodes.array_windows() {
                        unless(is_there & &node.equals(of), before.clone());
                    }
                }
            }
        }
        Ok(result)
    }
}
