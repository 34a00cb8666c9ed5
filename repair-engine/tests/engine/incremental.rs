//! Incremental checks agree with full ones and with the oracle, after any sequence of edits.

use std::collections::BTreeMap;

use proptest::prelude::*;
use repair_engine::Prepared;
use repair_engine::{Error, Finding, Incremental, Options, Report, Touch};
use repair_store::{Memory, Slice};

use crate::generate::{Random, any_spec, classic, damaged_fat};
use crate::harness::{Judgement, assert_share, compile, for_cases, same};
use crate::oracle;

/// The verdict of an update, and its model if it has one, are those of a full check.
pub fn judge_update(
    spec: &Prepared,
    memory: &dyn Memory,
    kept: &Incremental,
    result: Result<(), Error>,
) -> Judgement<()> {
    let options = Options { detail: 0, ..Options::default() };
    let report = match (repair_engine::check(spec, memory, &options), result) {
        (Ok(report), Ok(())) => report,
        (Err(_), Err(_)) => return same("the verdict after an error", &[kept.is_clean()], &[false]),
        (full, result) => return Err(format!("only one has a verdict\n{:?}\n{result:?}", full.map(drop))),
    };
    if let Some(model) = kept.model() {
        for ((name, kept), (_, full)) in model.iter().zip(repair_engine::model(spec, memory, &options).unwrap()) {
            same(&format!("`{name}`"), kept, &full)?;
        }
    }
    let mut full = Vec::from_iter(report.findings.iter().map(|found| (found.constraint.as_str(), found.severity)));
    let mut violated = Vec::from_iter(kept.violated());
    [&mut full, &mut violated].into_iter().for_each(|names| names.sort());
    same("what is violated", &violated, &full)?;
    if let Some(quick) = kept.quick_report(memory) {
        same("the words", &words(&quick), &words(&repair_engine::check(spec, memory, &Options::default()).unwrap()))?;
    } else if kept.model().is_some() {
        return Err("the kept model gives no words".into());
    }
    same("the verdict", &[kept.is_clean()], &[report.is_clean()])
}

/// Among the rows of an inner loop, the two may blame different ones, so places are left out.
fn words(report: &Report) -> Vec<String> {
    let finding = |it: &Finding| {
        let rows = it.violations.iter().map(|row| format!("{}: {} {:?}", it.constraint, row.message, row.binding));
        Vec::from_iter(rows.chain([format!("{} of {}", it.count, it.constraint)]))
    };
    report.findings.iter().flat_map(finding).collect()
}

fn judge_by_oracle(spec: &Prepared, image: &[u8], kept: &Incremental) -> Judgement<()> {
    let Ok(verdict) = oracle::check(spec, image) else { return Ok(()) };
    if let Some(model) = kept.model() {
        same(
            "the oracle's model",
            &Vec::from_iter(BTreeMap::from_iter(model)),
            &Vec::from_iter(verdict.model.clone()),
        )?;
    }
    same("the oracle's verdict", &[kept.is_clean()], &[verdict.is_clean()])
}

/// A few bytes that are likely to mean something: a flipped bit, a small number, or a copy of others.
fn edit(random: &Random, image: &mut [u8]) -> (u64, Vec<u8>) {
    let at = random.below(image.len());
    let end = image.len().min(at + random.pick(&[1, 1, 2, 4, 8, 20]));
    let old = image[at..end].to_vec();
    match random.below(4) {
        0 => image[at] ^= 1 << random.below(8),
        1 => image[at] = random.below(12) as u8,
        2 => image[at..end].fill(random.pick(&[0, 0xFF])),
        _ => {
            let from = random.below(image.len() - old.len() + 1);
            image.copy_within(from..from + old.len(), at);
        }
    }
    (at as u64, old)
}

