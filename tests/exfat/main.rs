//! The binary on exFAT volumes that mkfs.exfat makes and exfat-fuse fills. `fsck.exfat -n` judges each result, and
//! exfat-fuse reads the files back.

#[path = "../common/files.rs"]
mod files;
#[path = "../common/programs.rs"]
mod programs;
#[path = "../support/skip.rs"]
mod skip;
#[path = "../common/unmount.rs"]
mod unmount;

mod damage;
mod fuse;
mod healthy;
mod volume;
