//! Databases of the checksum VFS. No fix spoils a checksum, or puts a new one on damaged values unasked.

use crate::database::{Database, Sample};
use crate::raw::{FIRST_TRUNK, FREE_COUNT, Raw, field};

const PAGE: usize = 512;

fn checksum(page: &[u8]) -> Vec<u8> {
    let words = page[..PAGE - 8].chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    let (a, b) = words.fold((0, 0), |(a, b): (u32, u32), word| (b, word.wrapping_add(a).wrapping_add(b)));
    [a.to_le_bytes(), b.to_le_bytes()].concat()
}

fn seal(raw: &mut Raw) {
    for page in raw.bytes.chunks_mut(PAGE) {
        let sum = checksum(page);
        page[PAGE - 8..].copy_from_slice(&sum);
    }
}

#[track_caller]
fn assert_sealed(database: &Database) {
    let failing = database.bytes().chunks(PAGE).position(|page| checksum(page) != page[PAGE - 8..]);
    assert_eq!(failing, None, "the index of a page that the VFS refuses");
    database.assert_healthy();
}

fn unsealed(script: &str) -> Sample {
    Sample::of(&Database::made_by(&["PRAGMA page_size = 512", ".filectrl reserve_bytes 8", script]))
}

fn sealed(script: &str) -> Sample {
    let mut sample = unsealed(script);
    seal(&mut sample.raw);
    sample
}

const TINY: &str = "CREATE TABLE t(a); INSERT INTO t VALUES ('row 1')";
const ROWS: &str = "PRAGMA auto_vacuum = 2; CREATE TABLE t(a);
    INSERT INTO t SELECT 'row ' || value FROM generate_series(1, 600);
    INSERT INTO t VALUES (printf('%.*c', 2000, 'x')); DELETE FROM t WHERE rowid BETWEEN 200 AND 400";

#[test]
fn eight_reserved_bytes_need_not_be_a_checksum() {
    let database = unsealed(ROWS).damaged(|raw| raw.bytes.chunks_mut(PAGE).for_each(|page| page[PAGE - 8..].fill(7)));
    assert!(database.expect(0, &["check"]).contains("8 bytes that each page reserves"));
    assert!(!Database::holding(&sealed(ROWS).raw.bytes).expect(0, &["check"]).contains("reserves"));
}

#[test]
fn damage_that_a_repair_undoes_needs_no_consent() {
    for script in [TINY, ROWS] {
        let sample = sealed(script);
        let head = sample.raw.head(sample.raw.find("t", "leaf")[0].number);
        assert_sealed(&sample.assert_keeps_all(|raw| raw.bytes[head + 7] ^= 1));
    }
}

#[test]
fn a_checksum_shows_a_flipped_bit() {
    let sample = sealed(ROWS);
    let at = sample.raw.bytes.windows(7).rposition(|it| it == b"row 599").unwrap();
    assert_sealed(&sample.assert_keeps_all(|raw| raw.bytes[at] ^= 4));
}

#[test]
fn pages_without_values_need_no_consent() {
    let sample = sealed(ROWS);
    let free = sample.raw.get(field(sample.raw.start(sample.raw.get(FIRST_TRUNK)) + 8, 4));
    assert_sealed(&sample.assert_keeps_all(|raw| raw.bytes[free * PAGE - 20] ^= 1));
    assert_sealed(&sample.assert_keeps_all(|raw| raw.erase(2)));
    assert_sealed(&sample.assert_keeps_all(|raw| {
        raw.set(FREE_COUNT, 0);
        seal(raw);
    }));
}

#[test]
fn a_damaged_value_is_accepted_only_with_consent_and_never_called_repaired() {
    for (script, value, with_header) in [(TINY, "row 1", false), (ROWS, "row 599", true), (ROWS, "xxxxx", false)] {
        let sample = sealed(script);
        let at = sample.raw.bytes.windows(value.len()).rposition(|it| it == value.as_bytes()).unwrap();
        let database = sample.damaged(|raw| {
            raw.bytes[at..at + 3].copy_from_slice(b"?!#");
            raw.bytes[at / PAGE * PAGE + 7] ^= u8::from(with_header);
        });
        assert!(database.expect(4, &["check"]).contains("does not match its checksum"));
        database.assert_needs_consent();
        assert!(database.expect(4, &["fix", "--allow-loss"]).contains("of table t with a backup"));
        assert_sealed(&database);
    }
}

#[test]
fn pages_that_a_fix_changes_get_new_checksums() {
    let sample = sealed(ROWS);
    let leaf = sample.raw.find("t", "leaf")[1].clone();
    let database = sample.damaged(|raw| raw.erase(leaf.number));
    let text = database.expect(1, &["fix", "--allow-loss"]);
    assert_eq!(database.judge(text, &sample.rows).lost.len(), leaf.cells);
    assert_sealed(&database);
}
