//! Damage, and what is left of the files afterwards.

use crate::files::{assert_same, holder, others_intact};
use crate::volume::Volume;

/// Gives the healthy volume and the fixed one to `judge`.
fn after(needs_consent: bool, damage: impl Fn(&mut Volume), judge: impl Fn(Volume, Volume)) {
    let Some(healthy) = Volume::usual() else { return };
    let mut volume = healthy.clone();
    damage(&mut volume);
    judge(healthy, volume.fixed(needs_consent));
}

fn exact(healthy: Volume, fixed: Volume) {
    assert_eq!(healthy.bytes.iter().zip(&fixed.bytes).position(|(a, b)| a != b), None);
}

fn all_files(healthy: Volume, fixed: Volume) {
    assert_same(&fixed.written, &healthy.written);
}

#[test]
fn a_boot_region_comes_back_from_the_other() {
    after(false, |it| it.put(0, &[0; 512]), all_files);
    after(false, |it| it.bytes[92] ^= 1, exact);
    after(false, |it| it.bytes[12 * 512 + 88] ^= 4, exact);
}

#[test]
fn of_two_damaged_boot_regions_the_one_that_fits_the_volume_wins() {
    after(false, |it| [89, 13 * 512].into_iter().for_each(|at| it.bytes[at] ^= 1), all_files);
}

#[test]
fn the_tables_are_made_again() {
    after(false, |it| it.put(it.cluster(2), &[0; 512]), exact);
    after(false, |it| it.put(it.cluster(3) + 1024, &[0x55; 512]), exact);
    after(false, |it| it.put(it.root() + 32 + 20, &[0xFF; 4]), exact);
    after(false, |it| it.put(it.root() + 32, &[0; 64]), all_files);
}

#[test]
fn the_checksum_of_a_set_confirms_a_field() {
    for (name, offset, bits) in [
        ("notes.txt", 0, 0x80),
        ("notes.txt", 1, 4),
        ("notes.txt", 4, 0x10),
        ("notes.txt", 33, 2),
        ("notes.txt", 35, 1),
        ("notes.txt", 41, 0x20),
        ("notes.txt", 52, 0x35),
        ("notes.txt", 59, 0x7F),
        ("first.log", 33, 2),
        ("trip", 4, 0x10),
        ("trip", 52, 0x11),
    ] {
        println!("{name} {offset}");
        let flip = |it: &mut Volume| it.put(it.entry(name) + offset, &[it.bytes[it.entry(name) + offset] ^ bits]);
        after(false, flip, exact);
    }
}

#[test]
fn a_broken_chain_is_joined_with_consent() {
    after(true, |it| it.put(it.link("first.log", 2), &[0; 4]), exact);
    after(true, |it| it.copy(it.link("second.log", 4), it.link("first.log", 2), 4), exact);
    after(true, |it| it.copy(it.link("first.log", 4), it.link("second.log", 2), 4), exact);
}

#[test]
fn a_table_that_points_at_another_cluster_costs_nothing() {
    for (entry, cluster) in [(32, 3), (32, 6), (32, 34), (64, 7), (64, 35)] {
        after(false, |it| it.put(it.root() + entry + 20, &[cluster]), exact);
    }
}

#[test]
fn a_root_that_ends_early_or_runs_into_a_file_gets_its_rest_back() {
    let Some(healthy) = Volume::new(512, "512") else { return };
    let (link, into_file) = (healthy.root_link(), healthy.link("first.log", 3));
    for wrong in [&[0xFF; 4], &healthy.bytes[into_file..][..4]] {
        let mut volume = healthy.clone();
        volume.put(link, wrong);
        // fsck.exfat 1.2.0 never ends on a set that spans three clusters, as the last one of this healthy root does.
        let fixed = std::fs::read(volume.saved_and_fixed(true).path().join("image")).unwrap();
        assert!(fixed == healthy.bytes);
    }
}

