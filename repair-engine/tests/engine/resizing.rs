//! Repairs that make the image grow or shrink.

use repair_engine::{End, Grade};

use crate::harness::{check, plan, repair};

#[test]
fn statements_see_the_new_size_and_constants_the_old() {
    let text = "const OLD = image_size(); root count: u8 @ 0;
        constraint whole: image_size() == 1 + count mend \"number the rest\" {
            for n in OLD..1 + count { resize(image_size() + 1); (u8 @ image_size() - 1) = 10 * OLD + n; }
        };";
    assert_eq!(repair(text, &[4, 7]).image, [4, 7, 22, 23, 24]);
}

#[test]
fn bytes_that_were_cut_off_come_back_as_zeros() {
    let text = "constraint short: (u8 @ 2) == 0 mend \"cut and grow\" { resize(1); resize(9000); resize(4); };";
    assert_eq!(repair(text, &[1, 2, 3]).image, [1, 0, 0, 0]);
}

#[test]
fn a_block_that_fails_leaves_the_size_as_it_was() {
    for statements in ["resize(2); (u8 @ 2) = 1;", "resize(0);", "resize(-1);", "resize(4 * 3 + (1 << 20) + 1);"] {
        let text = format!("constraint c: (u8 @ 0) == 0 mend \"a\" {{ (u8 @ 0) = 0; {statements} }}");
        let declined = text.replace("mend", "discard");
        assert!(matches!(plan(&format!("{declined};"), &[1, 2, 3]).plan.end, End::Stuck(_)), "{statements}");
        let fixed = repair(&format!("{text} mend \"b\" {{ (u8 @ 0) = (u8 @ 2) - image_size(); }};"), &[1, 2, 3]);
        assert_eq!((fixed.plan.patch.resize, fixed.image), (None, vec![0, 2, 3]));
    }
}

#[test]
fn cutting_an_asset_off_is_a_loss() {
    let text = "constraint even: image_size() % 2 == 0 mend \"cut it\" { resize(image_size() - 1); };
        asset \"byte {n}\": for n in 0..image_size(), (u8 @ n) != 0 => size 1 holds bytes[1] @ n;";
    assert_eq!(repair(text, &[1, 2, 0]).plan.grade(), Grade::Recompute);
    assert_eq!(repair(text, &[1, 2, 3]).plan.grade(), Grade::Discard);
}

#[test]
fn a_check_lays_a_patch_that_grows_over_the_image() {
    let text = "pending patch grown: image_size() >= 6 mend \"grow it\" { resize(6); (u8 @ 5) = 9; };
        set values: int; rule for n in 0..image_size() => (u8 @ n) in values;";
    assert_eq!(check(text, &[1, 2]).model["values"], [[0], [1], [2], [9]]);
    assert_eq!(repair(text, &[1, 2]).image, [1, 2, 0, 0, 0, 9]);
}
