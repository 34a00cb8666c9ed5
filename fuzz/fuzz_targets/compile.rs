//! Any text gives a spec, or errors that can be shown.

#![no_main]

use std::io;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The text can import itself under another name, which reaches cycles and clashes between files.
    let mut import = |name: &str| match name {
        "self.dsl" => Ok(text.to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    if let Err(diagnostics) = spec_lang::compile("fuzz.dsl", text, &mut import) {
        assert!(!diagnostics.to_string().is_empty());
    }
});