#[test]
fn a_lost_folder_keeps_the_names_inside_it() {
    let wipe = |it: &mut Volume| it.put(it.entry("trip"), &[0; 96]);
    after(false, wipe, |healthy, fixed| {
        let found = others_intact(fixed.written, &healthy.written, &["photos/trip/"]);
        let path = holder(&found, &healthy.written["photos/trip/notes.txt"]);
        assert!(path.starts_with("FOUND.") && path.ends_with(".DIR/notes.txt"), "{path}");
    });
}

#[test]
fn files_without_an_entry_are_kept_apart() {
    let wipe = |it: &mut Volume| it.put(it.cluster(it.first_cluster("trip")), &[0; 512]);
    after(false, wipe, |healthy, fixed| {
        let found = others_intact(fixed.written, &healthy.written, &["photos/trip/"]);
        for name in ["notes.txt", "letter.txt", "Ёлка ñ 日本 😀.txt"] {
            assert!(holder(&found, &healthy.written[&format!("photos/trip/{name}")]).ends_with(".CHK"));
        }
    });
    after(
        false,
        |it| it.put(it.entry("first.log"), &[0; 96]),
        |healthy, fixed| {
            holder(&others_intact(fixed.written, &healthy.written, &["first.log"]), &healthy.written["first.log"]);
        },
    );
}

#[test]
fn a_rename_that_was_cut_short_leaves_one_entry() {
    let copy = |it: &mut Volume| {
        let set = it.entry("letter.txt");
        it.copy(it.entry("first.log"), set + 96, 96);
    };
    after(false, copy, |healthy, fixed| {
        assert_eq!(fixed.written.len(), healthy.written.len());
        holder(&fixed.written, &healthy.written["first.log"]);
    });
}

#[test]
fn names_that_differ_only_in_case_are_told_apart() {
    let rename = |it: &mut Volume| {
        let set = it.entry("letter.txt");
        it.put(set + 35, &[9]);
        it.put(set + 66, &Vec::from_iter("NOTES.TXT\0".encode_utf16().flat_map(u16::to_le_bytes)));
        it.seal(set);
    };
    after(false, rename, |healthy, fixed| {
        assert_eq!(fixed.written.len(), healthy.written.len());
        healthy.written.values().for_each(|contents| assert!(fixed.written.values().any(|it| it == contents)));
    });
}

#[test]
fn without_both_boot_regions_the_geometry_is_worked_out() {
    for cluster in ["1K", "2K", "4K", "32K"] {
        let Some(healthy) = Volume::new(512, cluster) else { return };
        let mut volume = healthy.clone();
        volume.put(0, &[0; 24 * 512]);
        // Larger clusters may have had larger sectors.
        all_files(healthy, volume.fixed(!["1K", "2K"].contains(&cluster)));
    }
}

#[test]
fn a_volume_ends_with_its_image_and_the_files_that_this_cuts_are_named() {
    after(false, |it| it.bytes.truncate(9 << 20), all_files);
    let Some(healthy) = Volume::usual() else { return };
    let mut volume = healthy.clone();
    let last = "n".repeat(255);
    volume.bytes.truncate(healthy.cluster(healthy.first_cluster(&last) + 1));
    assert!(volume.run(&["fix"]).0.contains(&format!("/{last} is cut from 9000 to 4096 bytes")));
    let mut expected = healthy.written;
    expected.get_mut(&last).unwrap().truncate(4096);
    assert_same(&volume.fixed(true).written, &expected);
}

#[test]
fn an_option_frees_lost_clusters_unasked() {
    let Some(mut volume) = Volume::usual() else { return };
    let (entry, cluster) = (volume.entry("first.log"), volume.first_cluster("first.log") - 2);
    [0, 32, 64].into_iter().for_each(|at| volume.bytes[entry + at] &= 0x7F);
    let (text, bytes) = volume.run(&["fix", "-E", "free_lost"]);
    assert!(text.contains("repaired with") && !text.contains("FOUND"), "{text}");
    assert_eq!(bytes[volume.cluster(2) + cluster / 8] >> (cluster % 8) & 1, 0);
    Volume { bytes, ..volume }.assert_left_alone();
}
