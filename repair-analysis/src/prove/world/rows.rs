//! The rows that a query might have, each with the condition under which it does.

use repair_engine::smt::{Number, Truth, Value};
use spec_lang::typed::{BinaryOp, Clause, Pattern, Query, Source, Steps};

use super::{Built, Env, World};

pub struct Row {
    pub env: Env,
    pub present: Truth,
    /// Whether a clause is undefined on the way to it.
    pub unreadable: Truth,
}

/// The tuples that a source might have, and whether it is defined.
type Tuples = (Vec<(Truth, Vec<Number>)>, Truth);

impl World<'_> {
    pub(super) fn rows(&mut self, query: &Query, env: &Env) -> Built<Vec<Row>> {
        let (mut live, mut rows) = (vec![(env.clone(), Truth::TRUE)], Vec::new());
        for clause in &query.clauses {
            for (mut env, present) in std::mem::take(&mut live) {
                let defined = match *clause {
                    Clause::Let(var, value) => {
                        env.push((var, self.value(value, &env)?));
                        live.push((env, present));
                        continue;
                    }
                    Clause::Filter(test) => {
                        let test = self.value(test, &env)?;
                        live.push((env, &present & &test.is_true()));
                        test.defined
                    }
                    Clause::For(ref patterns, ref source) => self.bind(patterns, source, &env, &present, &mut live)?,
                };
                let unreadable = &present & &!&defined;
                rows.extend((unreadable != Truth::FALSE).then(|| Row {
                    env: Env::new(),
                    present: Truth::FALSE,
                    unreadable,
                }));
            }
            live.retain(|(_, present)| *present != Truth::FALSE);
        }
        Ok(live.into_iter().map(|(env, present)| Row { env, present, unreadable: Truth::FALSE }).chain(rows).collect())
    }

    /// Adds the rows of one `for` clause. Returns whether it is defined.
    fn bind(
        &mut self,
        patterns: &[Pattern],
        source: &Source,
        env: &Env,
        present: &Truth,
        rows: &mut Vec<(Env, Truth)>,
    ) -> Built<Truth> {
        let matched = patterns.iter().filter_map(|it| if let Pattern::Match(it) = it { Some(*it) } else { None });
        let ((wanted, is_known), (tuples, defined)) =
            (self.values(&Vec::from_iter(matched), env)?, self.tuples(source, env)?);
        let defined = &defined & &is_known;
        self.spend(tuples.len())?;
        for (has, tuple) in tuples {
            let (mut env, mut wanted, mut conditions) = (env.clone(), wanted.iter(), vec![present.clone(), has]);
            for (pattern, number) in patterns.iter().zip(tuple) {
                match pattern {
                    Pattern::Bind(var) => env.push((*var, number.into())),
                    Pattern::Match(_) => conditions.extend(wanted.next().map(|wanted| wanted.equals(&number))),
                }
            }
            rows.push((env, &defined & &Truth::all(conditions)));
        }
        Ok(defined)
    }

    fn tuples(&mut self, source: &Source, env: &Env) -> Built<Tuples> {
        Ok(match *source {
            Source::Range(start, end) => {
                let (ends, defined) = self.values(&[start, end], env)?;
                let (count, fits) = ends[1].apply(BinaryOp::Sub, &ends[0]);
                self.beyond.push(&defined & &!&fits);
                let count = Value { number: count, defined: defined.clone() };
                let row = |index: i64| (Number::from(index).is_below(&count.number), vec![ends[0].plus(&index.into())]);
                ((0..self.turns(&count)?).map(row).collect(), defined)
            }
            Source::Relation(relation) => {
                let row =
                    |(tuple, has): (&Vec<i64>, &Truth)| (has.clone(), tuple.iter().map(|&it| it.into()).collect());
                (self.relations[relation].iter().map(row).chain(self.paths[relation].clone()).collect(), Truth::TRUE)
            }
            Source::Walk(walk, key) => {
                let key = self.value(key, env)?;
                (self.nodes_of(walk, &key.number), key.defined)
            }
            Source::Steps(steps) => self.steps(steps, env)?,
        })
    }

    /// How many turns of a loop to spell out. One whose length varies is cut at the bound.
    pub(super) fn turns(&mut self, count: &Value) -> Built<i64> {
        let turns = count.number.most.min(self.bound.rows.max(count.number.least));
        self.beyond.push(&count.defined & &Number::from(turns).is_below(&count.number));
        self.spend(turns.max(0) as usize).map(|()| turns)
    }

    fn steps(&mut self, steps: Steps, env: &Env) -> Built<Tuples> {
        let (ends, defined) = self.values(&[steps.start, steps.end], env)?;
        let (mut at, mut tuples) = (ends[0].clone(), Vec::new());
        let mut goes_on = &defined & &at.is_below(&ends[1]);
        while goes_on != Truth::FALSE && (tuples.len() as i64) < self.bound.rows {
            at = at.within(i64::MIN, ends[1].most.saturating_sub(1));
            tuples.push((goes_on.clone(), vec![at.clone()]));
            let next = self.value(steps.next, &[&env[..], &[(steps.cursor, at.clone().into())]].concat())?;
            goes_on = Truth::all([goes_on, next.defined, at.is_below(&next.number), next.number.is_below(&ends[1])]);
            at = next.number;
        }
        self.beyond.push(goes_on);
        Ok((tuples, defined))
    }
}
