//! A family of file systems as its own tools see it. Each function takes the folder that holds the image.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::fuse::mounted;
use crate::programs::{Outcome, run};

/// A damaged size can claim terabytes, and a damaged tree can go round in circles.
const LARGEST_FILE: u64 = 32 << 20;
const DEEPEST: usize = 64;

/// The contents of ordinary files, by their paths.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Ext,
    Fat,
    Exfat,
}

/// Runs a command with bounds on its time and its output, since fsck.exfat can loop for ever.
pub fn bounded(folder: &Path, seconds: u32, command: &[&str]) -> Outcome {
    let script = format!("set -o pipefail; timeout {seconds} \"$@\" 2>&1 | head -c 64M");
    run(folder, "bash", &[&["-c", &script, "bash"], command].concat())
}

impl Family {
    /// The native checker, its option to check, and its option to repair.
    pub fn checker(self) -> [&'static str; 3] {
        match self {
            Self::Ext => ["e2fsck", "-fn", "-fy"],
            Self::Fat => ["fsck.fat", "-n", "-a"],
            Self::Exfat => ["fsck.exfat", "-n", "-y"],
        }
    }

    /// Whether the native checker has nothing to say. e2fsck exits 0 after some of its questions.
    pub fn accepts(self, folder: &Path, image: &str) -> bool {
        let [checker, check, _] = self.checker();
        let Outcome { code, text } = bounded(folder, 20, &[checker, check, image]);
        code == 0 && !text.replace("Optimize? no", "").contains("? no") && !text.contains("skipping journal recovery")
    }

    /// The paths of the files, without reading them.
    pub fn paths(self, folder: &Path, image: &str) -> BTreeSet<String> {
        match self {
            Self::Ext => inodes(folder, image).into_keys().collect(),
            Self::Fat => {
                let listing = bounded(folder, 120, &["mdir", "-/", "-b", "-i", image, "::"]).text;
                let paths = listing.lines().filter_map(|line| line.strip_prefix("::/"));
                paths.filter(|path| !path.ends_with('/')).map(String::from).collect()
            }
            Self::Exfat => self.files(folder).into_keys().collect(),
        }
    }

    /// What a reader gets from the file `image`. exfat-fuse may write to it.
    pub fn files(self, folder: &Path) -> Files {
        let out = tempfile::tempdir_in(folder).unwrap();
        let out = out.path();
        match self {
            Self::Ext => {
                let inodes = inodes(folder, "image");
                debugfs(
                    folder,
                    "image",
                    inodes.values().map(|inode| format!("dump <{inode}> {}/{inode}", out.display())),
                );
                let read = |(path, inode): (String, u64)| Some((path, fs::read(out.join(inode.to_string())).ok()?));
                inodes.into_iter().filter_map(read).collect()
            }
            Self::Fat => {
                bounded(folder, 20, &["mcopy", "-s", "-n", "-i", "image", "::*", out.to_str().unwrap()]);
                readable_files(out)
            }
            Self::Exfat => mounted(folder, 512, &[], readable_files).unwrap_or_default(),
        }
    }
}

fn debugfs(folder: &Path, image: &str, commands: impl Iterator<Item = String>) -> String {
    fs::write(folder.join("commands"), String::from_iter(commands.map(|command| command + "\n"))).unwrap();
    bounded(folder, 120, &["debugfs", "-f", "commands", image]).text
}

/// The inode of each ordinary file. One run of debugfs lists a whole level of the tree.
fn inodes(folder: &Path, image: &str) -> BTreeMap<String, u64> {
    const ROOT: u64 = 2;
    let (mut files, mut prefixes) = (BTreeMap::new(), BTreeMap::from([(ROOT, String::new())]));
    let mut level = vec![ROOT];
    while !level.is_empty() {
        let listing = debugfs(folder, image, level.drain(..).map(|inode| format!("ls -p <{inode}>")));
        for part in listing.split("debugfs: ls -p <").skip(1) {
            let prefix = prefixes[&part.split_once('>').unwrap().0.parse().unwrap()].clone();
            for line in part.lines() {
                let ["", inode, mode, _, _, name, size, ""] = Vec::from_iter(line.split('/'))[..] else { continue };
                let Ok(inode @ 1..) = inode.parse() else { continue };
                if mode.starts_with("04") && !prefixes.contains_key(&inode) && ![".", ".."].contains(&name) {
                    prefixes.insert(inode, format!("{prefix}{name}/"));
                    level.push(inode);
                } else if mode.starts_with("10") && size.parse().is_ok_and(|size: u64| size <= LARGEST_FILE) {
                    files.insert(format!("{prefix}{name}"), inode);
                }
            }
        }
    }
    files
}

/// Leaves out whatever gives an error.
fn readable_files(top: &Path) -> Files {
    let (mut files, mut folders) = (Files::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().map_while(Result::ok).map(|entry| entry.path()) {
            let (Ok(found), Ok(below)) = (path.symlink_metadata(), path.strip_prefix(top)) else { continue };
            if found.is_dir() && below.components().count() < DEEPEST {
                folders.push(path);
            } else if found.is_file() && found.len() <= LARGEST_FILE {
                files.extend(fs::read(&path).map(|contents| (below.to_string_lossy().into_owned(), contents)));
            }
        }
    }
    files
}
