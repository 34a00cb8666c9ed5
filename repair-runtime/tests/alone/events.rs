//! What goes to `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use repair_runtime::{Loss, Policies};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::bank::bank;

struct Lines(Arc<Mutex<Vec<String>>>);

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata) -> bool {
        *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &Event) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn Debug| write!(line, " {field}={value:?}").unwrap());
        self.0.lock().unwrap().push(line);
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

pub fn failures_damage_and_losses_are_told_in_single_lines() {
    let lines = Arc::default();
    let _listening = tracing::subscriber::set_default(Lines(Arc::clone(&lines)));
    let mut store = bank(Policies { loss: Loss::Allow, retries: 0, ..Policies::default() });
    assert!(lines.lock().unwrap().is_empty());
    *store.untracked(|it| &it.account[7].balance) = -5;
    store.serve(|_| Err::<(), _>("two\nlines\x1B")).unwrap_err();

    let lines: Vec<String> = std::mem::take(&mut lines.lock().unwrap());
    for expected in [
        r#"WARN message=a request failed tries=1 failure="two\nlines\u{1b}""#,
        "WARN message=the state is damaged moment=Recovery scope=Full policy=Repair problem=account 7 is overdrawn",
        "grade=Discard asset=account 7 fate=is given up",
        "ERROR message=set a request aside",
    ] {
        assert!(lines.iter().any(|line| line.contains(expected)), "{expected} is not in {lines:#?}");
    }
}
