//! Chains and folders that nothing owns.

use crate::files::{Files, assert_same, holder};
use crate::raw::{DELETED, END, FREE};
use crate::volume::{Format, LONG_ALIAS, Volume};

/// The files below a folder, by their paths from there.
fn below(files: &Files, folder: &str) -> Files {
    files.iter().filter_map(|(path, contents)| Some((path.strip_prefix(folder)?.into(), contents.clone()))).collect()
}

/// Leaves out folders and empty files.
fn file_count(files: &Files) -> usize {
    files.values().filter(|contents| !contents.is_empty()).count()
}

#[test]
fn lost_chains_become_files() {
    for volume in Volume::each() {
        let lost = ["ALPHA.BIN", "BETA.BIN", "DOCS/NOTE.TXT"];
        lost.iter().for_each(|path| volume.raw.orphan(path));
        let rescued = volume.others_intact(volume.fix(), &lost);
        for path in lost {
            assert!(holder(&rescued, &volume.files[path]).starts_with("FOUND.000/"));
        }
        assert_eq!(file_count(&rescued), 3);
    }
}

#[test]
fn more_lost_chains_than_one_cluster_can_name_are_all_kept() {
    for volume in Volume::each() {
        let lost = Vec::from_iter((0..40).map(|n| format!("MANY/F{n:02}.DAT")));
        lost.iter().for_each(|path| volume.raw.orphan(path));
        let rescued = volume.others_intact(volume.fix(), &["MANY/F"]);
        for path in &lost {
            assert!(holder(&rescued, &volume.files[path]).starts_with("FOUND.000/"));
        }
        assert_eq!(file_count(&rescued), 40);
    }
}

#[test]
fn a_second_rescue_keeps_the_first() {
    let volume = Volume::of_width(16);
    volume.raw.orphan("ALPHA.BIN");
    volume.fix();
    volume.raw.orphan("BETA.BIN");
    let rescued = volume.others_intact(volume.fix(), &["ALPHA.BIN", "BETA.BIN"]);
    assert_ne!(holder(&rescued, &volume.files["ALPHA.BIN"]), holder(&rescued, &volume.files["BETA.BIN"]));
}

#[test]
fn a_lost_circle_is_opened_and_kept() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        volume.raw.orphan("BETA.BIN");
        volume.raw.set_link(chain[9], chain[0]);
        let rescued = volume.others_intact(volume.fix(), &["BETA.BIN"]);
        assert!(holder(&rescued, &volume.files["BETA.BIN"]).starts_with("FOUND.000/"));
    }
}

#[test]
fn a_lost_chain_that_runs_into_a_file_is_cut_from_it_and_kept() {
    for volume in Volume::each() {
        volume.raw.set_link(volume.raw.chain("ALPHA.BIN")[5], volume.raw.chain("BETA.BIN")[3]);
        volume.raw.orphan("ALPHA.BIN");
        let rescued = volume.others_intact(volume.fix(), &["ALPHA.BIN"]);
        assert_eq!(rescued[holder(&rescued, &volume.files["ALPHA.BIN"])].len(), 6 * 512);
    }
}

/// Attaching its children first would make nameless files of them.
#[test]
fn a_lost_folder_keeps_its_tree_and_its_names() {
    for (folder, file) in [("DOCS", "NOTE.TXT"), ("MANY", "F39.DAT"), ("DOCS/DEEP", "LEAF.BIN")] {
        for volume in Volume::each() {
            volume.raw.orphan(folder);
            let tree = below(&volume.files, &format!("{folder}/"));
            let rescued = volume.others_intact(volume.fix(), &[folder]);
            let home = holder(&rescued, &tree[file]).strip_suffix(file).expect("the file lost its name");
            assert_same(&below(&rescued, home), &tree);
            assert_eq!(file_count(&rescued), file_count(&tree));
        }
    }
}

#[test]
fn a_lost_folder_stays_in_its_parent() {
    for volume in Volume::each() {
        volume.raw.orphan("DOCS/DEEP");
        let rescued = volume.others_intact(volume.fix(), &["DOCS/DEEP/"]);
        assert_eq!(holder(&rescued, &volume.files["DOCS/DEEP/LEAF.BIN"]), "DOCS/DIR00000/LEAF.BIN");
    }
}

#[test]
fn an_entry_that_is_only_marked_as_free_comes_back() {
    for volume in Volume::each() {
        for mark in [0, DELETED] {
            for slot in volume.raw.long_name(LONG_ALIAS).into_iter().skip(usize::from(mark == DELETED)) {
                volume.assert_undoes(|raw| raw.write(slot, &[mark]));
            }
        }
        volume.raw.write(volume.raw.entry("DOCS"), &[DELETED]);
        assert_same(&below(&volume.fix(), "_OCS/"), &below(&volume.files, "DOCS/"));
    }
}

#[test]
fn a_deleted_entry_does_not_cut_the_file_that_took_its_cluster() {
    for volume in Volume::each() {
        let (entry, cluster) = (volume.raw.entry("DOCS/NOTE.TXT"), volume.raw.chain("DOCS/NOTE.TXT")[0]);
        volume.raw.write(entry, &[DELETED]);
        volume.raw.write(volume.raw.cluster_at(cluster), &[b'x'; 300]);
        assert!(holder(&volume.others_intact(volume.fix(), &["DOCS/NOTE.TXT"]), &[b'x'; 300]).ends_with(".CHK"));
    }
}

#[test]
fn a_zeroed_root_loses_only_the_names_that_it_held() {
    for volume in Volume::each() {
        volume.raw.slots("").into_iter().for_each(|at| volume.raw.zero(at, 32));
        let rescued = volume.fix();
        for (path, contents) in volume.files.iter().filter(|(_, contents)| !contents.is_empty()) {
            let name = path.split_once('/').map_or("", |(_, rest)| rest);
            assert!(holder(&rescued, contents).ends_with(name), "{path}");
        }
    }
}

