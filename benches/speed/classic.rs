//! The classic example at scale, beside a hand-written checker.

use std::fs;
use std::time::Duration;

use repair_api::{End, Options, Slice, Spec};

use crate::Settings;
use crate::handwritten::{self, BLOCK, END, ENTRY, FREE};
use crate::measure::{REPAIR, Random, Row, Table, execute, medians, time};

const SPEC: &str = include_str!("../../examples/filesystem/filesystem.dsl");
const MILLION: usize = 1_000_000;
const FAULTS: usize = 10_000;
const SHORT_CHAIN: usize = 8;

pub fn run(settings: &Settings, table: &mut Table) {
    for (shape, chain) in [("long", usize::MAX), ("short", SHORT_CHAIN)] {
        let mut smaller = None;
        for (size, blocks) in [("100k", MILLION / 10), ("1m", MILLION), ("10m", 10 * MILLION)] {
            let case = format!("classic/{shape}/{size}");
            if settings.selects(&case) {
                let disk = Disk::new(&mut Random(settings.seed), blocks, chain);
                let time = compare_checks(settings, table, &case, &disk);
                // The hand-written checker's times show how much of any excess is the cache's doing.
                if let Some(smaller) = smaller.replace(time) {
                    let baseline = ("10 x a tenth", 10 * smaller);
                    table.add(&case, Row { work: "check, growth", time, baseline, target: None });
                }
            }
        }
    }
    if settings.selects("classic/fix/1m") {
        compare_fix(settings, table, "classic/fix/1m");
    }
}

/// Gives the time of a parallel check.
fn compare_checks(settings: &Settings, table: &mut Table, case: &str, disk: &Disk) -> Duration {
    disk.assert_checkers_agree();
    disk.damaged(&mut Random(settings.seed), 100).assert_checkers_agree();
    let folder = disk.save();
    let [by_hand, parallel, serial, binary] = medians(
        settings.runs,
        [
            &|| time(|| handwritten::check(&disk.image, disk.entries)),
            &|| disk.time_check(true),
            &|| disk.time_check(false),
            &|| execute(folder.path(), REPAIR, &["check", "image", "spec.dsl"], 0),
        ],
    );
    let target = (disk.blocks == MILLION).then_some(3.0);
    for (work, time) in [("check, API, parallel", parallel), ("check, API, serial", serial), ("check, binary", binary)]
    {
        table.add(case, Row { work, time, baseline: ("hand-written", by_hand), target });
    }
    parallel
}

/// Short chains only: in one long chain, the first fault makes all the others unreachable.
fn compare_fix(settings: &Settings, table: &mut Table, case: &str) {
    let mut random = Random(settings.seed);
    let healthy = Disk::new(&mut random, MILLION, SHORT_CHAIN);
    let damaged = healthy.damaged(&mut random, FAULTS);
    damaged.assert_checkers_agree();

    let options = Options { parallel: true, ..Options::default() };
    let plan = || damaged.spec.plan_memory(&Slice::new(&damaged.image), &options).unwrap();
    let (planned, mut fixed) = (plan(), damaged.image.clone());
    assert!(planned.end == End::Consistent, "the plan failed");
    planned.patch.apply(&mut fixed).unwrap();
    assert!(by_hand(&fixed, damaged.entries).is_empty(), "the plan leaves violations");

    let folder = healthy.save();
    let [api_check, api_fix, binary_check, binary_fix] = medians(
        settings.runs,
        [
            &|| healthy.time_check(true),
            &|| time(plan),
            &|| execute(folder.path(), REPAIR, &["check", "image", "spec.dsl"], 0),
            &|| execute(damaged.save().path(), REPAIR, &["fix", "--allow-loss", "image", "spec.dsl"], 1),
        ],
    );
    let target = Some(10.0);
    table.add(case, Row { work: "10,000 faults, API", time: api_fix, baseline: ("one check", api_check), target });
    table.add(
        case,
        Row { work: "10,000 faults, binary", time: binary_fix, baseline: ("one check", binary_check), target },
    );
}

/// The violating blocks of each violated constraint, in no particular order of constraints.
fn by_hand(image: &[u8], entries: usize) -> Vec<Vec<i64>> {
    let found = handwritten::check(image, entries);
    let mut lists = vec![found.shared, found.not_marked_free, found.not_marked_last];
    lists.retain(|blocks| !blocks.is_empty());
    lists.sort();
    lists
}

#[derive(Clone)]
struct Disk {
    text: String,
    spec: Spec,
    image: Vec<u8>,
    entries: usize,
    blocks: usize,
}

impl Disk {
    /// A healthy disk, with nine blocks in ten shuffled into chains of one length.
    fn new(random: &mut Random, blocks: usize, chain: usize) -> Self {
        let mut order: Vec<i32> = (0..blocks as i32).collect();
        (1..blocks).rev().for_each(|last| order.swap(last, random.below(last + 1)));
        let (mut image, mut next) = (Vec::new(), vec![FREE; blocks]);
        for chain in order[blocks / 10..].chunks(chain) {
            image.extend(b"filename");
            image.extend(chain[0].to_le_bytes());
            for (position, &block) in chain.iter().enumerate() {
                next[block as usize] = chain.get(position + 1).copied().unwrap_or(END);
            }
        }
        let entries = image.len() / ENTRY;
        image.extend(next.iter().flat_map(|link| link.to_le_bytes().into_iter().chain(*b"twelve bytes")));

        let text = SPEC
            .replace("ENTRIES = 2;", &format!("ENTRIES = {entries};"))
            .replace("BLOCKS = 4;", &format!("BLOCKS = {blocks};"));
        let spec = Spec::compile("spec.dsl", &text).unwrap();
        Self { text, spec, image, entries, blocks }
    }

    /// Half of the faults are links to other blocks, and half are links to nowhere.
    fn damaged(&self, random: &mut Random, faults: usize) -> Self {
        let mut disk = self.clone();
        for _ in 0..faults {
            let at = self.entries * ENTRY + random.below(self.blocks) * BLOCK;
            disk.image[at..at + 4].copy_from_slice(&(random.below(2 * self.blocks) as i32).to_le_bytes());
        }
        disk
    }

    fn assert_checkers_agree(&self) {
        // Putting millions of follow-on violations into words would take longer than all the rest.
        const DETAIL: usize = 20_000;
        let options = Options { parallel: true, detail: DETAIL, ..Options::default() };
        let report = self.spec.check_memory(&Slice::new(&self.image), &options).unwrap();
        let mut found = Vec::from_iter(report.findings.iter().map(|finding| {
            (Vec::from_iter(finding.violations.iter().map(|violation| violation.binding[0].1)), finding.count)
        }));
        found.sort();
        let outline = |blocks: Vec<i64>| (blocks[..blocks.len().min(DETAIL)].to_vec(), blocks.len());
        assert!(
            found.into_iter().eq(by_hand(&self.image, self.entries).into_iter().map(outline)),
            "the checkers disagree"
        );
    }

    fn time_check(&self, parallel: bool) -> Duration {
        let options = Options { parallel, ..Options::default() };
        time(|| self.spec.check_memory(&Slice::new(&self.image), &options).unwrap())
    }

    /// Flushed, so that a fix does not wait for the writes that made its input.
    fn save(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("spec.dsl"), &self.text).unwrap();
        fs::write(folder.path().join("image"), &self.image).unwrap();
        fs::File::open(folder.path().join("image")).unwrap().sync_all().unwrap();
        folder
    }
}