/// Runs transactions, and rolls some back. Returns the share of the updates, in percent, that needed no full check.
pub fn judge_edits(spec: &Prepared, image: &[u8], transactions: usize) -> Judgement<u64> {
    let (random, mut image) = (Random::new(image.iter().map(|&byte| u64::from(byte)).sum()), image.to_vec());
    let Ok(mut kept) = Incremental::new(spec.clone(), &Slice::new(&image), &Options::default()) else {
        let has_verdict = repair_engine::check(spec, &Slice::new(&image), &Options::default()).is_ok();
        return same("whether there is a verdict", &[false], &[has_verdict]).map(|()| 0);
    };
    judge_update(spec, &Slice::new(&image), &kept, Ok(()))?;
    for _ in 0..transactions {
        let (before, full_checks) = (image.clone(), kept.effort().full_checks);
        let writes = Vec::from_iter((0..random.between(1, 4)).map(|_| edit(&random, &mut image)));
        let touches = writes.iter().map(|(address, old)| Touch::Written { address: *address, old });
        let result = kept.update(&Slice::new(&image), touches);
        judge_update(spec, &Slice::new(&image), &kept, result)?;
        if random.one_in(if kept.effort().full_checks > full_checks { 1 } else { 4 }) {
            image = before;
            let touches = writes.iter().map(|(address, old)| Touch::Bytes(*address..address + old.len() as u64));
            let result = kept.update(&Slice::new(&image), touches);
            judge_update(spec, &Slice::new(&image), &kept, result)?;
        }
    }
    judge_by_oracle(spec, &image, &kept)?;
    let effort = kept.effort();
    Ok(100 * effort.updates.saturating_sub(effort.full_checks + effort.rebuilds) / effort.updates)
}

#[test]
fn agrees_on_generated_specs() {
    let shares = for_cases(300, any_spec(1..=24), |spec, image| judge_edits(spec, image, 12));
    assert_share(&shares, 55, "were mostly incremental", |&share| share >= 70);
}

#[test]
fn agrees_across_batches() {
    let shares = for_cases(40, any_spec([65, 257, 700, 1100]), |spec, image| judge_edits(spec, image, 6));
    assert_share(&shares, 45, "were mostly incremental", |&share| share >= 70);
}

#[test]
fn agrees_on_the_classic_example() {
    let cases = (1..=100_usize, 0..3_usize).prop_flat_map(|(blocks, faults)| classic::damaged(blocks, faults));
    let shares = for_cases(30, cases, |spec, image| judge_edits(spec, image, 30));
    assert_share(&shares, 100, "were incremental", |&share| share == 100);
}

#[test]
fn a_spec_that_cannot_be_kept_is_checked_in_full() {
    for_cases(1, damaged_fat(), |spec, image| {
        let kept = Incremental::new(spec.clone(), &Slice::new(image), &Options::default()).unwrap();
        assert!(kept.obstacle().is_some());
        same("the incremental share", &[judge_edits(spec, image, 3)?], &[0])
    });
}

