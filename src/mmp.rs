//! Multi-mount protection of ext4. A host that has the volume counts a number up, so only waiting tells a live host
//! from one that lost its power.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use repair_api::{End, Error, Fix, Spec};

use crate::terminal::Terminal;
use crate::text::escape;

/// A direct read must be aligned to the device's sectors, in memory too.
const SECTOR: usize = 4096;
const TICK: Duration = Duration::from_millis(250);

/// A host's claim on a volume, as the ext spec describes it.
pub struct Hold {
    /// Where the number lies in the image.
    at: u64,
    sequence: u32,
    /// A live host changes the number within this time.
    seconds: u64,
}

impl Hold {
    /// The claim that made the spec refuse this fix, if one did.
    pub fn refusing(spec: &Spec, fix: &Fix) -> Option<Self> {
        let End::Refused(report) = &fix.plan().end else { return None };
        let finding = report.findings.iter().find(|finding| finding.constraint == "in_use_elsewhere")?;
        let binding = &finding.violations.first().filter(|_| spec.name() == "ext")?.binding;
        let value = |wanted| u64::try_from(binding.iter().find(|(name, _)| name == wanted)?.1).ok();
        let start = fix.image().chosen().map_or(0, |bytes| bytes.start);
        Some(Self {
            at: start + value("at")?,
            sequence: value("sequence")?.try_into().ok()?,
            seconds: value("seconds")?,
        })
    }

    /// Waits for a sign of life. A read that fails counts as one.
    pub fn is_dead(&self, image: &Path, terminal: &Terminal) -> Result<bool, Error> {
        let (name, seconds) = (escape(image), self.seconds);
        terminal.warn(&format!("repair: {name}: waiting {seconds} seconds to see whether another host has it.\n"));
        let end = Instant::now() + Duration::from_secs(seconds);
        loop {
            let is_last = Instant::now() >= end;
            if self.read(image).ok() != Some(self.sequence) {
                return Ok(false);
            } else if terminal.control.cancel.load(Relaxed) {
                return Err(Error::Cancelled);
            } else if is_last {
                return Ok(true);
            }
            thread::sleep(TICK);
        }
    }

    /// Another host's writes do not show in this one's cache. A file system without direct reads has no other cache.
    fn read(&self, image: &Path) -> io::Result<u32> {
        let file = match File::options().read(true).custom_flags(libc::O_DIRECT).open(image) {
            Err(error) if error.kind() == ErrorKind::InvalidInput => File::open(image),
            file => file,
        }?;
        let (mut buffer, offset) = ([0; 2 * SECTOR], self.at as usize % SECTOR);
        let skip = buffer.as_ptr().align_offset(SECTOR);
        let sector = &mut buffer[skip..skip + SECTOR];
        let len = file.read_at(sector, self.at - offset as u64)?;
        let bytes = sector[..len].get(offset..).and_then(<[u8]>::first_chunk).ok_or(ErrorKind::UnexpectedEof)?;
        Ok(u32::from_le_bytes(*bytes))
    }

    /// The spec, with a patch that ends this claim and no later one. So the release is planned, reported and undone
    /// like any other change.
    pub fn released(&self, spec: &Spec) -> Result<Spec, Error> {
        let Self { sequence, seconds, .. } = self;
        let files = &spec.typed().files;
        let source = |path: &str| {
            let file = files.iter().find(|(_, file)| file.name == path).ok_or(ErrorKind::NotFound)?;
            Ok(file.1.text.clone())
        };
        let text = format!(
            r#"import "ext/ext.dsl";
            pending patch dead_host "the host that had the volume mounted is gone": GUARD_SEQUENCE != {sequence}
                mend "release the volume" likely "it was silent for {seconds} seconds" {{ release_guard(); }};"#
        );
        Spec::compile_with("ext", &text, source)
    }
}
