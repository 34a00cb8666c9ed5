//! The binary on WAV and PNG files. sox and pngcheck judge each result, and so do its samples and pixels.

#[path = "../support/browser.rs"]
mod browser;
#[path = "../common/programs.rs"]
mod programs;

mod png;
mod studio;
mod wav;

#[test]
fn each_spec_is_short() {
    for spec in [include_str!("../../specs/wav/wav.dsl"), include_str!("../../specs/png/png.dsl")] {
        assert!(spec.lines().count() < 80);
    }
}
