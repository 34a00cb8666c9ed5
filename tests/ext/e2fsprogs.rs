//! The programs of e2fsprogs, on the file `image` in a folder.

use std::fs::{self, File};
use std::path::Path;

use crate::programs::{Outcome, must, run};

// Features are spelt out, since the defaults differ between distributions and versions.
pub const EXT2_FEATURES: &str = "none,sparse_super,large_file,filetype,resize_inode,dir_index,ext_attr";
pub const EXT4_FEATURES: &str = "has_journal,extent,huge_file,flex_bg,metadata_csum,64bit,dir_nlink,extra_isize";

/// Formats the image, with what the folder `source` holds if there is one. `options` start with `ext2`, `ext3` or
/// `ext4`, and go on as those of mke2fs.
#[track_caller]
pub fn format(folder: &Path, size: u64, options: &str) {
    File::options().create(true).append(true).open(folder.join("image")).unwrap().set_len(size).unwrap();
    let (kind, options) = options.split_at(4);
    let features = match kind {
        "ext2" => EXT2_FEATURES.into(),
        "ext3" => format!("{EXT2_FEATURES},has_journal"),
        _ => format!("{EXT2_FEATURES},{EXT4_FEATURES}"),
    };
    let source = if folder.join("source").exists() { "-d source" } else { "" };
    // The last -E replaces the others, and the first revision takes no features.
    let seed = "-E hash_seed=01234567-89ab-cdef-0123-456789abcdef";
    let options = options.replace("-E ", &format!("{seed},"));
    let features = if options.contains("-r 0") { "none".into() } else { features };
    let identity = "-U 11111111-2222-3333-4444-555555555555";
    let line = format!("-q -F -b 1024 -I 256 -O {features} {identity} {seed} {source} {options} image");
    must(folder, "mke2fs", &Vec::from_iter(line.split_whitespace()));
}

/// Runs debugfs commands, which semicolons separate.
#[track_caller]
pub fn edit(folder: &Path, commands: &str) -> String {
    fs::write(folder.join("commands"), commands.replace("; ", "\n") + "\n").unwrap();
    must(folder, "debugfs", &["-w", "-f", "commands", "image"])
}

/// Lets e2fsck bring counts up to date, after edits that are not meant as damage.
#[track_caller]
pub fn settle(folder: &Path) {
    mend(folder, "-fy");
}

/// Gives every large directory a hash index.
#[track_caller]
pub fn index(folder: &Path) {
    mend(folder, "-fyD");
    // That leaves quotas stale.
    settle(folder);
}

#[track_caller]
fn mend(folder: &Path, options: &str) {
    let Outcome { code, text } = run(folder, "e2fsck", &[options, "image"]);
    assert!(code <= 1, "e2fsck {options}:\n{text}");
}

/// What e2fsck finds wrong, if anything. It exits 0 after some questions, so it must also ask none.
pub fn complaint(folder: &Path) -> Option<String> {
    let Outcome { code, text } = run(folder, "e2fsck", &["-fn", "-E", "no_optimize_extents", "image"]);
    (code != 0 || text.contains("? no") || text.contains("skipping journal recovery")).then_some(text)
}
