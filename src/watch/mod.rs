//! The verb `watch`, as calls to the library.

mod feed;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use repair_analysis::watch::Watcher;
use repair_api::{Error, Report, Spec};
use repair_runtime::Error as RuntimeError;
use repair_store::trace::Entry;

use self::feed::{Feed, News};
pub use self::report::Watched;
use crate::arguments::seconds;
use crate::coverage;
use crate::failure::Failure;
use crate::outcome::Status;
use crate::run::Run;
use crate::text::escape;

pub const EXIT_CODES: &str = "\
Exit codes:
   0  everything has held    8  inconclusive, or could not run
   4  something has not     16  usage";

#[derive(Args)]
pub struct Request {
    /// A trace, which may still be growing or come through a pipe; or a program's own file
    pub source: PathBuf,
    /// A .dsl file, or the name of a built-in spec such as fat [default: detect the format]
    pub spec: Option<PathBuf>,
    /// Stop after this long [default: at the end of a trace, or at Ctrl-C]
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// Stop at the first alarm
    #[arg(long)]
    first: bool,
    /// Look at the file this often
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0.25")]
    interval: Duration,
    /// The program locks its file for as long as each write lasts
    #[arg(long)]
    locks: bool,
    /// The program never pauses for this long in the middle of a write
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    settle: Option<Duration>,
    #[command(flatten)]
    coverage: coverage::Request,
}

impl Run<'_> {
    pub fn watch(&mut self, request: &Request) -> Result<Status, Error> {
        self.covering(&request.coverage, |this| {
            let (kind, message) = match this.try_watch(request) {
                Ok(status) => return Ok(status),
                Err(RuntimeError::Check(error)) => return Err(error),
                Err(RuntimeError::Io(error)) => ("read", error.to_string()),
                Err(error) => ("format", error.to_string()),
            };
            let message = format!("{}: {message}", escape(&request.source));
            this.outcome.failure = Some(Failure { kind, message, hint: None, diagnostics: None });
            Ok(Status::Failed)
        })
    }

    fn try_watch(&mut self, request: &Request) -> Result<Status, RuntimeError> {
        let (mut spec, mut watcher) = (request.spec.as_ref().map(Spec::find).transpose()?, None::<Watcher>);
        let mut feed = Feed::open(request, self.options.control.cancel.clone())?;
        let mut beside = None;
        let gap = loop {
            let entry = match feed.next()? {
                News::Entry(entry) => entry,
                News::Notice(text) => {
                    self.terminal.warn(&format!("repair: {}: {text}\n", escape(&request.source)));
                    continue;
                }
                News::End(gap) => break gap,
            };
            if let Entry::State(bytes) = &entry {
                let spec = spec.take().map_or_else(|| Spec::detect(bytes), Ok).map(|it| spec.insert(it))?;
                self.outcome.spec = Some(spec.name().into());
                // Such as a database's journal, which says that a write is in progress.
                beside = spec.require_alone(&request.source).err().filter(|_| !feed.is_trace());
                if beside.is_some() {
                    continue;
                } else if watcher.is_none() {
                    watcher = Some(Watcher::new(spec, &self.options, bytes, feed.is_trace())?);
                }
            }
            let Some(watcher) = &mut watcher else { continue };
            let known = watcher.alarms.len();
            let can_go_on = match watcher.see(&entry) {
                Err(RuntimeError::Check(Error::Cancelled)) => false,
                result => result?,
            };
            for alarm in watcher.alarms[known..].iter().filter(|_| !self.arguments.json) {
                self.terminal.print(|out| report::alarm(out, alarm));
            }
            if !can_go_on || request.first && !watcher.alarms.is_empty() {
                break Some(feed::STOPPED.into());
            }
        };
        let unchecked = watcher.iter().flat_map(|it| it.unchecked.clone()).collect();
        self.outcome.checked = Some(Report { unchecked, ..Report::default() });
        let watched = Watched::new(watcher, gap.or(beside.map(|error| error.to_string())), feed.is_trace());
        if !self.arguments.json {
            self.terminal.print(|out| watched.show(out));
        }
        Ok(self.outcome.watched.insert(watched).status())
    }
}
