//! The binary on failing disks, and getting the files out of images that it cannot or may not repair.

#[path = "../common/files.rs"]
mod files;
#[path = "../common/programs.rs"]
mod programs;
#[path = "../support/skip.rs"]
mod skip;
#[path = "../common/uml.rs"]
mod uml;

mod bad_sectors;
mod extract;
mod hostile;
mod maps;
mod volume;
