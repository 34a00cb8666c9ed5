//! Seeded work for the kernel's drivers, as shell commands.

use fastrand::Rng;

/// The length of the file `noise`, from which all contents come.
pub const NOISE: usize = 1 << 20;

const PLAIN: [&str; 7] = ["A#.TXT", "b#.txt", "Mixed#.Txt", "#", "a long name, number #.tar.gz", ".dot#", "x+y=[#];z"];
const WESTERN: [&str; 4] = ["Grüße #.txt", "ÕRE#.BIN", "ÅÉ#", "  spaced   #"];
const JAPANESE: [&str; 5] = ["表#.CSV", "レポート#", "ソフト#.txt", "ｱ表#", "蛟#.能"];

pub struct Workload {
    /// In bytes.
    pub size: u64,
    pub format: String,
    options: String,
    names: Vec<&'static str>,
    random: Rng,
    files: Vec<String>,
    folders: Vec<String>,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (width, sector, cluster_sectors, mebibytes) = match (seed % 3, random.u8(..3)) {
            (0, 0) => (12, 512, 4, 6),
            (0, 1) => (12, 512, 16, 24),
            (0, _) => (12, 2048, 2, 12),
            (1, 0) => (16, 512, 1, 16),
            (1, 1) => (16, 512, 64, 2000),
            (1, _) => (16, 4096, 16, 4000),
            (_, 0) => (32, 512, 1, 80),
            (_, 1) => (32, 512, 8, 3000),
            _ => (32, 4096, 4, 9000),
        };
        let tables = if random.u8(..5) == 0 { 1 } else { 2 };
        let label = if random.bool() { " -n KERNEL" } else { "" };
        let (page, names) = if seed % 4 == 3 { (932, &JAPANESE[..]) } else { (850, &WESTERN[..]) };
        let case = random.choice(["lower", "win95", "winnt", "mixed"]).unwrap();
        let more = random.choice(["", ",flush", ",dirsync", ",sync", ",nonumtail", ",usefree", ",tz=UTC,showexec"]);
        Self {
            size: mebibytes << 20,
            format: format!("--invariant -F {width} -S {sector} -s {cluster_sectors} -f {tables}{label}"),
            options: format!("utf8,codepage={page},shortname={case}{}", more.unwrap()),
            names: [&PLAIN, names].concat(),
            random,
            files: Vec::new(),
            folders: vec!["mount".into()],
        }
    }

    /// Mounts `device` twice for random work. Some volumes then meet a driver that knows no long names.
    pub fn script(&mut self, device: &str, steps: usize) -> String {
        let mut lines = Vec::new();
        for half in 0..2 {
            lines.push(format!("mount -t vfat -o {} {device} mount", self.options));
            lines.extend((0..steps / 2).map(|n| self.step(half * steps + n)));
            lines.push("exec 3>&-; umount mount".into());
        }
        if self.random.u8(..5) == 0 {
            lines.push(format!("mount -t msdos {device} mount"));
            lines.push(r#"n=0; for f in mount/*~1*; do n=$((n + 1)); [ -f "$f" ] || continue"#.into());
            lines.push(r#"if [ $((n % 2)) = 0 ]; then rm -f "$f"; else mv "$f" mount/DOS$n; fi || :; done"#.into());
            lines.push("echo new >mount/DOS.NEW; umount mount".into());
        }
        lines.join("\n")
    }

    fn new_path(&mut self, number: usize) -> String {
        let folder = &self.folders[self.random.usize(..self.folders.len())];
        let name = match self.random.u8(..20) {
            0 => format!("{number}{}", "n".repeat(self.random.usize(10..200))),
            _ => self.names[self.random.usize(..self.names.len())].replace('#', &number.to_string()),
        };
        format!("{folder}/{name}")
    }

    fn data(&mut self) -> String {
        let most = self.random.choice([300, 5000, 70_000]).unwrap();
        let len = if self.random.u8(..6) == 0 { 4096 } else { self.random.usize(1..most) };
        format!("dd if=noise status=none bs={len} count=1 skip={}", self.random.usize(..NOISE / len))
    }

    fn step(&mut self, number: usize) -> String {
        let (new, data, len) = (self.new_path(number), self.data(), self.random.usize(1..100_000));
        // Half of the work goes to a few files, so that their clusters interleave.
        let most = if self.random.bool() { 4 } else { usize::MAX };
        let index = self.random.usize(..self.files.len().clamp(1, most));
        let kind = if self.files.is_empty() { 0 } else { self.random.u8(..24) };
        let old = self.files.get(index).cloned().unwrap_or_default();
        match kind {
            0..6 => {
                self.files.push(new.clone());
                format!("{data} >'{new}'")
            }
            6..10 => format!("{data} >>'{old}'"),
            10 => format!("{data} >>'{old}'; sync '{old}'"),
            11 => format!("truncate -s {} '{old}'", len / 4),
            12 => format!("{data} >'{old}'"),
            13 => format!("exec 3>>'{old}'; /usr/bin/fallocate -n -l {len} '{old}'"),
            14 => format!("/usr/bin/fallocate -l {len} '{old}'"),
            15 | 16 => {
                self.files[index].clone_from(&new);
                format!("mv '{old}' '{new}'")
            }
            17 => format!("{data} >'{new}'; mv '{new}' '{old}'"),
            18 => format!("rm '{}'", self.files.swap_remove(index)),
            19 => format!("exec 3>>'{old}'; rm '{}'; {data} >&3", self.files.swap_remove(index)),
            20 | 21 => {
                self.folders.push(new.clone());
                format!("mkdir '{new}'")
            }
            22 if self.folders.len() > 2 => self.move_or_remove_folder(&new),
            _ => "sync -f mount".into(),
        }
    }

    fn move_or_remove_folder(&mut self, new: &str) -> String {
        let old = self.folders[self.random.usize(1..self.folders.len())].clone();
        let is_inside = |path: &str| path == old || path.starts_with(&format!("{old}/"));
        if is_inside(new) || self.random.bool() {
            self.files.retain(|path| !is_inside(path));
            self.folders.retain(|path| !is_inside(path));
            return format!("rm -r '{old}'");
        }
        for path in self.files.iter_mut().chain(&mut self.folders).filter(|path| is_inside(path)) {
            path.replace_range(..old.len(), new);
        }
        format!("mv '{old}' '{new}'")
    }
}
