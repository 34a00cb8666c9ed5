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
mod traces;
mod watched_disk;
