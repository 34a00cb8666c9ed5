//! Probes, and the monitors on them.

use std::fs;

use repair_runtime::monitors::{Blame, Coverage, Event, Monitor, Probe};
use repair_runtime::{Error, Loss, Policy, Sharing, Store};
use repair_store::trace::{Action, Ending, Entry, Reader};

use crate::bank::{Bank, deposit, fill, setup, setup_of};
use crate::commit;

struct Diary(Vec<Probe>, Vec<String>);

impl Monitor for Diary {
    fn probes(&self) -> &[Probe] {
        &self.0
    }

    fn observe(&mut self, event: &Event) {
        self.1.push(format!("{:?} {}", event.probe(), event.site().map_or("", |site| &site.id)).trim().into());
    }

    fn summary(&mut self) -> std::io::Result<String> {
        Ok(self.1.join(", "))
    }
}

#[test]
fn each_monitor_gets_its_own_kinds_and_parts() {
    let mut setup = setup_of(
        "root n: u8[2] @ 0; set odd: 0..2; rule for i in 0..2, n[i] % 2 == 1 => i in odd;
        constraint small: for i in odd => n[i] < 99; external twice: n[1] = 2 * n[0];",
    );
    setup.policies.on_commit = Some(Policy::Repair);
    let (monitors, diary) = (&mut setup.options.monitors, |probes: &[Probe]| Diary(probes.into(), Vec::new()));
    monitors.add(diary(&[Probe::State, Probe::Begin, Probe::Write, Probe::Violation, Probe::RepairChosen, Probe::End]));
    monitors.add_for(
        diary(&[Probe::RuleFired, Probe::ConstraintEvaluated, Probe::Violation]),
        vec!["odd".into(), "small".into()],
    );
    let mut store = Store::<[u8; 2]>::new(setup, |_| Ok(())).unwrap();
    commit(&mut store, |pair| *pair.edit(|it| &it[0]) = 3).unwrap();
    assert_eq!(
        store.finish_monitors().unwrap(),
        [
            "State, Begin, Write, Violation twice, RepairChosen twice, End, State",
            "RuleFired odd#1, ConstraintEvaluated small"
        ]
    );
}

#[test]
fn blame_names_the_write_that_broke_it_and_not_the_latest() {
    let mut setup = setup();
    setup.policies.on_commit = Some(Policy::Report);
    let blame = setup.options.monitors.add(Blame::default());
    let mut store = Store::<Bank>::new(setup, fill).unwrap();
    let mut change = |work: &dyn Fn(&mut repair_runtime::Transaction<Bank>)| {
        let mut bank = store.begin().unwrap();
        work(&mut bank);
        bank.commit().unwrap();
    };
    change(&|bank| deposit(bank, 3, 5));
    let line = line!() + 2;
    change(&|bank| {
        bank.edit(|it| &it.account[7]).is_open = 4;
        deposit(bank, 8, 1);
    });
    // It lasts, and the same record is written again.
    change(&|bank| deposit(bank, 7, 1));
    // The total reads more fields than are looked into.
    change(&|bank| bank.edit(|it| &it.account[150]).balance += 1);
    *store.untracked(|it| &it.account[9].is_open) = 2;
    store.check().unwrap();

    let culprits = Vec::from_iter(blame.get().culprits.iter().map(ToString::to_string));
    let thread = std::thread::current().name().unwrap().to_owned();
    assert_eq!(culprits[0], format!("transaction 2 of thread {thread} wrote Account.is_open at {}:{line}", file!()));
    assert!(culprits[1].contains("transaction 4 "), "{culprits:?}");
    assert_eq!(culprits[2..], ["no transaction has written its bytes"]);
}

#[test]
fn coverage_counts_rows_over_all_commits() {
    let mut setup = setup_of(
        "root n: u8[3] @ 0;\nset big: 0..3;\nrule for i in 0..3, n[i] > 9 => i in big;\n\
        rule for n[0] == 77 => 0 in big;\nconstraint even: for i in big => n[i] % 2 == 0;",
    );
    let coverage = setup.options.monitors.add(Coverage::default());
    let mut store = Store::<[u8; 3]>::new(setup, |_| Ok(())).unwrap();
    (0..3).for_each(|at| commit(&mut store, |n| *n.edit(|it| &it[at]) = 10).unwrap());
    let expected = "TN:\nSF:test.dsl\nFN:3,big#1\nFN:4,big#2\nFN:5,even\nFNDA:6,big#1\nFNDA:0,big#2\nFNDA:6,even\n\
        FNF:3\nFNH:2\nDA:3,6\nDA:4,0\nDA:5,6\nLF:3\nLH:2\nend_of_record\n";
    assert_eq!(coverage.get().lcov(), expected);
}

#[test]
fn a_line_of_text_switches_monitors_on_and_a_mistake_in_it_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    for wrong in ["trace", "tracer=x", "coverage;blame"] {
        assert!(matches!(setup().monitors(&format!("trace={}, {wrong}", path("t"))), Err(Error::UnknownMonitor(_))));
    }
    let text = format!("trace={}, coverage:total+flag={},blame", path("t"), path("c"));
    let mut store =
        Store::<Bank>::open_or_create(setup().monitors(&text).unwrap(), path("bank"), Sharing::Exclusive, fill)
            .unwrap();
    let mut bank = store.begin().unwrap();
    bank.set(|it| &it.account[1].is_open, 0);
    bank.barrier();
    bank.set(|it| &it.account[1].is_open, 1);
    bank.commit().unwrap();
    store.begin().unwrap().set(|it| &it.total, 1);
    commit(&mut store, |bank| *bank.edit(|it| &it.total) = 2).unwrap_err();
    assert!(store.repair(Loss::Refuse).unwrap().is_clean());
    drop(store);

    assert!(fs::read_to_string(path("c")).unwrap().contains("FNF:2\n"));
    assert!(setup().monitors(&text).is_err_and(|error| error.to_string().contains("cannot create")));
    let (entries, end) = Reader::read(&fs::read(path("t")).unwrap());
    let [Entry::State(_), Entry::Transaction(first), Entry::Transaction(second)] = &entries[..] else {
        panic!("{entries:?}")
    };
    let write = |value: u32| Action::Write(28, value.to_le_bytes().into());
    assert_eq!(
        Vec::from_iter(first.actions.iter().map(|it| it.0.clone())),
        [write(0), Action::Flush, write(1), Action::Atomic, Action::Flush]
    );
    assert_eq!((&*first.source.file, second.number, second.ending, end), (file!(), 3, Ending::Rejected, Ok(())));
}
