//! What must hold of a fix, whatever the image.

use repair_api::{Access, End, EngineError, Error, Grade, Image, Loss, Options, Spec, approve};

use crate::{Scratch, feedback};

/// Checks a file of these bytes, fixes it twice and undoes that. Says whether it could be made consistent.
pub fn fix(spec: &Spec, original: &[u8]) -> bool {
    let (scratch, options) = (Scratch::new(original), Options::default());
    let mut image = Image::open_with(&scratch.image, Access::Write, scratch.settings.clone()).unwrap();
    let fix = match image.plan(spec, &options) {
        Ok(fix) => fix,
        Err(Error::Empty | Error::Engine(EngineError::WrongFormat { .. } | EngineError::Precondition(_))) => {
            assert!(spec.check(original).is_err(), "only the check gives a verdict");
            return false;
        }
        Err(error) => panic!("{error}"),
    };
    let plan = fix.plan().clone();
    feedback::note(&plan);
    assert_eq!(spec.check(original).unwrap(), plan.before, "the check and the fix disagree");
    if plan.end != End::Consistent {
        assert!(plan.patch.is_empty(), "a plan that failed has a patch");
        assert!(fix.apply(Loss::Allow).is_err() && scratch.holds(original), "a plan that failed is written");
        return false;
    }
    assert_eq!(approve(&plan, Loss::Refuse).is_err(), plan.grade() == Grade::Discard, "consent");
    if fix.apply(Loss::Allow).unwrap().is_none() {
        assert!(plan.before.is_clean(), "nothing is written for {:?}", plan.before);
        return true;
    }

    let mut expected = original.to_vec();
    plan.patch.apply_to_vec(&mut expected).unwrap();
    assert!(scratch.holds(&expected), "what is written is not the plan");
    let second = image.plan(spec, &options).unwrap();
    assert!(second.plan().before.is_clean(), "a consistent plan leaves {:?}", second.plan().before);
    assert_eq!(second.apply(Loss::Allow).unwrap(), None, "a second fix writes");
    image.undo().unwrap();
    assert!(scratch.holds(original), "undo does not give back the original");
    true
}
