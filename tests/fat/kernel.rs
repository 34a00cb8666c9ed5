//! Volumes that Linux writes, as it leaves them and in mid-flight. `FAT_KERNEL_SEEDS` says how many.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use fastrand::Rng;

use crate::files::{self, Files};
use crate::programs::{REPAIR, must, run};
use crate::uml;
use crate::workload::{NOISE, Workload};

const STEPS: usize = 80;
const CUTS: usize = 5;
const MODULES: [&str; 11] = [
    "drivers/block/loop",
    "drivers/md/dm-mod",
    "drivers/md/dm-log-writes",
    "fs/fat/fat",
    "fs/fat/vfat",
    "fs/fat/msdos",
    "fs/nls/nls_cp437",
    "fs/nls/nls_cp850",
    "fs/nls/nls_cp932",
    "fs/nls/nls_iso8859-1",
    "fs/nls/nls_utf8",
];

#[derive(Default)]
struct Tally {
    cuts: usize,
    /// Those that fsck.fat mends without loss.
    harmless: usize,
    asked: usize,
    faults: Vec<String>,
}

#[test]
fn what_linux_writes_is_healthy_and_what_a_crash_leaves_is_mended() {
    let seeds = std::env::var("FAT_KERNEL_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut random = Rng::with_seed(0);
    fs::write(folder.join("noise"), Vec::from_iter((0..NOISE).map(|_| random.u8(1..)))).unwrap();
    fs::create_dir(folder.join("mount")).unwrap();
    let script = String::from_iter((0..seeds).map(|seed| prepare(folder, seed)));
    if !uml::run_script(folder, &MODULES, 120 + 60 * seeds, &script) {
        return;
    }
    let mut tally = Tally::default();
    for seed in 0..seeds {
        let report = must(folder, REPAIR, &["check", &format!("{seed}.img")]);
        assert!(report.contains("clean"), "{report}");
        // It takes some Japanese names for damage, and is then no judge.
        if run(folder, "fsck.fat", &["-n", &format!("{seed}.img")]).code == 0 {
            cut_power(folder, seed, &mut tally);
        }
    }
    let Tally { cuts, harmless, asked, .. } = tally;
    println!("{seeds} volumes are healthy. Of {cuts} power cuts, {harmless} are harmless, and {asked} need consent.");
    assert!(tally.harmless > 0 && tally.faults.is_empty(), "{}", tally.faults.join("\n"));
}

/// Formats a volume and keeps a copy, and gives the commands that work on it and log each write.
fn prepare(folder: &Path, seed: u64) -> String {
    let (mut workload, image) = (Workload::new(seed), format!("{seed}.img"));
    File::create(folder.join(format!("{seed}.log"))).unwrap().set_len(256 << 20).unwrap();
    let file = File::create(folder.join(&image)).unwrap();
    file.set_len(workload.size).unwrap();
    must(folder, "mkfs.fat", &Vec::from_iter(workload.format.split(' ').chain([&*image])));
    let raw = crate::raw::Raw::open(&folder.join(&image));
    if raw.width == 32 {
        // Linux starts to allocate at this hint, and so reaches the end of the volume and wraps around.
        raw.set_number(raw.sector + 492, 4, raw.clusters - 20);
    }
    must(folder, "cp", &["--sparse=always", &image, &format!("{seed}.replayed")]);
    format!(
        "losetup /dev/loop0 {image}; losetup /dev/loop1 {seed}.log\n\
         /sbin/dmsetup create --noudevsync logged --table '0 {} log-writes /dev/loop0 /dev/loop1'\n{}\n\
         /sbin/dmsetup remove --noudevsync --retry logged; losetup -d /dev/loop0; losetup -d /dev/loop1\n",
        workload.size / 512,
        workload.script("/dev/dm-0", STEPS),
    )
}

/// The addresses and bytes in a log of dm-log-writes.
fn logged_writes(log: &File) -> Vec<(u64, Vec<u8>)> {
    let read = |at: u64, len: u64| {
        let mut bytes = vec![0; len as usize];
        log.read_exact_at(&mut bytes, at).unwrap();
        bytes
    };
    let number = |at| u64::from_le_bytes(read(at, 8).try_into().unwrap());
    let (mut at, mut writes) = (512, Vec::new());
    for _ in 0..number(16) {
        let len = 512 * number(at + 8);
        writes.extend((len > 0).then(|| (512 * number(at), read(at + 512, len))));
        at += 512 + len;
    }
    writes
}

fn cut_power(folder: &Path, seed: u64, tally: &mut Tally) {
    let writes = logged_writes(&File::open(folder.join(format!("{seed}.log"))).unwrap());
    let replayed = format!("{seed}.replayed");
    let (image, mut random) = (File::options().write(true).open(folder.join(&replayed)).unwrap(), Rng::with_seed(seed));
    let cuts = Vec::from_iter((0..CUTS).map(|_| random.usize(..writes.len())));
    for (index, (at, bytes)) in writes.iter().enumerate() {
        image.write_all_at(bytes, *at).unwrap();
        if cuts.contains(&index) {
            let fault = judge(folder, &replayed, tally).err();
            tally.faults.extend(fault.map(|fault| format!("seed {seed}, after write {index}: {fault}")));
        }
    }
}

fn judge(folder: &Path, image: &str, tally: &mut Tally) -> Result<(), String> {
    let _ = fs::remove_dir_all(folder.join("cut"));
    fs::create_dir(folder.join("cut")).unwrap();
    for copy in ["cut/ours", "cut/peers"] {
        must(folder, "cp", &["--sparse=always", image, copy]);
    }
    let folder = &folder.join("cut");
    let is_clean = |image| run(folder, "fsck.fat", &["-n", image]).code == 0;
    let peer = run(folder, "fsck.fat", &["-a", "peers"]);
    let is_loss = |line: &str| {
        line.contains("cluster chain length is") && !line.contains("is >")
            || ["Bad short file name", "Deleting"].iter().any(|words| line.contains(words))
    };
    let is_harmless = !peer.text.lines().any(is_loss) && is_clean("peers");
    tally.cuts += 1;
    tally.harmless += usize::from(is_harmless);

    let mut fix = run(folder, REPAIR, &["fix", "ours"]);
    if fix.code == 4 && !is_harmless {
        tally.asked += 1;
        fix = run(folder, REPAIR, &["fix", "--allow-loss", "ours"]);
    }
    let fault = |what: &str| Err(format!("{what}\n{}{}", peer.text, fix.text));
    if fix.code > 1 || fix.code < peer.code || !is_clean("ours") || run(folder, REPAIR, &["fix", "ours"]).code != 0 {
        return fault("it is not mended");
    }
    let (ours, peers) = (read_back(folder, "ours"), read_back(folder, "peers"));
    let is_kept = |data: &Vec<u8>| data.is_empty() || ours.values().any(|found| found.starts_with(data));
    match peers.iter().find(|(path, data)| is_harmless && !path.contains("FSCK") && !is_kept(data)) {
        Some((path, _)) => fault(&format!("fsck.fat keeps {path}")),
        None => Ok(()),
    }
}

fn read_back(folder: &Path, image: &str) -> Files {
    let copy = tempfile::tempdir_in(folder).unwrap();
    run(folder, "mcopy", &["-s", "-n", "-i", image, "::/", copy.path().to_str().unwrap()]);
    files::read(copy.path())
}
