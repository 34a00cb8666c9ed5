//! A real browser, as every test uses it.

use std::path::Path;
use std::process::Command;

/// Headless, with its profile in `folder`.
pub fn browser(folder: &Path) -> Command {
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    browser.args(["--disable-quic", "--disable-component-update", "--disable-sync"]);
    // It will not start as root otherwise.
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    browser
}