#[test]
fn screening_rejects_a_cut_list_early_and_misses_nothing() {
    let spec = compile(
        r#"root next: u16le[3000] @ 0; root prev: u16le[3000] @ 6000; set nodes = 0..3000; set ring: nodes;
        rule 0 in ring;
        rule for n in ring, next[n] in nodes => next[n] in ring;
        constraint back "{n} leads astray": for n in nodes => prev[next[n]] == n;
        constraint whole "{size(ring)} are left": for n in nodes, next[n] != n => n in ring;"#,
    );
    let links = (0..3000_u16).map(|n| (n + 1) % 3000).chain((0..3000).map(|n| (n + 2999) % 3000));
    let (healthy, random) = (Vec::from_iter(links.flat_map(u16::to_le_bytes)), Random::new(2001));
    let mut kept = Incremental::new(spec.clone(), &Slice::new(&healthy), &Options::default()).unwrap();
    let mut touches = Vec::new();
    for round in 0..40 {
        let (mut image, from, before) = (healthy.clone(), random.below(1000), kept.operations());
        let to = from + 1000 + random.below(900);
        // Every fourth bug makes two sound rings, which only the model shows.
        let splits = [(from, to), (3000 + to, from), (to - 1, from + 1), (3001 + from, to - 1)];
        let writes = &splits[..if round % 4 == 3 { 4 } else { 1 }];
        writes.iter().for_each(|&(at, value)| image[2 * at..][..2].copy_from_slice(&(value as u16).to_le_bytes()));
        let written = Vec::from_iter(writes.iter().map(|it| Touch::Bytes(2 * it.0 as u64..2 * it.0 as u64 + 2)));
        kept.screen(&Slice::new(&image), touches.into_iter().chain(written.clone())).unwrap();
        let full = words(&repair_engine::check(&spec, &Slice::new(&image), &Options::default()).unwrap());
        let found = words(&kept.quick_report(&Slice::new(&image)).unwrap());
        assert!(!kept.is_clean() && found.iter().all(|it| full.contains(it)), "{found:?}");
        assert!(round % 4 == 3 || kept.operations() - before < 1500, "{}", kept.operations() - before);
        touches = written;
        if round % 2 == 1 {
            let result = kept.screen(&Slice::new(&healthy), std::mem::take(&mut touches));
            assert_eq!(judge_update(&spec, &Slice::new(&healthy), &kept, result), Ok(()));
        }
    }
}

/// With single links, no constraint over the bytes alone shows a cut.
#[test]
fn screening_finds_the_first_member_that_a_cut_loses_and_no_other() {
    const NODES: usize = 2000;
    let spec = compile(
        r#"root next: u16le[2000] @ 0; root other: u16le[2000] @ 4000; set nodes = 0..2000;
        set listed: nodes; set named: nodes; set unlisted: nodes;
        rule 0 in listed;
        rule for n in listed, next[n] in nodes => next[n] in listed;
        rule for n in listed, other[n] in nodes => other[n] in listed;
        rule for n in listed => n in named;
        rule for n in nodes, not n in listed => n in unlisted;
        constraint lost "{n} is lost": for n in 0..1900 => n in named;
        constraint spare "{n} is listed": for n in 1900..1950 => not n in listed;
        constraint idle "{n} is not idle": for n in 1950..1960 => n in unlisted;"#,
    );
    // Two lists: one that is in use, and a spare one.
    let next = (1..=NODES as u16).map(|n| if n == 1900 { u16::MAX } else { n });
    let healthy = Vec::from_iter(next.chain([u16::MAX; NODES]).flat_map(u16::to_le_bytes));
    let mut kept = Incremental::new(spec.clone(), &Slice::new(&healthy), &Options::default()).unwrap();
    let (random, mut touches, mut verdicts) = (Random::new(2002), Vec::new(), [0; 2]);
    for round in 0..300 {
        let (mut image, from, far) = (healthy.clone(), random.below(400), 1960 + random.below(40));
        let rescuer = NODES + random.below(1900);
        let writes = match round % 5 {
            0 => vec![(from, 0xFFFF)],
            1 => vec![(from, from + 500 + random.below(1000))],
            // What is cut off may come back, by another link or through nodes that were not listed.
            2 => vec![(from, from + 900), (rescuer, from + 1)],
            3 => vec![(from, from + 900), (rescuer, far), (NODES + 1999, from + 1)],
            _ => Vec::from_iter((0..3).map(|_| (random.below(2 * NODES), random.below(NODES)))),
        };
        writes.iter().for_each(|&(at, value)| image[2 * at..][..2].copy_from_slice(&(value as u16).to_le_bytes()));
        let written = Vec::from_iter(writes.iter().map(|it| Touch::Bytes(2 * it.0 as u64..2 * it.0 as u64 + 2)));
        let (memory, before, is_fresh) = (Slice::new(&image), kept.operations(), touches.is_empty());
        kept.screen(&memory, touches.into_iter().chain(written.clone())).unwrap();
        let full = repair_engine::check(&spec, &memory, &Options { detail: NODES, ..Options::default() }).unwrap();
        assert_eq!(kept.is_clean(), full.is_clean(), "{writes:?}");
        let (found, all) = (words(&kept.report(&memory).unwrap()), words(&full));
        assert!(found.iter().all(|it| !it.contains(':') || all.contains(it)), "{writes:?}: {found:?}");
        assert!(round % 5 != 0 || !is_fresh || kept.operations() - before < 2000, "{}", kept.operations() - before);
        verdicts[usize::from(full.is_clean())] += 1;
        touches = written;
        if round % 5 == 4 || random.below(2) == 0 {
            let result = kept.update(&Slice::new(&healthy), std::mem::take(&mut touches));
            assert_eq!(judge_update(&spec, &Slice::new(&healthy), &kept, result), Ok(()));
        }
    }
    assert!(verdicts.iter().all(|&count| count > 30), "{verdicts:?}");
}

