//! Small ext volumes, which are the same in every run but for the times of commits.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Edits are aimed at stretches of this many bytes, which is also the size of an inode.
const STRETCH: usize = 256;
const DATA: u8 = b'd';
const UUID: &str = "11111111-2222-3333-4444-555555555555";

const TREE: &str = "mkdir docs\nmkdir docs/deep\nwrite data docs/data\nwrite tiny docs/deep/tiny\nwrite sparse sparse
ln docs/data twin\nsymlink link docs/data\nmknod pipe p\nea_set sparse user.short red\nea_set -f value twin user.long
mkdir many\ncd many\n";

pub struct Volume {
    pub image: Vec<u8>,
    stretches_in_use: Vec<usize>,
}

impl Volume {
    pub fn new(features: &str, last_commands: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let write = |name, bytes: &[u8]| fs::write(folder.join(name), bytes).unwrap();
        write("tiny", &[DATA; 20]);
        write("value", &[DATA; 400]);
        write("data", &[DATA; 3072]);
        // Enough pieces for a table of pointers, or for a leaf of extents.
        write("sparse", &[[DATA; 1024], [0; 1024]].concat().repeat(10));
        let names = String::from_iter((0..12).map(|number| format!("mknod {number:0100} p\n")));
        write("tree", format!("{TREE}{names}").as_bytes());
        write("last", last_commands.as_bytes());

        let features = format!("none,sparse_super,large_file,filetype,dir_index,ext_attr,{features}");
        let geometry = if features.contains("bigalloc") { "-C 2048 -g 512" } else { "-g 1024" };
        let identity = format!("-U {UUID} -E hash_seed={UUID},resize=8192");
        let identity =
            if features.contains("resize_inode") { &identity } else { identity.trim_end_matches(",resize=8192") };
        run(folder, &format!("mke2fs -b 1024 -I {STRETCH} -N 64 {geometry} -O {features} {identity} image 2560"));
        // The second check counts what the first one's indexing has changed.
        for line in ["debugfs -w -f tree image", "e2fsck -fyD image", "e2fsck -fy image", "debugfs -w -f last image"] {
            run(folder, line);
        }

        let image = fs::read(folder.join("image")).unwrap();
        let is_structure = |at: &usize| image[*at..][..STRETCH].iter().any(|byte| ![0, 0xFF, DATA].contains(byte));
        let stretches_in_use = (0..image.len()).step_by(STRETCH).filter(is_structure).collect();
        Self { image, stretches_in_use }
    }

    /// Each edit is a stretch in two bytes, an offset, a length, and the bytes to write.
    pub fn edited(&self, mut edits: &[u8]) -> Vec<u8> {
        let mut image = self.image.clone();
        while let [low, high, offset, length, rest @ ..] = edits {
            let stretch = usize::from(u16::from_le_bytes([*low, *high])) % self.stretches_in_use.len();
            let (bytes, later) = rest.split_at(rest.len().min(1 + usize::from(length % 16)));
            let target = &mut image[self.stretches_in_use[stretch] + usize::from(*offset)..];
            target.iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
            edits = later;
        }
        image
    }
}

fn run(folder: &Path, line: &str) {
    let (program, arguments) = line.split_once(' ').unwrap();
    let output = Command::new(program)
        .args(arguments.split(' '))
        .current_dir(folder)
        .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default()))
        .envs([("E2FSPROGS_FAKE_TIME", "1700000000"), ("E2FSCK_TIME", "1700000000")])
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program} ({error}); scripts/test installs it"));
    let has_mended = program == "e2fsck" && output.status.code() == Some(1);
    assert!(output.status.success() || has_mended, "{line}: {output:?}");
}
