//! Repairs that move several fields together, against a search of all values.

use repair_api::{End, Loss, Spec, apply};

#[test]
fn the_repair_changes_the_fewest_fields_by_the_least() {
    let spec = "struct S { a: u8, b: u8, total: u8 } root s: S @ 0; const TOTAL = s.total;
        constraint split: s.a + s.b == TOTAL and s.a <= s.b and s.a % 8 == 0;";
    let (spec, mut together) = (Spec::compile("split.dsl", spec).unwrap(), 0);
    for case in 1..40_u32 {
        let old = [37, 91, 53].map(|step| (case * step) as u8);
        let cost = |new: &[u8]| {
            let distances = [0, 1].map(|field| u32::from(old[field].abs_diff(new[field])));
            (distances.iter().filter(|&&it| it > 0).count(), distances[0] + distances[1])
        };
        let least = (0..=old[2] / 2).step_by(8).map(|a| cost(&[a, old[2] - a])).min().unwrap();
        let (plan, mut new) = (spec.plan(&old).unwrap(), old);
        apply(&plan, &mut new, Loss::Refuse).unwrap();
        assert_eq!((cost(&new), new[2]), (least, old[2]), "{old:?} became {new:?}");
        together += usize::from(least.0 == 2);
    }
    assert!(together > 20);
}

#[test]
fn what_no_stepwise_search_finds_is_solved_and_what_is_impossible_is_not() {
    let plan = |product: u32| {
        let spec = format!(
            "struct S {{ a: u16le, b: u16le }} root s: S @ 0; constraint c: s.a * s.b == {product} and s.a > 1 and s.b > s.a;"
        );
        Spec::compile("factors.dsl", &spec).unwrap().plan(&[100, 0, 200, 0]).unwrap()
    };
    let mut image = [100, 0, 200, 0];
    apply(&plan(391), &mut image, Loss::Refuse).unwrap();
    assert_eq!(image, [17, 0, 23, 0]);
    assert!(matches!(plan(389).end, End::Stuck(_)));
}
