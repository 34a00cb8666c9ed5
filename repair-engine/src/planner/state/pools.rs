//! Supplies for repairs. An element must be free both in the original bytes and now: after a pointer is
//! damaged, a file's real blocks look free.

use foldhash::{HashMap, HashSet};
use spec_lang::Spec;
use spec_lang::typed::{PoolId, Table};

use super::{Op, State};
use crate::Error;
use crate::analysis::Env;

/// How many elements are fetched at first. Each further fetch takes four times as many.
const FIRST_FETCH: usize = 1024;

pub struct Pools {
    supplies: Table<PoolId, Supply>,
    /// The pool whose stock ran out since this was last cleared.
    pub ran_dry: Option<PoolId>,
    /// Whether the damage is repaired, so that what is free now is truly free.
    pub is_settled: bool,
    /// Pools that are growing, innermost last.
    growing: Vec<PoolId>,
}

#[derive(Default)]
struct Supply {
    /// What has been taken in this plan, in order.
    taken: Vec<i64>,
    used: HashSet<i64>,
    /// What growing has added. These need not have been free at first.
    given: Vec<i64>,
    /// This round's stock, and whether it is all there is.
    stock: Vec<i64>,
    complete: bool,
    /// Whether an element was in the stock of the original bytes, as far as that has been asked.
    was_free: HashMap<i64, bool>,
    /// Nothing before these is available.
    next_given: usize,
    next_stock: usize,
    /// This round's stock has no run of this length.
    too_long: Option<i64>,
    latest_run: Option<LatestRun>,
}

/// No run as long as this one starts before it, until something is given back that was taken earlier.
#[derive(Clone, Copy)]
struct LatestRun {
    len: i64,
    index: usize,
    taken_before: usize,
}

impl Pools {
    pub fn new(spec: &Spec) -> Self {
        Self {
            supplies: spec.pools.map(|_, _| Supply::default()),
            ran_dry: None,
            is_settled: false,
            growing: Vec::new(),
        }
    }

    pub fn start_round(&mut self, spec: &Spec) {
        for (id, _) in spec.pools.iter() {
            let supply = &mut self.supplies[id];
            (supply.stock, supply.complete, supply.next_stock, supply.too_long) = (Vec::new(), false, 0, None);
            supply.latest_run = None;
        }
    }

    pub fn redo(&mut self, op: &Op) {
        match *op {
            Op::Take(pool, element) => {
                self.supplies[pool].taken.push(element);
                self.supplies[pool].used.insert(element);
            }
            Op::Give(pool, element) => self.supplies[pool].given.push(element),
            _ => {}
        }
    }

    pub fn undo(&mut self, op: &Op) {
        match *op {
            Op::Take(pool, element) => {
                let supply = &mut self.supplies[pool];
                supply.taken.pop();
                supply.used.remove(&element);
                supply.latest_run.take_if(|run| supply.taken.len() < run.taken_before);
                for (list, next) in [(&supply.given, &mut supply.next_given), (&supply.stock, &mut supply.next_stock)] {
                    // What was taken last lies just behind the cursor, if it lies behind it at all.
                    let near = next.saturating_sub(64)..*next;
                    *next = near.clone().find(|&index| list[index] == element).unwrap_or(*next);
                }
            }
            Op::Give(pool, _) => {
                let supply = &mut self.supplies[pool];
                supply.given.pop();
                supply.next_given = supply.next_given.min(supply.given.len());
            }
            _ => {}
        }
    }

    pub fn growing(&self) -> Option<PoolId> {
        self.growing.last().copied()
    }
}

