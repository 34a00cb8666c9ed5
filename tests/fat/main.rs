//! The binary on FAT images that mkfs.fat and mtools make. `fsck.fat -n` judges each result, and mtools
//! reads the files back.

mod boot;
mod chains;
mod directories;
mod healthy;
mod names;
mod raw;
mod rescue;
mod tables;
mod volume;
