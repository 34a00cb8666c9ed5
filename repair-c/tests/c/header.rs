//! `include/repair.h`.

use std::fs;

use crate::c;
use crate::installed::crate_path;

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(crate_path("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(crate_path("src/lib.rs")).generate().unwrap();
    let (path, mut generated) = (crate_path("include/repair.h"), Vec::new());
    bindings.write(&mut generated);
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(path).unwrap() == generated, "run: UPDATE_HEADER=1 cargo test -p repair-c header");
}

#[test]
fn it_stands_alone_in_c99_and_in_cpp() {
    let header = crate_path("include/repair.h");
    c::output(c::compiler().args(["-std=c99", "-fsyntax-only", "-xc"]).arg(&header));
    c::output(
        std::process::Command::new("c++")
            .args(["-Wall", "-Wpedantic", "-Werror", "-fsyntax-only", "-xc++"])
            .arg(&header),
    );
}
