//! A folder in which files are made, damaged, repaired and decoded.

use std::fs;

use fastrand::Rng;
use repair_api::Spec;
use serde_json::Value;
use tempfile::TempDir;

use crate::programs::{Outcome, REPAIR, must, run};

pub struct Studio(pub TempDir);

/// One generator for each round of a seeded test. `MEDIA_SEEDS` asks for more rounds.
pub fn seeds(usual: u64) -> impl Iterator<Item = Rng> {
    (0..std::env::var("MEDIA_SEEDS").map_or(usual, |count| count.parse().unwrap())).map(Rng::with_seed)
}

pub fn find(bytes: &[u8], name: &str) -> usize {
    bytes.windows(name.len()).position(|window| window == name.as_bytes()).unwrap()
}

pub fn with(bytes: &[u8], at: usize, new: &[u8]) -> Vec<u8> {
    [&bytes[..at], new, &bytes[at + new.len()..]].concat()
}

pub fn is_clean(bytes: &[u8]) -> bool {
    Spec::detect(bytes).unwrap().check(bytes).unwrap().is_clean()
}

impl Studio {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs a shell line that may read `input` from the file `in`, and gives the file `out`.
    #[track_caller]
    pub fn make(&self, line: &str, input: &[u8]) -> Vec<u8> {
        fs::write(self.0.path().join("in"), input).unwrap();
        must(self.0.path(), "sh", &["-c", &format!("rm -f out; {line}")]);
        fs::read(self.0.path().join("out")).unwrap()
    }

    /// Runs a verb of `repair` on a file, and gives the file as that leaves it.
    pub fn repair(&self, arguments: &[&str], bytes: &[u8]) -> (Outcome, Vec<u8>) {
        let path = self.0.path().join("file");
        fs::write(&path, bytes).unwrap();
        let outcome = run(self.0.path(), REPAIR, &[arguments, &["file"]].concat());
        let _ = fs::remove_file(self.0.path().join("file.1.undo"));
        (outcome, fs::read(path).unwrap())
    }

    /// The file after a fix that needs no consent, and leaves it clean.
    #[track_caller]
    pub fn fixed(&self, damaged: &[u8]) -> Vec<u8> {
        let (Outcome { code, text }, fixed) = self.repair(&["fix"], damaged);
        assert!(code == 1 && is_clean(&fixed), "exit {code}: {text}");
        fixed
    }

    /// The same for a fix that writes nothing without consent.
    #[track_caller]
    pub fn fixed_with_consent(&self, damaged: &[u8]) -> Vec<u8> {
        let (Outcome { code, text }, after) = self.repair(&["fix"], damaged);
        assert!(code == 4 && text.contains("--allow-loss") && after == damaged, "exit {code}: {text}");
        let (Outcome { code, text }, fixed) = self.repair(&["fix", "-y"], damaged);
        assert!(code == 1 && is_clean(&fixed), "exit {code}: {text}");
        fixed
    }

    /// A check must pass it, and not even a fix with consent may write. Gives what the check says.
    #[track_caller]
    pub fn leaves_alone(&self, healthy: &[u8]) -> String {
        let (Outcome { code, text }, after) = self.repair(&["fix", "-y"], healthy);
        assert!(code == 0 && after == healthy, "exit {code}: {text}");
        text
    }

    /// A fix that may discard data must still write nothing, and say these words.
    #[track_caller]
    pub fn refuses(&self, damaged: &[u8], expected: i32, words: &str) {
        let (Outcome { code, text }, after) = self.repair(&["fix", "-y"], damaged);
        assert!(code == expected && text.contains(words) && after == damaged, "exit {code}: {text}");
        assert!(code != 4 || text.contains("left for you to do"), "there is no next step: {text}");
    }

    /// Runs `repair stress`, and has `judge` look at each repair that differs from the healthy file. Gives each verdict.
    pub fn stress(&self, healthy: &[u8], judge: impl Fn(&str, &[u8])) -> Vec<(String, String)> {
        let document: Value = serde_json::from_str(&self.repair(&["stress", "--json"], healthy).0.text).unwrap();
        let words = |case: &Value, key: &str| case[key].as_str().unwrap().to_owned();
        let cases = document["stress"]["cases"].as_array().unwrap().iter();
        let verdicts = Vec::from_iter(cases.map(|case| (words(case, "name"), words(case, "verdict"))));
        for (name, _) in verdicts.iter().filter(|(_, it)| !["exact", "undetected", "not_repairable"].contains(&&**it)) {
            let damaged = self.make(&format!("'{REPAIR}' stress in --case '{name}' -o out || test $? = 4"), healthy);
            judge(name, &self.repair(&["fix", "-y"], &damaged).1);
        }
        verdicts
    }
}
