//! Short names and long names.

use crate::files::{Files, assert_same, holder};
use crate::raw::{DELETED, END, slot};
use crate::volume::{Format, LONG_ALIAS, LONG_NAME, Volume};

/// Asserts that nothing changed but the name of one file, and gives its path.
#[track_caller]
fn new_path(volume: &Volume, found: Files, old_path: &str) -> String {
    let rest = volume.others_intact(found, &[old_path]);
    let path = holder(&rest, &volume.files[old_path]).to_owned();
    assert_same(&rest, &Files::from([(path.clone(), volume.files[old_path].clone())]));
    path
}

#[test]
fn a_forbidden_character_is_replaced() {
    for (offset, byte) in [(2, b'*'), (2, b'/'), (2, 0x01), (2, 0x7F), (0, b' '), (9, b'?')] {
        for volume in Volume::each() {
            volume.raw.write(volume.raw.entry("DOCS/NOTE.TXT") + offset, &[byte]);
            let path = new_path(&volume, volume.fix(), "DOCS/NOTE.TXT");
            let changed = path.bytes().zip("DOCS/NOTE.TXT".bytes()).filter(|(new, old)| new != old).count();
            assert!(path.len() == 13 && changed <= 1, "{path}");
        }
    }
}

#[test]
fn a_bad_short_name_does_not_cost_the_long_name() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry(LONG_ALIAS) + 3, b"*");
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn the_later_of_two_equal_names_is_changed() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry("BETA.BIN"), b"ALPHA   ");
        assert!(new_path(&volume, volume.fix(), "BETA.BIN").ends_with(".BIN"));
    }
}

#[test]
fn equal_names_are_found_across_clusters() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry("MANY/F39.DAT"), b"F00");
        assert!(new_path(&volume, volume.fix(), "MANY/F39.DAT").starts_with("MANY/"));
    }
}

#[test]
fn many_equal_names_all_become_different() {
    for volume in Volume::each() {
        (1..40).for_each(|n| volume.raw.write(volume.raw.entry(&format!("MANY/F{n:02}.DAT")), b"F00"));
        let contents = |files: Files| std::collections::BTreeSet::from_iter(files.into_values());
        assert!(contents(volume.fix()) == contents(volume.files.clone()));
    }
}

#[test]
fn equal_names_in_different_folders_are_legal() {
    let mut volume = Volume::of_width(16);
    volume.add_files("DOCS/", [("ALPHA.BIN", 10)]);
    volume.expect(0, &["check"]);
}

#[test]
fn a_new_short_name_keeps_the_long_name() {
    for mut volume in Volume::each() {
        volume.add_files("", [("A rather similar name.text", 300)]);
        let (first, second) = (volume.raw.long_name(LONG_ALIAS), volume.raw.long_name("ARATHE~2.TEX"));
        let (entry, parts) = second.split_last().unwrap();
        volume.raw.write(*entry, b"ARATHE~1");
        parts
            .iter()
            .for_each(|part| volume.raw.write(part + slot::NAME_SUM, &volume.raw.read(first[0] + slot::NAME_SUM, 1)));
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn each_field_of_a_long_name_is_restored() {
    for volume in Volume::each() {
        let slots = volume.raw.long_name(LONG_ALIAS);
        assert_eq!(slots.len(), 5);
        for (index, part) in slots[..4].iter().enumerate() {
            for offset in [0, slot::ATTRIBUTES, slot::CASE, slot::NAME_SUM, slot::FIRST_LOW] {
                println!("slot {index}, byte {offset}");
                volume.assert_undoes(|raw| raw.set_number(part + offset, 1, raw.number(part + offset, 1) ^ 8));
            }
        }
    }
}

#[test]
fn a_long_name_without_its_entry_is_dropped() {
    for volume in Volume::each() {
        volume.raw.orphan(LONG_ALIAS);
        let rest = volume.others_intact(volume.fix(), &[LONG_NAME]);
        assert!(!holder(&rest, &volume.files[LONG_NAME]).is_empty());
    }
}

#[test]
fn a_long_name_at_the_end_of_a_folder_is_dropped() {
    for volume in Volume::each() {
        let part = volume.raw.read(volume.raw.long_name(LONG_ALIAS)[0], slot::LEN);
        volume.raw.write(volume.raw.end_of("DOCS"), &part);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_long_name_that_lacks_a_part_costs_no_contents() {
    for part in 0..4 {
        for volume in Volume::each() {
            volume.raw.write(volume.raw.long_name(LONG_ALIAS)[part], &[DELETED]);
            assert!(!new_path(&volume, volume.fix(), LONG_NAME).contains('/'));
        }
    }
}

#[test]
fn a_file_that_claims_to_have_only_a_long_name_keeps_its_short_one() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry("BETA.BIN") + slot::CASE, &[0x20]);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn junk_in_the_order_of_a_long_name_is_worked_out_from_its_neighbours() {
    for volume in Volume::each() {
        for junk in [0xFF, 0x2E, 0x7F] {
            volume.assert_undoes(|raw| raw.write(raw.long_name(LONG_ALIAS)[0], &[junk]));
        }
    }
}

#[test]
fn an_entry_with_the_attributes_of_a_long_name_stays_an_entry() {
    for volume in Volume::each() {
        volume.raw.write(volume.raw.entry("ALPHA.BIN") + slot::ATTRIBUTES, &[0x0F]);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_file_whose_long_name_has_become_empty_can_be_opened_again() {
    for volume in Volume::each() {
        let slots = volume.raw.long_name(LONG_ALIAS);
        volume.raw.zero(slots[slots.len() - 2] + 1, 2);
        let rest = volume.others_intact(volume.fix(), &[LONG_NAME]);
        assert!(holder(&rest, &volume.files[LONG_NAME]).starts_with('_'));
    }
}

#[test]
fn a_long_name_is_not_given_to_another_file_across_a_wrong_link() {
    let mut volume = Volume::empty(Format::small(16));
    volume.add_folder("YEARS/");
    volume.add_files("YEARS/", (10..40).map(|n| (format!("Report of the year {n}.txt"), 100)));
    let (chain, healthy) = (volume.raw.chain("YEARS"), volume.bytes());
    for from in 0..3 {
        volume.raw.write(0, &healthy);
        // Three clusters on, the parts of a name lie just as they do in the next.
        volume.raw.set_link(chain[from], *chain.get(from + 4).unwrap_or(&END));
        volume.expect(1, &["fix", "--allow-loss"]);
        volume.expect(0, &["fix"]);
        let found = volume.read_back();
        for (path, contents) in &volume.files {
            assert!(found.get(path).is_none_or(|found| found == contents), "{path}");
            holder(&found, contents);
        }
    }
}

#[test]
fn of_two_equal_long_names_one_gives_way() {
    for mut volume in Volume::each() {
        volume.add_folder("TWINS/");
        let names = ["the report of year 1.text", "the report of year 9.text"];
        volume.add_files("TWINS/", names.map(|name| (name, 700)));
        let unit = volume.bytes().windows(4).position(|it| it == b" \x009\x00").unwrap() + 2;
        volume.raw.write(unit as u64, b"1");
        assert!(volume.expect(4, &["check"]).contains("has the long name of another entry"));
        let path = new_path(&volume, volume.fix_with_consent(), &format!("TWINS/{}", names[1]));
        assert!(path.contains('~'), "{path}");
    }
}
