//! A volume in a temporary folder, and what is asserted of its repairs.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tempfile::TempDir;

use crate::e2fsprogs;
use crate::files::{self, Files, assert_same};
use crate::programs::{REPAIR, must, run};
use crate::tree;

// Each has four groups, and so two backups of the superblock.
pub const EXT2: &str = "ext2 -g 1024 -N 256 -E resize=16384";
pub const EXT3: &str = "ext3 -g 1024 -N 256 -E resize=16384";
pub const EXT4: &str = "ext4 -g 1024 -N 256 -E resize=16384";
/// Extents, without checksums to bear witness.
pub const UNSUMMED: &str = "ext4 -g 1024 -N 256 -E resize=16384 -O ^metadata_csum,^64bit,uninit_bg";
pub const BOTH: &[&str] = &[EXT2, EXT4];
pub const EXTENTS: &[&str] = &[EXT4, UNSUMMED];

const CHUNK: usize = 1 << 16;

pub struct Volume {
    /// What it held when it was last known to be healthy.
    pub files: Files,
    healthy: Rc<Vec<u8>>,
    folder: TempDir,
}

pub fn fails(test: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(test)).is_err()
}

/// Runs `test` on a fresh, filled volume for each format and case. One failure does not hide the others.
#[track_caller]
pub fn each_case<Case: Debug>(formats: &[&str], cases: &[Case], test: impl Fn(&mut Volume, &Case)) {
    let mut failures = Vec::new();
    for format in formats {
        let original = Volume::filled(format);
        for case in cases {
            // Shown only when a test fails.
            println!("\n== {format}: {case:?}");
            if fails(|| test(&mut original.copy(), case)) {
                failures.push(format!("{format}: {case:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "failed on\n{}", failures.join("\n"));
}

#[track_caller]
pub fn each(formats: &[&str], test: impl Fn(&mut Volume)) {
    each_case(formats, &[()], |volume, ()| test(volume));
}

/// Each case is damage, as commands for debugfs.
#[track_caller]
pub fn each_edit(formats: &[&str], cases: &[&str], test: impl Fn(&Volume)) {
    each_case(formats, cases, |volume, commands| {
        volume.edit(commands);
        test(volume);
    });
}

impl Volume {
    /// A folder, without an image yet.
    pub fn blank() -> Self {
        Self { files: Files::new(), healthy: Rc::default(), folder: tempfile::tempdir().unwrap() }
    }

    pub fn filled(options: &str) -> Self {
        Self::filled_to(4 << 20, options)
    }

    pub fn filled_to(size: u64, options: &str) -> Self {
        let mut volume = Self::blank();
        tree::plain(&volume.path("source"));
        e2fsprogs::format(volume.folder(), size, options);
        volume.edit(tree::SPECIAL_FILES);
        e2fsprogs::index(volume.folder());
        volume.remember();
        volume
    }

    /// Makes edits that are not damage.
    pub fn prepare(&mut self, commands: &str) {
        self.edit(commands);
        e2fsprogs::settle(self.folder());
        self.remember();
    }

    /// Gives every free block to a file.
    pub fn fill_up(&mut self) {
        fs::write(self.path("filler"), vec![b'f'; self.healthy.len()]).unwrap();
        self.edit("write filler filler");
        // Mapping a last block may have needed one more for a table.
        self.edit("write source/tiny crumb-1; write source/tiny crumb-2; write source/tiny crumb-3");
        e2fsprogs::settle(self.folder());
        (self.files, self.healthy) = (self.read_back(), self.bytes().into());
    }

    /// Takes the present state for the healthy one.
    pub fn remember(&mut self) {
        self.assert_peer_accepts();
        (self.files, self.healthy) = (self.read_back(), self.bytes().into());
    }

    pub fn copy(&self) -> Self {
        let copy = Self { files: self.files.clone(), healthy: self.healthy.clone(), ..Self::blank() };
        let (mut original, image) =
            (File::open(self.path("image")).unwrap(), File::create(copy.path("image")).unwrap());
        let (len, mut chunk) = (original.metadata().unwrap().len(), [0; CHUNK]);
        image.set_len(len).unwrap();
        for at in (0..len).step_by(CHUNK) {
            original.read_exact(&mut chunk).unwrap();
            // A fix syncs the image, which is quicker with holes.
            if chunk != [0; CHUNK] {
                image.write_all_at(&chunk, at).unwrap();
            }
        }
        copy
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path("image")).unwrap()
    }

    /// Compares piece by piece, which is much quicker than reading the image into fresh memory.
    fn holds(&self, bytes: &[u8]) -> bool {
        let (mut image, mut found) = (File::open(self.path("image")).unwrap(), [0; CHUNK]);
        image.metadata().unwrap().len() == bytes.len() as u64
            && bytes.chunks(CHUNK).all(|chunk| {
                image.read_exact(&mut found[..chunk.len()]).unwrap();
                found[..chunk.len()] == *chunk
            })
    }

    #[track_caller]
    pub fn edit(&self, commands: &str) -> String {
        e2fsprogs::edit(self.folder(), commands)
    }

    /// Runs a debugfs command that only reads, and gives its answer without the banner.
    #[track_caller]
    pub fn ask(&self, command: &str) -> String {
        let text = must(self.folder(), "debugfs", &["-R", command, "image"]);
        text[..text.rfind("debugfs 1.").unwrap()].into()
    }

    /// Runs a command line, which names the image as `image`.
    #[track_caller]
    pub fn must(&self, line: &str) -> String {
        let words = Vec::from_iter(line.split_whitespace());
        must(self.folder(), words[0], &words[1..])
    }

    /// What debugfs finds on the volume now. It passes over devices, pipes and sockets.
    pub fn read_back(&self) -> Files {
        let copy = tempfile::tempdir_in(self.folder()).unwrap();
        self.ask(&format!("rdump / \"{}\"", copy.path().display()));
        files::read(copy.path())
    }

    /// Runs the binary on the image, and gives what it printed.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &[&str]) -> String {
        let outcome = run(self.folder(), REPAIR, &[arguments, &["image"]].concat());
        assert_eq!(outcome.code, code, "repair {arguments:?}:\n{}", outcome.text);
        outcome.text
    }

    /// The same, for a run that must write nothing.
    #[track_caller]
    pub fn expect_no_write(&self, code: i32, arguments: &[&str]) -> String {
        let before = self.bytes();
        let text = self.expect(code, arguments);
        assert!(self.holds(&before), "repair {arguments:?} changed the image");
        text
    }

    #[track_caller]
    pub fn assert_peer_accepts(&self) {
        if let Some(complaint) = e2fsprogs::complaint(self.folder()) {
            panic!("e2fsck objects:\n{complaint}");
        }
    }

    /// Neither program has anything to say, not even a note.
    #[track_caller]
    pub fn assert_clean(&self) {
        self.assert_peer_accepts();
        assert_eq!(self.expect(0, &["check"]), "image: clean.\n");
    }

    #[track_caller]
    pub fn assert_only_pending(&self) {
        let report = self.expect_no_write(4, &["check"]);
        assert!(report.contains("Pending work:") && !report.contains("Errors:"), "{report}");
    }

    /// Neither a check nor a fix will judge the volume, and both say why.
    #[track_caller]
    pub fn assert_refused(&self, reason: &str) {
        for arguments in [&["check"][..], &["fix", "--allow-loss"]] {
            let text = self.expect_no_write(8, arguments);
            assert!(text.contains(reason), "{reason:?} is not named:\n{text}");
        }
    }

    /// Repairs damage that costs nothing, and gives the files.
    #[track_caller]
    pub fn fix(&self) -> Files {
        self.finish(4, &["fix"]);
        self.read_back()
    }

    /// Repairs damage at a loss, which needs consent and names the `victim`.
    #[track_caller]
    pub fn fix_at_a_loss(&self, victim: &str) -> Files {
        let refusal = self.expect_no_write(4, &["fix"]);
        assert!(refusal.contains(victim), "{victim} is not named:\n{refusal}");
        self.fix_with_consent()
    }

    /// Repairs damage where it is open to judgement whether anything is lost.
    #[track_caller]
    pub fn fix_with_consent(&self) -> Files {
        self.finish(4, &["fix", "--allow-loss"]);
        self.read_back()
    }

    /// Refreshes something stale, which does not fail a check.
    #[track_caller]
    pub fn refresh(&self) -> Files {
        self.finish(0, &["fix"]);
        self.read_back()
    }

    /// Leaves the image repaired and gives its bytes, after showing that an undo would take the repair back.
    #[track_caller]
    fn finish(&self, verdict: i32, fix: &[&str]) -> Vec<u8> {
        let damaged = self.bytes();
        self.expect(verdict, &["check"]);
        assert!(self.holds(&damaged), "a check changed the image");
        println!("{}", self.expect(1, fix));
        self.assert_peer_accepts();
        let repaired = self.bytes();
        self.expect(0, &["fix"]);
        assert!(self.holds(&repaired), "a second fix changed the image");
        self.expect(0, &["undo"]);
        assert!(self.holds(&damaged), "undo did not restore the image");
        let chunks = (0..).step_by(CHUNK).zip(damaged.chunks(CHUNK).zip(repaired.chunks(CHUNK)));
        chunks.filter(|(_, (old, new))| old != new).for_each(|(at, (_, new))| self.write(at, new));
        repaired
    }

    /// After a fix without consent, every file is as it was, and there is no other.
    #[track_caller]
    pub fn assert_fix_keeps_all(&self) {
        assert_same(&self.fix(), &self.files);
    }

    /// After a fix without consent, every byte is as it was, but for debugfs's record of its own writing.
    #[track_caller]
    pub fn assert_fix_restores(&self) {
        let mut fixed = self.finish(4, &["fix"]);
        for (offset, len) in [(0x30, 4), (0x178, 8), (0x3FC, 4)] {
            fixed[1024 + offset..][..len].copy_from_slice(&self.healthy[1024 + offset..][..len]);
        }
        if fixed != *self.healthy {
            let at = fixed.iter().zip(&*self.healthy).position(|(a, b)| a != b).unwrap();
            panic!("byte {:#X} of block {} is {}, not {}", at % 1024, at / 1024, fixed[at], self.healthy[at]);
        }
    }

    /// Asserts that every file is intact except for those whose paths start with one of `changed`.
    /// Gives the rest of what was found.
    #[track_caller]
    pub fn others_intact(&self, found: Files, changed: &[&str]) -> Files {
        files::others_intact(found, &self.files, changed)
    }
}
