//! The store, through its public interface.

mod crashes;
mod devices;
mod faulty_disk;
mod files;
mod journals;
mod overlay;
mod scratch;
