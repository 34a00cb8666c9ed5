//! Data that reached the disk, while its links reached no table.

use crate::files::holder;
use crate::raw::FREE;
use crate::volume::Volume;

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
