//! The C interface. `include/repair.h` is generated from these sources, and `docs/c.md` is its manual.
//!
//! Every function here wraps one of the Rust libraries. Items have the names that C knows them by.
#![allow(unsafe_code, non_camel_case_types)]

mod argument;
mod buffer;
/// cbindgen:ignore
mod crash;
mod events;
mod file;
mod live;
mod plan;
mod report;
mod spec;
mod status;
mod view;

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
extern "C" fn repair_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
