//! What needs consent though no asset's bytes are given up, and what a fix leaves to a person.

use repair_engine::{Confidence, End, Grade, Options};
use repair_store::Slice;

use crate::harness::{Fixed, compile, repair};

/// What a plan asks consent for.
fn objections(fixed: &Fixed) -> Vec<String> {
    let effects = fixed.plan.effects.iter().filter(|effect| effect.grade == Grade::Discard);
    let objections = Vec::from_iter(effects.map(|effect| format!("{} {}", effect.asset, effect.fate)));
    assert_eq!(objections.is_empty(), fixed.plan.grade() != Grade::Discard);
    objections
}

#[track_caller]
fn assert_asks(spec: &str, image: &[u8], why: &str) {
    let objections = objections(&repair(spec, image));
    assert!(objections.iter().any(|it| it.contains(why)), "{objections:?}");
}

#[track_caller]
fn assert_goes_ahead(spec: &str, image: &[u8], repaired: &[u8]) {
    let fixed = repair(spec, image);
    assert_eq!((objections(&fixed), &fixed.image[..]), (Vec::new(), repaired));
}

const LIST: &str = "
    struct Node { next: u8 ref nodes null 0, key: u8 }
    struct List { first: u8 ref nodes null 0, count: u8, n: Node[4] }
    root L: List @ 0;
    set nodes = 1..4;
    set listed: nodes;
    rule for L.first in nodes => L.first in listed;
    rule for s in listed, L.n[s].next in nodes => L.n[s].next in listed;
    constraint first: L.first == 0 or L.first in nodes;";
const COUNT: &str = "external count: L.count = size(listed);";
const ENTRIES: &str = r#"asset "entry {L.n[s].key}": for s in listed => size 1 named (L.n[s].key);"#;

fn list(first: u8, count: u8) -> [u8; 10] {
    [first, count, 0, 0, 2, 10, 3, 11, 0, 12]
}

#[test]
fn lowering_a_count_of_entries_needs_consent() {
    for assets in ["", ENTRIES] {
        let spec = [LIST, COUNT, assets].concat();
        assert_asks(&spec, &list(0, 3), "the entries that it counted may be lost");
        assert_asks(&spec, &list(2, 3), "the entries that it counted may be lost");
        assert_goes_ahead(&spec, &list(1, 2), &list(1, 3));
        // There is no room for so many.
        assert_goes_ahead(&spec, &list(1, 67), &list(1, 3));
        assert_goes_ahead(&[LIST, "pending ", COUNT, assets].concat(), &list(2, 3), &list(2, 2));
    }
}

#[test]
fn lowering_a_count_of_free_things_needs_none() {
    let spec = [LIST, ENTRIES, "external L.count = count(s in nodes, not s in listed);"].concat();
    assert_goes_ahead(&spec, &list(2, 2), &list(2, 1));
}

#[test]
fn nulling_a_pointer_to_entries_needs_consent() {
    assert_asks(LIST, &list(65, 0), "data may lie where the pointer once led");
    let hint = "root hint: u8 @ 0 ref slots null 0; set slots = 1..4; constraint c: hint == 0 or hint in slots;";
    assert_goes_ahead(hint, &[65], &[0]);
}

const KEYS: &str = r#"
    root key: u8[2] @ 0;
    root place: u8[2] @ 2;
    set slots = 0..2;
    asset "key {key[s]}": for s in slots, key[s] != 0 => size 1 named (key[s]);"#;

#[test]
fn moving_a_key_needs_consent_whatever_moves_it() {
    let repairs = [
        "external for s in slots => key[s] = place[s];",
        r#"constraint c: for s in slots => key[s] == place[s] mend "move it" likely "it fits" { key[s] = place[s]; };"#,
    ];
    repairs.iter().for_each(|it| assert_asks(&[KEYS, it].concat(), &[5, 7, 5, 6], "key 7 is altered to key 6"));
}

#[test]
fn a_name_at_a_fixed_address_is_guarded_too() {
    let spec = r#"root B: u8[2] @ 0;
        asset "the sound": size 1 named (B[0]);
        constraint c: B[0] == B[1] mend "follow the other" likely "it fits" { B[0] = B[1]; };"#;
    assert_asks(spec, &[1, 2], "the sound is altered");
}

