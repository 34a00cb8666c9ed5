//! The files that volumes are filled with.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;

use crate::files::contents;

/// What mke2fs could copy only from a privileged user's tree.
pub const SPECIAL_FILES: &str = "mknod pipe p; mknod terminal c 4 1; mknod disk b 8 1; mknod socket p; \
    sif socket mode 0140644";

/// With blocks of 1 KiB, `alpha` has 3, `beta` has 5, `big` needs a double-indirect block, `sparse` needs two leaves
/// of extents, and `many` is large enough for an index.
pub fn plain(top: &Path) {
    for folder in ["docs/deep", "many", "vacant"] {
        fs::create_dir_all(top.join(folder)).unwrap();
    }
    let sizes = [("alpha", 3000), ("beta", 5000), ("big", 300_000), ("empty", 0), ("tiny", 20), ("small", 100)];
    for (path, len) in sizes.into_iter().chain([("docs/note", 700), ("docs/plan", 1100), ("docs/deep/leaf", 1500)]) {
        fs::write(top.join(path), contents(path, len)).unwrap();
    }
    for path in (0..40).map(crowded_path) {
        fs::write(top.join(&path), contents(&path, 90)).unwrap();
    }
    fs::hard_link(top.join("docs/plan"), top.join("twin")).unwrap();
    symlink("docs/note", top.join("short-link")).unwrap();
    symlink("far/".repeat(50), top.join("long-link")).unwrap();
    islands(&top.join("sparse"), 100, 2048);
}

pub fn crowded_path(number: usize) -> String {
    format!("many/{number:02}-{}", "crowded".repeat(10))
}

/// Also what lies at the edges: names of every length and byte, links around the size that fits in an inode, and
/// maps that are deep with any size of block.
pub fn varied(top: &Path) {
    plain(top);
    fs::create_dir(top.join("names")).unwrap();
    // Enough long names for an index of two levels with small blocks, and for one with the largest.
    for (number, len) in (1..=255).chain([255; 300]).enumerate() {
        let letters = (0..len).map(|at| (number * 7 + at * (1 + number / 256)) as u8);
        let name = Vec::from_iter(letters.map(|letter| if b"\0/.".contains(&letter) { b'_' } else { letter }));
        fs::hard_link(top.join("empty"), top.join("names").join(OsStr::from_bytes(&name))).unwrap();
    }
    for len in [1, 59, 60, 61, 120, 1023] {
        symlink("x".repeat(len), top.join(format!("link-{len}"))).unwrap();
    }
    for len in [59, 60, 61, 1024, 12 * 1024, 65536] {
        fs::write(top.join(format!("size-{len}")), contents("size", len)).unwrap();
    }
    fs::write(top.join("docs/Grüße aus Köln"), "hello").unwrap();
    islands(&top.join("deep-tree"), 400, 2048);
    islands(&top.join("wide-holes"), 8, 20 << 20);
    File::create(top.join("only-a-hole")).unwrap().set_len(1 << 20).unwrap();
}

pub fn islands(path: &Path, count: u64, distance: u64) {
    let file = File::create(path).unwrap();
    for island in 0..count {
        file.write_all_at(&contents(&format!("island {island}"), 1000), island * distance).unwrap();
    }
}
