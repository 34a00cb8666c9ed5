//! The order in which strata are built, arranged so that as many scans as possible fuse.

use spec_lang::Spec;
use spec_lang::typed::{Clause, RelationId, RuleId, Stratum, Table};

use super::recursive_atoms;

/// The strata of each level, and the level at which each rule runs.
pub fn levels(
    spec: &Spec,
    streamed: &Table<RelationId, Option<RuleId>>,
    recurs: &Table<RelationId, bool>,
    feeds: &Table<RelationId, bool>,
    reads: &Table<RuleId, Vec<RelationId>>,
) -> (Vec<Vec<Stratum>>, Table<RuleId, usize>) {
    let (mut above, mut levels) = (spec.relations.map(|_, _| 0_usize), Vec::<Vec<Stratum>>::new());
    let stored = |stratum: &Stratum| stratum.relations.iter().all(|&relation| streamed[relation].is_none());
    for stratum in &spec.strata {
        let rules = || stratum.rules.iter().map(|&rule| &spec.rules[rule]);
        let reads = || stratum.rules.iter().map(|&rule| &reads[rule]);
        let mut level = reads().flatten().map(|&relation| above[relation]).max().unwrap_or(0);
        // Rules that only scan what a recursion finds ride along with it, while those bytes are in the cache.
        // A recursion over one set is left alone: it may be a plain chain, which has a quicker way.
        let carries = |host: &&mut Stratum| {
            let rides =
                |rule| matches!(&*recursive_atoms(spec, host, rule), [it] if it.clause == 0 && it.is_whole_clause);
            let scans =
                |read: &Vec<RelationId>| matches!(**read, [it] if recurs[it] && spec.relations[it].walk.is_none());
            host.recursive && host.relations.len() > 1 && stored(host) && reads().all(scans) && rules().all(rides)
        };
        let host = level.checked_sub(1).filter(|_| !stratum.recursive && stratum.walks.is_empty() && stored(stratum));
        match host.and_then(|level| levels[level].iter_mut().find(carries)) {
            Some(host) => {
                host.relations.extend(&stratum.relations);
                host.rules.extend(&stratum.rules);
                level -= 1;
            }
            None => {
                levels.resize(levels.len().max(level + 1), Vec::new());
                levels[level].push(stratum.clone());
            }
        }
        for &relation in &stratum.relations {
            above[relation] = level + 1;
        }
    }
    // What no rule reads can wait, so that its rules are free to join any scan.
    let is_plain = |stratum: &Stratum| !stratum.recursive && stratum.walks.is_empty() && stored(stratum);
    let can_wait = |stratum: &Stratum| is_plain(stratum) && stratum.relations.iter().all(|&it| !feeds[it]);
    let mut spans = spec.rules.map(|_, _| (0, 0));
    for (level, strata) in levels.iter().enumerate() {
        for (stratum, &rule) in strata.iter().flat_map(|it| it.rules.iter().map(move |rule| (it, rule))) {
            let earliest = reads[rule].iter().map(|&relation| above[relation]).max().unwrap_or(0);
            let latest = if can_wait(stratum) { levels.len() - 1 } else { level };
            spans[rule] = (if is_plain(stratum) { earliest } else { level }, latest);
        }
    }
    let runs_at = spans.map(|rule, _| best_company(spec, rule, &spans));
    let waiting: Vec<_> = levels.iter_mut().flat_map(|level| level.extract_if(.., |it| can_wait(it))).collect();
    for stratum in waiting {
        levels[stratum.rules.iter().map(|&rule| runs_at[rule]).max().unwrap_or(0)].push(stratum);
    }
    (levels, runs_at)
}

/// Of the levels at which a rule may run, the one at which another that starts with most of the same loops first can.
fn best_company(spec: &Spec, rule: RuleId, spans: &Table<RuleId, (usize, usize)>) -> usize {
    let loops = |rule: RuleId| spec.rules[rule].query.clauses.iter().filter(|it| matches!(it, Clause::For(..)));
    let (earliest, latest) = spans[rule];
    let others = spans
        .iter()
        .filter(|&(other, span)| other != rule && earliest < latest && (earliest..=latest).contains(&span.0));
    let shared =
        others.map(|(other, span)| (loops(rule).zip(loops(other)).take_while(|(a, b)| a == b).count(), span.0));
    shared.filter(|&(loops, _)| loops > 0).max().map_or(earliest, |(_, level)| level)
}