#[test]
fn a_key_that_is_illegal_by_itself_is_changed_without() {
    let spec = [KEYS, "constraint legal: for s in slots => key[s] < 100;"].concat();
    assert_goes_ahead(&spec, &[5, 135, 0, 0], &[5, 7, 0, 0]);
}

#[test]
fn making_an_asset_of_a_blank_slot_needs_consent() {
    assert_asks(&[KEYS, "external for s in slots => key[s] = place[s];"].concat(), &[5, 0, 5, 6], "key 6 is made up");
    let linked = [LIST, ENTRIES, "constraint end: L.n[2].next == 3;"].concat();
    assert_asks(&linked, &[1, 0, 0, 0, 2, 10, 0, 11, 0, 0], "entry 0 is made up");
    assert_goes_ahead(&linked, &[1, 0, 0, 0, 2, 10, 0, 11, 0, 12], &[1, 0, 0, 0, 2, 10, 3, 11, 0, 12]);
}

#[test]
fn a_guess_needs_consent_where_it_may_bear_on_contents() {
    let sound = |remedy: &str| {
        let layout = "root channels: u8 @ 0; root len: u8 @ 1; root note: u8 @ 2;";
        format!(r#"{layout} asset "the sound": size len; constraint c: channels in 8..10 and note == 0 {remedy};"#)
    };
    assert_asks(&sound(""), &[23, 4, 0], "it is a guess");
    assert_asks(&sound(r#"mend "clear it" guess "who knows" { note = 0; }"#), &[8, 4, 1], "it is a guess");
    assert_asks(&sound(r#"mend "lengthen it" { note = 0; len = 5; }"#), &[8, 4, 1], "it is a guess");
    assert_goes_ahead(&sound(r#"mend "clear it" { note = 0; }"#), &[8, 4, 1], &[8, 4, 0]);
    assert_goes_ahead(&sound(r#"mend "set it" likely "all have 8" { channels = 8; }"#), &[23, 4, 0], &[8, 4, 0]);
}

#[test]
fn bytes_that_the_spec_does_not_read_are_not_destroyed_unasked() {
    let spec = |script: &str| {
        let layout = "root dirty: u8 @ 0; root own: bytes[40] @ 1;";
        let read = "constraint text: all(b in own => b != 1);";
        format!(r#"{layout} {read} constraint c: dirty == 0 mend "tidy" likely "so" {{ dirty = 0; {script} }};"#)
    };
    let image = |dirty: u8, own: u8, rest: u8| [&[dirty][..], &[own; 40], &[rest; 40]].concat();
    assert_asks(&spec("fill(bytes[40] @ 41, 2);"), &image(1, 7, 7), "bytes 41-80 is overwritten");
    assert_asks(&spec("resize(80);"), &image(1, 7, 7), "bytes 80-80 is cut off");
    assert_goes_ahead(&spec("fill(own, 2);"), &image(1, 7, 7), &image(0, 2, 7));
    assert_goes_ahead(&spec("fill(bytes[40] @ 41, 2);"), &image(1, 7, 0xFF), &image(0, 7, 2));
    assert_goes_ahead(&spec("own = bytes[40] @ 41; resize(41);"), &image(1, 7, 8), &image(0, 8, 8)[..41]);
}

#[test]
fn an_image_without_its_signature_may_be_something_else_by_now() {
    let spec = r#"
        root head: bytes[40] @ 0;
        root spare: bytes[40] @ 512;
        format "toy" signature head[0] == 'T' fallback spare[0] == 'T';
        patch backup: head == spare mend "restore it" likely "the backup is sound" { head = spare; };"#;
    let image = |head: &[u8]| [head, &[0; 472], &[b'T'; 40]].concat();
    assert_asks(spec, &image(&[b'x'; 40]), "is overwritten");
    assert_goes_ahead(spec, &image(&[0; 40]), &image(&[b'T'; 40]));
    assert_goes_ahead(spec, &image(&[&b"x"[..], &[b'T'; 39]].concat()), &image(&[b'T'; 40]));
}

#[test]
fn any_checksum_that_is_rewritten_is_a_guess_about_its_asset() {
    let sums = ["fold(h = 0, b in name => (h * 3 + b) & 255)", "sum(b in name => b) & 255"];
    for sum in sums {
        let spec =
            format!(r#"root name: bytes[2] @ 0; root s: u8 @ 2; external s = {sum}; asset "it": size 2 holds name;"#);
        let Fixed { plan, .. } = repair(&spec, b"ab\0");
        assert_eq!((plan.changes[0].confidence, plan.grade()), (Confidence::Guess, Grade::Recompute));
        assert_eq!(plan.suspects[0].asset.to_string(), "it");
    }
}

#[test]
fn a_mirror_is_asked_about_every_byte_under_a_checksum() {
    let spec = "
        struct H { body: bytes[99], sum: u8, all: bytes[100] @ 0 }
        root A: H @ 0;
        root B: H @ 100;
        constraint sum: A.sum == fold(s = 0, b in A.body => (s + b) & 255);
        mirror spare: B.all = A.all;";
    let good = [&[2; 99][..], &[198]].concat().repeat(2);
    for at in [5, 32, 98, 99] {
        let mut image = good.clone();
        image[at] ^= 1;
        assert_goes_ahead(spec, &image, &good);
    }
}

#[test]
fn a_pool_grows_for_a_run() {
    let spec = r#"
        root slot: u8[6] @ 0;
        root n: u8 @ 6;
        pool slots "slots" = for i in 0..n, slot[i] == 0 => i grow { for i in n..6 { give i; } n = 6; };
        constraint c: n == 6 mend "take 3" { let i = take 3 from slots; slot[i] = 9; };"#;
    assert_eq!(repair(spec, &[1, 1, 0, 0, 0, 0, 2]).image, [1, 1, 9, 0, 0, 0, 6]);
    assert_eq!(repair(spec, &[1, 0, 0, 0, 0, 0, 2]).image, [1, 9, 0, 0, 0, 0, 6]);
}

#[test]
fn a_plan_with_advice_has_its_writes_but_does_not_end_consistent() {
    let spec = compile(
        r#"root a: u8 @ 0; root b: u8 @ 1; root c: u8 @ 2;
        constraint x: a == 1 else advise "a is {a}";
        constraint y: b == 1 mend "set it" { b = 1; if c == 1 { advise "see to c"; } };"#,
    );
    for (image, advice) in [([0, 0, 1], &["a is 0", "see to c"][..]), ([1, 0, 1], &["see to c"]), ([1, 0, 0], &[])] {
        let plan = repair_engine::plan(&spec, &Slice::new(&image), &Options::default()).unwrap();
        let mut after = image;
        plan.patch.apply(&mut after).unwrap();
        assert_eq!(after, [image[0], 1, image[2]]);
        assert_eq!(Vec::from_iter(plan.advice.iter().map(ToString::to_string)), advice);
        assert_eq!(plan.end == End::Consistent, advice.is_empty());
        assert_eq!(plan.before.advice.len(), usize::from(image[0] == 0));
    }
}

#[test]
fn guesses_that_end_in_one_changed_link_need_no_consent() {
    let spec = r#"
        struct Node { next: u8 ref nodes null 0, prev: u8 ref nodes null 0 }
        root first: u8 @ 0 ref nodes null 0;
        root N: Node[5] @ 0;
        set nodes = 1..5;
        set listed: nodes;
        rule for first in nodes => first in listed;
        rule for n in listed, N[n].next in nodes => N[n].next in listed;
        asset "node {n}": for n in nodes => size 8;
        constraint forward: for n in nodes, N[n].next != 0 => N[N[n].next].prev == n;
        constraint backward: for n in nodes => if N[n].prev == 0 { first == n } else { N[N[n].prev].next == n };
        constraint kept: for n in nodes => n in listed;"#;
    assert_goes_ahead(spec, &[1, 0, 99, 0, 3, 1, 4, 2, 0, 3], &[1, 0, 2, 0, 3, 1, 4, 2, 0, 3]);
    assert_asks(spec, &[1, 0, 99, 0, 3, 1, 4, 2, 99, 3], "it is a guess");
}
