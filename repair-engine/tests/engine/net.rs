//! A plan is the net difference between the image as given and as repaired, however many steps led there.

use std::collections::BTreeSet;

use proptest::prelude::*;
use repair_engine::{End, FileFate, Grade, Listing, Options, Plan, Prepared};
use repair_store::Slice;

use crate::generate::{Case, classic};
use crate::harness::{Judgement, assert_share, compile, for_cases, judge_plan, repair};

const CELLS: usize = 5;

/// Stages whose repairs disturb each other's cells, and a sum over them.
fn quarrelling() -> impl Strategy<Value = Case> {
    let demand = (0..CELLS, 0..CELLS, 0..4_u8, 0..4_u8, any::<bool>());
    (prop::collection::vec(demand, 2..7), prop::collection::vec(0..4_u8, CELLS + 1)).prop_map(|(demands, image)| {
        let mut text = format!(
            "root A: u8[{CELLS}] @ 0; root total: u8 @ {CELLS};
             stage \"sum\"; external summed: total = sum(i in 0..{CELLS} => A[i]);\n"
        );
        for (number, (own, other, banned, value, is_scripted)) in demands.into_iter().enumerate() {
            let mend = format!("mend \"step on\" {{ A[{own}] = ({banned} + 1) % 4; A[{other}] = {value}; }}");
            let mend = if is_scripted { &mend } else { "" };
            text += &format!("stage \"{number}\"; constraint c{number}: A[{own}] != {banned} {mend};\n");
        }
        Case { text, image }
    })
}

/// For specs whose fields are whole bytes. Says whether the planner took more steps than the plan has changes.
fn judge_net(spec: &Prepared, image: &[u8]) -> Judgement<bool> {
    let fixed = judge_plan(spec, image)?;
    let details = || fixed.plan.changes.iter().flat_map(|change| &change.detail);
    let mut listed = BTreeSet::new();
    for write in details().flat_map(|detail| &detail.writes) {
        let bytes = write.bytes.start as usize..write.bytes.end as usize;
        if !bytes.clone().all(|at| listed.insert(at)) {
            return Err(format!("a field is listed twice\n{write:?}"));
        }
        if fixed.plan.end == End::Consistent && image[bytes.clone()] == fixed.image[bytes] {
            return Err(format!("a field is listed that ends as it began\n{write:?}"));
        }
    }
    let is_abridged = details().any(|detail| detail.action.to_string().ends_with(" more"));
    if let Some(at) = (0..image.len()).find(|at| image[*at] != fixed.image[*at] && !listed.contains(at) && !is_abridged)
    {
        return Err(format!("a changed byte is not listed\n{at}"));
    }
    for detail in details().filter(|it| fixed.plan.end == End::Consistent && it.action.0.starts_with(b"set ")) {
        let at = detail.writes[0].bytes.start as usize;
        let values = format!("from {} to {}", image[at], fixed.image[at]);
        if detail.writes[0].bytes.end == at as u64 + 1 && !detail.action.to_string().contains(&values) {
            return Err(format!("an action quotes a value that neither image has\n{}", detail.action));
        }
    }
    let options = Options { explain: true, ..Options::default() };
    let explanations = repair_engine::plan(spec, &Slice::new(image), &options).unwrap().explanations;
    let steps = explanations.iter().flat_map(|it| &it.candidates).filter(|it| it.is_chosen).count();
    Ok(steps > fixed.plan.changes.len())
}

#[test]
fn a_plan_lists_each_changed_field_once_and_no_other() {
    assert_share(&for_cases(300, quarrelling(), judge_net), 3, "take more steps than they list", |&is_net| is_net);
    for_cases(60, (1..=40_usize).prop_flat_map(|blocks| classic::damaged(blocks, 2 * blocks)), judge_net);
}

const FILES: &str = r#"root place: u8[2] @ 0; root flag: u8 @ 2; root count: u8 @ 3;
    label path(k) = "/file{k}";
    asset "{path(k)}": for k in 0..2 => size 10;
    extract "{path(k)}": for k in 0..2 => (.id = k, .size = 10);
    stage "count"; external counted: count = place[0] + place[1];
    stage "apart";
    constraint apart "{path(k)} is in the way": for k in 0..1, flag == 1 => place[k] != 1
        mend "move it" { place[k] = 7; flag = 2; };"#;

fn fates(plan: &Plan) -> [usize; 5] {
    FileFate::ALL.map(|fate| plan.files.as_ref().unwrap().amount(fate).files)
}

