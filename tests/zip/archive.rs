//! An archive in a temporary folder, and the programs that write, repair and judge it.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::files::{self, Files, assert_same};
use crate::programs::{Outcome, REPAIR, must, run};

pub const HEADER: &[u8] = b"PK\x03\x04";
pub const DESCRIPTOR: &[u8] = b"PK\x07\x08";
pub const RECORD: &[u8] = b"PK\x01\x02";
pub const LOCATOR: &[u8] = b"PK\x06\x07";
pub const END: &[u8] = b"PK\x05\x06";

/// The entries, in the order in which they are written. `inner.zip` holds `false.txt` and `wrong.txt`.
pub const NAMES: [&str; 8] =
    ["first.txt", "docs/", "docs/Grüße.txt", "empty", "inner.zip", "noise.bin", "docs/note.txt", "last.txt"];

/// Each writes `a.zip` from the folder `in`, given the names.
pub const ZIP: &str = r#"zip -q ../a.zip "$@""#;
pub const STORED: &str = r#"zip -q0 ../a.zip "$@""#;
pub const STREAMED: &str = r#"zip -q - "$@" | cat > ../a.zip"#;
pub const ZIP64: &str = r#"zip -q -fz ../a.zip "$@""#;
pub const COMMENTED: &str = r#"yes 'a remark' | zip -qc ../a.zip "$@" && echo 'about it' | zip -qz ../a.zip"#;
pub const ADJUSTED: &str = r#"zip -q ../b.zip "$@" && cat ../stub ../b.zip > ../a.zip && zip -qA ../a.zip"#;
pub const PREFIXED: &str = r#"zip -q ../b.zip "$@" && cat ../stub ../b.zip > ../a.zip"#;
pub const BSDTAR: &str = r#"bsdtar --format zip -ncf ../a.zip "$@""#;

