//! A disk image, and the peers that write and judge it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use tempfile::TempDir;

use crate::programs::{Outcome, REPAIR, must, run};

pub const MIB: u64 = 1 << 20;
pub const SIZE: u64 = 12 * MIB;

/// Commands that partition `$DISK`. Partition 1 starts at 1 MiB, and partition 2 at 4 MiB.
pub const SGDISK: &str = "sgdisk -n 1:1M:+3M -c 1:one -n 2:4M:+4M -n 9:9M:+2M -t 9:8200 $DISK";
pub const SFDISK_GPT: &str = "printf 'label: gpt\n1MiB,3MiB,U\n4MiB,4MiB\n9MiB,2MiB\n' | sfdisk --no-tell-kernel $DISK";
pub const PARTED_GPT: &str = "parted -s $DISK mklabel gpt mkpart a 1MiB 4MiB mkpart b 4MiB 8MiB mkpart c 9MiB 11MiB";
pub const SFDISK_MBR: &str = "printf '1MiB,3MiB,c,*\n4MiB,2MiB\n6MiB,,E\n7MiB,512KiB\n9MiB,256KiB\n11MiB,1MiB\n' \
    | sfdisk --no-tell-kernel $DISK";
pub const PARTED_MBR: &str = "parted -s $DISK mklabel msdos mkpart primary 1MiB 4MiB mkpart primary 4MiB 6MiB \
    mkpart extended 6MiB 100% mkpart logical 7MiB 8MiB mkpart logical 9MiB 9.5MiB mkpart logical 11MiB 100%";

pub struct Disk {
    folder: TempDir,
    pub sector: u64,
}

/// The number and the bytes of each partition that holds data.
pub type Partitions = Vec<(u64, Range<u64>)>;

impl Disk {
    pub fn blank(sector: u64) -> Self {
        let disk = Self { folder: tempfile::tempdir().unwrap(), sector };
        File::create(disk.path()).unwrap().set_len(SIZE).unwrap();
        disk
    }

    /// Each script runs once, since sgdisk sleeps after it writes.
    pub fn made_by(script: &str, sector: u64) -> Self {
        type Made = BTreeMap<(String, u64), Arc<OnceLock<Vec<u8>>>>;
        static MADE: Mutex<Made> = Mutex::new(BTreeMap::new());
        let (made, disk) =
            (MADE.lock().unwrap().entry((script.into(), sector)).or_default().clone(), Self::blank(sector));
        let bytes = made.get_or_init(|| {
            let Outcome { code, text } = disk.peer(script);
            assert_eq!(code, 0, "{script}: {text}");
            disk.bytes()
        });
        let blocks = (0..).step_by(4096).zip(bytes.chunks(4096));
        blocks.filter(|(_, block)| **block != [0; 4096]).for_each(|(at, block)| disk.write(at, block));
        disk
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self) -> PathBuf {
        self.folder().join("image")
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    fn file(&self) -> File {
        File::options().read(true).write(true).open(self.path()).unwrap()
    }

    pub fn read(&self, range: Range<u64>) -> Vec<u8> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file().read_exact_at(&mut bytes, range.start).unwrap();
        bytes
    }

    pub fn number(&self, at: u64, len: u64) -> u64 {
        self.read(at..at + len).iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn write(&self, at: u64, bytes: &[u8]) {
        self.file().write_all_at(bytes, at).unwrap();
    }

    pub fn fill(&self, range: Range<u64>, byte: u8) {
        self.write(range.start, &vec![byte; (range.end - range.start) as usize]);
    }

    pub fn flip(&self, at: u64, bit: u8) {
        self.write(at, &[self.read(at..at + 1)[0] ^ 1 << bit]);
    }

    pub fn resize(&self, len: u64) {
        self.file().set_len(len).unwrap();
    }

    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        must(self.folder(), "sh", &["-c", line])
    }

    /// Runs a script on `$DISK`. The peers take a file's sectors for 512 bytes, so others need a loop device.
    pub fn peer(&self, script: &str) -> Outcome {
        // Without -P, the partitions that parted adds would outlive the attachment.
        let attach =
            format!("DISK=$(losetup -P -f --show -b {} image) || exit 99; trap 'losetup -d $DISK' EXIT", self.sector);
        let line = format!("{}\n{script}", if self.sector == 512 { "DISK=image" } else { &attach });
        let outcome = run(self.folder(), "sh", &["-c", &line]);
        // The kernel lets go of a file a moment after it is told to.
        while self.sector != 512 && !self.shell("losetup -j image").is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        outcome
    }

