//! Linked structures are repaired from specs that have no script.

mod build;
mod red_black;

use fastrand::Rng;
use repair_engine::{End, Grade, Options, Plan, Prepared};
use repair_store::Slice;

use self::build::Structure;
use crate::harness::{compile, judge_plan, passed};

const SIZE: u32 = 40;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn fix(spec: &Prepared, words: &[u32]) -> (Plan, Vec<u32>) {
    let mut image = bytes(words);
    let plan = repair_engine::plan(spec, &Slice::new(&image), &Options::default()).unwrap();
    plan.patch.apply(&mut image).unwrap();
    (plan, image.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

impl Structure {
    fn wrong_value(&self, at: usize, random: &mut Rng) -> u32 {
        let other = self.words[self.links[random.usize(..self.links.len())]];
        let values = [0, u32::MAX, other, self.words[at] ^ 1 << random.u32(..6)];
        random.choice(Vec::from_iter(values.into_iter().filter(|&value| value != self.words[at]))).unwrap()
    }

    fn damaged(&self, faults: usize, random: &mut Rng) -> Vec<u32> {
        let mut words = self.words.clone();
        for at in random.choose_multiple(self.links.iter().copied(), faults) {
            words[at] = self.wrong_value(at, random);
        }
        words
    }

    fn keeps_the_user_s_words(&self, words: &[u32]) -> bool {
        (0..words.len()).all(|at| words[at] == self.words[at] || self.links.contains(&at))
    }
}

#[test]
fn any_one_link_comes_back_exactly_and_without_consent() {
    let (mut random, mut missed) = (Rng::with_seed(1), Vec::new());
    for structure in build::all(&mut random, SIZE) {
        let spec = compile(structure.spec);
        assert!(fix(&spec, &structure.words).0.before.findings.is_empty(), "{} is not healthy", structure.name);
        for &at in &structure.links {
            let mut words = structure.words.clone();
            words[at] = structure.wrong_value(at, &mut random);
            let (plan, fixed) = fix(&spec, &words);
            // Only a count speaks of the chain's members, so more of them may have lain behind a wild pointer.
            let may_ask = structure.name == "chain" && structure.words[at] == 0;
            if fixed != structure.words || plan.grade() == Grade::Discard && !may_ask {
                missed.push((structure.name, at, structure.words[at], words[at], fixed == structure.words));
            }
        }
    }
    assert_eq!(missed, []);
}

#[test]
fn many_faults_cost_no_entry() {
    let (mut random, mut shares) = (Rng::with_seed(2), Vec::new());
    for structure in build::all(&mut random, SIZE) {
        let spec = compile(structure.spec);
        let is_whole = |_: &usize| {
            let (plan, fixed) = fix(&spec, &structure.damaged(8, &mut random));
            // The chain's count is among them.
            let is_kept = plan.end == End::Consistent && structure.keeps_the_user_s_words(&fixed);
            assert!(is_kept || plan.end != End::Consistent || plan.grade() == Grade::Discard, "{plan:?}");
            is_kept
        };
        shares.push((structure.name, (0..40).filter(is_whole).count()));
    }
    let least = |name| match name {
        // A link that is lost at both ends leaves no sign of where the members are.
        "chain" => 15,
        // Pointers that jump forward break no row, and leave fragments that interleave.
        "skip_list" => 30,
        _ => 38,
    };
    assert!(shares.iter().all(|&(name, whole)| whole >= least(name)), "{shares:?}");
}

#[test]
fn links_that_are_all_gone_are_laid_out_anew_with_consent() {
    let mut random = Rng::with_seed(11);
    let mut red_black = build::red_black_of(&mut random, 300);
    red_black.links = Vec::from_iter((4..red_black.words.len()).filter(|at| at % 4 != 0).chain([0]));
    let others = [red_black, build::queue_of(&mut random, 300), build::heap_of(&mut random, 300)];
    let is_settled = |it: &Structure| ["ring", "skip_list", "avl_tree", "sorted_table"].contains(&it.name);
    let mut failed = Vec::new();
    for structure in build::all(&mut random, 300).into_iter().filter(is_settled).chain(others) {
        let spec = compile(structure.spec);
        for is_junk in [false, true] {
            let mut words = structure.words.clone();
            structure.links.iter().for_each(|&at| words[at] = if is_junk { random.u32(..) } else { 0 });
            let (plan, fixed) = fix(&spec, &words);
            if plan.end != End::Consistent
                || plan.grade() != Grade::Discard
                || !structure.keeps_the_user_s_words(&fixed)
            {
                failed.push((structure.name, is_junk, plan.end == End::Consistent));
            }
        }
    }
    assert_eq!(failed, []);
}

#[test]
fn a_queue_that_is_rebuilt_keeps_the_order_of_its_fragments() {
    let (mut random, spec) = (Rng::with_seed(12), compile(include_str!("queue.dsl")));
    let queue = build::queue_of(&mut random, 2000);
    let mut words = queue.words.clone();
    random.choose_multiple(queue.links.iter().copied(), 600).into_iter().for_each(|at| words[at] = 0);
    let (plan, fixed) = fix(&spec, &words);
    assert_eq!(plan.end, End::Consistent);
    assert!((2..words.len()).all(|at| words[at] == 0 || fixed[at] == words[at]));
}

#[test]
fn members_are_never_shared_out_among_roots_that_would_each_take_them() {
    let spec = compile(
        r#"struct Job { key: u32le, next: u32le ref jobs null 0 }
        root queue: u32le[2] @ 0 ref jobs null 0; root job: Job[600] @ 0; set jobs = 1..600; set queued: jobs;
        rule for first in queue, first in jobs => first in queued;
        rule for j in queued, job[j].next in jobs => job[j].next in queued;
        asset "job {job[j].key}": for j in jobs => size 4 named (job[j].key);
        constraint found: for j in jobs => j in queued;"#,
    );
    let (plan, _) = fix(&spec, &Vec::from_iter((0..600).flat_map(|key| [key, 0])));
    let grounds = plan.changes.iter().filter_map(|it| it.detail.as_ref()).map(|it| it.reason.to_string());
    assert!(!String::from_iter(grounds).contains("laid out anew"));
}

#[test]
fn a_tail_that_either_of_two_lists_would_take_needs_consent() {
    for placed in ["for j in jobs => j in first or j in second", "for j in jobs, j not in first => j in second"] {
        let spec = compile(&format!(
            r#"struct Job {{ key: u32le, next: u32le ref jobs null 0 }}
            root head: u32le[2] @ 0 ref jobs null 0; root job: Job[13] @ 0; set jobs = 1..13;
            set first: jobs; set second: jobs;
            rule for head[0] in jobs => head[0] in first; rule for j in first, job[j].next in jobs => job[j].next in first;
            rule for head[1] in jobs => head[1] in second; rule for j in second, job[j].next in jobs => job[j].next in second;
            asset "job {{job[j].key}}": for j in jobs => size 4 named (job[j].key);
            constraint placed: {placed};"#
        ));
        for cut in [2, 3, 8] {
            let jobs = (1..13).flat_map(|at| [100 + at, if [cut, 6, 12].contains(&at) { 0 } else { at + 1 }]);
            let (plan, _) = fix(&spec, &Vec::from_iter([1, 7].into_iter().chain(jobs)));
            assert!(plan.end == End::Consistent && plan.grade() == Grade::Discard, "{placed}, cut after {cut}");
        }
    }
}

#[test]
fn the_oracle_agrees_with_what_the_search_writes() {
    let mut random = Rng::with_seed(3);
    for structure in build::all(&mut random, 12) {
        let spec = compile(structure.spec);
        for faults in [1, 3] {
            let fixed = passed(judge_plan(&spec, &bytes(&structure.damaged(faults, &mut random))));
            assert_eq!(fixed.plan.end, End::Consistent, "{}", structure.name);
        }
    }
}

#[test]
fn the_order_of_the_constraints_does_not_matter() {
    let mut random = Rng::with_seed(4);
    for structure in build::all(&mut random, SIZE) {
        let mut parts = Vec::from_iter(structure.spec.split("\nconstraint "));
        parts[1..].reverse();
        let (spec, reversed) = (compile(structure.spec), compile(&parts.join("\nconstraint ")));
        for _ in 0..10 {
            let words = structure.damaged(1, &mut random);
            assert_eq!(fix(&spec, &words).1, fix(&reversed, &words).1, "{}", structure.name);
        }
    }
}

#[test]
fn an_order_that_nothing_shows_needs_consent() {
    let map = build::all(&mut Rng::with_seed(5), SIZE).swap_remove(2);
    let mut words = map.words.clone();
    for name in [3, 7] {
        words[2 * (SIZE + map.words[2 * name + 1]) as usize + 1] = u32::MAX;
        words[2 * name + 1] = u32::MAX;
    }
    let (plan, fixed) = fix(&compile(map.spec), &words);
    assert_eq!((&plan.end, plan.grade()), (&End::Consistent, Grade::Discard));
    assert!(map.keeps_the_user_s_words(&fixed));
}

#[test]
fn two_faults_never_reorder_a_singly_linked_queue_unasked() {
    let spec = compile(include_str!("queue.dsl"));
    let (mut random, mut reordered) = (Rng::with_seed(8), Vec::new());
    let queue = build::queue_of(&mut random, 12);
    for _ in 0..200 {
        let words = queue.damaged(2, &mut random);
        let (plan, fixed) = fix(&spec, &words);
        // Two faults may look like one other, or like none.
        if fixed != queue.words
            && plan.end == End::Consistent
            && plan.grade() < Grade::Discard
            && plan.changes.len() > 1
        {
            reordered.push((words, fixed));
        }
    }
    assert_eq!(reordered, []);
}

#[test]
fn a_failure_names_a_violation_of_the_image_as_given() {
    let ring = build::all(&mut Rng::with_seed(6), SIZE).swap_remove(0);
    let spec = compile(&format!("{} constraint hopeless: N == 0;", ring.spec));
    let (plan, _) = fix(&spec, &ring.damaged(3, &mut Rng::with_seed(6)));
    let End::Stuck(left) = &plan.end else { panic!("{plan:?}") };
    assert_eq!(
        left.findings,
        Vec::from_iter(plan.before.findings.iter().filter(|it| it.constraint == "hopeless").cloned())
    );
}

#[test]
fn the_faults_of_a_large_structure_are_mended_together() {
    let mut random = Rng::with_seed(7);
    for (structure, most) in [
        (build::ring_of(&mut random, 60_000), 60),
        (build::tree_of(&mut random, 60_000), 100),
        (build::table_of(&mut random, 60_000), 100),
    ] {
        let (spec, words, options) = (compile(structure.spec), structure.damaged(60, &mut random), Options::default());
        repair_engine::check(&spec, &Slice::new(&bytes(&structure.words)), &options).unwrap();
        let (one_check, mut image) = (options.control.rows(), bytes(&words));
        repair_engine::plan(&spec, &Slice::new(&image), &options).unwrap().patch.apply(&mut image).unwrap();
        assert!(image == bytes(&structure.words), "{}", structure.name);
        assert!(options.control.rows() < most * one_check, "{} checks", options.control.rows() / one_check);
    }
}

#[test]
fn an_explanation_leaves_the_plan_as_it_is_and_has_a_winner_for_each_change() {
    let (mut random, options) = (Rng::with_seed(9), Options { explain: true, ..Options::default() });
    for structure in build::all(&mut random, SIZE) {
        let (spec, words) = (compile(structure.spec), structure.damaged(3, &mut random));
        let mut plan = repair_engine::plan(&spec, &Slice::new(&bytes(&words)), &options).unwrap();
        let explanations = std::mem::take(&mut plan.explanations);
        assert_eq!(plan, fix(&spec, &words).0, "{}", structure.name);
        let winners = explanations.iter().flat_map(|it| &it.candidates).filter(|it| it.is_chosen).map(|it| &it.action);
        let actions = plan.changes.iter().map(|change| &change.detail.as_ref().unwrap().action);
        assert_eq!(Vec::from_iter(winners), Vec::from_iter(actions), "{}", structure.name);
    }
}

/// Blocks that have their length at both ends.
const BLOCKS: &str = r#"const N = image_size() / 4; root word: u32le[N] @ 0;
    fn fits(b) = word[b] >= 3 and b + word[b] <= N;
    set blocks: 0..N; rule 0 in blocks;
    rule for b in blocks, fits(b), b + word[b] in 0..N => b + word[b] in blocks;
    asset "block {b}": for b in blocks, fits(b) => size word[b];
    constraint inside: for b in blocks => fits(b);
    constraint closed: for b in blocks, fits(b) => word[b + word[b] - 1] == word[b];"#;

#[test]
fn one_flipped_length_among_many_blocks_comes_back_exactly() {
    let spec = compile(BLOCKS);
    let words = [8, 0, 0, 0, 0, 0, 0, 8, 9, 0, 0, 0, 0, 0, 0, 0, 9].repeat(30_000);
    let mut damaged = words.clone();
    damaged[17 * 20_000] ^= 4;
    assert!(fix(&spec, &damaged).1 == words);
}

#[test]
fn a_length_that_ends_on_its_like_is_blamed_for_the_junk_behind_it() {
    let spec = compile(BLOCKS);
    for blocks in [3, 3000] {
        let words = [4, 77_777, 77_777, 4, 5, 88_888, 88_888, 88_888, 5].repeat(blocks);
        let mut damaged = words.clone();
        // The block now ends on the first word of the next, and that is a 5 too.
        damaged[9 * (blocks / 2)] = 5;
        let (plan, fixed) = fix(&spec, &damaged);
        assert_eq!(Vec::from_iter(plan.before.findings.iter().map(|it| &*it.constraint)), ["inside"]);
        assert!(fixed == words && plan.changes.len() == 1, "{:?}", plan.changes);
    }
}

#[test]
fn a_mark_that_brings_a_row_under_a_constraint_may_be_the_fault() {
    let tree = build::red_black_of(&mut Rng::with_seed(10), 1000);
    let (spec, is_red) = (compile(tree.spec), |node: u32| tree.words[4 * node as usize + 3] == 1);
    assert!(fix(&spec, &tree.words).0.before.findings.is_empty());
    // A black node over a red one turns red. To blacken the child ends that row too, and mends half of the depths.
    let over_red = Vec::from_iter(tree.links.iter().filter(|&&at| is_red(tree.words[at - 2])));
    assert!(over_red.len() > 100);
    for &at in over_red {
        let mut words = tree.words.clone();
        words[at] = 1;
        let (plan, fixed) = fix(&spec, &words);
        assert!(fixed == tree.words && plan.grade() < Grade::Discard, "word {at}: {:?}", plan.changes);
    }
}
