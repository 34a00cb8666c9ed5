//! A database in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::c;
use crate::programs::{Outcome, REPAIR, must, run};

pub fn build(source: &str, program: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    c::output(c::compiler().arg(source).arg("-o").arg(program).arg("-llmdb"));
}

pub static WRITER: LazyLock<String> = LazyLock::new(|| {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("lmdb-writer");
    build("tests/lmdb/writer.c", &program);
    program.to_str().unwrap().into()
});

pub struct Database(TempDir);

impl Database {
    /// `arguments` are those of writer.c after the file.
    pub fn new(arguments: &str) -> Self {
        let database = Self(tempfile::tempdir().unwrap());
        database.work(arguments);
        database
    }

    pub fn work(&self, arguments: &str) {
        must(self.folder(), &WRITER, &Vec::from_iter(["db"].into_iter().chain(arguments.split(' '))));
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    fn path(&self) -> PathBuf {
        self.folder().join("db")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    pub fn set(&self, bytes: &[u8]) {
        fs::write(self.path(), bytes).unwrap();
    }

    pub fn repair(&self, arguments: &str) -> Outcome {
        run(self.folder(), REPAIR, &Vec::from_iter(arguments.split(' ')))
    }

    #[track_caller]
    pub fn expect(&self, arguments: &str, expected: i32) -> String {
        let Outcome { code, text } = self.repair(arguments);
        assert_eq!(code, expected, "repair {arguments}: {text}");
        text
    }

    /// Every key and value of every database, if the library can read them. The main one's hold page numbers.
    pub fn dump(&self) -> Option<String> {
        let Outcome { code, text } = run(self.folder(), "timeout", &["20", "mdb_dump", "-n", "-a", "db"]);
        (code == 0).then_some(text)
    }

    /// No page is leaked, which a compact copy would refuse, and the library can go on writing.
    #[track_caller]
    pub fn assert_usable(&self) {
        must(self.folder(), "sh", &["-c", "rm -f copy; mdb_copy -n -c db copy"]);
        self.work("5 600 4");
        assert!(!self.assert_healthy().contains("nothing uses"));
    }

    /// A check finds nothing, and a fix writes nothing.
    #[track_caller]
    pub fn assert_healthy(&self) -> String {
        let (bytes, text) = (self.bytes(), self.expect("check db", 0));
        self.expect("fix db", 0);
        assert!(self.bytes() == bytes);
        text
    }
}
