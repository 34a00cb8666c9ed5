//! Folders: their chains, their dot entries, and slots that are no entries.

use crate::files::{assert_same, holder};
use crate::raw::{END, FREE, slot};
use crate::volume::Volume;

#[test]
fn damage_in_a_later_cluster_of_a_folder_is_found() {
    for volume in Volume::each() {
        assert_eq!(volume.raw.chain("MANY").len(), 3);
        volume.assert_undoes(|raw| raw.set_first(raw.entry("MANY/F39.DAT"), 1));
    }
}

#[test]
fn a_cycle_in_a_folder_is_cut() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("MANY");
        volume.assert_undoes(|raw| raw.set_link(chain[2], chain[0]));
    }
}

#[test]
fn a_folder_that_runs_into_a_file_is_cut() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.set_link(raw.chain("DOCS")[0], raw.chain("BETA.BIN")[4]));
    }
}

#[test]
fn a_folder_that_is_cut_short_loses_no_contents() {
    for link in [END, FREE] {
        for volume in Volume::each() {
            volume.raw.set_link(volume.raw.chain("MANY")[1], link);
            let rest = volume.others_intact(volume.fix(), &["MANY/F3"]);
            for n in 30..40 {
                assert!(!holder(&rest, &volume.files[&format!("MANY/F{n}.DAT")]).is_empty());
            }
        }
    }
}

#[test]
fn a_folder_that_points_at_its_parent_gets_its_own_cluster_back() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.set_first(raw.entry("DOCS/DEEP"), raw.chain("DOCS")[0]));
    }
}

#[test]
fn a_folder_has_no_size() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.set_number(raw.entry("DOCS") + slot::SIZE, 4, 512));
    }
}

#[test]
fn a_flipped_folder_bit_is_flipped_back() {
    for volume in Volume::each() {
        for path in ["DOCS", "BETA.BIN"] {
            println!("{path}");
            let at = volume.raw.entry(path) + slot::ATTRIBUTES;
            volume.assert_undoes(|raw| raw.set_number(at, 1, raw.number(at, 1) ^ 0x10));
        }
    }
}

#[test]
fn dot_entries_point_at_the_folder_and_its_parent() {
    for volume in Volume::each() {
        for folder in ["DOCS", "DOCS/DEEP"] {
            for dot in [0, 1] {
                volume.assert_undoes(|raw| raw.set_first(raw.slots(folder)[dot], raw.chain("MANY")[0]));
            }
        }
    }
}

#[test]
fn a_damaged_dot_entry_is_restored() {
    for volume in Volume::each() {
        for dot in [0, 1] {
            for (offset, byte) in [(0, b'X'), (0, 0xE5), (4, b'X'), (slot::ATTRIBUTES, 0x20), (slot::SIZE, 9)] {
                println!("entry {dot}, byte {offset}");
                volume.raw.write(volume.raw.slots("DOCS/DEEP")[dot] + offset, &[byte]);
                volume.assert_fix_keeps_all();
            }
        }
    }
}

