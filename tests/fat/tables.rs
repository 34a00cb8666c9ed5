//! Tables that disagree, and their reserved entries.

use crate::files::{assert_same, holder};
use crate::raw::{END, FREE};
use crate::volume::{Format, Volume};

#[test]
fn a_zeroed_first_table_comes_back_from_the_second() {
    for volume in Volume::each() {
        volume.raw.zero(volume.raw.table(0), volume.raw.table_len);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn a_zeroed_second_table_comes_back_from_the_first() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.zero(raw.table(1), raw.table_len));
    }
}

#[test]
fn a_first_table_of_junk_comes_back_from_the_second() {
    for volume in Volume::each() {
        volume.raw.scramble(volume.raw.table(0), volume.raw.table_len);
        volume.assert_fix_keeps_all();
    }
}

#[test]
fn junk_that_looks_like_links_and_end_marks_goes_with_the_junk_around_it() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| {
            (320..352).for_each(|cluster| raw.set_link_in(0, cluster, 1));
            raw.set_link_in(0, 330, 331);
            raw.set_link_in(0, 331, END);
        });
    }
}

#[test]
fn a_second_table_of_junk_comes_back_from_the_first() {
    for volume in Volume::each() {
        volume.raw.scramble(volume.raw.table(1), volume.raw.table_len);
        volume.assert_fix_keeps_all();
    }
}

/// Trusting the first table would cut the file at that link.
#[test]
fn one_link_zeroed_in_the_first_table_costs_nothing() {
    for mut volume in Volume::each() {
        volume.add_files("", [("LARGE.BIN", 150_000)]);
        volume.assert_undoes(|raw| raw.set_link_in(0, raw.chain("LARGE.BIN")[6], FREE));
    }
}

#[test]
fn each_table_gives_the_links_that_the_other_lost() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| {
            let (alpha, beta, many) = (raw.chain("ALPHA.BIN"), raw.chain("BETA.BIN"), raw.chain("MANY"));
            raw.set_link_in(0, alpha[2], beta[4]);
            raw.set_link_in(1, beta[5], FREE);
            raw.set_link_in(0, many[1], END);
        });
    }
}

#[test]
fn the_first_entry_repeats_the_media_byte() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| raw.set_link(0, 5));
        volume.assert_undoes(|raw| raw.set_link(0, 0));
    }
}

#[test]
fn the_second_entry_becomes_an_end_mark() {
    for volume in Volume::each() {
        volume.raw.set_link(1, FREE);
        // FAT12 has no dirty flag there, and so the entry is only stale.
        let files = if volume.raw.width == 12 { volume.refresh() } else { volume.fix() };
        assert_same(&files, &volume.files);
        assert_eq!(volume.raw.link(1) & 0xFF8, 0xFF8);
    }
}

#[test]
fn the_dirty_flag_in_the_table_is_cleared() {
    for (width, unmounted) in [(16, 1 << 15), (32, 1 << 27)] {
        Volume::of_width(width).assert_undoes(|raw| raw.set_link(1, raw.link(1) & !unmounted));
    }
}

#[test]
fn a_repair_keeps_the_reserved_bits_of_a_fat32_link() {
    let volume = Volume::of_width(32);
    let last = volume.raw.chain("ALPHA.BIN")[5];
    let top_bytes = [0, 1].map(|table| volume.raw.table(table) + 4 * last + 3);
    top_bytes.iter().for_each(|&at| volume.raw.write(at, &[0xA0]));
    volume.assert_fix_keeps_all();
    assert_eq!(top_bytes.map(|at| volume.raw.number(at, 1)), [0xAF; 2]);
}

#[test]
fn a_folder_whose_links_are_each_in_another_table_is_whole() {
    for volume in Volume::each() {
        volume.assert_undoes(|raw| {
            let chain = raw.chain("MANY");
            raw.set_link_in(0, chain[0], crate::raw::END);
            raw.set_link_in(1, chain[1], crate::raw::FREE);
        });
    }
}

#[test]
fn a_link_that_is_cut_from_a_folder_does_not_come_back_from_the_second_table() {
    let mut volume = Volume::of_width(16);
    volume.add_files("DOCS/", (0..20).map(|n| (format!("G{n:02}.DAT"), 1)));
    let raw = &volume.raw;
    raw.zero(raw.cluster_at(raw.chain("MANY")[2]), 512);
    raw.set_link(raw.chain("DOCS")[0], END);
    raw.set_link_in(1, 900, END);
    let found = volume.fix_with_consent();
    for contents in volume.files.values() {
        holder(&found, contents);
    }
}

#[test]
fn lost_links_are_sought_as_far_as_the_data_goes_on() {
    let mut volume = Volume::empty(Format::small(16));
    volume.add_files("", (0..6).map(|n| (format!("F{n}.BIN"), 30_000 + 30_000 * usize::from(n == 5))));
    volume.add_files("", [("LONG.BIN", 200_100)]);
    volume.add_folder("LATE/");
    volume.add_files("LATE/", [("LAST.BIN", 2100)]);
    (0..2).for_each(|table| volume.raw.zero(volume.raw.table(table) + 4, volume.raw.table_len - 4));
    let found = volume.fix_with_consent();
    assert!(found.keys().any(|path| path.ends_with("LAST.BIN")), "{:?}", found.keys());
}

#[test]
fn a_link_to_another_tail_of_the_same_length_gives_way_to_the_second_table() {
    let mut volume = Volume::empty(Format::small(16));
    volume.add_files("", [("OWN.BIN", 2000), ("OTHER.BIN", 2001)]);
    let (own, other) = (volume.raw.chain("OWN.BIN"), volume.raw.chain("OTHER.BIN"));
    volume.raw.write(volume.raw.entry("OTHER.BIN"), &[0xE5]);
    volume.raw.set_link_in(0, own[1], other[2]);
    assert!(volume.fix_with_consent()["OWN.BIN"] == volume.files["OWN.BIN"]);
}

#[test]
fn files_outlive_a_sector_that_both_tables_have_lost() {
    for (width, is_junk) in [(16, true), (32, true), (32, false)] {
        let mut volume = Volume::of_width(width);
        volume.add_folder("LATE/");
        volume.add_files("LATE/", (0..150).map(|n| (format!("L{n}.BIN"), 2100 + n)));
        // The entries of some are gone too.
        let slot = volume.raw.entry("LATE/L46.BIN");
        let sector = volume.raw.first(slot) * u64::from(width) / 8 / 512 * 512;
        volume.raw.zero(slot / 512 * 512, 512);
        for at in [0, 1].map(|table| volume.raw.table(table) + sector) {
            if is_junk { volume.raw.scramble(at, 512) } else { volume.raw.zero(at, 512) }
        }
        let found = volume.fix_with_consent();
        for (path, contents) in &volume.files {
            assert!(found.values().any(|it| it.starts_with(contents)), "{path} is lost");
        }
    }
}
