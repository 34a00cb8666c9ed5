//! Compiles the one C file, and gives the shared library the name that programs ask the loader for.
//! The Makefile installs it under that name.

fn main() {
    let (major, minor) = (env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librepair.so.{major}.{minor}");
    cc::Build::new().file("src/escape.c").compile("escape");
    println!("cargo::rerun-if-changed=src/escape.c");
    println!("cargo::rerun-if-changed=build.rs");
}
