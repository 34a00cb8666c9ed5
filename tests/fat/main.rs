//! The binary on FAT images that mkfs.fat and mtools make. `fsck.fat -n` judges each result, and mtools
//! reads the files back.

#[path = "../common/files.rs"]
mod files;
#[path = "../common/programs.rs"]
mod programs;
#[path = "../support/skip.rs"]
mod skip;
#[path = "../common/uml.rs"]
mod uml;

mod boot;
mod chains;
mod directories;
mod geometry;
mod healthy;
mod kernel;
mod names;
mod power_cuts;
mod quirks;
mod raw;
mod rescue;
mod sizes;
mod stress;
mod tables;
mod volume;
mod workload;