/// Bytes are links, so that every edit moves a part of a graph.
#[test]
fn agrees_where_links_are_rewired() {
    let layout = "root next: u8[32] @ 0; root other: u8[32] @ 32; root heads: u8[4] @ 64; set nodes = 0..32;\n";
    let recursions = "set a: nodes; set b: nodes; relation under(int, nodes);
        rule heads[0] % 32 in a;
        rule for n in a => next[n] % 32 in a;
        rule for n in a, other[n] % 4 == 0 => other[n] % 32 in b;
        rule for n in b, next[n] % 2 == 0 => next[n] % 32 in a;
        rule for h in 0..4 => (h, heads[h] % 32) in under;
        rule for (h, n) in under, m in [next[n], other[n]], m < 32 => (h, m) in under;
        constraint few: for n in nodes, not n in b => size(under.n) < 3 or n == heads[1];
        constraint low: for n in a => n <= max(m in b => m) + heads[2] % 32;
        unique once: for n in a => (other[n]);";
    let walks = "walk chain(int) over n in nodes step next[n] until next[n] >= 32;
        rule for h in 0..4, heads[h] < 32 => chain(h) from heads[h];
        relation facts(int, int, int);
        rule for h in 0..4, (i, n) in chain(h) => (h, i, n) in facts;
        rule for h in 0..4, n in chain(h) => (h + 4, n, chain.before(n)) in facts;
        rule for h in 0..4 => (h + 8, chain(h).last, sum(n in chain(h) => other[n])) in facts;
        rule for h in 0..4 => (h + 12, chain(h).len, int(chain(h).end == stop)) in facts;
        rule for n in chain => (16, n, chain.owner(n)) in facts;";
    let tangles = "set both: nodes; relation path(nodes, nodes);
        rule for h in heads => h % 32 in both;
        rule for n in nodes, next[n] % 32 in both, other[n] % 8 in both => n in both;
        rule for n in 0..12, next[n] < 12 => (n, next[n]) in path;
        rule for (a, b) in path, (b, c) in path => (a, c) in path;";
    for (rules, links, percent) in [(recursions, 36, 100), (tangles, 20, 100), (walks, 48, 25)] {
        let spec = compile(&format!("{layout}{rules}"));
        let (random, mut image) = (Random::new(links as u64), [u8::MAX; 68]);
        let mut kept = Incremental::new(spec.clone(), &Slice::new(&image), &Options::default()).unwrap();
        for _ in 0..1500 {
            let places = Vec::from_iter((0..random.between(1, 5)).map(|_| random.below(image.len())));
            places.iter().for_each(|&at| image[at] = random.below(links) as u8);
            let result =
                kept.update(&Slice::new(&image), places.iter().map(|&at| Touch::Bytes(at as u64..at as u64 + 1)));
            assert_eq!(judge_update(&spec, &Slice::new(&image), &kept, result), Ok(()));
        }
        let effort = kept.effort();
        assert!(100 * (effort.updates - effort.full_checks) >= percent * effort.updates, "{effort:?}");
        assert_eq!(effort.rebuilds, 0);
    }
}