/// Python's zipfile: to a pipe it writes descriptors, which are 64 bits wide with `zip64`.
pub fn python(method: u8, streamed: bool, zip64: bool) -> String {
    let script = format!(
        "import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, 'w', {method}) as archive:
    for name in sys.argv[1:]:
        with archive.open(name, 'w', force_zip64={}) as entry:
            entry.write(b'' if name[-1] == '/' else open(name, 'rb').read())",
        u8::from(zip64)
    );
    format!(r#"python3 -c "{script}" "$@" {} > ../a.zip"#, if streamed { "| cat" } else { "" })
}

/// One of each kind of layout.
pub fn writers() -> Vec<String> {
    let others = [python(8, false, false), python(0, true, false), python(8, true, true), python(0, true, true)];
    [ZIP, STORED, STREAMED, ZIP64, COMMENTED, ADJUSTED, PREFIXED, BSDTAR]
        .map(String::from)
        .into_iter()
        .chain(others)
        .collect()
}

pub struct Archive {
    /// What was put into it.
    pub files: Files,
    /// As it was written.
    pub healthy: Vec<u8>,
    folder: TempDir,
}

impl Archive {
    pub fn by(writer: &str) -> Self {
        // Shown only when a test fails.
        println!("{writer}");
        let folder = tempfile::tempdir().unwrap();
        let (top, source) = (folder.path(), folder.path().join("in"));
        fs::create_dir_all(source.join("docs")).unwrap();
        let texts =
            [("first.txt", 3000), ("docs/Grüße.txt", 900), ("empty", 0), ("docs/note.txt", 9), ("last.txt", 2000)];
        for (name, len) in texts.into_iter().chain([("../false.txt", 300), ("../wrong.txt", 40)]) {
            fs::write(source.join(name), files::contents(name, len)).unwrap();
        }
        let mut random = fastrand::Rng::with_seed(1);
        fs::write(source.join("noise.bin"), Vec::from_iter((0..700).map(|_| random.u8(..)))).unwrap();
        fs::write(top.join("stub"), [&b"#!/bin/sh\nexec unzip \"$0\"\n# PK\x03\x04"[..], &[b'#'; 200], b"\n"].concat())
            .unwrap();
        let prepare = "touch -d 2024-01-02 *.txt && zip -qX in/inner.zip false.txt wrong.txt && cd in && find -exec touch -d 2024-01-02 {} +";
        must(top, "sh", &[&["-c", &format!("{prepare} && {writer}"), "sh"], &NAMES[..]].concat());
        Self { files: files::read(&source), healthy: fs::read(top.join("a.zip")).unwrap(), folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn path(&self) -> PathBuf {
        self.folder().join("a.zip")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    /// Starts again from the healthy bytes.
    pub fn damage(&self, change: impl FnOnce(&mut Vec<u8>)) -> &Self {
        let mut bytes = self.healthy.clone();
        change(&mut bytes);
        fs::write(self.path(), bytes).unwrap();
        self
    }

    /// Where a signature stands in the healthy bytes, outside the inner archive if that is stored.
    pub fn places(&self, magic: &[u8]) -> Vec<usize> {
        let all =
            |part: &[u8]| Vec::from_iter((0..self.healthy.len()).filter(|&at| self.healthy[at..].starts_with(part)));
        let inner = &self.files["inner.zip"];
        let inner = all(inner).first().map_or(0..0, |&start| start..start + inner.len());
        let is_in_stub = |at: usize| self.healthy[at..].starts_with(b"PK\x03\x04##");
        all(magic).into_iter().filter(|&at| !inner.contains(&at) && !is_in_stub(at)).collect()
    }

    /// The header or the record of an entry.
    pub fn place(&self, magic: &[u8], name: &str) -> usize {
        self.places(magic)[NAMES.iter().position(|it| *it == name).unwrap()]
    }

    pub fn data(&self, name: &str) -> usize {
        let header = self.place(HEADER, name);
        let len = |at: usize| usize::from(u16::from_le_bytes([self.healthy[at], self.healthy[at + 1]]));
        header + 30 + len(header + 26) + len(header + 28)
    }

    pub fn directory(&self) -> usize {
        self.places(RECORD)[0]
    }

    pub fn repair(&self, arguments: &[&str]) -> Outcome {
        run(self.folder(), REPAIR, &[arguments, &["a.zip"]].concat())
    }

    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &[&str]) -> String {
        let outcome = self.repair(arguments);
        assert_eq!(outcome.code, code, "repair {arguments:?}:\n{}", outcome.text);
        outcome.text
    }

    /// What `unzip -t` objects to. It also warns of a prefix that offsets do not count, which is legal, and of a UTF-8
    /// flag in one description alone, which it reads past.
    pub fn objection(&self) -> Option<String> {
        let Outcome { code, text } = run(self.folder(), "unzip", &["-tq", "-P", "secret", "a.zip"]);
        let is_prefix = code == 1 && text.lines().count() == 3 && text.contains("extra bytes at beginning");
        let is_flag = code == 1 && text.lines().count() == 4 && text.contains("GPFlags bit 11");
        (code != 0 && !is_flag && !(is_prefix && self.healthy.starts_with(b"#!"))).then_some(text)
    }

    /// The entries of an archive in the folder that unzip extracts without an error.
    pub fn extract(&self, name: &str) -> Files {
        let out = tempfile::tempdir_in(self.folder()).unwrap();
        let text = run(self.folder(), "unzip", &["-t", "-P", "secret", name]).text;
        run(self.folder(), "unzip", &["-qo", "-P", "secret", name, "-d", out.path().to_str().unwrap()]);
        must(self.folder(), "chmod", &["-R", "u+rwX", out.path().to_str().unwrap()]);
        let passed =
            Vec::from_iter(text.lines().filter_map(|line| line.trim().strip_prefix("testing: ")?.strip_suffix("OK")));
        let mut files = files::read(out.path());
        files.retain(|path, _| passed.iter().any(|it| it.trim_end() == path));
        files
    }

    /// Runs a fix that must write, and gives the files. Undoes it, and makes it again as a copy.
    #[track_caller]
    fn finish(&self, options: &[&str]) -> Files {
        let damaged = self.bytes();
        self.expect(4, &["check"]);
        println!("{}", self.expect(1, &[&["fix"], options].concat()));
        assert_eq!(self.objection(), None);
        self.expect(0, &["fix"]);
        let fixed = self.bytes();
        self.expect(0, &["undo"]);
        assert!(self.bytes() == damaged, "the undo is not exact");
        fs::write(self.path(), fixed).unwrap();
        self.extract("a.zip")
    }

    /// After a fix without consent, every file is as it was written, and there is no other.
    #[track_caller]
    pub fn assert_fix_keeps_all(&self) {
        assert_same(&self.finish(&[]), &self.files);
    }

    #[track_caller]
    pub fn assert_fix_is_exact(&self) {
        println!("{}", self.expect(1, &["fix"]));
        assert!(self.bytes() == self.healthy, "some bytes are not as they were");
    }

    /// A fix needs consent, and writes nothing without it.
    #[track_caller]
    pub fn assert_fix_asks(&self) -> &Self {
        let (before, refusal) = (self.bytes(), self.expect(4, &["fix"]));
        assert!(refusal.contains("--allow-loss") && self.bytes() == before, "{refusal}");
        self
    }

    /// Whether a report says that these are the first bytes of that file, and they are.
    pub fn is_named_start(&self, path: &str, contents: &[u8], report: &str) -> bool {
        report.contains(&format!("{path} is cut off: keep its first {} bytes", contents.len()))
            && self.files.get(path).is_some_and(|whole| whole.starts_with(contents))
    }

    /// A fix needs consent and names the `victim`. All files but the `lost` ones are kept, and there is no other
    /// but the start of one that is cut off.
    #[track_caller]
    pub fn assert_fix_loses(&self, victim: &str, lost: &[&str]) {
        let (before, refusal) = (self.bytes(), self.expect(4, &["fix"]));
        let losses = refusal.split_once("Lost by this repair").map_or("", |it| it.1);
        assert!(losses.contains(victim), "{victim} is not named:\n{refusal}");
        assert!(self.bytes() == before, "the archive changed without consent");
        let mut expected = self.files.clone();
        expected.retain(|path, _| !lost.contains(&path.as_str()));
        let mut found = self.finish(&["--allow-loss"]);
        found.retain(|path, contents| !self.is_named_start(path, contents, losses));
        assert_same(&found, &expected);
    }
}