#[test]
fn zeroed_dot_entries_are_made_again() {
    for volume in Volume::each() {
        volume.raw.zero(volume.raw.slots("DOCS")[0], 2 * slot::LEN);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_file_in_the_place_of_a_dot_entry_moves() {
    for volume in Volume::each() {
        let (raw, entry) = (&volume.raw, volume.raw.entry("DOCS/DEEP/LEAF.BIN"));
        raw.write(raw.slots("DOCS/DEEP")[1], &raw.read(entry, slot::LEN));
        raw.zero(entry, slot::LEN);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_dot_entry_in_the_wrong_place_is_erased() {
    for volume in Volume::each() {
        let dot = volume.raw.read(volume.raw.slots("DOCS")[0], slot::LEN);
        volume.raw.write(volume.raw.end_of("DOCS"), &dot);
        volume.raw.write(volume.raw.end_of(""), &dot);
        volume.assert_fix_keeps_all();
    }
}

/// Nothing is wrong with the slot itself; only the slots after it show the damage.
#[test]
fn entries_after_an_end_mark_are_seen_again() {
    for path in ["ALPHA.BIN", "MANY/F03.DAT", "MANY/F13.DAT"] {
        for volume in Volume::each() {
            volume.raw.write(volume.raw.entry(path), &[0]);
            let rest = volume.others_intact(volume.fix(), &[path]);
            assert!(!holder(&rest, &volume.files[path]).is_empty());
        }
    }
}

#[test]
fn a_zeroed_cluster_in_a_folder_loses_only_the_names_that_it_held() {
    for volume in Volume::each() {
        let lost = Vec::from_iter((14..30).map(|n| format!("MANY/F{n}.DAT")));
        volume.raw.zero(volume.raw.cluster_at(volume.raw.chain("MANY")[1]), 512);
        let rest = volume.others_intact(volume.fix(), &Vec::from_iter(lost.iter().map(String::as_str)));
        for path in &lost {
            assert!(holder(&rest, &volume.files[path]).starts_with("FOUND.000/"));
        }
    }
}

#[test]
fn slots_of_junk_are_erased() {
    for volume in Volume::each() {
        volume.raw.scramble(volume.raw.end_of("DOCS"), 6 * slot::LEN);
        assert_same(&volume.fix_with_consent(), &volume.files);
    }
}

#[test]
fn a_dot_entry_loses_the_flag_that_says_it_has_no_short_name() {
    for volume in Volume::each() {
        for dot in 0..2 {
            volume.assert_undoes(|raw| raw.write(raw.slots("DOCS")[dot] + slot::CASE, &[0x20]));
        }
    }
}

#[test]
fn a_folder_that_runs_into_unowned_data_does_not_repair_it_as_slots() {
    for volume in Volume::each() {
        let (last, stray) = (volume.raw.chain("DOCS")[0], volume.raw.chain("BETA.BIN")[0]);
        volume.raw.orphan("BETA.BIN");
        volume.raw.set_link(last, stray);
        let rest = volume.others_intact(volume.fix(), &["BETA.BIN"]);
        assert!(holder(&rest, &volume.files["BETA.BIN"]).ends_with(".CHK"));
    }
}

#[test]
fn a_folder_that_points_to_unowned_data_finds_its_own_cluster_again() {
    for volume in Volume::each() {
        let (entry, leaf) = (volume.raw.entry("DOCS/DEEP"), volume.raw.chain("DOCS/DEEP/LEAF.BIN")[0]);
        volume.raw.set_first(entry, leaf);
        assert_same(&volume.fix_with_consent(), &volume.files);
    }
}

#[test]
fn a_full_folder_cluster_that_links_into_a_file_is_linked_to_its_own_rest() {
    for volume in Volume::each() {
        for (file, index) in [("BETA.BIN", 0), ("BETA.BIN", 4), ("MANY/F39.DAT", 0), ("DOCS/DEEP/LEAF.BIN", 1)] {
            println!("{file} {index}");
            let healthy = volume.bytes();
            volume.raw.set_link(volume.raw.chain("MANY")[0], volume.raw.chain(file)[index]);
            assert_same(&volume.fix(), &volume.files);
            assert!(volume.bytes() == healthy);
        }
    }
}

/// The two flags that ask for lower case are left out: they are no damage.
#[test]
fn junk_in_the_case_flags_of_a_folder_costs_nothing() {
    for volume in Volume::each() {
        for junk in [0x20, 0xA7, 0xE7] {
            volume.raw.write(volume.raw.entry("DOCS") + slot::CASE, &[junk]);
            volume.assert_fix_keeps_all();
        }
    }
}

#[test]
fn junk_in_all_the_dates_of_an_entry_does_not_make_it_junk() {
    for volume in Volume::each() {
        let entry = volume.raw.entry("DOCS");
        volume.raw.write(entry + slot::NAME_SUM, &[0xFF; 7]);
        volume.raw.write(entry + slot::FIRST_HIGH + 2, &[0xFF; 4]);
        volume.expect(0, &["check"]);
    }
}

#[test]
fn a_folder_whose_first_sector_is_junk_keeps_its_name_and_its_other_entries() {
    for volume in Volume::each() {
        volume.raw.scramble(volume.raw.slots("MANY")[0], 512);
        let nameless = Vec::from_iter((0..14).map(|n| format!("MANY/F{n:02}.DAT")));
        let rest =
            volume.others_intact(volume.fix_with_consent(), &Vec::from_iter(nameless.iter().map(String::as_str)));
        assert!(nameless.iter().all(|path| holder(&rest, &volume.files[path]).starts_with("FOUND.000/")));
    }
}

#[test]
fn a_dot_dot_entry_with_nothing_left_of_its_name_is_known_by_its_target() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write(raw.slots("DOCS/DEEP")[1], &[0xFF; 11]));
    }
}

#[test]
fn a_folder_that_is_marked_as_the_label_and_not_as_a_folder_is_a_folder_again() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.write(raw.entry("DOCS") + slot::ATTRIBUTES, &[0x08]));
    }
}

#[test]
fn a_folder_finds_its_rest_however_many_files_that_holds() {
    let mut volume = Volume::of_width(16);
    volume.add_folder("WEEKS/");
    for batch in 0..15 {
        volume.add_files("WEEKS/", (0..10).map(|n| (format!("W{batch}-{n}.TXT"), 100)));
    }
    volume.assert_undoes(|raw| raw.set_link(raw.chain("WEEKS")[0], FREE));
}
