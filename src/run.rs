//! Each verb, as calls to the library.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use repair_api::{Access, End, Error, Image, Listing, Loss, Options, Settings, Spec, StoreError};

use crate::arguments::{Arguments, Check, Command, Fix, Undo};
use crate::mmp::Hold;
use crate::outcome::{Outcome, Status};
use crate::terminal::Terminal;
use crate::{html, parts, supervise, text};

/// How many violations and changes of each constraint are described in full, and in a folded report.
const FULL_DETAIL: usize = 100_000;
const FOLDED_DETAIL: usize = 20;

pub struct Run<'a> {
    pub arguments: &'a Arguments,
    pub terminal: &'a mut Terminal,
    pub options: Options,
    pub outcome: Outcome,
}

pub fn run(arguments: &Arguments, terminal: &mut Terminal) -> Outcome {
    // This thread works too, so that a short scan does not wait for two others to wake.
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from)).use_current_thread();
    // Threads only save time, so a system that will not give any gets the same result without.
    let parallel = arguments.threads != Some(1) && pool.build_global().is_ok();
    // The supervisor has its own use for signals.
    if !matches!(arguments.command, Command::Run(_)) {
        terminal.take_signals();
    }
    let page = match html::begin(&arguments.command) {
        Ok(page) => page,
        Err(failure) => return Outcome { failure: Some(failure), ..Outcome::default() },
    };
    // A page lists few violations, but maps them all.
    let detail = if arguments.json || arguments.verbose || page.is_some() { FULL_DETAIL } else { FOLDED_DETAIL };
    let listing = if page.is_some() { Listing::Files } else { Listing::Totals };
    let options = Options { parallel, detail, listing, control: terminal.control.clone(), ..Options::default() };
    let mut run = Run { arguments, terminal, options, outcome: Outcome::default() };
    let result = match &arguments.command {
        Command::Check(request) if request.several.is_made() => run.check_several(request),
        Command::Check(request) => run.check(request),
        Command::Fix(fix) => run.fix(fix),
        Command::Extract(request) => run.extract(request),
        Command::Undo(undo) => run.undo(undo),
        Command::Stress(request) => run.stress(request),
        Command::Test(request) => run.test(request),
        Command::Model(request) => run.model(request),
        Command::Lint(request) => run.lint(request),
        Command::Prove(request) => run.prove(request),
        Command::Infer(request) => run.infer(request),
        Command::Watch(request) => run.watch(request),
        Command::Explore(request) => run.explore(request),
        Command::Specs(request) => run.specs(request),
        Command::Generate(request) => Ok(run.generate(request)),
        Command::Run(request) => return supervise::run(arguments, request, run.options, run.terminal),
    };
    let mut outcome = run.outcome;
    match result {
        Ok(status) => outcome.status = status,
        Err(error) => outcome.fail(error, &arguments.command),
    }
    if let Some(page) = page {
        html::finish(page, arguments, &mut outcome);
    }
    outcome
}

/// Never overwrites a file, and leaves none that is half written.
pub fn write_new(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    let failed = |cause| StoreError::Copy { path: path.into(), cause };
    let mut file = File::create_new(path).map_err(failed)?;
    file.write_all(bytes).inspect_err(|_| drop(fs::remove_file(path))).map_err(failed)
}