    /// What sfdisk lists, without the name of the device.
    pub fn listing(&self) -> Vec<String> {
        let text = self.peer("sfdisk -d $DISK 2>/dev/null | sed -e \"s|^${DISK}p*||\" -e /^device/d").text;
        text.lines().map(Into::into).collect()
    }

    pub fn partitions(&self) -> Partitions {
        let partition = |line: &String| {
            let (number, rest) = line.split_once(" : start=")?;
            let (start, rest) = rest.split_once(", size=")?;
            let (size, kind) = rest.split_once(", type=")?;
            let [number, start, size] = [number, start, size].map(|it| it.trim().parse::<u64>().unwrap());
            (!matches!(kind, "5" | "f")).then(|| (number, start * self.sector..(start + size) * self.sector))
        };
        self.listing().iter().filter_map(partition).collect()
    }

    /// Gives each partition bytes of its own at both ends, which no format claims.
    pub fn marked(self) -> Self {
        for (number, bytes) in self.partitions() {
            self.fill(bytes.start..bytes.start + 32_768, number as u8);
            self.fill(bytes.end - 32_768..bytes.end, number as u8);
        }
        self
    }

    /// What `sgdisk -v` objects to, if anything.
    pub fn gpt_complaint(&self) -> Option<String> {
        let Outcome { code, text } = self.peer("sgdisk -v $DISK");
        let has_alarm = ["CRC", "nvalid", "corrupt", "oversized", "Creating new"].iter().any(|it| text.contains(it));
        (code != 0 || has_alarm || !text.contains("No problems found")).then_some(text)
    }

    /// What `sfdisk --verify` objects to, if anything.
    pub fn mbr_complaint(&self) -> Option<String> {
        let Outcome { code, text } = self.peer("sfdisk --verify $DISK");
        let has_alarm = ["nvalid", "Failed"].iter().any(|it| text.contains(it));
        (code != 0 || has_alarm || !text.contains("No errors detected")).then_some(text)
    }

    pub fn repair(&self, arguments: &str) -> Outcome {
        let mut words = Vec::from_iter(arguments.split(' '));
        words.insert(1, "image");
        run(self.folder(), REPAIR, &words)
    }

    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> String {
        let outcome = self.repair(arguments);
        assert_eq!(outcome.code, code, "repair {arguments}: {}", outcome.text);
        outcome.text
    }

    #[track_caller]
    pub fn json(&self, code: i32, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.expect(code, &format!("{arguments} --json"))).unwrap()
    }

    /// Asserts that the damage is found, and that a fix without consent gives back every byte.
    #[track_caller]
    pub fn assert_restores(&self, damage: impl FnOnce(&Self)) {
        let healthy = self.bytes();
        damage(self);
        self.expect(4, "check");
        let text = self.expect(1, "fix");
        assert!(self.bytes() == healthy, "not as it was: {text}");
    }

    /// Asserts that a fix says these words, and writes nothing without consent.
    #[track_caller]
    pub fn assert_asks(&self, words: &str) {
        let (before, text) = (self.bytes(), self.expect(4, "fix"));
        assert!(text.contains(words) && text.contains("--allow-loss") && self.bytes() == before, "{text}");
    }

    /// Asserts that a fix says so and writes nothing, even with consent.
    #[track_caller]
    pub fn assert_refuses(&self, code: i32, words: &str) {
        let before = self.bytes();
        for verb in ["check", "fix -y"] {
            let text = self.expect(code, verb);
            assert!(text.contains(words), "{text}");
        }
        assert!(self.bytes() == before);
    }
}

/// 512, and 4,096 where a loop device can be had.
pub fn sector_sizes() -> &'static [u64] {
    static HAS_LOOPS: OnceLock<bool> = OnceLock::new();
    let has_loops = HAS_LOOPS.get_or_init(|| {
        let Outcome { code, text } = Disk::blank(4096).peer("true");
        if code != 0 {
            crate::skip::skip(&format!("4,096-byte sectors need a loop device: {text}"));
        }
        code == 0
    });
    if *has_loops { &[512, 4096] } else { &[512] }
}
