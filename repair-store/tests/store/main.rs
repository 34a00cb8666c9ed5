//! The store, through its public interface.

mod crash_model;
mod crashes;
mod cut_short;
mod devices;
mod explorer;
mod files;
mod journals;
mod overlay;
mod scratch;
#[path = "../../../tests/support/skip.rs"]
mod skip;
mod traces;
mod watched_disk;
