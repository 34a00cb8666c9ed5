//! Serves a cache on standard input, one request a line. With an argument, it records a trace in that new file.
//!
//! ```text
//! put KEY VALUE    get KEY    remove KEY    list    check    repair
//! ```
//!
//! Three more requests play bugs:
//!
//! ```text
//! botch KEY    a removal that forgets the index
//! cut KEY      a stray write over the entry's link to the next one
//! panic KEY    a request that panics halfway through
//! ```

#![forbid(unsafe_code)]

use std::convert::Infallible;
use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

use cache::{Cache, Operations, Slot};
use repair_runtime::{Loss, Store};

type Small = Cache<1024>;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("cache: {error}");
    ExitCode::FAILURE
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut store = Small::create(cache::setup()?)?;
    if let Some(path) = std::env::args_os().nth(1) {
        store.record(File::create_new(path)?)?;
    }
    for line in io::stdin().lines() {
        let reply = answer(&mut store, &line?).unwrap_or_else(|error| format!("error: {error}"));
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(store.stop_recording()?)
}

fn answer(store: &mut Store<Small>, request: &str) -> Result<String, Box<dyn Error>> {
    let mut words = request.split_whitespace();
    let verb = words.next().unwrap_or_default();
    let numbers = words.map(str::parse).collect::<Result<Vec<u64>, _>>()?;
    let shown = |value: Option<u64>| value.map_or("none".into(), |value| value.to_string());
    Ok(match (verb, numbers.as_slice()) {
        ("put", &[key, value]) => {
            store.serve(|cache| {
                cache.put(key, value);
                Ok::<_, Infallible>(())
            })?;
            "ok".into()
        }
        ("get", &[key]) => shown(store.serve(|cache| Ok::<_, Infallible>(cache.fetch(key)))?),
        ("remove", &[key]) => shown(store.serve(|cache| Ok::<_, Infallible>(cache.remove(key)))?),
        ("list", []) => {
            let list = |cache: &Small| Vec::from_iter(cache.entries().map(|(key, value)| format!("{key}={value}")));
            store.serve(|cache| Ok::<_, Infallible>(list(cache)))?.join(" ")
        }
        ("check", []) => store.check()?.to_string(),
        ("repair", []) => store.repair(Loss::Refuse)?.to_string(),
        ("botch", &[key]) => {
            let slot = store.find(key).ok_or("no such key")?;
            let mut cache = store.begin()?;
            let Slot { prev, next, .. } = *cache.at(slot);
            cache.set(|it| it.at(slot), Slot { prev, next, ..Slot::default() });
            *cache.edit(|it| &it.len) -= 1;
            cache.commit()?.to_string()
        }
        ("cut", &[key]) => {
            let slot = store.find(key).ok_or("no such key")?;
            *store.untracked(|it| &it.at(slot).next) = u32::MAX;
            "ok".into()
        }
        ("panic", &[key]) => store.serve(|cache| -> Result<String, Infallible> {
            cache.remove(key);
            panic!("a bug strikes halfway through");
        })?,
        _ => return Err("expected put KEY VALUE, get KEY, remove KEY, list, check or repair".into()),
    })
}
