//! Records a trace.

use std::io::{self, Write};

use repair_store::trace::{self, Writer};

use super::{Ending, Event, Monitor, Probe, Source};

/// Writes the state, and each transaction that comes to its commit, in [the trace format](trace).
pub struct Recorder {
    out: Box<dyn Write + Send>,
    frames: Writer,
    /// The open transaction, until it turns out to be worth recording.
    begun: Option<(u64, String, Source)>,
    source: Source,
    transactions: u64,
    /// Why the recording has stopped. That never fails a commit.
    failure: Option<io::Error>,
}

impl Recorder {
    /// A recorder that makes one write to `out` for each commit.
    pub fn new(out: impl Write + Send + 'static) -> Self {
        let (frames, begun, source, transactions, failure) = Default::default();
        Self { out: Box::new(out), frames, begun, source, transactions, failure }
    }

    pub(crate) fn end(&mut self) -> io::Result<()> {
        self.begun = None;
        self.add(trace::Event::End);
        self.send();
        self.failure.replace(io::Error::other("the trace has ended")).map_or_else(|| self.out.flush(), Err)
    }

    fn begin(&mut self) {
        if let Some((number, thread, source)) = self.begun.take() {
            self.move_to(&source);
            self.add(trace::Event::Begin);
            self.add(trace::Event::Origin { number, thread: &thread });
        }
    }

    fn add(&mut self, event: trace::Event) {
        self.begin();
        if !self.frames.add(event) {
            self.failure.get_or_insert(io::ErrorKind::FileTooLarge.into());
        }
    }

    fn move_to(&mut self, source: &Source) {
        self.begin();
        if *source != self.source {
            let file = if source.file == self.source.file { "" } else { &source.file };
            self.add(trace::Event::Source { file, line: source.line });
            self.source.clone_from(source);
        }
    }

    fn send(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(&self.frames.bytes).err();
        }
        self.frames.bytes.clear();
    }
}

impl Monitor for Recorder {
    fn probes(&self) -> &[Probe] {
        &[Probe::State, Probe::Begin, Probe::Write, Probe::End]
    }

    fn observe(&mut self, event: &Event) {
        match *event {
            Event::State(bytes) => {
                self.add(trace::Event::State(bytes));
                self.send();
            }
            Event::Begin { number, thread, source } => self.begun = Some((number, thread.into(), source.clone())),
            Event::Pass { operation, address } => self.add(trace::Event::Pass { operation, address }),
            Event::Resize(len) => self.add(trace::Event::Resize(len)),
            Event::Write { address, new, source, .. } => {
                self.move_to(source);
                self.add(trace::Event::Write { address, bytes: new });
            }
            Event::Atomic => self.add(trace::Event::Atomic),
            Event::Flush => self.add(trace::Event::Flush),
            Event::End(Ending::Abandoned) if self.begun.take().is_some() => {}
            Event::End(ending) => {
                self.add(match ending {
                    Ending::Kept => trace::Event::Commit,
                    Ending::Mended => trace::Event::Mend,
                    Ending::Rejected | Ending::Abandoned => trace::Event::Reject,
                });
                self.transactions += 1;
                self.send();
            }
            _ => {}
        }
    }

    fn summary(&mut self) -> io::Result<String> {
        self.end().map(|()| format!("transactions recorded: {}", self.transactions))
    }
}
