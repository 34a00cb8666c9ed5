//! Volumes that are longer than their images.

use crate::files::assert_same;
use crate::volume::{Format, Volume, WIDTHS};

fn cut(volume: &Volume, len: u64) {
    std::fs::File::options().write(true).open(volume.image()).unwrap().set_len(len).unwrap();
}

#[test]
fn a_volume_that_lacks_only_free_space_ends_with_its_image() {
    for volume in Volume::each() {
        let len = volume.raw.cluster_at(volume.raw.clusters - 100) + 700;
        cut(&volume, len);
        volume.assert_fix_keeps_all();
        assert_eq!(volume.bytes().len() as u64, len);
    }
}

#[test]
fn the_image_grows_where_fewer_clusters_would_make_another_kind_of_fat() {
    for width in [16, 32] {
        let volume = Volume::of_width(width);
        let healthy = volume.bytes();
        cut(&volume, healthy.len() as u64 / 2);
        volume.assert_fix_keeps_all();
        assert!(healthy.starts_with(&volume.bytes()));
    }
}

#[test]
fn fat16_that_cannot_grow_so_much_becomes_fat12() {
    let volume = Volume::of_width(16);
    cut(&volume, 100_000);
    volume.assert_fix_keeps_all();
}

#[test]
fn what_was_cut_is_named_and_keeps_its_start() {
    for width in WIDTHS {
        let mut volume = Volume::filled(Format::small(width));
        let len = (volume.raw.clusters as usize - 200) * 512;
        volume.add_files("", [("FILM.AVI", len), ("LATE.TXT", 900)]);
        volume.add_folder("GONE/");
        let kept = len / 512 / 2;
        cut(&volume, volume.raw.cluster_at(volume.raw.chain("FILM.AVI")[kept]));
        let refusal = volume.expect(4, &["fix"]);
        assert!(["/FILM.AVI", "/LATE.TXT", "/GONE"].iter().all(|it| refusal.contains(it)), "{refusal}");
        volume.files.get_mut("FILM.AVI").unwrap().truncate(kept * 512);
        volume.files.get_mut("LATE.TXT").unwrap().clear();
        volume.files.remove("GONE/");
        assert_same(&volume.fix_at_a_loss("/FILM.AVI"), &volume.files);
    }
}
