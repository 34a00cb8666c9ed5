//! The standard streams and the keyboard: output, progress, questions and Ctrl-C.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use repair_api::{Control, Error};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

use crate::outcome::Status;

/// Work that ends sooner than this shows no progress.
const QUIET: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Terminal {
    pub control: Arc<Control>,
    /// Whether every question is answered with no.
    pub unattended: bool,
    /// Whether the next Ctrl-C ends the process at once, for when a read hangs on a dying disk.
    impatient: Arc<AtomicBool>,
    /// The hooks that set `impatient`. There are none while writing.
    arming: Vec<signal_hook::SigId>,
    lost_output: bool,
}

impl Terminal {
    /// Takes over Ctrl-C. If a handler cannot be installed the signal kills, which the journal survives.
    pub fn take_signals(&mut self) {
        for signal in [SIGINT, SIGTERM] {
            let _ =
                flag::register_conditional_shutdown(signal, Status::Cancelled.code().into(), self.impatient.clone());
            let _ = flag::register(signal, self.control.cancel.clone());
        }
        // A limit on file size should fail a write like a full disk, and not kill.
        let _ = flag::register(SIGXFSZ, Arc::default());
        self.arm();
    }

    fn arm(&mut self) {
        self.arming
            .extend([SIGINT, SIGTERM].into_iter().flat_map(|signal| flag::register(signal, self.impatient.clone())));
    }

    /// Writes to standard output. A reader that has gone away is no error.
    pub fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut out = BufWriter::new(io::stdout().lock());
        if let Err(error) = write(&mut out).and_then(|()| out.flush())
            && error.kind() != ErrorKind::BrokenPipe
            && !std::mem::replace(&mut self.lost_output, true)
        {
            self.warn(&format!("repair: cannot write the report: {error}\n"));
        }
    }

    /// Writes to standard error, whose own failure has nowhere to be reported.
    pub fn warn(&self, text: &str) {
        let _ = io::stderr().write_all(text.as_bytes());
    }

    pub fn lost_output(&self) -> bool {
        self.lost_output
    }

    /// Asks a question. The answer is no unless someone is there to say yes.
    pub fn ask(&self, question: &str) -> Result<bool, Error> {
        let input = io::stdin();
        if self.unattended || !input.is_terminal() || !io::stderr().is_terminal() {
            return Ok(false);
        }
        self.warn(&format!("{question} [y/N] "));
        // A plain read would start again after Ctrl-C, and wait on.
        let tick = Timespec::try_from(TICK).ok();
        while !poll(&mut [PollFd::new(&input, PollFlags::IN)], tick.as_ref()).is_ok_and(|ready| ready > 0) {
            if self.control.cancel.load(Relaxed) {
                self.warn("\n");
                return Err(Error::Cancelled);
            }
        }
        let mut answer = String::new();
        if input.read_line(&mut answer).is_err() || !answer.ends_with('\n') {
            self.warn("\n");
        }
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Asks a question, and does not take what was typed for another program as the answer.
    pub fn ask_afresh(&self, question: &str) -> Result<bool, Error> {
        if io::stderr().is_terminal() {
            let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        }
        self.ask(question)
    }

    /// Does work of the engine's, showing how far it has got.
    pub fn reading<T>(&self, doing: &str, work: impl FnOnce() -> T) -> T {
        let describe = || match (HumanCount(self.control.rows()), self.control.round()) {
            (rows, 0) => format!("{doing}: {rows} rows examined"),
            (rows, round) => format!("{doing}: round {round}, {rows} rows examined"),
        };
        with_progress(describe, work)
    }

    /// Does work that no number of Ctrl-Cs may cut short. The store stops where that is safe.
    pub fn writing<T>(&mut self, doing: &str, work: impl FnOnce() -> T) -> T {
        self.arming.drain(..).for_each(|hook| _ = signal_hook::low_level::unregister(hook));
        self.impatient.store(false, Relaxed);
        let cancel = &self.control.cancel;
        let describe = || format!("{doing}{}", if cancel.load(Relaxed) { ": stopping when it is safe" } else { "" });
        let result = with_progress(describe, work);
        self.arm();
        result
    }
}

/// Whether to use colour on this stream.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    is_screen(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn is_screen(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb")
}

/// Does work, and shows what `describe` says meanwhile.
pub fn with_progress<T>(describe: impl Fn() -> String + Send, work: impl FnOnce() -> T) -> T {
    if !is_screen(&io::stderr()) {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    let goes_on = move |wait| done.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
    let show = move || {
        if !goes_on(QUIET) {
            return;
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style).with_elapsed(QUIET);
        while goes_on(TICK) {
            bar.set_message(describe());
            bar.tick();
        }
        bar.finish_and_clear();
    };
    thread::scope(|scope| {
        // Without the thread there is only no display.
        let _ = thread::Builder::new().spawn_scoped(scope, show);
        let _working = working;
        work()
    })
}
