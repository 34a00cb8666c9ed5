//! The one body of the targets whose healthy files come from a script under `samples/`.

use std::fs;
use std::process::Command;

use repair_api::Spec;

use crate::edits::edited;

/// A built-in spec, and healthy files that its format's own tools have written.
pub struct Samples {
    spec: Spec,
    files: Vec<Vec<u8>>,
}

impl Samples {
    /// `script` runs in an empty folder, and leaves its files in `out`. They must be the same in every run.
    pub fn new(format: &str, script: &str) -> Self {
        let (spec, folder) = (Spec::built_in(format).unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(folder.path().join("out")).unwrap();
        let output = Command::new("sh")
            .args(["-ec", &format!("umask 022\n{script}")])
            .current_dir(&folder)
            .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap_or_default()))
            .envs([("TZ", "UTC"), ("LC_ALL", "C.UTF-8")])
            .output()
            .unwrap();
        assert!(output.status.success(), "cannot make samples; scripts/test installs the tools: {output:?}");
        let mut paths = Vec::from_iter(fs::read_dir(folder.path().join("out")).unwrap().map(|it| it.unwrap().path()));
        paths.sort();
        let files = Vec::from_iter(paths.iter().map(|path| fs::read(path).unwrap()));
        for (path, file) in paths.iter().zip(&files) {
            let report = spec.check(file).unwrap();
            assert!(!report.has_violations(), "{path:?} must start healthy: {report:?}");
        }
        Self { spec, files }
    }

    /// The first byte of `input` chooses a file, and its top bit whether `reseal` then makes the checksums agree with
    /// the damage. The rest are edits.
    pub fn fuzz(&self, input: &[u8], reseal: fn(&mut [u8])) {
        let Some((&choice, edits)) = input.split_first() else { return };
        let mut file = edited(&self.files[usize::from(choice & 0x7F) % self.files.len()], edits);
        if choice & 0x80 != 0 {
            reseal(&mut file);
        }
        if let Some(path) = std::env::var_os("FUZZ_KEEP") {
            fs::write(path, &file).unwrap();
        }
        crate::fix(&self.spec, &file);
    }
}
