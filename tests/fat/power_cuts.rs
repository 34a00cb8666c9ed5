//! Data, links and entries, of which only some reached the disk.

use crate::files::{assert_same, holder};
use crate::programs::{REPAIR, run};
use crate::raw::{DELETED, END, FREE, slot};
use crate::volume::{Format, Volume};

#[test]
fn the_links_of_a_file_in_consecutive_clusters_come_back() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        for stale in [0..10, 4..10, 0..4, 3..7] {
            volume.assert_undoes(|raw| chain[stale].iter().for_each(|&cluster| raw.set_link(cluster, FREE)));
        }
    }
}

#[test]
fn such_a_file_is_listed_as_suspect() {
    let volume = Volume::of_width(16);
    volume.raw.chain("BETA.BIN").into_iter().for_each(|cluster| volume.raw.set_link(cluster, FREE));
    let document: serde_json::Value = serde_json::from_str(&volume.expect(4, &["fix", "-n", "--json"])).unwrap();
    assert_eq!(document["plan"]["suspects"][0]["asset"], "/BETA.BIN");
}

#[test]
fn a_file_whose_data_was_never_written_is_not_padded() {
    for volume in Volume::each() {
        for cluster in volume.raw.chain("BETA.BIN").split_off(4) {
            volume.raw.set_link(cluster, FREE);
            volume.raw.zero(volume.raw.cluster_at(cluster), 512);
        }
        let rest = volume.others_intact(volume.fix_at_a_loss("/BETA.BIN"), &["BETA.BIN"]);
        assert!(
            rest["BETA.BIN"].len() <= 5 * 512 && rest["BETA.BIN"].starts_with(&volume.files["BETA.BIN"][..4 * 512])
        );
    }
}

#[test]
fn a_wrong_pointer_to_a_deleted_file_does_not_bring_that_file_back() {
    for mut volume in Volume::each() {
        let remains = volume.raw.chain("BETA.BIN")[0];
        volume.delete("BETA.BIN");
        volume.raw.set_first(volume.raw.entry("ALPHA.BIN"), remains);
        let rest = volume.others_intact(volume.fix_with_consent(), &["ALPHA.BIN"]);
        assert_eq!(holder(&rest, &volume.files["ALPHA.BIN"]), "ALPHA.BIN");
    }
}

#[test]
fn a_chain_without_an_entry_is_kept_to_the_end_of_its_data() {
    for volume in Volume::each() {
        volume.raw.chain("BETA.BIN")[4..].iter().for_each(|&cluster| volume.raw.set_link(cluster, FREE));
        volume.raw.orphan("BETA.BIN");
        let rescued = volume.others_intact(volume.fix(), &["BETA.BIN"]);
        assert_eq!(rescued[holder(&rescued, &volume.files["BETA.BIN"])].len(), 10 * 512);
    }
}

fn mark_in_use(volume: &Volume) {
    volume.raw.write(volume.raw.extension() + 1, &[1]);
}

#[test]
fn clusters_that_the_size_does_not_cover_are_kept_apart() {
    for size in [0, 600, 1024] {
        let volume = Volume::of_width(16);
        mark_in_use(&volume);
        volume.raw.set_number(volume.raw.entry("BETA.BIN") + slot::SIZE, 4, size as u64);
        let (rest, data) = (volume.others_intact(volume.fix(), &["BETA.BIN"]), &volume.files["BETA.BIN"]);
        assert_eq!(rest["BETA.BIN"], data[..size]);
        assert!(holder(&rest, &data[size.next_multiple_of(512)..]).starts_with("FOUND.000/"));
    }
}

#[test]
fn a_file_that_was_being_deleted_does_not_come_back() {
    let volume = Volume::of_width(16);
    mark_in_use(&volume);
    volume.raw.write(volume.raw.entry("BETA.BIN"), &[DELETED]);
    let rest = volume.others_intact(volume.fix(), &["BETA.BIN"]);
    assert!(holder(&rest, &volume.files["BETA.BIN"]).starts_with("FOUND.000/"));
}

