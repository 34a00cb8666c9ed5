//! The `repair` command.

fn main() {}
