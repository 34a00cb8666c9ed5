//! The binary beside TestDisk's quick search, on 20 disks whose tables are wiped.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use crate::Settings;
use crate::measure::{REPAIR, Random, Row, Table, execute, medians};

const CASE: &str = "disk/lost-volumes";
const DISKS: usize = 20;
const MIB: usize = 2048;
const TRACK: usize = 63;
const CYLINDER: usize = 255 * TRACK;
const MAKERS: [&str; 7] = [
    "mkfs.fat -F 16",
    "mkfs.fat -F 32",
    "mke2fs -F -t ext4 -J size=4",
    "mke2fs -F -t ext2",
    "mkfs.exfat",
    "mkntfs -F -Q",
    "mkswap",
];

pub fn run(settings: &Settings, table: &mut Table) {
    if !settings.selects(CASE) {
        return;
    }
    let mut random = Random(settings.seed);
    let (mut times, mut counts, mut slower) = ([Duration::ZERO; 2], [0; 4], 0);
    for disk in 0..DISKS {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let is_gpt = disk % 2 == 1;
        let starts = make(folder, &mut random, is_gpt, disk % 4 == 2);

        let script = if is_gpt { "partition_gpt,analyze" } else { "partition_i386,analyze" };
        let peer = || execute(folder, "testdisk", &["/log", "/cmd", "image", script], 0);
        let [time, peer] = medians(settings.runs, [&|| execute(folder, REPAIR, &["check", "image"], 4), &peer]);
        times = [times[0] + time, times[1] + peer];
        slower += usize::from(2 * time > peer);

        let theirs = in_log(&fs::read_to_string(folder.join("testdisk.log")).unwrap(), is_gpt, &starts);
        execute(folder, REPAIR, &["fix", "-y", "image"], 1);
        execute(folder, "sh", &["-c", "sfdisk --dump image | tr -d ' ' > listing"], 0);
        let listing = fs::read_to_string(folder.join("listing")).unwrap();
        let is_listed = |start: &&usize| listing.contains(&format!("start={start},"));
        let missed = theirs.iter().filter(|it| !is_listed(it)).count();
        let more = [starts.len(), starts.iter().filter(is_listed).count(), theirs.len(), missed];
        counts = std::array::from_fn(|index| counts[index] + more[index]);
    }
    table.add(CASE, Row { work: "check", time: times[0], baseline: ("testdisk", times[1]), target: Some(0.5) });
    let [all, ours, theirs, missed] = counts;
    table.note(CASE, &format!("of {all} volumes a fix lists {ours}; testdisk finds {theirs}, {missed} of them alone"));
    table.note(CASE, &format!("{slower} of {DISKS} disks take more than half of testdisk's time"));
}

/// A disk with one to six volumes, and free space after one in three. Gives the sectors at which they start.
fn make(folder: &Path, random: &mut Random, is_gpt: bool, on_cylinders: bool) -> Vec<usize> {
    let (unit, mut at) = if on_cylinders { (CYLINDER, TRACK) } else { (MIB, MIB) };
    let (mut starts, mut script) = (Vec::new(), format!("label: {}\n", if is_gpt { "gpt" } else { "dos" }));
    let count = 1 + random.below(6);
    for index in 0..count {
        if !is_gpt && count > 4 && index >= 3 {
            script += &if index == 3 { format!("{at},,E\n") } else { String::new() };
            at += if on_cylinders { TRACK } else { MIB };
        }
        let end = (at + (300 + random.below(700)) * MIB).next_multiple_of(unit);
        let (maker, len) = (MAKERS[random.below(MAKERS.len())], 512 * (end - at));
        let copy = format!("dd if=volume of=image bs=64K oflag=seek_bytes seek={} conv=notrunc,sparse", 512 * at);
        execute(
            folder,
            "sh",
            &["-c", &format!("truncate -s {len} volume && {maker} volume && {copy} && rm volume")],
            0,
        );
        script += &format!("{at},{}\n", end - at);
        starts.push(at);
        at = (end + usize::from(random.below(3) == 0) * random.below(1000) * MIB).next_multiple_of(unit);
    }
    let (image, size) = (File::options().write(true).open(folder.join("image")).unwrap(), 512 * (at + MIB) as u64);
    image.set_len(size).unwrap();
    fs::write(folder.join("script"), script).unwrap();
    execute(folder, "sh", &["-c", "sfdisk --no-tell-kernel image < script"], 0);
    for at in [0, size - 34 * 512] {
        image.write_all_at(&[0; 34 * 512], at).unwrap();
    }
    starts
}

/// Those of `starts` that the last search in a log has found. For an MBR it gives cylinder, head and sector.
fn in_log(log: &str, is_gpt: bool, starts: &[usize]) -> Vec<usize> {
    let lines = log.rsplit("search_part()").next().unwrap().lines();
    let numbers = |line: &str| Vec::from_iter(line.split_whitespace().filter_map(|word| word.parse::<usize>().ok()));
    let rows = Vec::from_iter(lines.map(numbers));
    let is_found = |start: &usize| {
        let place = if is_gpt { vec![*start] } else { vec![start / CYLINDER, start / TRACK % 255, start % TRACK + 1] };
        rows.iter().any(|row| row.len() > 2 * place.len() && row.starts_with(&place))
    };
    starts.iter().copied().filter(is_found).collect()
}
