//! Sets and relations: for each tuple that a rule might give, whether it does.

use std::collections::BTreeMap;

use repair_engine::smt::{Number, Truth};
use spec_lang::typed::{Column, RelationId, Rule, Stratum, Target};

use super::{Built, Env, Obstacle, World};

/// A value with no more possibilities than these is spelled out in full, whatever its column is declared to hold.
const FEW: usize = 16;

/// The tuples that a rule might give, each with its condition.
type Heads = Vec<(Truth, Vec<Number>)>;

impl World<'_> {
    pub(super) fn fill(&mut self, stratum: &Stratum) -> Built<()> {
        let spec = self.spec;
        let rules = || stratum.rules.iter().map(|&rule| &spec.rules[rule]);
        if let Some(&walk) = stratum.walks.first() {
            if stratum.recursive {
                return Err(Obstacle("a walk's keys come from the walk itself"));
            }
            let starts = rules().map(|rule| self.fire(rule, true)).collect::<Built<Vec<_>>>()?;
            return self.walk(walk, starts.concat());
        }
        if let Some((relation, members)) = self.path_relation(stratum)? {
            return self.follow_paths(stratum, relation, members);
        }
        let repeats = stratum.relations.iter().copied().find(|&relation| spec.relations[relation].repeats.is_some());
        // A derivation passes each member once at most. The last pass shows whether that was enough.
        let mut passes = 0;
        while stratum.recursive && passes <= self.members(stratum) {
            rules().try_for_each(|rule| self.apply(rule, None, false))?;
            passes += 1;
        }
        let before = Vec::from_iter(stratum.relations.iter().map(|&relation| self.relations[relation].clone()));
        rules().try_for_each(|rule| self.apply(rule, repeats, true))?;
        for (&relation, before) in stratum.relations.iter().zip(before).filter(|_| stratum.recursive) {
            let is_new = |(tuple, has)| has & &!before.get(tuple).unwrap_or(&Truth::FALSE);
            self.beyond.extend(self.relations[relation].iter().map(is_new));
        }
        Ok(())
    }

    /// How many values the fullest first column of a stratum might hold.
    fn members(&self, stratum: &Stratum) -> usize {
        let firsts = |&relation| Vec::from_iter(self.relations[relation].keys()).chunk_by(|a, b| a[0] == b[0]).count();
        stratum.relations.iter().map(firsts).max().unwrap_or(0)
    }

    pub(super) fn fire(&mut self, rule: &Rule, is_last: bool) -> Built<Heads> {
        let (mut heads, mut unreadable) = (Vec::new(), Vec::new());
        for row in self.rows(&rule.query, &Env::new())? {
            unreadable.push(row.unreadable);
            if row.present != Truth::FALSE {
                let (head, defined) = self.values(&rule.head, &row.env)?;
                unreadable.push(&row.present & &!&defined);
                heads.push((&row.present & &defined, head));
            }
        }
        if is_last {
            self.readable = &self.readable & &!&Truth::any(unreadable);
        }
        Ok(heads)
    }

    fn apply(&mut self, rule: &Rule, repeats: Option<RelationId>, is_last: bool) -> Built<()> {
        let Target::Relation(relation) = rule.target else { return Ok(()) };
        for (fires, head) in self.fire(rule, is_last)? {
            let mut tuples = vec![(Vec::new(), fires.clone())];
            for (number, &column) in head.iter().zip(&self.spec.relations[relation].columns) {
                let cases = self.cases_of(number, column, &fires, is_last)?;
                self.spend(tuples.len() * cases.len())?;
                let longer = |(tuple, has): &(Vec<i64>, Truth)| {
                    Vec::from_iter(cases.iter().map(|(value, is_it)| ([&tuple[..], &[*value]].concat(), has & is_it)))
                };
                tuples = tuples.iter().flat_map(longer).collect();
            }
            for (tuple, has) in tuples {
                if let Some((repeats, earlier)) = repeats.zip(self.relations[relation].get(&tuple).cloned()) {
                    add(&mut self.relations[repeats], tuple.clone(), &(&earlier & &has));
                }
                add(&mut self.relations[relation], tuple, &has);
            }
        }
        self.known.retain(|(expr, _), _| !self.spec.exprs.traits(*expr).reads_model);
        Ok(())
    }

    /// The values that a number might have in a column. One just outside a declared range stands for all that are.
    pub(super) fn cases_of(
        &mut self,
        number: &Number,
        column: Column,
        when: &Truth,
        counts: bool,
    ) -> Built<Vec<(i64, Truth)>> {
        let (least, most) = match column {
            _ if number.values(i64::MIN, i64::MAX).nth(FEW).is_none() => (i64::MIN, i64::MAX),
            Column::Int => (0, self.size().max(self.bound.rows)),
            Column::Record(_) => (0, self.size()),
            Column::Range(start, end) => {
                let (ends, _) = self.values(&[start, end], &Env::new())?;
                let least = if ends[0].known().is_some() { ends[0].least } else { ends[0].least.max(0) };
                (least, ends[1].most.min(ends[1].least.max(least.saturating_add(self.bound.rows))))
            }
        };
        let mut cases = Vec::new();
        for value in number.values(least, most) {
            self.spend(1)?;
            cases.push((value, number.equals(&value.into())));
        }
        if counts && (number.least < least || number.most > most) {
            self.beyond.push(when & &!&Truth::any(cases.iter().map(|(_, is_it)| is_it.clone())));
        }
        Ok(cases)
    }

    pub(super) fn contains(&mut self, relation: RelationId, tuple: &[Number]) -> Built<Truth> {
        if !self.paths[relation].is_empty() {
            self.spend(self.paths[relation].len())?;
            let is_it = |(has, member): &(Truth, Vec<Number>)| {
                has & &Truth::all(member.iter().zip(tuple).map(|(a, b)| a.equals(b)))
            };
            return Ok(Truth::any(self.paths[relation].iter().map(is_it)));
        }
        if let Some(known) = tuple.iter().map(Number::known).collect::<Option<Vec<_>>>() {
            return Ok(self.relations[relation].get(&known).cloned().unwrap_or(Truth::FALSE));
        }
        self.spend(self.relations[relation].len())?;
        let is_it = |(member, has): (&Vec<i64>, &Truth)| {
            has & &Truth::all(member.iter().zip(tuple).map(|(&value, number)| number.equals(&value.into())))
        };
        Ok(Truth::any(self.relations[relation].iter().map(is_it)))
    }
}

pub fn add(relation: &mut BTreeMap<Vec<i64>, Truth>, tuple: Vec<i64>, when: &Truth) {
    if *when != Truth::FALSE {
        let has = relation.entry(tuple).or_insert(Truth::FALSE);
        *has = &*has | when;
    }
}
