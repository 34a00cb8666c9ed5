//! Links that are wrong in both tables, and sizes that do not fit their chains.

use crate::files::{Files, assert_same, holder};
use crate::raw::{BAD, END, FREE, slot};
use crate::volume::Volume;

#[test]
fn a_bad_last_link_becomes_an_end_mark() {
    for volume in Volume::each() {
        for link in [FREE, 1, volume.raw.clusters + 2, volume.raw.clusters - 5] {
            println!("link {link}");
            volume.raw.set_link(volume.raw.chain("ALPHA.BIN")[5], link);
            volume.assert_fix_keeps_all();
        }
    }
}

#[test]
fn a_bad_link_in_the_middle_is_joined_to_the_rest_of_the_file() {
    for volume in Volume::each() {
        for link in [FREE, 1, volume.raw.clusters + 2, END] {
            println!("link {link}");
            volume.assert_undoes(|raw| raw.set_link(raw.chain("BETA.BIN")[3], link));
        }
    }
}

#[test]
fn a_link_to_a_bad_cluster_does_not_put_that_cluster_to_use() {
    for volume in Volume::each() {
        volume.raw.set_link(400, BAD);
        let mark = volume.raw.link(400);
        volume.raw.set_link(volume.raw.chain("ALPHA.BIN")[5], 400);
        volume.assert_fix_keeps_all();
        assert_eq!(volume.raw.link(400), mark);
    }
}

#[test]
fn a_cycle_at_the_end_is_cut() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        for target in [0, 4, 9] {
            volume.assert_undoes(|raw| raw.set_link(chain[9], chain[target]));
        }
    }
}

#[test]
fn a_cycle_in_the_middle_is_joined_to_the_rest_of_the_file() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        volume.assert_undoes(|raw| raw.set_link(chain[5], chain[2]));
    }
}

/// Either file may be the one that is walked first.
#[test]
fn a_link_into_another_file_is_pointed_at_the_only_lost_chain() {
    for volume in Volume::each() {
        let (alpha, beta) = (volume.raw.chain("ALPHA.BIN"), volume.raw.chain("BETA.BIN"));
        volume.assert_undoes(|raw| raw.set_link(alpha[2], beta[4]));
        volume.assert_undoes(|raw| raw.set_link(beta[2], alpha[4]));
    }
}

#[test]
fn a_last_link_into_another_file_is_cut() {
    for volume in Volume::each() {
        let (alpha, beta) = (volume.raw.chain("ALPHA.BIN"), volume.raw.chain("BETA.BIN"));
        volume.assert_undoes(|raw| raw.set_link(alpha[5], beta[4]));
        volume.assert_undoes(|raw| raw.set_link(beta[9], alpha[0]));
    }
}

#[test]
fn a_wrong_first_cluster_is_pointed_at_the_only_lost_chain() {
    for volume in Volume::each() {
        let beta = volume.raw.chain("BETA.BIN");
        for first in [0, 1, beta[0], beta[3], volume.raw.clusters + 9] {
            println!("first cluster {first}");
            volume.assert_undoes(|raw| raw.set_first(raw.entry("ALPHA.BIN"), first));
        }
    }
}

/// Clusters from the pool would satisfy the constraint too, with junk.
#[test]
fn a_size_beyond_the_chain_is_cut_to_the_chain() {
    for volume in Volume::each() {
        volume.raw.set_number(volume.raw.entry("ALPHA.BIN") + slot::SIZE, 4, 100_000);
        let rest = volume.others_intact(volume.fix_with_consent(), &["ALPHA.BIN"]);
        assert_eq!(Vec::from_iter(rest.keys()), ["ALPHA.BIN"]);
        assert!(rest["ALPHA.BIN"].starts_with(&volume.files["ALPHA.BIN"]) && rest["ALPHA.BIN"].len() <= 6 * 512);
    }
}

#[test]
fn a_size_short_of_the_chain_loses_no_data() {
    for size in [0, 600] {
        for volume in Volume::each() {
            volume.raw.set_number(volume.raw.entry("BETA.BIN") + slot::SIZE, 4, size);
            let rest = volume.others_intact(volume.fix(), &["BETA.BIN"]);
            assert_eq!(holder(&rest, &volume.files["BETA.BIN"]), "BETA.BIN");
        }
    }
}

