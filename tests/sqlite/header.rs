//! The header, the freelist and pointer maps.

use crate::database::{AUTO_VACUUM, Database, RESERVED_BYTES, SMALL_PAGES, Sample};
use crate::programs::must;
use crate::raw::{CHANGE_COUNTER, FIRST_TRUNK, FREE_COUNT, Field, LARGEST_ROOT, PAGE_COUNT, VALID_FOR, field};

/// A fix puts every byte back, and counts one change.
#[track_caller]
fn assert_undoes(sample: &Sample, damage: &[(Field, usize)]) {
    let mut expected = sample.raw.clone();
    let counter = expected.get(CHANGE_COUNTER) + 1;
    expected.set(CHANGE_COUNTER, counter);
    expected.set(VALID_FOR, counter);
    for (field, value) in damage {
        let fixed = sample.assert_keeps_all(|raw| raw.set(field.clone(), *value)).bytes();
        assert!(fixed == expected.bytes, "{value} at {field:?} is not undone");
    }
}

#[test]
fn header_fields_are_restored() {
    let sample = Sample::new(SMALL_PAGES);
    let counts = [
        (PAGE_COUNT, 5),
        (PAGE_COUNT, 1 << 20),
        (FREE_COUNT, 0),
        (FREE_COUNT, 999),
        (FIRST_TRUNK, 0),
        (FIRST_TRUNK, 2),
    ];
    assert_undoes(&sample, &counts);
    assert_undoes(&sample, &[(0..8, 0), (16..18, 0), (16..18, 4096), (19..20, 9), (20..21, 8), (21..22, 1)]);
    assert_undoes(&sample, &[(LARGEST_ROOT, 3), (56..60, 2), (64..68, 1)]);
    assert_undoes(&Sample::new(RESERVED_BYTES), &[(20..21, 0), (16..18, 512)]);
    assert_undoes(&Sample::new("PRAGMA page_size = 65536"), &[(16..18, 3)]);
}

#[test]
fn a_schema_format_is_restored_unasked_only_if_it_cannot_be_a_later_one() {
    let sample = Sample::new(SMALL_PAGES);
    assert_undoes(&sample, &[(44..48, 0)]);
    sample.assert_guesses_right(|raw| raw.set(44..48, 5));
}

#[test]
fn a_later_write_version_is_healthy_and_never_written() {
    let sample = Sample::new(SMALL_PAGES);
    assert!(sample.damaged(|raw| raw.bytes[18] = 3).expect(0, &["fix"]).contains("write version 3"));
    let database = sample.damaged(|raw| {
        raw.bytes[18] = 3;
        raw.set(FREE_COUNT, 0);
    });
    let before = database.bytes();
    assert!(database.expect(4, &["fix", "--allow-loss"]).contains("allows no change"));
    assert!(database.bytes() == before);
    sample.damaged(|raw| raw.set(18..20, 0x0403)).expect(8, &["fix", "--allow-loss"]);
}

#[test]
fn a_header_of_zeros_is_made_again() {
    for settings in [RESERVED_BYTES, AUTO_VACUUM] {
        Sample::new(settings).assert_keeps_all(|raw| raw.bytes[..100].fill(0));
    }
}

#[test]
fn pointer_maps_are_rewritten() {
    let sample = Sample::new(AUTO_VACUUM);
    let entry = sample.raw.start(2) + 5 * 20;
    assert_undoes(&sample, &[(LARGEST_ROOT, 0), (LARGEST_ROOT, 4), (field(entry, 1), 9), (field(entry + 1, 4), 77)]);
    sample.assert_keeps_all(|raw| raw.erase(2)).sql("PRAGMA incremental_vacuum");
}

#[test]
fn the_freelist_is_mended() {
    let sample = Sample::new(SMALL_PAGES);
    let trunk = sample.raw.start(sample.raw.get(FIRST_TRUNK));
    let (next, count) = (field(trunk, 4), field(trunk + 4, 4));
    let leaves = sample.raw.get(count.clone());
    assert_undoes(
        &sample,
        &[(next.clone(), sample.raw.get(FIRST_TRUNK)), (next, 2), (count.clone(), 1), (count.clone(), 1 << 30)],
    );
    // One more entry: a page in use, one that is listed already, and one that does not exist.
    for page in [sample.raw.find("notes", "leaf")[3].number, sample.raw.get(field(trunk + 8, 4)), 99_999] {
        sample.assert_keeps_all(|raw| {
            raw.set(field(trunk + 8 + 4 * leaves, 4), page);
            raw.set(count.clone(), leaves + 1);
        });
    }
}

#[test]
fn a_leaked_page_is_freed_without_consent_only_if_it_is_blank() {
    let sample = Sample::new(SMALL_PAGES);
    let (pages, leaf) = (sample.raw.get(PAGE_COUNT), sample.raw.start(sample.raw.find("notes", "leaf")[0].number));
    sample.assert_keeps_all(|raw| {
        raw.bytes.resize(512 * (pages + 300), 0);
        raw.set(PAGE_COUNT, pages + 300);
    });
    let lost = sample.fix_at_a_loss(&format!("nothing owns page {}", pages + 1), |raw| {
        raw.bytes.extend_from_within(field(leaf + 1, 512));
        raw.set(PAGE_COUNT, pages + 1);
    });
    assert!(lost.is_empty());
}

#[test]
fn an_open_connection_sees_the_repair() {
    let sample = Sample::new(SMALL_PAGES);
    let leaves = sample.raw.find("notes", "leaf");
    let database = sample.damaged(|raw| raw.set(raw.pointer_to(leaves[1].number), leaves[0].number));
    let (sum, fix) = (
        "SELECT sum(id) FROM notes NOT INDEXED",
        format!(".shell {} fix db >/dev/null || true", crate::programs::REPAIR),
    );
    let sums = must(database.folder(), "sqlite3", &["db", sum, &fix, sum]);
    let [before, after] = Vec::from_iter(sums.lines())[..] else { panic!("{sums}") };
    assert_ne!(before, after);
    assert_eq!(after, Database::holding(&sample.raw.bytes).sql(sum).trim());
}