impl Run<'_> {
    fn check(&mut self, request: &Check) -> Result<Status, Error> {
        let given = request.input.spec.as_ref().map(Spec::find).transpose()?;
        let mut image = self.open(Access::Read, None)?;
        request.choice.narrow(&mut image, &mut self.options)?;
        let spec = self.choose(given, &image)?;
        let report = self.covering(&request.coverage, |this| {
            this.terminal.reading("checking", || image.check(&spec, &this.options))
        })?;
        let status = Status::of(&report);
        self.outcome.unreadable = image.unreadable();
        self.outcome.checked = Some(report);
        self.show_findings();
        self.gather_evidence(&image, &spec);
        self.foresee_files(&mut image, &spec);
        Ok(status)
    }

    fn fix(&mut self, request: &Fix) -> Result<Status, Error> {
        let given = request.input.spec.as_ref().map(Spec::find).transpose()?;
        // The store refuses this too, but only after the wait for a plan.
        request.output.as_deref().map(StoreError::if_exists).transpose()?;
        let in_place = !request.dry_run && request.output.is_none();
        let mut image = self.open(if in_place { Access::Write } else { Access::Read }, request.undo_file.as_deref())?;
        if in_place {
            self.outcome.resumed = self.terminal.writing("finishing an interrupted fix", || image.finish())?;
        }
        request.choice.narrow(&mut image, &mut self.options)?;
        let spec = self.choose(given, &image)?;
        let is_device = fs::metadata(self.arguments.command.subject()).is_ok_and(|it| !it.is_file());
        let planning = |options: &Options| Options {
            may_resize: !is_device || request.output.is_some(),
            explain: request.explain,
            deadline: request.deadline.and_then(|time| Instant::now().checked_add(time)),
            ..options.clone()
        };
        let mut fix = self.covering(&request.coverage, |this| {
            this.terminal.reading("planning", || image.plan(&spec, &planning(&this.options)))
        })?;
        if !request.dry_run
            && let Some(hold) = Hold::refusing(&spec, &fix)
            && hold.is_dead(self.arguments.command.subject(), self.terminal)?
        {
            let released = hold.released(&spec)?;
            fix = self.terminal.reading("planning", || image.plan(&released, &planning(&self.options)))?;
        }
        fix.leave_out(Loss::Allow);
        let plan = self.outcome.plan.insert(fix.plan().clone()).clone();
        self.outcome.unreadable = fix.image().unreadable();
        self.show_findings();
        // Holes in files are all that is wrong, and no write mends them.
        let is_idle = in_place && plan.end == End::Consistent && plan.patch.is_empty() && plan.before.has_violations();
        if request.dry_run || is_idle {
            self.gather_evidence(fix.image(), &spec);
            return Ok(Status::of(&plan.before));
        }

        let at_stake = matches!(fix.approve(Loss::Refuse), Err(Error::WouldLose));
        let agreed = request.allow_loss || at_stake && !self.arguments.json && self.terminal.ask(text::QUESTION)?;
        let loss = if agreed { Loss::Allow } else { Loss::Refuse };
        self.outcome.lacks_consent = at_stake && !agreed;
        if self.outcome.lacks_consent {
            fix.leave_out(loss);
        }
        let plan = self.outcome.plan.insert(fix.plan().clone()).clone();
        self.gather_evidence(fix.image(), &spec);
        if let Some(path) = &request.output {
            self.terminal.writing("copying", || fix.write_copy(path, loss))?;
            self.outcome.copy = Some(path.clone());
            // Only the copy reads the files' contents. It is kept, since a failing disk may not give them again.
            if image.unreadable() != self.outcome.unreadable {
                self.outcome.unreadable = image.unreadable();
                let later = self.terminal.reading("looking for holes", || image.plan(&spec, &self.options))?;
                self.outcome.plan = Some(later.plan().clone());
                self.show_findings();
                self.outcome.has_late_holes = later.plan().effects != plan.effects && loss == Loss::Refuse;
            }
        } else {
            self.outcome.written = self.terminal.writing("writing", || fix.apply(loss))?;
        }
        let resumed = self.outcome.resumed.as_ref().is_some_and(|resumed| resumed.bytes > 0);
        Ok(match plan.end {
            _ if self.outcome.has_late_holes => Status::PartlyRepaired,
            End::Consistent
                if resumed || !plan.patch.is_empty() || !self.outcome.unreadable.is_empty() && !in_place =>
            {
                parts::at_best(Status::Repaired, &plan.before)
            }
            End::Consistent => parts::at_best(Status::Clean, &plan.before),
            _ => Status::PartlyRepaired,
        })
    }

    fn undo(&mut self, request: &Undo) -> Result<Status, Error> {
        let mut image = self.open(Access::Write, request.undo_file.as_deref())?;
        self.outcome.written = Some(self.terminal.writing("undoing", || image.undo())?);
        Ok(Status::Undone)
    }

    pub fn open(&self, access: Access, undo_file: Option<&Path>) -> Result<Image, Error> {
        let cancel = self.options.control.cancel.clone();
        let settings = Settings { undo_file: undo_file.map(Into::into), cancel, ..Settings::default() };
        Image::open_with(self.arguments.command.subject(), access, settings)
    }

    pub fn choose(&mut self, given: Option<Spec>, image: &Image) -> Result<Spec, Error> {
        let spec = given.map_or_else(|| image.detect(), Ok)?;
        self.outcome.spec = Some(spec.name().into());
        self.outcome.has_files = spec.has_files();
        Ok(spec)
    }

    /// Prints a text that is itself the answer, or keeps it for the JSON document.
    pub fn answer(&mut self, text: String) -> Status {
        if !self.arguments.json {
            self.terminal.print(|out| out.write_all(text.as_bytes()));
        }
        self.outcome.text = Some(text);
        Status::Answered
    }

    /// Words come before any question or write. JSON waits for the end.
    fn show_findings(&mut self) {
        if !self.arguments.json {
            text::show_findings(self.terminal, self.arguments, &self.outcome);
        }
    }
}
