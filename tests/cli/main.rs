//! The `repair` binary, as a user runs it.

mod bad_input;
mod brief;
#[path = "../support/browser.rs"]
mod browser;
#[path = "../support/c.rs"]
mod c;
mod classic;
mod explore;
mod fsck;
mod html;
mod infer;
mod install;
mod json;
mod lint;
mod manual;
mod memory;
mod model;
mod pages;
mod reservations;
mod run;
mod safety;
mod sandbox;
mod session;
mod several;
#[path = "../support/skip.rs"]
mod skip;
mod stress;
mod terminal;
mod test;
mod watch;
