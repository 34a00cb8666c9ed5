//! A fragmented volume, and the places in it that tests damage.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::files::{self, Files};
use crate::fuse::mounted;
use crate::programs::{REPAIR, must, run};
use crate::skip::skip;

#[derive(Clone)]
pub struct Volume {
    pub bytes: Vec<u8>,
    pub written: Files,
}

fn number(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize
}

/// Appends to several files in turn, so that their chains interleave, and deletes and renames others.
fn fill(top: &Path) {
    fs::create_dir_all(top.join("photos/trip")).unwrap();
    for n in 0..60 {
        let path = format!("photos/Picture number {n} of a long walk.jpg");
        fs::write(top.join(&path), files::contents(&path, 300 * n)).unwrap();
    }
    for round in 0..6 {
        for path in ["first.log", "second.log", "passing"] {
            let mut file = OpenOptions::new().create(true).append(true).open(top.join(path)).unwrap();
            file.write_all(&files::contents(&format!("{path} {round}"), 5000)).unwrap();
        }
    }
    fs::remove_file(top.join("passing")).unwrap();
    // FUSE hears of a close late, and keeps the file under a hidden name until then.
    while fs::read_dir(top).unwrap().any(|it| it.unwrap().file_name().to_string_lossy().starts_with(".fuse_hidden")) {
        sleep(Duration::from_millis(5));
    }
    for path in ["photos/trip/Ёлка ñ 日本 😀.txt", "photos/trip/notes.txt", "draft", &"n".repeat(255)] {
        fs::write(top.join(path), files::contents(path, 9000)).unwrap();
    }
    fs::rename(top.join("draft"), top.join("photos/trip/letter.txt")).unwrap();
}

impl Volume {
    /// Nothing if this system lets no test mount one.
    pub fn new(sector: usize, cluster: &str) -> Option<Self> {
        let folder = TempDir::new().unwrap();
        must(folder.path(), "truncate", &["-s", "16M", "image"]);
        let made = mounted(folder.path(), sector, &["-c", cluster, "-L", "CARD"], |top| {
            fill(top);
            files::read(top)
        });
        let written = made.inspect_err(|reason| skip(reason)).ok()?;
        Some(Self { bytes: fs::read(folder.path().join("image")).unwrap(), written })
    }

    pub fn usual() -> Option<Self> {
        static USUAL: OnceLock<Option<Volume>> = OnceLock::new();
        USUAL.get_or_init(|| Self::new(512, "4K")).clone()
    }

    /// The first entry of the set of the file whose name starts so.
    pub fn entry(&self, name: &str) -> usize {
        let units = Vec::from_iter(name.encode_utf16().take(15).flat_map(u16::to_le_bytes));
        let is_it = |set: &[u8]| set[0] == 0x85 && set[66..].starts_with(&units);
        32 * self.bytes.windows(96).step_by(32).position(is_it).unwrap()
    }

    pub fn first_cluster(&self, name: &str) -> usize {
        number(&self.bytes, self.entry(name) + 52)
    }

    pub fn cluster(&self, cluster: usize) -> usize {
        512 * number(&self.bytes, 88) + 4096 * (cluster - 2)
    }

    pub fn root(&self) -> usize {
        self.cluster(number(&self.bytes, 96))
    }

    pub fn root_link(&self) -> usize {
        512 * number(&self.bytes, 80) + 4 * number(&self.bytes, 96)
    }

    /// Where the FAT has its link for a file's cluster at this position.
    pub fn link(&self, name: &str, position: usize) -> usize {
        let of = |cluster| 512 * number(&self.bytes, 80) + 4 * cluster;
        (0..position).fold(of(self.first_cluster(name)), |at, _| of(number(&self.bytes, at)))
    }

    pub fn put(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    pub fn copy(&mut self, from: usize, to: usize, len: usize) {
        self.bytes.copy_within(from..from + len, to);
    }

    pub fn seal(&mut self, entry: usize) {
        let set = &self.bytes[entry..][..32 * (usize::from(self.bytes[entry + 1]) + 1)];
        let sum = set[..2].iter().chain(&set[4..]).fold(0_u16, |sum, &it| sum.rotate_right(1).wrapping_add(it.into()));
        self.put(entry + 2, &sum.to_le_bytes());
    }

    fn saved(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("image"), &self.bytes).unwrap();
        folder
    }

    /// What the binary says of a copy, and the copy's bytes afterwards.
    pub fn run(&self, arguments: &[&str]) -> (String, Vec<u8>) {
        let folder = self.saved();
        let text = run(folder.path(), REPAIR, &[arguments, &["image"]].concat()).text;
        (text, fs::read(folder.path().join("image")).unwrap())
    }

    #[track_caller]
    pub fn assert_left_alone(&self) {
        let folder = self.saved();
        assert_eq!(must(folder.path(), REPAIR, &["fix", "-y", "image"]), "image: clean.\n");
        assert!(fs::read(folder.path().join("image")).unwrap() == self.bytes);
    }

    /// A folder with the volume after a fix that needs consent or does not.
    #[track_caller]
    pub fn saved_and_fixed(&self, needs_consent: bool) -> TempDir {
        let saved = self.saved();
        let (folder, mut fix) = (saved.path(), run(saved.path(), REPAIR, &["fix", "-v", "image"]));
        if needs_consent {
            assert_eq!(fix.code, 4, "{}", fix.text);
            fix = run(folder, REPAIR, &["fix", "-v", "-y", "image"]);
        }
        assert_eq!(fix.code, 1, "{}", fix.text);
        must(folder, REPAIR, &["check", "image"]);
        saved
    }

    /// The fixed volume, which the peer must accept, with the files that it then has.
    #[track_caller]
    pub fn fixed(&self, needs_consent: bool) -> Self {
        let saved = self.saved_and_fixed(needs_consent);
        let folder = saved.path();
        // It can loop for ever, even on a healthy volume.
        must(folder, "timeout", &["10", "fsck.exfat", "-n", "image"]);
        let bytes = fs::read(folder.join("image")).unwrap();
        Self { bytes, written: mounted(folder, 512, &[], files::read).unwrap() }
    }
}
