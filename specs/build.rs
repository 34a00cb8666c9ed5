//! Compiles the built-in specs, so that a run does not have to. Each is a folder `NAME` that holds
//! `NAME.dsl`, and so a new one needs no Rust. A file `aliases` beside that lists its other names.

#[path = "src/signatures.rs"]
mod signatures;

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=.");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let name_of = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
    let mut names = fs::read_dir(".")?.map(name_of).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    let mut table = Vec::new();
    for name in names {
        let entry = format!("{name}/{name}.dsl");
        let Ok(text) = fs::read_to_string(&entry) else { continue };
        let spec = spec_lang::compile(&entry, &text, &mut |path| fs::read_to_string(path))
            .unwrap_or_else(|errors| panic!("a built-in spec does not compile:\n{errors}"));
        let [whole, signature, signatures] =
            ["", ".signature", ".signatures"].map(|it| out.join(format!("{name}{it}")));
        fs::write(&whole, postcard::to_stdvec(&spec)?)?;
        fs::write(&signature, postcard::to_stdvec(&signatures::only_signatures(&spec, false))?)?;
        fs::write(&signatures, postcard::to_stdvec(&signatures::only_signatures(&spec, true))?)?;
        let aliases = fs::read_to_string(format!("{name}/aliases")).unwrap_or_default();
        let aliases = Vec::from_iter(aliases.split_whitespace());
        let packed =
            format!("[include_bytes!({whole:?}), include_bytes!({signature:?}), include_bytes!({signatures:?})]");
        table.push(format!("BuiltIn::new({name:?}, &{aliases:?}, {}, {packed})", !spec.parts.is_empty()));
    }
    let list =
        format!("/// Every built-in spec.\npub static ALL: [BuiltIn; {}] = [{}];", table.len(), table.join(", "));
    Ok(fs::write(out.join("all.rs"), list)?)
}