/// A FAT12 volume with no free cluster, and a file in DOCS that nothing owns.
fn full_volume(root_is_full: bool) -> Volume {
    let mut volume = Volume::filled(Format::small(12));
    let free = (2..volume.raw.clusters + 2).filter(|&cluster| volume.raw.link(cluster) == FREE).count();
    volume.add_files("", [("FILLER.BIN", free * 512)]);
    if root_is_full {
        let slots = volume.raw.slots("").into_iter().filter(|&at| volume.raw.number(at, 1) == 0).count();
        volume.add_files("", (0..slots).map(|n| (format!("E{n}"), 0)));
    }
    volume.assert_peer_accepts();
    volume.raw.orphan("DOCS/NOTE.TXT");
    volume
}

#[test]
fn with_no_free_cluster_a_lost_chain_goes_to_the_root() {
    let volume = full_volume(false);
    let rescued = volume.others_intact(volume.fix(), &["DOCS/NOTE.TXT"]);
    assert!(!holder(&rescued, &volume.files["DOCS/NOTE.TXT"]).contains('/'));
}

#[test]
fn with_no_room_at_all_a_lost_chain_is_freed_with_consent() {
    let volume = full_volume(true);
    let refusal = volume.expect(4, &["fix"]);
    assert!(refusal.contains("free entries in the root directory") || refusal.contains("free clusters"), "{refusal}");
    let rest = volume.others_intact(volume.fix_at_a_loss("unowned data"), &["DOCS/NOTE.TXT"]);
    assert_same(&rest, &Files::new());
}

#[test]
fn a_full_fat32_root_grows_for_a_rescue() {
    let mut volume = Volume::of_width(32);
    let slots = volume.raw.slots("").into_iter().filter(|&at| volume.raw.number(at, 1) == 0).count();
    volume.add_files("", (0..slots).map(|n| (format!("E{n}"), 0)));
    volume.raw.orphan("DOCS/NOTE.TXT");
    let rescued = volume.others_intact(volume.fix(), &["DOCS/NOTE.TXT"]);
    assert!(holder(&rescued, &volume.files["DOCS/NOTE.TXT"]).starts_with("FOUND.000/"));
}

#[test]
fn an_allocated_cluster_that_was_never_written_harms_nothing() {
    for volume in Volume::each() {
        volume.raw.set_link(400, END);
        assert!(file_count(&volume.others_intact(volume.fix(), &[])) <= 1);
    }
}

#[test]
fn a_rescue_does_not_take_the_cluster_of_a_file_that_it_has_yet_to_find() {
    for volume in Volume::each() {
        volume.raw.set_link(volume.raw.chain("DOCS/NOTE.TXT")[0], FREE);
        volume.raw.orphan("DOCS");
        let rest = volume.others_intact(volume.fix(), &["DOCS/"]);
        assert!(holder(&rest, &volume.files["DOCS/NOTE.TXT"]).ends_with("/NOTE.TXT"));
    }
}

#[test]
fn unowned_text_is_not_taken_for_directory_entries() {
    for text in ["0123456789", "0", "1 2 3 4 5 6 7 8 9,", "NAME    EXT "] {
        for mut volume in Volume::each() {
            let text: Vec<_> = text.bytes().cycle().take(5000).collect();
            for (&cluster, part) in volume.raw.chain("BETA.BIN").iter().zip(text.chunks(512)) {
                volume.raw.write(volume.raw.cluster_at(cluster), part);
            }
            volume.files.remove("BETA.BIN");
            volume.raw.orphan("BETA.BIN");
            assert!(holder(&volume.others_intact(volume.fix(), &[]), &text).ends_with(".CHK"));
        }
    }
}

#[test]
fn a_loss_inside_a_rescued_folder_needs_consent_too() {
    for volume in Volume::each() {
        volume.raw.scramble(volume.raw.end_of("DOCS"), 32);
        volume.raw.orphan("DOCS");
        volume.others_intact(volume.fix_at_a_loss("an unreadable entry in /DIR00000"), &["DOCS/"]);
    }
}

#[test]
fn an_option_frees_lost_chains_unasked_but_keeps_lost_folders() {
    for mut volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        volume.raw.orphan("BETA.BIN");
        volume.files.remove("BETA.BIN");
        assert!(volume.expect(8, &["fix", "-E", "free"]).contains("it has free_lost (free lost chains"));
        let fsck = volume.image().with_file_name("fsck.vfat");
        std::os::unix::fs::symlink(crate::programs::REPAIR, &fsck).unwrap();
        let outcome =
            crate::programs::run(fsck.parent().unwrap(), fsck.to_str().unwrap(), &["-a", "-E", "free_lost", "image"]);
        assert!(outcome.code == 1 && outcome.text.contains("free it"), "{}", outcome.text);
        volume.assert_peer_accepts();
        crate::files::assert_same(&volume.read_back(), &volume.files);
        assert!(chain.iter().all(|&cluster| volume.raw.link(cluster) == 0));

        volume.raw.orphan("DOCS");
        let options = repair_api::Options { enabled: vec!["free_lost".into()], ..Default::default() };
        let mut image = repair_api::Image::open(volume.image(), repair_api::Access::Write).unwrap();
        let spec = image.detect().unwrap();
        image.plan(&spec, &options).unwrap().apply(repair_api::Loss::Refuse).unwrap();
        drop(image);
        assert!(volume.read_back().keys().any(|path| path.ends_with("/DEEP/LEAF.BIN")));
    }
}