impl State<'_, '_, '_> {
    pub fn take(&mut self, id: PoolId) -> Result<Option<i64>, Error> {
        self.take_growing(id, 1, |state| state.available(id))
    }

    /// Takes consecutive numbers, and returns the least.
    pub fn take_run(&mut self, id: PoolId, count: i64) -> Result<Option<i64>, Error> {
        if count > 0 { self.take_growing(id, count, |state| state.available_run(id, count)) } else { Ok(None) }
    }

    /// Grows the pool until `find` gives the first of `count` elements.
    fn take_growing(
        &mut self,
        id: PoolId,
        count: i64,
        find: impl Fn(&mut Self) -> Result<Option<i64>, Error>,
    ) -> Result<Option<i64>, Error> {
        let mut first = find(self)?;
        // Growing may give only what is used up already, when two pools share a stock.
        while let (None, Some((previous, body))) = (first, &self.spec.pools[id].grow) {
            let mut env = Env::default();
            env.set(*previous, self.pools.supplies[id].taken.last().copied());
            let given = self.pools.supplies[id].given.len();
            self.pools.growing.push(id);
            let grown = self.execute(body, &mut env);
            self.pools.growing.pop();
            if !grown? || self.pools.supplies[id].given.len() == given {
                break;
            }
            first = find(self)?;
        }
        match first {
            Some(first) => (0..count).try_for_each(|step| self.apply(Op::Take(id, first + step)))?,
            None => self.pools.ran_dry = self.pools.ran_dry.or(Some(id)),
        }
        Ok(first)
    }

    /// A run may start at the end of the stock, and go on among what growing has given.
    fn available_run(&mut self, id: PoolId, count: i64) -> Result<Option<i64>, Error> {
        let (mut index, mut run) = (self.pools.supplies[id].next_stock, 0..0);
        let mut completes = |element: i64| {
            run = if element == run.end && !run.is_empty() { run.start } else { element }..element.saturating_add(1);
            (run.end - run.start == count).then_some(run.start)
        };
        self.in_stock(id, &mut index)?;
        let supply = &mut self.pools.supplies[id];
        supply.next_stock = index;
        if supply.given.is_empty() && supply.too_long.is_some_and(|too_long| count >= too_long) {
            return Ok(None);
        }
        index = supply.latest_run.filter(|run| run.len <= count).map_or(index, |run| run.index.max(index));
        while let Some(element) = self.in_stock(id, &mut index)? {
            index += 1;
            if let Some(first) = completes(element) {
                let supply = &mut self.pools.supplies[id];
                let (index, taken_before) = (index.saturating_sub(count as usize), supply.taken.len());
                supply.latest_run = Some(LatestRun { len: count, index, taken_before });
                return Ok(Some(first));
            }
        }
        let supply = &mut self.pools.supplies[id];
        supply.too_long = Some(count);
        self.model.meter.spend(supply.given.len() as u64)?;
        Ok(supply.given.iter().copied().filter(|it| !supply.used.contains(it)).find_map(completes))
    }

    fn available(&mut self, id: PoolId) -> Result<Option<i64>, Error> {
        let supply = &mut self.pools.supplies[id];
        supply.next_given += supply.given[supply.next_given..].iter().take_while(|it| supply.used.contains(it)).count();
        if let Some(&element) = supply.given.get(supply.next_given) {
            return Ok(Some(element));
        }
        let mut index = supply.next_stock;
        let element = self.in_stock(id, &mut index)?;
        self.pools.supplies[id].next_stock = index;
        Ok(element)
    }

    /// Moves `index` on to the next element of the stock that may be taken.
    fn in_stock(&mut self, id: PoolId, index: &mut usize) -> Result<Option<i64>, Error> {
        let is_settled = self.pools.is_settled;
        let (original, supply) = (self.original.evaluator.plain(), &mut self.pools.supplies[id]);
        let Some((query, value)) = &self.spec.pools[id].stock else { return Ok(None) };
        loop {
            while let Some(&element) = supply.stock.get(*index) {
                if !is_settled && !supply.was_free.contains_key(&element) {
                    // As many again as have been asked about, so that taking one costs one question.
                    let rest = &supply.stock[*index..];
                    let next = &rest[..supply.was_free.len().clamp(1, FIRST_FETCH).min(rest.len())];
                    supply.was_free.extend(next.iter().map(|&it| (it, false)));
                    supply
                        .was_free
                        .extend(original.among(&query.clauses, *value, next)?.into_iter().map(|it| (it, true)));
                }
                if !supply.used.contains(&element) && (is_settled || supply.was_free[&element]) {
                    return Ok(Some(element));
                }
                *index += 1;
            }
            if supply.complete {
                return Ok(None);
            }
            let (eval, limit) = (self.evaluator.plain(), FIRST_FETCH.max(4 * supply.stock.len()));
            let rows = eval.rows(&query.clauses, &Env::default(), limit)?;
            let stock =
                rows.iter().filter_map(|row| eval.value(*value, row).transpose()).collect::<Result<Vec<_>, _>>()?;
            supply.complete = rows.len() < limit || stock.len() <= supply.stock.len();
            if !stock.starts_with(&supply.stock) {
                (*index, supply.next_stock, supply.latest_run) = (0, 0, None);
            }
            supply.stock = stock;
        }
    }
}
