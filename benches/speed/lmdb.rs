//! The binary beside `mdb_dump`, which also visits every page, on databases that the real library writes.

use crate::Settings;
use crate::measure::{REPAIR, Row, Table, execute, medians};

const WRITER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lmdb/writer.c");

pub fn run(settings: &Settings, table: &mut Table) {
    for (case, records) in [("lmdb/3-MB", "1500"), ("lmdb/250-MB", "150000")] {
        if !settings.selects(case) {
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        execute(folder, "cc", &["-O2", WRITER, "-o", "writer", "-llmdb"], 0);
        execute(folder, "env", &["./writer", "image", &settings.seed.to_string(), records, "13"], 0);

        let dump = || execute(folder, "sh", &["-c", "exec mdb_dump -n -a image >/dev/null"], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "image"], 0), &dump]);
        table.add(case, Row { work: "check", time, baseline: ("mdb_dump -a", peer), target: None });
    }
}
