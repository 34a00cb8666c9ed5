//! Compiles a spec, lists its constraints in order, and says how long compiling takes.
//!
//! `cargo run --release -p spec-lang --example compile specs/fat/fat.dsl`

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: compile SPEC")?;
    let text = std::fs::read_to_string(&path)?;
    let spec = spec_lang::compile(&path, &text, &mut |path| std::fs::read_to_string(path)).unwrap_or_else(|errors| {
        eprintln!("{errors}");
        std::process::exit(1)
    });
    for (_, constraint) in spec.constraints.iter() {
        let (file, line) = spec.locate(constraint.span);
        println!("{file}:{line}: {}", constraint.name);
    }

    let files: HashMap<_, _> = spec.files.iter().map(|(_, file)| (file.name.as_str(), &file.text)).collect();
    let mut times = Vec::new();
    for _ in 0..101 {
        let start = Instant::now();
        spec_lang::compile(&path, &text, &mut |path| Ok(files[path].clone()))?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{} expressions; compiled in {:?} (median of {})", spec.exprs.len(), times[times.len() / 2], times.len());
    Ok(())
}
