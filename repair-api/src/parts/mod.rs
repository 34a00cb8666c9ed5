//! Images that contain others, such as a disk and its partitions. Each part is detected, and checked or planned by
//! itself; the results are then joined, so that a caller who knows nothing of parts is told of all the damage.

mod join;

use std::ops::Range;

use repair_store::{Overlay, Section};

use self::join::Placed;
use crate::{End, EngineError, Error, Grade, Memory, Message, Options, Part, PartState, Plan, Report, Spec};

/// Checks the container, or the one in `bytes`, and then its parts.
pub(crate) fn check(spec: &Spec, memory: &dyn Memory, bytes: Bounds, options: &Options) -> Result<Report, Error> {
    spec.require_options(options)?;
    let mut report = inside(memory, bytes, |memory| spec.check_alone(memory, options))?.placed(bytes, None);
    let parts = std::mem::take(&mut report.parts);
    let end = bytes.or(memory.regions().last()).map_or(0, |it| it.end);
    for mut part in parts.iter().cloned() {
        // Of a part that was cut, what is left shows which files that cost.
        let stated = part.bytes.clone();
        part.bytes.end = if stated.contains(&end) && stated.start < end { end } else { stated.end };
        let found = look_into(memory, bytes, &parts, &mut part, |spec, section| spec.check_alone(section, options))?;
        part.bytes = stated;
        let found = found.map(|found| found.placed(Some(&part.bytes), Some(&part.name)));
        join::add_part(&mut report, part, found);
    }
    Ok(report)
}

/// The plan for a container, and what `work` gives for each part, where that plan puts it.
pub(crate) fn each<T>(
    spec: &Spec,
    memory: &dyn Memory,
    bytes: Bounds,
    options: &Options,
    work: impl Fn(&Spec, &dyn Memory) -> Result<T, Error>,
) -> Result<(Plan, Vec<Found<T>>), Error> {
    let mut repaired = Overlay::new(memory);
    let container = inside(memory, bytes, |memory| spec.plan_alone(memory, options))?.placed(bytes, None);
    repaired.apply(&container.patch).map_err(EngineError::Read)?;
    let parts = inside(&repaired, bytes, |memory| spec.check_alone(memory, options))?.placed(bytes, None).parts;
    let look = |mut part: Part| look_into(memory, bytes, &parts, &mut part, &work).map(|found| (part, found));
    Ok((container, parts.iter().cloned().map(look).collect::<Result<_, _>>()?))
}

pub(crate) type Found<T> = (Part, Option<T>);

/// The bytes that were chosen, or `None` for all.
pub(crate) type Bounds<'a> = Option<&'a Range<u64>>;

pub(crate) fn inside<T>(
    memory: &dyn Memory,
    bytes: Bounds,
    work: impl FnOnce(&dyn Memory) -> Result<T, Error>,
) -> Result<T, Error> {
    match bytes {
        None => work(memory),
        Some(bytes) => work(&Section::new(memory, bytes.clone()).ok_or(Error::Empty)?),
    }
}

/// The bytes of a part, or why they cannot be taken for its own.
pub(crate) fn section<'a>(
    memory: &'a dyn Memory,
    bytes: Bounds,
    parts: &[Part],
    part: &Part,
) -> Result<Section<'a>, Message> {
    let mut meeting = parts.iter().filter(|it| it.bytes.start < part.bytes.end && part.bytes.start < it.bytes.end);
    let is_shared = meeting.clone().nth(1).is_some();
    let section = Section::new(memory, part.bytes.clone()).filter(|_| bytes.is_none_or(|it| part.bytes.end <= it.end));
    match section {
        None => Err("it does not lie inside the image".to_owned().into()),
        Some(_) if is_shared => {
            let other = meeting.find(|it| it.number != part.number).unwrap_or(part);
            Err(Message([b"it overlaps ", &other.name.0[..]].concat()))
        }
        Some(section) => Ok(section),
    }
}

/// Does `work` on a part, or else says in its state why not. Fails only if the whole image is affected.
fn look_into<T>(
    memory: &dyn Memory,
    bytes: Bounds,
    parts: &[Part],
    part: &mut Part,
    work: impl FnOnce(&Spec, &dyn Memory) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    let reason = |error| match error {
        Error::Cancelled | Error::Engine(EngineError::Read(_) | EngineError::Deadline) => Err(error),
        Error::Engine(EngineError::Precondition(message)) => Ok(message),
        other => Ok(other.to_string().into()),
    };
    part.state = match section(memory, bytes, parts, part).map(|it| (Spec::detect_part(&it), it)) {
        Err(why) => PartState::Skipped(why),
        Ok((Err(Error::UnknownFormat), section)) if !section.unreadable().is_empty() => {
            PartState::Skipped("some of it cannot be read, and the rest shows no known format".to_owned().into())
        }
        Ok((Err(error), _)) => PartState::Skipped(reason(error)?),
        Ok((Ok(spec), _)) if !spec.typed().parts.is_empty() => {
            PartState::Skipped("it has parts of its own, and must be chosen by itself".to_owned().into())
        }
        Ok((Ok(spec), section)) => {
            part.spec = Some(spec.name().into());
            match work(&spec, &section) {
                Ok(found) => return Ok(Some(found)),
                Err(error) => PartState::Failed(reason(error)?),
            }
        }
    };
    Ok(None)
}

