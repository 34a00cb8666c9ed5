//! No volume that the peers make raises an alarm.

use crate::files::assert_same;
use crate::raw::BAD;
use crate::volume::{Format, Volume, WIDTHS};

#[track_caller]
fn assert_healthy(volume: &Volume) {
    volume.assert_peer_accepts();
    let modified = || volume.image().metadata().unwrap().modified().unwrap();
    let before = modified();
    let report: serde_json::Value = serde_json::from_str(&volume.expect(0, &["check", "--json"])).unwrap();
    assert_eq!(report["violations"], serde_json::json!([]), "{:?}", volume.format);
    volume.expect(0, &["fix"]);
    assert_eq!(modified(), before);
}

fn assert_healthy_in_every_geometry(width: u32) {
    let mut turn = 0;
    for sector in [512, 1024, 2048, 4096, 8192, 16384, 32768] {
        for cluster_sectors in [1, 2, 4, 8, 16, 32, 64, 128] {
            // Labels and tables take turns, which covers their mixtures without multiplying the matrix.
            turn += 1;
            let (label, tables) = ([None, Some("A LABEL"), Some("ELEVEN_LONG")][turn % 3], [1, 2][turn / 3 % 2]);
            let format = Format { width, sector, cluster_sectors, tables, label, root: None };
            // With larger clusters, mkfs.fat overflows the size of a fixed root.
            if width == 32 || sector * cluster_sectors <= 1 << 20 {
                assert_healthy(&Volume::empty(format));
            }
            // mtools cannot write to the rest, and misplaces files if a root ends within a sector.
            if sector <= 4096 && sector * cluster_sectors <= 65536 {
                assert_healthy(&Volume::filled(Format { root: (width < 32).then_some("512"), ..format }));
            }
        }
    }
}

#[test]
fn fat12_in_every_geometry() {
    assert_healthy_in_every_geometry(12);
}

#[test]
fn fat16_in_every_geometry() {
    assert_healthy_in_every_geometry(16);
}

#[test]
fn fat32_in_every_geometry() {
    assert_healthy_in_every_geometry(32);
}

#[test]
fn with_one_table_or_two_and_with_a_label_or_none() {
    for width in WIDTHS {
        for (tables, label) in [(1, None), (1, Some("ONE")), (2, None), (2, Some("TWO"))] {
            let volume = Volume::filled(Format { tables, label, ..Format::small(width) });
            assert_healthy(&volume);
            assert_same(&volume.read_back(), &volume.files);
        }
    }
}

#[test]
fn after_files_are_deleted_moved_and_fragmented() {
    for mut volume in Volume::each() {
        for n in (0..40).step_by(3) {
            volume.delete(&format!("MANY/F{n:02}.DAT"));
        }
        volume.delete("DOCS/Grüße aus Köln.txt");
        volume
            .add_files("DOCS/", [("scattered.bin", 20_000), (".hidden", 1), ("a+b;c=d.e.f", 2), (&"x".repeat(255), 3)]);
        volume.mtools("mmove", &["::DOCS/DEEP", "::MANY/Deep down"]);
        volume.mtools("mattrib", &["+h", "+s", "+r", "::ALPHA.BIN"]);
        assert_healthy(&volume);
    }
}

#[test]
fn with_a_cluster_marked_bad() {
    let volume = Volume::of_width(16);
    volume.raw.set_link(1000, BAD);
    assert_healthy(&volume);
}

#[test]
fn with_every_legal_end_mark() {
    for volume in Volume::each() {
        for n in 0..8 {
            volume.raw.set_link(volume.raw.chain(&format!("MANY/F{n:02}.DAT"))[0], BAD + 1 + n);
        }
        assert_healthy(&volume);
    }
}

#[test]
fn with_an_unknown_free_count() {
    let volume = Volume::of_width(32);
    volume.raw.write(512 + 488, &[0xFF; 8]);
    volume.expect(0, &["check"]);
}