#[test]
fn a_guess_that_is_taken_back_leaves_no_change_and_no_suspect() {
    let image = [1, 1, 1, 2];
    let kept = repair(FILES, &image).plan;
    assert_eq!((kept.suspects.len(), fates(&kept)), (1, [1, 0, 1, 0, 0]));
    assert_eq!(Vec::from_iter(kept.changes.iter().map(|change| change.follows)), [false, true]);

    let wiser = r#"stage "other"; constraint other "the other is": flag != 2
        mend "move the other" likely "it fits" { place[0] = 1; place[1] = 3; flag = 1; };"#;
    let text = FILES.replace("place[k] != 1", "place[k] != place[1]") + wiser;
    let plan = repair(&text, &image).plan;
    let actions = Vec::from_iter(plan.changes.iter().flat_map(|it| &it.detail).map(|it| it.action.to_string()));
    assert_eq!(actions, ["move the other", "set count from 2 to 4"]);
    assert_eq!((plan.suspects.len(), fates(&plan)), (0, [2, 0, 0, 0, 0]));
}

#[test]
fn a_discard_needs_consent_even_if_it_only_undoes_a_patch() {
    let text = r#"root a: u8 @ 0; root log: u8 @ 1;
        patch replay "there is a log": log == 0 mend "replay it" likely "it is whole" { a = log; log = 0; };
        constraint small "it is {a}": a < 5 discard "drop it" { a = 0; };"#;
    let fixed = repair(text, &[0, 9]);
    assert_eq!((&*fixed.image, fixed.plan.grade()), (&[0, 0][..], Grade::Discard));
}

#[test]
fn files_are_listed_on_request_even_if_nothing_is_wrong() {
    let plan = |listing| {
        repair_engine::plan(&compile(FILES), &Slice::new(&[1, 2, 0, 3]), &Options { listing, ..Options::default() })
            .unwrap()
    };
    assert_eq!(plan(Listing::Totals).files, None);
    let paths = plan(Listing::Files).files.unwrap().listed.into_iter().map(|file| file.path.to_string());
    assert_eq!(Vec::from_iter(paths), ["/file0", "/file1"]);
}

#[test]
fn blame_falls_on_the_field_that_the_repair_changes() {
    let text = r#"root table: u8 @ 0; root cell: u8[4] @ 1;
        constraint small: for k in 0..2 => table < 9 and cell[table + k] < 5 or table == 9 mend "clear it" { cell[table + k] = 0; };
        constraint equal: cell[0] == cell[1];"#;
    let plan = repair(text, &[2, 1, 0, 0, 7]).plan;
    for (finding, change) in plan.before.findings.iter().zip(&plan.changes) {
        assert_eq!(finding.violations[0].location.as_ref(), change.detail.as_ref().unwrap().writes.first());
    }
    let report = repair_engine::check(&compile(text), &Slice::new(&[2, 0, 0, 0, 7]), &Options::default()).unwrap();
    assert_eq!(report.findings[0].violations[0].location.as_ref().unwrap().field, "cell");
}

#[test]
fn what_cannot_be_read_is_not_said_to_be_false() {
    let text = "root n: u8 @ 0; root A: u8[2] @ 1; constraint c: A[n] == 1; external e: A[0] = A[n];";
    let report = repair_engine::check(&compile(text), &Slice::new(&[9, 0, 0]), &Options::default()).unwrap();
    let messages = Vec::from_iter(report.findings.iter().map(|it| it.violations[0].message.to_string()));
    assert!(messages.len() == 2 && messages.iter().all(|it| it.ends_with("cannot be read")), "{messages:?}");
}

#[test]
fn a_guessed_link_makes_the_node_suspect_that_holds_it() {
    let text = r#"struct Node { key: u8, next: u8 ref nodes null 0 }
        root node: Node[image_size() / 2] @ 0;
        set nodes = 1..len(node);
        set listed: 0..len(node);
        rule 0 in listed;
        rule for n in listed, node[n].next in nodes => node[n].next in listed;
        asset "{n}": for n in nodes, node[n].key != 0 => size 1 named (node[n].key);
        constraint kept: for n in nodes, node[n].key != 0 => n in listed;"#;
    // Nodes 3 and 4 hang loose, and either may come first.
    let image = [0, 1, 7, 2, 7, 0, 7, 0, 7, 0];
    let fixed = repair(text, &image);
    let changed = (1..5).filter(|n| image[2 * n + 1] != fixed.image[2 * n + 1]).map(|n| n.to_string());
    let suspects = BTreeSet::from_iter(fixed.plan.suspects.iter().map(|it| it.asset.to_string()));
    assert!(!suspects.is_empty() && suspects.is_subset(&changed.collect()), "{:?}", fixed.plan);
}
