//! What `watch` has seen, in words and as JSON. `docs/monitors.md` describes both.

use std::io::{self, Write};

use repair_analysis::watch::{Alarm, Watcher};
use repair_runtime::monitors::Source;
use repair_runtime::{Answer, Standing};
use serde::Serialize;

use crate::json::Words;
use crate::outcome::Status;
use crate::text::escape;
use crate::text::page::counted;

#[derive(Default, Serialize)]
pub struct Watched {
    is_trace: bool,
    transactions: u64,
    states: u64,
    /// Why the verdict cannot be a pass.
    gap: Option<String>,
    alarms: Vec<Raised>,
    properties: Vec<Property>,
}

#[derive(Serialize)]
struct Raised {
    constraint: String,
    #[serde(flatten)]
    message: Words,
    transaction: Option<u64>,
    was_rolled_back: bool,
    blame: Option<Blamed>,
}

#[derive(Serialize)]
struct Blamed {
    transaction: Option<u64>,
    thread: String,
    #[serde(flatten)]
    source: Source,
    field: Option<String>,
}

#[derive(Serialize)]
struct Property {
    name: String,
    answer: &'static str,
    #[serde(skip)]
    words: String,
}

pub fn alarm(out: &mut dyn Write, alarm: &Alarm) -> io::Result<()> {
    let when = alarm.transaction.map_or("in a whole state".into(), |number| format!("at transaction {number}"));
    let fate = if alarm.was_rolled_back { ", which was rolled back" } else { "" };
    let tag = if alarm.name.is_empty() { String::new() } else { format!(" [{}]", escape(&alarm.name)) };
    writeln!(out, "no, {when}{fate}: {}{tag}", alarm.message)?;
    alarm.culprit.iter().try_for_each(|culprit| writeln!(out, "  {culprit}"))
}

impl Watched {
    pub fn new(watcher: Option<Watcher>, gap: Option<String>, is_trace: bool) -> Self {
        let Some(mut watcher) = watcher else {
            return Self { is_trace, gap: gap.or(Some("nothing was seen".into())), ..Self::default() };
        };
        gap.inspect(|gap| watcher.miss(gap));
        let property = |Standing { name, answer }| {
            let (answer, words) = match answer {
                Answer::Yes => ("yes", answer.to_string()),
                Answer::Inconclusive(_) => ("inconclusive", answer.to_string()),
                Answer::No { .. } => ("no", "no".into()),
            };
            Property { name, answer, words }
        };
        let properties = watcher.properties().into_iter().map(property).collect();
        let raised = |alarm: Alarm| Raised {
            constraint: alarm.name,
            message: Words(alarm.message),
            transaction: alarm.transaction,
            was_rolled_back: alarm.was_rolled_back,
            blame: alarm.culprit.map(|it| Blamed {
                transaction: it.transaction,
                thread: it.thread,
                source: it.source,
                field: it.field.map(|it| it.field),
            }),
        };
        let ((transactions, states), gap) = (watcher.seen, watcher.doubt().map(|why| why.to_string()));
        Self {
            is_trace,
            transactions,
            states,
            gap,
            alarms: watcher.alarms.into_iter().map(raised).collect(),
            properties,
        }
    }

    pub fn status(&self) -> Status {
        match (&self.alarms[..], &self.gap) {
            ([_, ..], _) => Status::Violations,
            ([], Some(_)) => Status::Inconclusive,
            ([], None) => Status::Clean,
        }
    }

    pub fn show(&self, out: &mut dyn Write) -> io::Result<()> {
        self.properties.iter().try_for_each(|it| writeln!(out, "always {}: {}", escape(&it.name), it.words))
    }

    /// Such as "3 transactions, and everything has held."
    pub fn verdict(&self) -> String {
        let (count, noun) = if self.is_trace { (self.transactions, "transaction") } else { (self.states, "snapshot") };
        let seen = counted(count as usize, noun);
        match (self.alarms.len(), &self.gap) {
            (0, None) => format!("{seen}, and everything has held."),
            (0, Some(gap)) => format!("{seen}. Inconclusive: {gap}."),
            (alarms, _) => format!("{seen}, {}.", counted(alarms, "alarm")),
        }
    }
}
