//! Properties over time, inline.

use repair_runtime::{Answer, Error, Loss, Policy, Scope, Spec, Store, Transaction, transaction};

use crate::bank::setup_of;
use crate::commit;

/// A generation, twice that, and two slots for ids.
type Cells = [u8; 4];

const SPEC: &str = r#"
    root n: u8[4] @ 0;
    external n[1] = 2 * n[0];
    history released: for i in 2..4, old(n[i]) != 0, n[i] != old(n[i]) => old(n[i]);
    history issued: for i in 2..4, n[i] != 0 => n[i];
    always rising "the generation went from {old(n[0])} to {n[0]}": n[0] >= old(n[0]);
    always gentle "the generation jumped": n[0] <= old(n[0]) + 1;
    always fresh "id {n[i]} is used after its release": for i in 2..4 => not released(n[i]);
    always known "id {old(n[i])} was never issued": for i in 2..4, old(n[i]) != 0 => issued(old(n[i]));"#;

fn store(policy: Option<Policy>) -> Store<Cells> {
    let mut setup = setup_of(SPEC);
    setup.policies.on_commit = policy;
    // The first state is no step from zeros.
    let fill = |cells: &mut Transaction<Cells>| {
        cells.set(|it| it, [5, 10, 0, 0]);
        Ok(())
    };
    Store::new(setup, fill).unwrap()
}

#[transaction]
fn set_generation(cells: &mut Store<Cells>, generation: u8) -> Result<u8, Error> {
    let old = cells[0];
    cells.edit(|it| &it[..2]).copy_from_slice(&[generation, 2 * generation]);
    Ok(old)
}

struct Service {
    store: Store<Cells>,
    calls: u32,
}

impl Service {
    #[transaction(cells = self.store)]
    fn put(&mut self, slot: usize, id: &str) -> Result<(), Box<dyn std::error::Error>> {
        self.calls += 1;
        cells.set(|it| &it[slot], 99);
        cells.set(|it| &it[slot], id.parse()?);
        Ok(())
    }
}

fn answers(store: &mut Store<Cells>) -> Vec<String> {
    store.properties().iter().map(|it| it.answer.to_string()).collect()
}

#[test]
fn a_generation_that_goes_down_is_refused_at_once_and_for_good() {
    for policy in [Policy::RollBack, Policy::Repair] {
        let mut store = store(Some(policy));
        assert_eq!((set_generation(&mut store, 6).unwrap(), answers(&mut store)), (5, vec!["yes".into(); 4]));
        assert_eq!(set_generation(&mut store, 2).unwrap_err().to_string(), "the generation went from 6 to 2 [rising]");
        assert_eq!(set_generation(&mut store, 7).unwrap(), 6);
        assert_eq!(store.verdict().unwrap().scope, Scope::Incremental);
        *store.untracked(|it| &it[1]) = 0;
        assert!(store.repair(Loss::Refuse).unwrap().repair.is_some());
        assert_eq!(answers(&mut store), ["no, at transaction 2: the generation went from 6 to 2", "yes", "yes", "yes"]);
    }
}

#[test]
fn under_the_policy_to_report_the_verdict_says_so() {
    let mut store = store(Some(Policy::Report));
    set_generation(&mut store, 2).unwrap();
    assert_eq!(
        (store[0], store.verdict().unwrap().to_string()),
        (2, "the generation went from 5 to 2 [rising]".into())
    );
    set_generation(&mut store, 3).unwrap();
    assert!(
        store.verdict().unwrap().is_clean()
            && matches!(store.properties()[0].answer, Answer::No { transaction: Some(1), .. })
    );
}

#[test]
fn an_id_is_never_used_after_its_release_however_much_later() {
    let mut service = Service { store: store(Some(Policy::RollBack)), calls: 0 };
    (1..40).for_each(|id| service.put(2, &id.to_string()).unwrap());
    assert!(service.put(3, "x").is_err() && service.store[3] == 0 && service.calls == 40);
    assert_eq!(service.put(3, "1").unwrap_err().to_string(), "id 1 is used after its release [fresh]");
    // The transaction that was refused has released nothing.
    service.put(2, "2").unwrap_err();
    service.put(3, "39").unwrap();
}

