//! The monitors that come with the library, and switching them on by a line of text.

mod blame;
mod coverage;
mod recorder;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

pub use repair_engine::monitor::*;

pub use self::blame::{Blame, Culprit};
pub use self::coverage::{Coverage, Tally};
pub use self::recorder::Recorder;
use crate::Error;

/// Switches on the monitors that a text names, such as `trace=run.trace, coverage:used+free=run.info, blame`.
///
/// Each entry is a name, then perhaps `:` and parts of the spec, then perhaps `=` and a file, which must be new.
pub fn configure(monitors: &mut Monitors, text: &str) -> Result<(), Error> {
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| {
        let (head, path) = entry.split_once('=').map_or((entry, None), |(head, path)| (head, Some(path.trim())));
        let (name, parts) = head.split_once(':').unwrap_or((head, ""));
        let parts = Vec::from_iter(parts.split('+').map(str::trim).filter(|it| !it.is_empty()).map(String::from));
        match (name.trim(), path) {
            ("trace", Some(_)) | ("coverage" | "blame", _) => Ok((name.trim(), parts, path)),
            _ => Err(Error::UnknownMonitor(entry.into())),
        }
    });
    // All are read first, so that a mistake leaves no file.
    for (name, parts, path) in entries.collect::<Result<Vec<_>, _>>()? {
        match (name, path.map(create).transpose()?) {
            ("trace", Some(file)) => _ = monitors.add(Recorder::new(file)),
            ("coverage", file) => _ = monitors.add_for(Saved(Coverage::default(), file, Coverage::lcov), parts),
            (_, file) => _ = monitors.add_for(Saved(Blame::default(), file, Blame::to_string), parts),
        }
    }
    Ok(())
}

/// What monitors write may hold the state's data, so only the owner may read it.
fn create(path: &str) -> io::Result<File> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    file.map_err(|error| io::Error::new(error.kind(), format!("cannot create {path:?}: {error}")))
}

/// A monitor whose results go to a file at the end.
struct Saved<M>(M, Option<File>, fn(&M) -> String);

impl<M: Monitor> Monitor for Saved<M> {
    fn probes(&self) -> &[Probe] {
        self.0.probes()
    }

    fn observe(&mut self, event: &Event) {
        self.0.observe(event);
    }

    fn summary(&mut self) -> io::Result<String> {
        self.1.take().map_or(Ok(()), |mut file| file.write_all(self.2(&self.0).as_bytes()))?;
        self.0.summary()
    }
}
