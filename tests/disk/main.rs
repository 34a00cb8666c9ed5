//! The binary on whole disks that sgdisk, sfdisk and parted make. Their tools judge each result, and the
//! partitions are compared byte for byte.

#[path = "../common/programs.rs"]
mod programs;
#[path = "../support/skip.rs"]
mod skip;

mod campaign;
mod detection;
mod disk;
mod gpt;
mod mbr;
mod parts;
mod search;
mod sizes;
