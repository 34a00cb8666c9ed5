//! Runs the real check and the real planner on the images that the solver finds.

use repair_api::{End, Error, Report, Severity, Slice};
use repair_engine::smt::Truth;
use spec_lang::typed::ConstraintId;

use super::solver::{Answer, is_true};
use super::{Images, Kind, Prover, Verdict};

/// How many sets of constraints that can fail together are tried, and how many random variants of each image.
const MOST_KINDS: usize = 64;
const VARIANTS: usize = 16;

impl Prover<'_> {
    /// What a fix leaves, if it fails. `None` if the host's functions are missing.
    pub(super) fn fix_fails_on(&mut self, image: Vec<u8>) -> Option<Option<Report>> {
        let is_draft = |name: &str| self.spec.typed().constraints.iter().any(|(_, it)| it.is_draft && it.name == name);
        match self.spec.plan_memory(&Slice::new(&image), self.options).map(|plan| plan.end) {
            Err(Error::Engine(repair_api::EngineError::MissingFunction(_))) => None,
            Ok(End::Stuck(left) | End::TooManyRounds(left))
                if !left.findings.iter().any(|it| is_draft(&it.constraint)) =>
            {
                self.proof.unrepairable.get_or_insert(image);
                Some(Some(left))
            }
            // An image that gets no verdict, or that the spec forbids to repair, is no hole.
            _ => Some(None),
        }
    }

    /// Whether a check finds other errors in an image than the solver does. No claim stands then.
    pub(super) fn disagrees(&mut self, image: &[u8], violated: &[ConstraintId]) -> bool {
        let spec = self.spec.typed();
        let expected = violated.iter().map(|&id| &spec.constraints[id]).filter(|it| it.severity > Severity::Note);
        let disagrees = match self.spec.check_memory(&Slice::new(image), self.options) {
            Err(Error::Engine(repair_api::EngineError::MissingFunction(_)) | Error::Cancelled) => false,
            Err(_) => true,
            Ok(report) => {
                let found =
                    report.findings.iter().filter(|it| it.severity > Severity::Note && it.constraint != "readable");
                found.map(|it| &it.constraint).ne(expected.map(|it| &it.name))
            }
        };
        if disagrees {
            let message = "the solver and the checker disagree about an image, which is a fault in `repair`";
            self.claim(Kind::Repairable, Verdict::Undecided, message.into(), []);
        }
        disagrees
    }

    /// The planner is a search, which the solver knows nothing of. So it is run on an image for each constraint and
    /// for each set of them that can fail together, and on random variants of those. Returns how many it was.
    pub(super) fn try_each_kind_of_damage(&mut self, images: &Images) -> usize {
        let verdicts = Vec::from_iter(images.constraints.iter().map(|it| &it.holds).chain([&images.world.readable]));
        let (mut untried, mut random, mut tried) = (images.are_to_repair(), fastrand::Rng::with_seed(1), 0);
        let each_alone = verdicts.iter().map(|&holds| Some(!holds));
        for wanted in each_alone.chain(std::iter::repeat_n(None, MOST_KINDS)) {
            let model = match self.solver.ask([&untried].into_iter().chain(&wanted)) {
                Answer::Possible(model) => model,
                Answer::Unknown if wanted.is_some() => {
                    self.gave_up(Kind::Repairable, "`fix` repairs a violation of each constraint", []);
                    break;
                }
                Answer::Impossible if wanted.is_some() => continue,
                _ => break,
            };
            let differs = verdicts.iter().map(|&holds| if is_true(&model, holds) { !holds } else { holds.clone() });
            untried = &untried & &Truth::any(differs);
            let violated =
                Vec::from_iter(images.constraints.iter().filter(|it| !is_true(&model, &it.holds)).map(|it| it.id));
            let image = images.world.memory.in_model(&model);
            if self.disagrees(&image, &violated) {
                break;
            }
            for variant in 0..=VARIANTS {
                let mut image = image.clone();
                for _ in 0..variant.min(1) + variant / 4 {
                    let at = random.usize(..image.len());
                    image[at] = if random.bool() { random.u8(..) } else { random.u8(..8) };
                }
                match self.refute_by(image) {
                    Some(false) => tried += 1,
                    Some(true) => return tried,
                    None => {
                        let message = "whether `fix` finds the repairs: it cannot be run without the host's functions";
                        self.claim(Kind::Repairable, Verdict::Undecided, message.into(), []);
                        return tried;
                    }
                }
            }
        }
        tried
    }

    /// Like [`Self::fix_fails_on`], and says so unless an image has been found before.
    pub(super) fn refute_by(&mut self, image: Vec<u8>) -> Option<bool> {
        let is_first = self.proof.unrepairable.is_none();
        let left = self.fix_fails_on(image)?;
        if let Some(left) = left.as_ref().filter(|_| is_first) {
            let first = left.findings.iter().find(|it| it.severity > Severity::Note).map_or("", |it| &it.constraint);
            let about = self.spec.typed().constraints.iter().find(|(_, it)| it.name == first).map(|(id, _)| id);
            self.claim(
                Kind::Repairable,
                Verdict::Refuted,
                format!("`fix` leaves `{first}` violated on some images"),
                about,
            );
        }
        Some(left.is_some())
    }
}
