//! Seeded damage, and the cases of `repair stress`, judged by the peers. `DISK_CASES` sets the number of seeds.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::disk::{Disk, MIB, PARTED_GPT, PARTED_MBR, Partitions, SFDISK_GPT, SFDISK_MBR, SGDISK, sector_sizes};
use crate::{gpt, mbr};

fn cases() -> u64 {
    std::env::var("DISK_CASES").map_or(4, |count| count.parse().unwrap())
}

struct Random(u64);

impl Random {
    fn pick(&mut self, range: Range<u64>) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        range.start + (((self.0 >> 32) * (range.end - range.start)) >> 32)
    }

    /// A flipped bit, a run of junk, or the loss of the whole. Most of a table is empty, so its start is preferred.
    fn damage(&mut self, disk: &Disk, range: &Range<u64>) {
        let reach = (range.end - range.start).min([92, 384, u64::MAX][self.pick(0..3) as usize]);
        let at = self.pick(range.start..range.start + reach);
        let junk = match self.pick(0..5) {
            0 | 1 => return disk.flip(at, self.pick(0..8) as u8),
            2 => return disk.fill(range.clone(), 0),
            3 => at..range.end.min(at + self.pick(1..17)),
            _ => range.clone(),
        };
        disk.write(junk.start, &Vec::from_iter(junk.map(|_| self.pick(0..256) as u8)));
    }
}

/// A healthy disk, and how its damaged forms have fared.
struct Trial {
    disk: Disk,
    is_gpt: bool,
    healthy: Vec<u8>,
    partitions: Partitions,
    tally: BTreeMap<&'static str, usize>,
}

impl Trial {
    fn all(scripts: &[&str], is_gpt: bool, test: impl Fn(&mut Self)) {
        for (&script, &sector) in sector_sizes().iter().flat_map(|sector| scripts.iter().map(move |it| (it, sector))) {
            let disk = Disk::made_by(script, sector).marked();
            let (healthy, partitions) = (disk.bytes(), disk.partitions());
            let mut trial = Self { disk, is_gpt, healthy, partitions, tally: BTreeMap::new() };
            test(&mut trial);
            println!("{sector} {:.24}: {:?}", script.escape_debug().to_string(), trial.tally);
        }
    }

    fn complaint(&self) -> Option<String> {
        if self.is_gpt { self.disk.gpt_complaint() } else { self.disk.mbr_complaint() }
    }

    /// Fixes the disk, has the peer judge it, and makes it healthy again. Says whether its partitions had come back.
    fn judge(&mut self, case: &str) -> bool {
        let (damaged, fix) = (self.disk.bytes(), self.disk.repair("fix -y"));
        let (fixed, case) = (self.disk.bytes(), format!("{case}, {}-byte sectors: {}", self.disk.sector, fix.text));
        for (_, bytes) in &self.partitions {
            let bytes = bytes.start as usize..bytes.end as usize;
            assert!(fixed[bytes.clone()] == damaged[bytes], "{case}");
        }
        let verdict = match fix.code {
            0 | 1 if fixed == self.healthy => "exact",
            0 | 1 => {
                assert_eq!(self.complaint(), None, "{case}");
                assert_eq!(self.disk.repair("fix").code, 0, "{case}");
                match (self.disk.partitions() == self.partitions, fix.code) {
                    (true, _) => "same partitions",
                    (false, 0) => "another valid table",
                    (false, _) if fix.text.contains("Lost by this repair") => "lost with consent",
                    (false, _) => panic!("a repair changed the partitions without a word: {case}"),
                }
            }
            4 | 8 if fixed == damaged => "refused",
            code => panic!("exit {code}: {case}"),
        };
        *self.tally.entry(verdict).or_default() += 1;
        let blocks = (0..).step_by(4096).zip(self.healthy.chunks(4096).zip(fixed.chunks(4096)));
        blocks.filter(|(_, (old, new))| old != new).for_each(|(at, (old, _))| self.disk.write(at, old));
        self.disk.shell("rm -f *.undo");
        matches!(verdict, "exact" | "same partitions")
    }

    /// Has the peer judge a sample of the cases that do not end as the healthy image. Gives the number of holes.
    fn stress(&mut self) -> usize {
        let document: serde_json::Value = serde_json::from_str(
            &self.disk.repair(&format!("stress --json --samples {}", cases().div_ceil(4).min(8))).text,
        )
        .unwrap();
        let all = document["stress"]["cases"].as_array().unwrap();
        let inexact = Vec::from_iter(all.iter().filter(|case| case["verdict"] != "exact"));
        self.tally.insert("exact", all.len() - inexact.len());
        for case in inexact.iter().step_by(inexact.len().div_ceil(cases() as usize).max(1)) {
            let name = case["name"].as_str().unwrap();
            self.disk.repair(&format!("stress --case {name} -o case"));
            self.disk.shell("mv case image");
            self.judge(name);
        }
        assert!(all.len() > 50);
        inexact.iter().filter(|case| matches!(case["verdict"].as_str(), Some("loss" | "not_repairable"))).count()
    }
}

#[test]
fn a_gpt_survives_damage_to_its_mbr_one_header_and_one_table() {
    Trial::all(&[SGDISK, SFDISK_GPT, PARTED_GPT], true, |trial| {
        let [mbr, primary, first, second, backup] = gpt::structures(&trial.disk);
        for seed in 0..cases() {
            let mut random = Random(seed ^ trial.disk.sector << 32 ^ trial.disk.number(primary.start + 40, 1) << 48);
            for choices in [[&mbr, &mbr], [&primary, &backup], [&first, &second]] {
                if let Some(range) = choices.get(random.pick(0..3) as usize) {
                    random.damage(&trial.disk, range);
                }
            }
            assert!(trial.judge(&format!("seed {seed}")), "seed {seed}, {}-byte sectors", trial.disk.sector);
        }
    });
}

#[test]
fn worse_damage_to_a_gpt_is_repaired_rightly_or_refused() {
    Trial::all(&[SGDISK], true, |trial| {
        for seed in 0..3 * cases() {
            let mut random = Random(seed ^ trial.disk.sector << 32);
            gpt::structures(&trial.disk).iter().for_each(|range| random.damage(&trial.disk, range));
            trial.judge(&format!("seed {seed}"));
        }
        assert!(
            trial.tally.keys().all(|verdict| matches!(*verdict, "exact" | "same partitions" | "refused")),
            "{:?}",
            trial.tally
        );
    });
}

#[test]
fn no_repair_of_an_mbr_is_rejected_or_touches_a_partition() {
    Trial::all(&[SFDISK_MBR, PARTED_MBR], false, |trial| {
        let tables = [vec![0], mbr::tables(&trial.disk)].concat();
        assert_eq!(tables[1], 6 * MIB);
        for seed in 0..2 * cases() {
            let mut random = Random(seed ^ trial.disk.sector << 32 ^ tables[2] << 36);
            let table = tables[random.pick(0..4) as usize];
            let (start, end) = [(446, 462), (462, 478), (470, 474), (510, 512), (446, 512)][random.pick(0..5) as usize];
            random.damage(&trial.disk, &(table + start..table + end));
            trial.judge(&format!("seed {seed}"));
        }
    });
}

#[test]
fn stress_finds_no_hole_in_a_gpt_and_no_repair_that_a_peer_rejects() {
    Trial::all(&[SGDISK], true, |trial| assert_eq!(trial.stress(), 0));
    Trial::all(&[SFDISK_MBR], false, |trial| _ = trial.stress());
}