#[test]
fn free_clusters_whose_data_does_not_end_with_the_size_need_consent() {
    let volume = Volume::of_width(16);
    let chain = volume.raw.chain("BETA.BIN");
    chain.iter().for_each(|&cluster| volume.raw.set_link(cluster, FREE));
    volume.raw.write(volume.raw.cluster_at(chain[9]) + 500, b"another file");
    assert_same(&volume.fix_at_a_loss("/BETA.BIN"), &volume.files);
}

#[test]
fn an_unowned_chain_that_has_only_the_right_length_needs_consent() {
    let mut volume = Volume::of_width(16);
    volume.add_files("", [("SECRET.BIN", 2900)]);
    for cluster in volume.raw.chain("ALPHA.BIN") {
        volume.raw.set_link(cluster, FREE);
    }
    volume.raw.set_first(volume.raw.entry("ALPHA.BIN"), 1);
    volume.raw.orphan("SECRET.BIN");
    volume.fix_at_a_loss("/ALPHA.BIN");
}

#[test]
fn a_file_or_folder_that_was_being_renamed_keeps_one_name() {
    for path in ["BETA.BIN", "DOCS"] {
        let volume = Volume::of_width(16);
        mark_in_use(&volume);
        let (entry, second) = (volume.raw.read(volume.raw.entry(path), slot::LEN), volume.raw.end_of(""));
        volume.raw.write(second, &[b"RENAMED", &entry[7..]].concat());
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_cluster_of_a_folder_that_was_not_yet_cleared_gives_no_entries() {
    let volume = Volume::filled(Format { cluster_sectors: 4, ..Format::small(16) });
    mark_in_use(&volume);
    volume.raw.scramble(volume.raw.slots("DOCS")[16], 3 * 512);
    volume.assert_fix_keeps_all();

    let mut volume = Volume::of_width(16);
    volume.add_files("MANY/", (40..46).map(|n| (format!("F{n}.DAT"), 1)));
    mark_in_use(&volume);
    volume.raw.set_link(volume.raw.chain("MANY")[2], 900);
    volume.raw.set_link(900, END);
    volume.raw.scramble(volume.raw.cluster_at(900), 512);
    let remains = volume.raw.read(volume.raw.cluster_at(900), 512);
    assert!(holder(&volume.others_intact(volume.fix(), &[]), &remains).starts_with("FOUND.000/"));
}

#[test]
fn as_fsck_vfat_it_exits_as_fsck_fat_does() {
    for volume in Volume::each() {
        mark_in_use(&volume);
        volume.raw.orphan("ALPHA.BIN");
        volume.raw.set_number(volume.raw.entry("BETA.BIN") + slot::SIZE, 4, 600);
        let (image, crashed) = (volume.image(), volume.bytes());
        let (folder, link) = (image.parent().unwrap(), image.with_file_name("fsck.vfat"));
        std::os::unix::fs::symlink(REPAIR, &link).unwrap();
        for option in ["-n", "-p", "-a", "-y"] {
            let [ours, peers] = [link.to_str().unwrap(), "fsck.fat"].map(|program| {
                std::fs::write(&image, &crashed).unwrap();
                [option, "-n"].map(|option| run(folder, program, &[option, "image"]).code)
            });
            assert_eq!(ours, peers, "{option}");
        }
    }
}

#[test]
fn a_new_folder_does_not_get_the_contents_of_an_unowned_one() {
    let mut volume = Volume::of_width(16);
    volume.add_folder("NEW/");
    mark_in_use(&volume);
    volume.raw.zero(volume.raw.slots("NEW")[0], 512);
    volume.raw.orphan("DOCS");
    let rest = volume.others_intact(volume.fix(), &["DOCS/"]);
    assert_eq!(holder(&rest, &volume.files["DOCS/NOTE.TXT"]), "DIR00000/NOTE.TXT");
}
