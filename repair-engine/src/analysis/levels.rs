//! The order in which strata are built, arranged so that as many scans as possible fuse.

use spec_lang::Spec;
use spec_lang::typed::{RelationId, RuleId, Stratum, Table};

use super::recursive_atoms;

pub fn levels(
    spec: &Spec,
    streamed: &Table<RelationId, Option<RuleId>>,
    recurs: &Table<RelationId, bool>,
    reads: &Table<RuleId, Vec<RelationId>>,
) -> Vec<Vec<Stratum>> {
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
    levels
}
