//! What there is to watch, as it comes: the entries of a trace, or snapshots.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use repair_store::trace::{Entry, MAGIC, Reader, TraceError};
use repair_supervisor::{Look, Snapshots, is_being_written};

use super::Request;

pub const STOPPED: &str = "watching stopped before the end";
const OPEN: &str = "the file is open for writing, so a write may be in progress; --locks or --settle says how to tell";
const TICK: Duration = Duration::from_millis(50);

pub enum News {
    Entry(Entry),
    Notice(&'static str),
    /// With why something may have gone unseen.
    End(Option<String>),
}

pub struct Feed {
    kind: Kind,
    clock: Clock,
}

enum Kind {
    Trace(Box<Reader>, Receiver<io::Result<Vec<u8>>>),
    /// With why the last look gave none, and whether the user has been told about that.
    Snapshots(Snapshots, Option<&'static str>, bool),
}

struct Clock {
    cancel: Arc<AtomicBool>,
    end: Option<Instant>,
    interval: Duration,
    /// That of the last look.
    last: Option<Instant>,
}

impl Clock {
    fn is_over(&self) -> bool {
        self.cancel.load(Relaxed) || self.end.is_some_and(|end| Instant::now() >= end)
    }

    /// Waits until the next look is due. Returns whether there is one.
    fn wait(&mut self) -> bool {
        while let Some(rest) =
            self.last.and_then(|last| self.interval.checked_sub(last.elapsed())).filter(|_| !self.is_over())
        {
            thread::sleep(rest.min(TICK));
        }
        self.last.replace(Instant::now()).is_none() || !self.is_over()
    }
}

impl Feed {
    pub fn open(request: &Request, cancel: Arc<AtomicBool>) -> io::Result<Self> {
        let (path, end) = (&request.source, request.duration.and_then(|duration| Instant::now().checked_add(duration)));
        let mut clock = Clock { cancel, end, interval: request.interval, last: None };
        let kind = if is_trace(path, &mut clock)? {
            let ((sender, chunks), path, interval) = (sync_channel(16), path.clone(), request.interval);
            // A thread, since opening and reading a pipe can wait for ever.
            thread::Builder::new()
                .spawn(move || follow(&path, interval, &sender).or_else(|error| sender.send(Err(error))))?;
            Kind::Trace(Box::default(), chunks)
        } else {
            let mut snapshots = Snapshots::new(path);
            (snapshots.locks, snapshots.settle, clock.last) = (request.locks, request.settle, None);
            Kind::Snapshots(snapshots, None, false)
        };
        Ok(Self { kind, clock })
    }

    pub fn is_trace(&self) -> bool {
        matches!(self.kind, Kind::Trace(..))
    }

    pub fn next(&mut self) -> io::Result<News> {
        let ended = |result: Result<(), TraceError>| match result {
            Err(error @ (TraceError::NotATrace | TraceError::Version(_))) => Err(io::Error::other(error)),
            result => Ok(News::End(result.err().map(|error| error.to_string()))),
        };
        loop {
            match &mut self.kind {
                Kind::Trace(reader, chunks) => match reader.entry() {
                    Ok(Some(entry)) => return Ok(News::Entry(entry)),
                    Err(error) => return ended(Err(error)),
                    Ok(None) if reader.has_ended() => return ended(reader.finish()),
                    Ok(None) if self.clock.is_over() => return Ok(News::End(Some(STOPPED.into()))),
                    Ok(None) => match chunks.recv_timeout(TICK) {
                        Ok(chunk) => reader.feed(&chunk?),
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => return ended(reader.finish()),
                    },
                },
                Kind::Snapshots(_, why, _) if !self.clock.wait() => return Ok(News::End(why.map(Into::into))),
                Kind::Snapshots(snapshots, why, is_told) => match snapshots.look()? {
                    Look::Stable(bytes) => {
                        *why = None;
                        return Ok(News::Entry(Entry::State(bytes.into())));
                    }
                    Look::Changing => *why = Some("the file had not come to rest when watching stopped"),
                    Look::Open => {
                        let is_unadvised = !snapshots.locks && snapshots.settle.is_none();
                        *why = Some(if is_unadvised { OPEN } else { "a write was in progress when watching stopped" });
                        if is_unadvised && !std::mem::replace(is_told, true) {
                            return Ok(News::Notice(OPEN));
                        }
                    }
                },
            }
        }
    }
}

/// A file that has only just been made may be either.
fn is_trace(path: &Path, clock: &mut Clock) -> io::Result<bool> {
    while path.metadata()?.is_file() {
        let (is_open, mut head) = (is_being_written(path), Vec::new());
        File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut head)?;
        if head == MAGIC || !MAGIC.starts_with(&head) || !is_open || !clock.wait() {
            // One whose start is damaged must not pass for a state.
            let wrong = head.iter().zip(MAGIC).filter(|(a, b)| a != b).count();
            return Ok(wrong <= head.len() / 4);
        }
    }
    Ok(true)
}

/// Sends the bytes of a pipe or a file, for as long as something may add more.
fn follow(path: &Path, interval: Duration, chunks: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let (mut file, mut buffer, mut may_grow) = (File::open(path)?, vec![0; 1 << 16], true);
    loop {
        match file.read(&mut buffer)? {
            0 if !may_grow => return Ok(()),
            0 if is_being_written(path) => thread::sleep(interval),
            0 => may_grow = false,
            len => chunks.send(Ok(buffer[..len].into())).map_err(io::Error::other)?,
        }
    }
}
