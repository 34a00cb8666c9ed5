//! The binary beside sgdisk, on tables that sfdisk makes.

use std::fs::{self, File};

use crate::Settings;
use crate::measure::{REPAIR, Row, Table, execute, medians};

pub fn run(settings: &Settings, table: &mut Table) {
    for (case, partitions) in [("disk/empty", 0), ("disk/4-partitions", 4), ("disk/128-partitions", 128)] {
        if !settings.selects(case) {
            continue;
        }
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        File::create(folder.join("image")).unwrap().set_len(64 << 30).unwrap();
        fs::write(folder.join("script"), format!("label: gpt\n{}", ",256MiB\n".repeat(partitions))).unwrap();
        execute(folder, "sh", &["-c", "sfdisk image < script"], 0);

        // Unlike sgdisk, a check also tries to recognise what each partition holds.
        let peer_check = || execute(folder, "sgdisk", &["-v", "image"], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "image"], 0), &peer_check]);
        table.add(case, Row { work: "check", time, baseline: ("sgdisk -v", peer), target: None });
    }
}
