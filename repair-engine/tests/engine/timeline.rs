//! `old` against the model of the old state, and kept verdicts against fresh ones.

use repair_engine::{Options, Timeline};
use repair_store::Slice;

const SPEC: &str = r#"
    struct File { first: u8, name: bytes[2] }
    root files: File[3] @ 0;
    root next: u8[8] @ 9;
    const LIMIT = 4 + (u8 @ 17) % 5;
    set blocks = 0..LIMIT;
    walk chain(File) over b in blocks step next[b] until next[b] == 0;
    rule for f in files, f.first != 0 => chain(f) from f.first;
    set reached: 0..256 repeated twice;
    rule for f in files, b in chain(f) => next[b] in reached;
    set closure: 0..8;
    rule 1 in closure;
    rule for b in closure, next[b] in 0..8 => next[b] in closure;
    set named: File;
    rule for f in files, f.name != "\0\0" => f in named;
    fn digest() = crc32c(0, files[0].name) + sum(f in named => chain(f).len) + image_size() + LIMIT
        + fold(a = 0, n in next => 2 * a + n) + count(p in steps(p in 0..8 => p + 1 + next[p])) + int(3 in twice);
    set digests: int;
    rule digest() in digests;
    constraint anything: true;
"#;
const SETS: [&str; 6] = ["chain", "reached", "twice", "closure", "named", "digests"];

#[test]
fn old_sets_and_values_are_those_of_the_state_before() {
    let properties = SETS.map(|set| format!("always was_{set}: for x in old({set}) => false;")).concat();
    let text =
        format!("{SPEC} {properties} always was_digests_too: for x in old(digest())..old(digest()) + 1 => false;");
    let (spec, options) = (
        spec_lang::compile("t.dsl", &text, &mut |_| unreachable!()).map(repair_engine::Prepared::from).unwrap(),
        Options::default(),
    );
    let (mut random, mut old) = (fastrand::Rng::with_seed(2), vec![0; 18]);
    let mut timeline = Timeline::new(spec.over_time.as_ref().unwrap(), &old, &options).unwrap();
    for _ in 0..300 {
        let (mut new, at) = (old.clone(), random.usize(..18));
        new[at] = random.u8(..9);
        new.resize(if random.u8(..10) == 0 { random.usize(18..22) } else { old.len() }, 0);
        let written = Vec::from_iter(std::iter::once(at as u64..at as u64 + 1));
        let passage = timeline.judge(&new, &written).unwrap();
        let rows = |name: String| {
            let violations = passage.findings.iter().filter(|it| it.constraint == name).flat_map(|it| &it.violations);
            Vec::from_iter(violations.map(|it| vec![it.binding[0].1]))
        };
        let model = repair_engine::model(&spec, &Slice::new(&old), &options).unwrap();
        let tuples = |set: &str| model.iter().find(|(name, _)| name == set).unwrap().1.clone();
        SETS.iter().for_each(|set| assert_eq!(rows(format!("was_{set}")), tuples(set), "{set} of {old:?}"));
        assert_eq!(rows("was_digests_too".into()), tuples("digests"));
        if random.bool() {
            timeline.advance(&new, &written, &passage.turned);
            old = new;
        }
    }
}

#[test]
fn a_kept_verdict_follows_steps_that_are_taken_and_steps_that_are_not() {
    let text = "root n: u8[6] @ 0; set big: 0..6; rule for i in 0..6, n[i] > 1 => i in big;
        history left: for i in old(big), not i in big => i until for i in 0..6, n[i] == 0, old(n[i]) == 1 => i;
        always gentle: for x in n => old(x) - x < 2; always stays_small: for i in big => not left(i);";
    let spec = spec_lang::compile("t.dsl", text, &mut |_| unreachable!()).map(repair_engine::Prepared::from).unwrap();
    let (mut random, mut old, mut left) = (fastrand::Rng::with_seed(2), [0; 6], [false; 6]);
    let mut timeline = Timeline::new(spec.over_time.as_ref().unwrap(), &old, &Options::default()).unwrap();
    for _ in 0..1000 {
        let (mut new, at) = (old, random.usize(..6));
        new[at] = random.u8(..4);
        let written = Vec::from_iter(std::iter::once(at as u64..at as u64 + 1));
        let passage = timeline.judge(&new, &written).unwrap();
        let expected = [("gentle", old[at] > new[at] + 1), ("stays_small", (0..6).any(|i| new[i] > 1 && left[i]))];
        let expected = Vec::from_iter(expected.into_iter().filter(|it| it.1).map(|it| it.0));
        assert_eq!(Vec::from_iter(passage.findings.iter().map(|it| it.constraint.as_str())), expected);
        if expected.is_empty() && random.bool() {
            timeline.advance(&new, &written, &passage.turned);
            left[at] = old[at] > 1 && new[at] <= 1 || left[at] && (old[at], new[at]) != (1, 0);
            old = new;
        }
    }
}