#[test]
fn a_gap_is_never_a_pass_and_a_no_only_where_that_is_certain() {
    let mut service = Service { store: store(Some(Policy::RollBack)), calls: 0 };
    ["1", "2"].iter().for_each(|id| service.put(2, id).unwrap());
    *service.store.untracked(|it| it) = [9, 18, 2, 7];
    // Id 7 may have been issued in the gap, and the generation may have risen one by one.
    service.put(2, "3").unwrap();
    let found = answers(&mut service.store);
    assert!(found.iter().all(|it| it.starts_with("inconclusive")) && found[1].contains("jumped, but"), "{found:?}");
    service.put(2, "1").unwrap_err();
    *service.store.untracked(|it| it) = [1, 2, 3, 7];
    assert_eq!(answers(&mut service.store)[0], "no: the generation went from 9 to 1");

    let mut unchecked = store(None);
    set_generation(&mut unchecked, 6).unwrap();
    assert!(answers(&mut unchecked).iter().all(|it| it.starts_with("inconclusive")));
}

#[test]
fn a_commit_with_properties_stays_incremental() {
    let text = "root ages: u64le[20000] @ 0; always rising: for age in ages => age >= old(age);";
    let (spec, options) = (Spec::compile("t.dsl", text).unwrap(), repair_runtime::Options::default());
    assert!(spec.typed().over_time.as_ref().unwrap().properties[0].spans_gaps);
    let mut setup = repair_runtime::Setup::new(&spec);
    setup.options = options.clone();
    let mut store = Store::<[u64; 20_000]>::new(setup, |_| Ok(())).unwrap();
    let mut bump = |slot: usize| commit(&mut store, |ages| *ages.edit(|it| &it[slot]) += 1).unwrap();
    bump(0);
    let before = options.control.rows();
    (0..100).for_each(|index| bump(index * 199));
    assert!(options.control.rows() - before < 20_000);
    assert!(commit(&mut store, |ages| *ages.edit(|it| &it[199]) = 0).is_err());
}

#[test]
fn old_outside_a_property_and_a_heap_beside_one_do_not_compile() {
    for (text, reason) in [
        ("root n: u8 @ 0; constraint c: old(n) == n;", "only in an `always`"),
        ("root n: u8 @ 0; history h: n; constraint c: h(1);", "only in an `always`"),
        ("struct N { k: u8 } root n: u8 @ 0; heap ns: N; always a: n == old(n);", "with a heap cannot"),
    ] {
        assert!(Spec::compile("t.dsl", text).unwrap_err().to_string().contains(reason), "{text}");
    }
}

#[test]
fn a_name_keeps_its_present_value_inside_old_however_it_is_bound() {
    for rows in [
        "for let k = n[2] => n[k] >= old(n[k])",
        "{ let k = n[2]; n[k] >= old(n[k]) }",
        "rose(n[2])",
        "for k in current() => n[k] >= old(n[k])",
        "{ let it = Cell @ n[2]; it.value >= old(it.value) }",
    ] {
        let text = format!(
            "root n: u8[3] @ 0; struct Cell {{ value: u8 }} fn rose(k) = n[k] >= old(n[k]); view current() {{ n[2]; }}
             always rising: {rows};"
        );
        let mut store = Store::<[u8; 3]>::from_bytes(setup_of(&text), &[9, 1, 0]).unwrap();
        commit(&mut store, |n| n.set(|it| it, [9, 1, 1])).expect(rows);
        commit(&mut store, |n| n.set(|it| it, [5, 1, 0])).expect_err(rows);
        assert!(!setup_of(&text).spec().over_time.as_ref().unwrap().properties[0].spans_gaps, "{rows}");
    }
}
