//! The binary on ext2, ext3 and ext4 images that e2fsprogs and the kernel make. `e2fsck -fn` judges each result, and
//! debugfs reads the files back.

#[path = "../common/files.rs"]
mod files;
#[path = "../common/programs.rs"]
mod programs;
#[path = "../support/skip.rs"]
mod skip;
#[path = "../common/unmount.rs"]
mod unmount;

mod activity;
mod attributes;
mod backups;
mod checksums;
mod coverage;
mod directories;
mod e2fsprogs;
mod fast_commits;
mod geometry;
mod healthy;
mod indexes;
mod inodes;
mod journal;
mod kernel;
mod landmarks;
mod leaks;
mod maps;
mod mount;
mod old_copies;
mod orphans;
mod protected;
mod raw;
mod rescue;
mod salvage;
mod sizes;
mod tree;
mod volume;
mod workloads;
mod writers;
