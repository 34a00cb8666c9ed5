//! The states that an input holds: an image is one, and a trace has one before and one after each commit.

use std::collections::{BTreeMap, HashMap, HashSet};

use repair_api::{Memory, Slice};
use repair_store::trace::{self, Event, MAGIC};

use super::Cause;

/// How many commits of a trace are looked at: as many as make so many bytes of states, within limits.
const BYTES: usize = 32 << 20;
const COMMITS: (usize, usize) = (2, 256);
/// A trace may not claim a state that is larger than itself by more than this.
const MOST_GROWTH: u64 = 1 << 30;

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
    let bytes = read(input.held() as usize)?;
    let events = trace::events(&bytes)?;
    let Some(Event::State(first)) = events.first() else { return Err(Cause::Incoherent) };
    let (mut chosen, mut state, mut moment) = (choose(&events, first.len()), first.to_vec(), Moment::default());
    visit(&Slice::new(&state), &opening)?;
    let mut step = None;
    for (index, event) in events.iter().enumerate() {
        match *event {
            Event::State(bytes) => state = bytes.to_vec(),
            Event::Begin => {
                step = chosen.remove(&index);
                step.iter().try_for_each(|_| visit(&Slice::new(&state), &moment))?;
            }
            Event::Pass { operation, address } => {
                _ = moment.passed.entry(operation.into()).or_default().insert(address)
            }
            Event::Resize(len) if len > input.held() + MOST_GROWTH => return Err(Cause::Incoherent),
            Event::Resize(len) => state.resize(len as usize, 0),
            Event::Write { address, bytes } => {
                let place = state.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
                place.ok_or(Cause::Incoherent)?.copy_from_slice(bytes);
            }
            Event::Commit if step.is_some() => {
                visit(&Slice::new(&state), &Moment { step: step.take(), ..moment.clone() })?
            }
            Event::Commit => {}
        }
    }
    Ok(())
}

/// Commits by where they begin, with their operations: equally many of each kind, evenly spread.
fn choose(events: &[Event], size: usize) -> HashMap<usize, String> {
    let mut kinds = BTreeMap::<String, Vec<usize>>::new();
    for begin in (0..events.len()).filter(|&index| events[index] == Event::Begin) {
        let inside = events[begin + 1..].iter().take_while(|event| !matches!(event, Event::Commit | Event::Begin));
        let mut names = Vec::from_iter(
            inside.filter_map(|it| if let Event::Pass { operation, .. } = it { Some(*operation) } else { None }),
        );
        names.sort_unstable();
        names.dedup();
        kinds.entry(if names.is_empty() { "commit".into() } else { names.join(", ") }).or_default().push(begin);
    }
    let most = (BYTES / size.max(1)).clamp(COMMITS.0, COMMITS.1);
    let share = (most / kinds.len().max(1)).max(1);
    let spread = |(name, begins): (String, Vec<usize>)| {
        let step = begins.len().div_ceil(share);
        begins.into_iter().rev().step_by(step).map(move |begin| (begin, name.clone()))
    };
    kinds.into_iter().take(COMMITS.1).flat_map(spread).collect()
}
