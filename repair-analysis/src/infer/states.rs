//! The states that an input holds: an image is one, and a trace has one before and one after each commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use repair_api::{Memory, Slice};
use repair_store::trace::{Action, Ending, Entry, MAGIC, Reader, TraceError, Transaction};

use super::Cause;

/// How many commits of a trace are looked at: as many as make so many bytes of states, within limits.
const BYTES: usize = 32 << 20;
const COMMITS: (usize, usize) = (2, 256);

/// What a trace says of a state.
#[derive(Clone, Default)]
pub struct Moment {
    /// Whether it is the first state of its input.
    pub is_first: bool,
    /// For each operation, the addresses of the objects that have been passed to it so far.
    pub passed: BTreeMap<String, HashSet<u64>>,
    /// The operations of the commit that leads to this state from the one before, if that is how it came about.
    pub step: Option<String>,
}

pub fn for_each_state(
    input: &dyn Memory,
    visit: &mut dyn FnMut(&dyn Memory, &Moment) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let read = |len| {
        let mut bytes = vec![0; len];
        input.read(0, &mut bytes).map(|()| bytes).map_err(repair_engine::Error::Read)
    };
    let opening = Moment { is_first: true, ..Moment::default() };
    if read(MAGIC.len())? != MAGIC {
        return visit(input, &opening);
    }
    let (entries, end) = Reader::read(&read(input.held() as usize)?);
    // Any commits will do, so those that a trace lacks at its end are no loss.
    end.or_else(|error| if error == TraceError::Unfinished { Ok(()) } else { Err(error) })?;
    let (mut chosen, mut state, mut moment) = (HashMap::new(), Vec::new(), Moment::default());
    for (index, entry) in entries.iter().enumerate() {
        match entry {
            Entry::State(bytes) if index == 0 => {
                (chosen, state) = (choose(&entries, bytes.len()), bytes.clone());
                visit(&Slice::new(&state), &opening)?;
            }
            Entry::State(bytes) => state.clone_from(bytes),
            Entry::Transaction(transaction) if transaction.ending == Ending::Rejected => {}
            Entry::Transaction(transaction) => {
                let step = chosen.remove(&index);
                step.iter().try_for_each(|_| visit(&Slice::new(&state), &moment))?;
                transaction.apply(&mut state);
                for (operation, address) in passes(transaction) {
                    moment.passed.entry(operation.into()).or_default().insert(address);
                }
                if step.is_some() {
                    visit(&Slice::new(&state), &Moment { step, ..moment.clone() })?;
                }
            }
        }
    }
    Ok(())
}

fn passes(transaction: &Transaction) -> impl Iterator<Item = (&str, u64)> {
    transaction
        .actions
        .iter()
        .filter_map(|(it, _)| if let Action::Pass(name, at) = it { Some((&**name, *at)) } else { None })
}

/// Commits by their place, with their operations: equally many of each kind, evenly spread.
fn choose(entries: &[Entry], size: usize) -> HashMap<usize, String> {
    let mut kinds = BTreeMap::<String, Vec<usize>>::new();
    for (index, entry) in entries.iter().enumerate() {
        let Entry::Transaction(transaction @ Transaction { ending: Ending::Kept, .. }) = entry else { continue };
        let names = Vec::from_iter(BTreeSet::from_iter(passes(transaction).map(|(name, _)| name)));
        kinds.entry(if names.is_empty() { "commit".into() } else { names.join(", ") }).or_default().push(index);
    }
    let most = (BYTES / size.max(1)).clamp(COMMITS.0, COMMITS.1);
    let share = (most / kinds.len().max(1)).max(1);
    let spread = |(name, begins): (String, Vec<usize>)| {
        let step = begins.len().div_ceil(share);
        begins.into_iter().rev().step_by(step).map(move |begin| (begin, name.clone()))
    };
    kinds.into_iter().take(COMMITS.1).flat_map(spread).collect()
}
