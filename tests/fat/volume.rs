//! A volume in a temporary folder, and the programs that make, repair and judge it.

use std::fs::{self, File};
use std::path::PathBuf;

use tempfile::TempDir;

use crate::files::{self, Files, assert_same};
use crate::programs::{Outcome, REPAIR, must, run};
use crate::raw::Raw;

pub const WIDTHS: [u32; 3] = [12, 16, 32];
pub const LONG_NAME: &str = "A rather long file name, in four parts at least.text";
pub const LONG_ALIAS: &str = "ARATHE~1.TEX";

/// What to ask of mkfs.fat.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub width: u32,
    pub sector: u64,
    pub cluster_sectors: u64,
    pub tables: u32,
    pub label: Option<&'static str>,
    /// The number of entries in a fixed root, if not the default.
    pub root: Option<&'static str>,
}

impl Format {
    pub fn small(width: u32) -> Self {
        Self { width, sector: 512, cluster_sectors: 1, tables: 2, label: Some("TESTS"), root: None }
    }
}

pub struct Volume {
    pub format: Format,
    /// Reads and damages the image.
    pub raw: Raw,
    /// What was put on it.
    pub files: Files,
    folder: TempDir,
}

impl Volume {
    pub fn empty(format: Format) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let image = folder.path().join("image");
        let clusters = match format.width {
            12 => 600,
            16 => 4_400,
            _ => 67_000,
        };
        File::create(&image).unwrap().set_len(clusters * format.cluster_sectors * format.sector).unwrap();
        let Format { width, sector, cluster_sectors, tables, label, root } = format;
        let options = format!("--invariant -F {width} -S {sector} -s {cluster_sectors} -f {tables}");
        let mut arguments: Vec<&str> = options.split(' ').collect();
        arguments.extend(label.iter().flat_map(|label| ["-n", label]));
        arguments.extend(root.iter().flat_map(|entries| ["-r", entries]));
        arguments.push("image");
        must(folder.path(), "mkfs.fat", &arguments);
        Self { format, raw: Raw::open(&image), files: Files::new(), folder }
    }

    /// With 512-byte clusters, ALPHA.BIN has 6, BETA.BIN has 10, and MANY has 3, which are not adjacent.
    pub fn filled(format: Format) -> Self {
        let mut volume = Self::empty(format);
        volume.add_files("", [("ALPHA.BIN", 3000), ("BETA.BIN", 5000), ("EMPTY.TXT", 0), (LONG_NAME, 700)]);
        for folder in ["DOCS/", "DOCS/DEEP/", "MANY/"] {
            volume.add_folder(folder);
        }
        volume.add_files("DOCS/", [("NOTE.TXT", 100), ("Grüße aus Köln.txt", 512)]);
        volume.add_files("DOCS/DEEP/", [("LEAF.BIN", 1500)]);
        volume.add_files("MANY/", (0..40).map(|n| (format!("F{n:02}.DAT"), 20 + n)));
        volume
    }

    /// A small, filled volume of each width.
    pub fn each() -> impl Iterator<Item = Self> {
        WIDTHS.into_iter().map(Self::of_width)
    }

    pub fn of_width(width: u32) -> Self {
        // Shown only when a test fails.
        println!("FAT{width}");
        Self::filled(Format::small(width))
    }

    pub fn add_folder(&mut self, path: &str) {
        self.mtools("mmd", &[&format!("::{}", path.trim_end_matches('/'))]);
        self.files.insert(path.into(), Vec::new());
    }

    pub fn add_files(&mut self, folder: &str, files: impl IntoIterator<Item = (impl AsRef<str>, usize)>) {
        let sources = tempfile::tempdir_in(self.folder.path()).unwrap();
        let mut arguments = Vec::new();
        for (name, len) in files {
            let (source, path) = (sources.path().join(name.as_ref()), format!("{folder}{}", name.as_ref()));
            let contents = files::contents(&path, len);
            fs::write(&source, &contents).unwrap();
            self.files.insert(path, contents);
            arguments.push(source.into_os_string().into_string().unwrap());
        }
        arguments.push(format!("::/{folder}"));
        self.mtools("mcopy", &Vec::from_iter(arguments.iter().map(String::as_str)));
    }

    pub fn delete(&mut self, path: &str) {
        self.mtools("mdel", &[&format!("::{path}")]);
        self.files.remove(path);
    }

    pub fn mtools(&self, program: &str, arguments: &[&str]) -> String {
        must(self.folder.path(), program, &[&["-i", "image"], arguments].concat())
    }

    /// What mtools finds on the volume now.
    pub fn read_back(&self) -> Files {
        let copy = tempfile::tempdir_in(self.folder.path()).unwrap();
        self.mtools("mcopy", &["-s", "-n", "::/", copy.path().to_str().unwrap()]);
        files::read(copy.path())
    }

    pub fn image(&self) -> PathBuf {
        self.folder.path().join("image")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.image()).unwrap()
    }

    /// Runs the binary on the image, and gives what it printed.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &[&str]) -> String {
        let outcome = run(self.folder.path(), REPAIR, &[arguments, &["image"]].concat());
        assert_eq!(outcome.code, code, "repair {arguments:?} on {:?}:\n{}", self.format, outcome.text);
        outcome.text
    }

    /// fsck.fat exits 0 after some complaints, so it must also print nothing but its banner and its totals.
    #[track_caller]
    pub fn assert_peer_accepts(&self) {
        let Outcome { code, text } = run(self.folder.path(), "fsck.fat", &["-n", "image"]);
        assert!(code == 0 && text.lines().count() == 2, "fsck.fat on {:?}:\n{text}", self.format);
    }

    /// Repairs damage that costs nothing, and gives the files.
    #[track_caller]
    pub fn fix(&self) -> Files {
        self.expect(4, &["check"]);
        self.finish(&["fix"])
    }

    /// Repairs damage at a loss, which needs consent and names the `victim`.
    #[track_caller]
    pub fn fix_at_a_loss(&self, victim: &str) -> Files {
        let before = self.bytes();
        let refusal = self.expect(4, &["fix"]);
        assert!(refusal.contains(victim), "{victim} is not named:\n{refusal}");
        assert!(self.bytes() == before, "the image changed without consent");
        self.fix_with_consent()
    }

    /// Repairs damage where it is open to judgement whether anything is lost.
    #[track_caller]
    pub fn fix_with_consent(&self) -> Files {
        self.expect(4, &["check"]);
        self.finish(&["fix", "--allow-loss"])
    }

    /// Refreshes something stale, which does not fail a check.
    #[track_caller]
    pub fn refresh(&self) -> Files {
        self.expect(0, &["check"]);
        self.finish(&["fix"])
    }

    #[track_caller]
    fn finish(&self, fix: &[&str]) -> Files {
        println!("{}", self.expect(1, fix));
        self.assert_peer_accepts();
        self.expect(0, &["fix"]);
        self.read_back()
    }

    /// After a fix without consent, every file is as it was written, and there is no other.
    #[track_caller]
    pub fn assert_fix_keeps_all(&self) {
        assert_same(&self.fix(), &self.files);
    }

    /// After `damage` and a fix without consent, every byte is as it was.
    #[track_caller]
    pub fn assert_undoes(&self, damage: impl FnOnce(&Raw)) {
        let healthy = self.bytes();
        damage(&self.raw);
        self.assert_fix_keeps_all();
        let fixed = self.bytes();
        if fixed != healthy {
            panic!("byte {:?} is not restored", fixed.iter().zip(&healthy).position(|(a, b)| a != b));
        }
    }

    /// Asserts that every file is intact except for those whose paths start with one of `changed`.
    /// Gives the rest of what was found.
    #[track_caller]
    pub fn others_intact(&self, found: Files, changed: &[&str]) -> Files {
        files::others_intact(found, &self.files, changed)
    }
}