#[test]
fn a_file_whose_end_is_gone_is_cut_with_consent() {
    for volume in Volume::each() {
        let chain = volume.raw.chain("BETA.BIN");
        volume.raw.set_link(chain[3], END);
        for &cluster in &chain[4..] {
            volume.raw.set_link(cluster, FREE);
            volume.raw.zero(volume.raw.cluster_at(cluster), 512);
        }
        let rest = volume.others_intact(volume.fix_at_a_loss("/BETA.BIN"), &["BETA.BIN"]);
        assert!(rest == Files::from([("BETA.BIN".into(), volume.files["BETA.BIN"][..4 * 512].into())]));
    }
}

#[test]
fn an_empty_file_with_a_size_is_empty_again() {
    for volume in Volume::each() {
        volume.raw.set_number(volume.raw.entry("EMPTY.TXT") + slot::SIZE, 4, 999);
        assert!(volume.fix_with_consent() == volume.files);
    }
}

#[test]
fn the_chain_of_a_fat32_root_is_repaired() {
    let volume = Volume::of_width(32);
    let root = volume.raw.chain("");
    for link in [FREE, root[0], volume.raw.chain("BETA.BIN")[2]] {
        volume.raw.set_link(root[root.len() - 1], link);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_report_names_the_file() {
    let volume = Volume::of_width(16);
    let chain = volume.raw.chain("DOCS/DEEP/LEAF.BIN");
    volume.raw.set_link(chain[2], chain[0]);
    let report = volume.expect(4, &["check"]);
    assert!(report.contains("/DOCS/DEEP/LEAF.BIN"), "{report}");
}

#[test]
fn of_two_files_of_one_length_that_share_clusters_the_damaged_one_moves() {
    for mut volume in Volume::each() {
        volume.add_files("", [("ONE.BIN", 1024), ("GAP.BIN", 2000), ("TWO.BIN", 1024)]);
        for (thief, victim) in [("ONE.BIN", "TWO.BIN"), ("TWO.BIN", "ONE.BIN")] {
            volume.assert_undoes(|raw| raw.set_link(raw.chain(thief)[0], raw.chain(victim)[1]));
            volume.assert_undoes(|raw| raw.set_first(raw.entry(thief), raw.chain(victim)[0]));
        }
    }
}

#[test]
fn a_size_beyond_the_chain_comes_back_from_where_the_data_ends() {
    for volume in Volume::each() {
        volume.raw.set_number(volume.raw.entry("ALPHA.BIN") + slot::SIZE, 4, 0xFFFF);
        assert_same(&volume.fix_with_consent(), &volume.files);
    }
}

#[test]
fn a_free_cluster_that_only_makes_up_the_length_needs_consent() {
    let volume = Volume::of_width(16);
    let chain = volume.raw.chain("ALPHA.BIN");
    volume.raw.set_link(chain[4], 900);
    volume.raw.set_link(chain[5], FREE);
    volume.fix_at_a_loss("/ALPHA.BIN");
}

#[test]
fn a_file_that_points_at_a_folder_does_not_take_its_cluster() {
    for volume in Volume::each() {
        // The file's entry comes first, so its chain is walked first.
        let folder = volume.raw.first(volume.raw.entry("DOCS/DEEP"));
        volume.raw.set_first(volume.raw.entry(crate::volume::LONG_ALIAS), folder);
        crate::files::assert_same(&volume.fix_with_consent(), &volume.files);
    }
}

#[test]
fn a_file_that_points_into_another_does_not_get_its_data() {
    for mut volume in Volume::each() {
        volume.add_files("", [("SMALL.BIN", 100)]);
        let (own, other) = (volume.raw.chain("SMALL.BIN")[0], volume.raw.chain("ALPHA.BIN"));
        volume.raw.set_first(volume.raw.entry("SMALL.BIN"), other[other.len() - 1]);
        volume.raw.set_link(own, FREE);
        let found = volume.fix_at_a_loss("/SMALL.BIN");
        assert!(found["SMALL.BIN"].is_empty());
        volume.others_intact(found, &["SMALL.BIN"]);
    }
}