/// The plans for a container and for each of its parts, with addresses in the whole image.
#[derive(Clone)]
pub(crate) struct Plans {
    container: Plan,
    parts: Vec<(Part, Option<Plan>)>,
    /// Whether the parts lie elsewhere once the container is repaired.
    moves_parts: bool,
    /// The numbers of the parts that the container's repair cuts short. It stands or falls with their own repairs.
    shortened: Vec<i64>,
}

impl Plans {
    /// Plans the container, and then each part where the repaired container puts it.
    pub fn new(spec: &Spec, memory: &dyn Memory, bytes: Bounds, options: &Options) -> Result<Self, Error> {
        spec.require_options(options)?;
        // What follows a part is not its to grow into, or to cut off.
        let enclosed = &Options { may_resize: false, ..options.clone() };
        let outer = if bytes.is_some() { enclosed } else { options };
        let mut container = inside(memory, bytes, |memory| spec.plan_alone(memory, outer))?.placed(bytes, None);
        if spec.typed().parts.is_empty() {
            return Ok(Self { container, parts: Vec::new(), moves_parts: false, shortened: Vec::new() });
        }
        let mut repaired = Overlay::new(memory);
        repaired.apply(&container.patch).map_err(EngineError::Read)?;
        let verdict = |memory: &dyn Memory| inside(memory, bytes, |memory| spec.check_alone(memory, options));
        let expected =
            if container.patch.is_empty() { container.before.clone() } else { verdict(&repaired)?.placed(bytes, None) };
        let mut parts = Vec::new();
        for mut part in expected.parts.iter().cloned() {
            let found = look_into(memory, bytes, &expected.parts, &mut part, |spec, it| spec.plan_alone(it, enclosed))?;
            let mut plan = found.map(|plan| plan.placed(Some(&part.bytes), Some(&part.name)));
            if let Some(plan) = plan.as_mut().filter(|plan| !plan.patch.is_empty()) {
                // The container may have bytes of its own in there, or a checksum over them.
                let mut both = repaired.fork();
                both.apply(&plan.patch).map_err(EngineError::Read)?;
                let is_undisturbed = match verdict(&both) {
                    Err(Error::Engine(error)) if error.is_about_the_bytes() => false,
                    after => after?.placed(bytes, None) == expected,
                };
                let mut written = container.patch.edits.iter().map(|edit| &edit.range);
                if !is_undisturbed || written.any(|it| it.start < part.bytes.end && part.bytes.start < it.end) {
                    join::give_up(plan, End::Stuck);
                }
            }
            parts.push((part, plan));
        }
        let given = std::mem::take(&mut container.before.parts);
        let is_shortened =
            |part: &Part| given.iter().any(|it| it.bytes.start == part.bytes.start && it.bytes.end > part.bytes.end);
        let shortened = expected.parts.iter().filter(|it| is_shortened(it)).map(|it| it.number).collect();
        let mut plans = Self { container, parts, moves_parts: given != expected.parts, shortened };
        let does_not_fit = |(part, plan): &(Part, Option<Plan>)| {
            let fails = plan.as_ref().is_none_or(|it| it.end != End::Consistent && it.patch.is_empty());
            part.spec.is_some() && fails && plans.shortened.contains(&part.number)
        };
        if plans.container.grade() != Grade::Discard && plans.parts.iter().any(does_not_fit) {
            join::give_up(&mut plans.container, End::Stuck);
        }
        Ok(plans)
    }

    pub fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Gives up the repairs that discard data, unless others depend on them.
    pub fn spare(&mut self) {
        let loses = |plan: &Plan| !plan.patch.is_empty() && plan.grade() == Grade::Discard;
        if self
            .parts
            .iter()
            .any(|(part, plan)| self.shortened.contains(&part.number) && plan.as_ref().is_some_and(loses))
        {
            return;
        }
        if loses(&self.container) && !self.moves_parts {
            join::give_up(&mut self.container, End::Refused);
        }
        for (part, plan) in &mut self.parts {
            if let Some(plan) = plan.as_mut().filter(|plan| loses(plan)) {
                join::give_up(plan, End::Refused);
                part.state = PartState::NeedsConsent;
            }
        }
    }

    /// One plan, which ends consistent only if all do. Its changes and its patch are those of the ones that do.
    pub fn join(self) -> Plan {
        let Self { container: mut whole, parts, .. } = self;
        if !parts.is_empty() {
            join::forget_unwritten(&mut whole);
        }
        for (part, plan) in parts {
            join::add_plan(&mut whole, part, plan);
        }
        whole.patch.edits.sort_by_key(|edit| edit.range.start);
        whole
    }
}
