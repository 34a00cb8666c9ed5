//! What the fuzz targets share.

pub mod ext;
#[path = "../../repair-engine/tests/engine/generate/fat.rs"]
pub mod fat;

use repair_engine::{End, Error, Options, check, plan};
use repair_store::Slice;
use spec_lang::Spec;

/// Plans a repair, which starts with a check, and asserts what the engine promises of it.
/// Says whether the image ends consistent.
pub fn repair(spec: &Spec, mut image: Vec<u8>) -> bool {
    let options = Options::default();
    let planned = match plan(spec, &Slice::new(&image), &options) {
        Ok(planned) => planned,
        Err(Error::WrongFormat { .. } | Error::Precondition(_)) => return false,
        Err(error) => panic!("{error}"),
    };
    assert_eq!(check(spec, &Slice::new(&image), &options).unwrap(), planned.before);
    if planned.end != End::Consistent {
        assert!(planned.patch.is_empty(), "a plan that failed has a patch");
        return false;
    }
    planned.patch.apply(&mut image).unwrap();
    let second = plan(spec, &Slice::new(&image), &options).unwrap();
    assert!(second.before.is_clean(), "a consistent plan leaves {:?}", second.before);
    assert!(second.patch.is_empty(), "a second plan writes");
    true
}
