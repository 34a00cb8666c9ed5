//! What must hold of a fix, whatever the image.

use repair_api::{Access, End, EngineError, Error, Grade, Image, Loss, Options, Spec};

use crate::{Scratch, feedback};

/// Checks a file of these bytes, fixes it twice and undoes that. Says whether it could be made consistent.
pub fn fix(spec: &Spec, original: &[u8]) -> bool {
    let (scratch, options) = (Scratch::new(original), Options::default());
    let mut image = Image::open_with(&scratch.image, Access::Write, scratch.settings.clone()).unwrap();
    let mut fix = match image.plan(spec, &options) {
        Ok(fix) => fix,
        Err(
            Error::Empty
            | Error::Engine(EngineError::WrongFormat { .. } | EngineError::Precondition(_) | EngineError::Budget(_)),
        ) => {
            assert!(spec.check(original).is_err(), "only the check gives a verdict");
            return false;
        }
        Err(error) => panic!("{error}"),
    };
    fix.leave_out(Loss::Allow);
    let plan = fix.plan().clone();
    feedback::note(&plan);
    let (checked, mut before) = (spec.check(original).unwrap(), plan.before.clone());
    // A fix also looks into the parts that only the repaired table lists.
    if let ([], [first, ..]) = (&*checked.parts, &*plan.before.parts) {
        before.findings.truncate(first.findings.start);
        before.parts.clear();
    }
    assert_eq!(checked, before, "the check and the fix disagree");
    let is_finished = plan.end == End::Consistent;
    if !is_finished && plan.patch.is_empty() {
        assert!(fix.apply(Loss::Allow).is_err() && scratch.holds(original), "a plan that failed is written");
        return false;
    }
    let may_be_partial = !plan.advice.is_empty() || !plan.before.parts.is_empty();
    assert!(is_finished || may_be_partial, "a plan that failed has a patch");
    assert_eq!(fix.approve(Loss::Refuse).is_err(), plan.grade() == Grade::Discard, "consent");
    if fix.apply(Loss::Allow).unwrap().is_none() {
        assert!(!plan.before.has_violations(), "nothing is written for {:?}", plan.before);
        return true;
    }

    let mut expected = original.to_vec();
    plan.patch.apply_to_vec(&mut expected).unwrap();
    assert!(scratch.holds(&expected), "what is written is not the plan");
    let left = spec.check(&expected).unwrap();
    match &plan.end {
        End::Consistent => assert!(!left.has_violations(), "a consistent plan leaves {left:?}"),
        _ => assert!(
            !left.has_violations() || !left.advice.is_empty() || !left.parts.is_empty(),
            "a plan leaves more than work for a person: {left:?}"
        ),
    }
    let second = image.plan(spec, &options).unwrap();
    assert!(second.plan().patch.is_empty(), "a second fix writes: {:?}", second.plan().changes);
    image.undo().unwrap();
    assert!(scratch.holds(original), "undo does not give back the original");
    is_finished
}
