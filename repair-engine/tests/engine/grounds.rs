//! What a plan says of why it chose each repair, and of the assets that it cannot vouch for.

use repair_engine::Confidence::{self, Guess, Likely, Proven};
use repair_engine::{Grade, Options, Plan};
use repair_store::Slice;

use crate::harness::{compile, repair};

fn grounds(rest: &str, image: &[u8]) -> (Confidence, String) {
    let plan = repair(&format!("root B: u8[4] @ 0; {rest}"), image).plan;
    (plan.changes[0].confidence, plan.changes[0].detail.as_ref().unwrap().reason.to_string())
}

#[test]
fn each_kind_of_repair_has_its_grounds() {
    for (rest, confidence, reason) in [
        ("external B[0] = B[1];", Likely, "it follows from the rest of the image"),
        ("constraint c: B[0] == 77;", Likely, "no other repair fits as well"),
        ("constraint c: B[0] < 5;", Likely, "one flipped bit explains it"),
        ("constraint c: B[0] == B[1];", Guess, "another repair fits as well"),
        ("constraint c: B[1] < 5;", Guess, "it is the nearest of the values that will do"),
        (r#"constraint c: B[1] < 5; suggest "copy it": { B[1] = B[2]; }"#, Likely, "the image holds evidence for it"),
        (r#"constraint c: B[1] < 5; suggest "copy it" guess "why not": { B[1] = B[2]; }"#, Guess, "why not"),
        (r#"constraint c: B[1] < 5 mend "clear it" { B[1] = 0; };"#, Guess, "it is the spec's remedy for this"),
        (
            r#"constraint c: B[1] < 5 mend "copy it" proven "{B[2]} is its copy" { B[1] = B[2]; };"#,
            Proven,
            "3 is its copy",
        ),
    ] {
        assert_eq!(grounds(rest, &[0x82, 0x7F, 3, 0]), (confidence, reason.to_owned()), "{rest}");
    }
}

const FILES: &str = r#"root modes: u8[4] @ 0; root sizes: u8[4] @ 4;
    label path(k) = "/file{k}";
    set odd: 0..4;
    rule for k in 0..4, modes[k] > 1 => k in odd;
    asset "{path(k)}": for k in 0..4 => size sizes[k];
    constraint mode "{path(k)} has a bad mode": for k in odd => modes[k] <= 1
        mend "use its neighbour's" likely "they are twins" { if k == 0 { modes[0] = modes[1]; } }
        rescue "move it aside" { if modes[k] == 9 { modes[k] = 0; } }
        mend "make it plain" { modes[k] = 0; };
    constraint size "{path(k)} is too long": for k in 0..4 => sizes[k] < 10 mend "cut it" { sizes[k] = 9; };"#;

fn listed(plan: &Plan) -> [Vec<String>; 2] {
    [
        plan.suspects.iter().map(|it| format!("{}: {}", it.asset, it.guess)).collect(),
        plan.effects.iter().map(|it| format!("{:?} {} {}", it.grade, it.asset, it.fate)).collect(),
    ]
}

#[test]
fn what_a_guess_repairs_is_suspect_unless_it_is_listed_as_lost() {
    let plan = repair(FILES, &[7, 1, 7, 7, 5, 5, 5, 50]).plan;
    assert_eq!(listed(&plan), [["/file2: make it plain"], ["Discard /file3 is cut from 50 to 9 bytes"]]);
}

#[test]
fn a_declared_rescue_is_listed_as_one() {
    let plan = repair(FILES, &[0, 9, 0, 0, 5, 5, 5, 5]).plan;
    assert_eq!(listed(&plan), [vec![], vec!["Rescue /file1 has a bad mode: move it aside"]]);
    assert_eq!(plan.grade(), Grade::Rescue);
}

#[test]
fn suspects_that_are_not_described_are_counted() {
    let options = Options { detail: 1, ..Options::default() };
    let plan = repair_engine::plan(&compile(FILES), &Slice::new(&[0, 7, 7, 7, 5, 5, 5, 5]), &options).unwrap();
    assert_eq!((plan.suspects.len(), plan.more_suspects), (1, 2));
}
