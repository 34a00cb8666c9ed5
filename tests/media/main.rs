//! The binary on WAV and PNG files. sox and pngcheck judge each result, and so do its samples and pixels.

#[path = "../support/browser.rs"]
mod browser;
#[path = "../common/programs.rs"]
mod programs;

mod png;
mod rf64;
mod studio;
mod wav;
