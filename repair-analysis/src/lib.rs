//! Tools for the author of a spec. They print nothing and write no file.

pub mod stress;
