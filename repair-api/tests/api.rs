//! What the manual's examples leave out.

use std::fs;

use repair_api::{Access, Error, Image, Loss, Options, Regions, Settings, Spec, apply};

const BROKEN: &[u8] = include_bytes!("../../examples/filesystem/broken.img");
const CLASSIC: &str = include_str!("../../examples/filesystem/filesystem.dsl");

#[test]
fn a_loss_needs_consent_on_every_path() {
    let (spec, folder) = (Spec::compile("classic", CLASSIC).unwrap(), tempfile::tempdir().unwrap());
    let mut bytes = BROKEN.to_vec();
    assert!(matches!(apply(&spec.plan(BROKEN).unwrap(), &mut bytes, Loss::Refuse), Err(Error::WouldLose)));
    assert_eq!(bytes, BROKEN);

    let path = folder.path().join("disk.img");
    fs::write(&path, BROKEN).unwrap();
    let settings = Settings { state_folder: None, ..Settings::default() };
    let mut image = Image::open_with(&path, Access::Write, settings).unwrap();
    let fix = image.plan(&spec, &Options::default()).unwrap();
    assert!(matches!(fix.write_copy(folder.path().join("copy"), Loss::Refuse), Err(Error::WouldLose)));
    assert!(matches!(fix.apply(Loss::Refuse), Err(Error::WouldLose)));
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (BROKEN.to_vec(), 1));
}

#[test]
fn a_plan_that_does_not_end_consistent_is_never_applied() {
    let spec = Spec::compile("refuses", "root A: u8 @ 0; constraint one: A == 1 else refuse;").unwrap();
    assert!(matches!(apply(&spec.plan(&[0]).unwrap(), &mut [0], Loss::Allow), Err(Error::NotRepairable)));
}

#[test]
fn imports_are_relative_to_the_importing_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    write("inner/main.dsl", "import \"../shared.dsl\"; root A: u8 @ 0; external A = WANTED;");
    write("shared.dsl", "import \"inner/value.dsl\";");
    write("inner/value.dsl", "const WANTED = 7;");
    let spec = Spec::load(folder.path().join("inner/main.dsl")).unwrap();
    assert_eq!([[7], [8]].map(|bytes| spec.check(&bytes).unwrap().is_clean()), [true, false]);
    assert!(matches!(Spec::compile("text", "import \"shared.dsl\";"), Err(Error::Compile(_))));
}

#[test]
fn a_spec_reads_several_regions() {
    let spec = Spec::compile("far", "root A: u8 @ 16; root B: u8 @ 0x7000000000; constraint same: A == B;").unwrap();
    let is_clean = |far: &[u8]| {
        let memory = Regions::new([(16, &[5][..]), (0x70_0000_0000, far)]).unwrap();
        spec.check_memory(&memory, &Options::default()).unwrap().is_clean()
    };
    assert!(is_clean(&[5]) && !is_clean(&[6]));
}

#[test]
fn a_cancelled_run_says_so() {
    let (spec, options) = (Spec::compile("classic", CLASSIC).unwrap(), Options::default());
    options.control.cancel.store(true, std::sync::atomic::Ordering::Relaxed);
    assert!(matches!(spec.plan_memory(&repair_api::Slice::new(BROKEN), &options), Err(Error::Cancelled)));
}

#[test]
fn a_file_grows_and_shrinks_and_a_slice_refuses_to() {
    let text = "root n: u8 @ 0; constraint sized: image_size() == 100 * n mend \"resize it\" { resize(100 * n); };";
    let (spec, folder) = (Spec::compile("sized", text).unwrap(), tempfile::tempdir().unwrap());
    for hundreds in [1, 200] {
        let (mut bytes, path) = (vec![hundreds; 5000], folder.path().join("file"));
        let error = apply(&spec.plan(&bytes).unwrap(), &mut bytes, Loss::Allow).unwrap_err();
        assert!(error.to_string().ends_with("a slice cannot grow or shrink"), "{error}");

        fs::write(&path, &bytes).unwrap();
        let settings = Settings { state_folder: None, ..Settings::default() };
        let mut image = Image::open_with(&path, Access::Write, settings).unwrap();
        // What is cut off is not blank.
        let loss = if hundreds == 1 { Loss::Allow } else { Loss::Refuse };
        image.plan(&spec, &Options::default()).unwrap().apply(loss).unwrap();
        assert_eq!(fs::read(&path).unwrap().len(), 100 * usize::from(hundreds));
        image.undo().unwrap();
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}
