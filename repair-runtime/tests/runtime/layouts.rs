//! A spec and a type must agree.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use repair_runtime::{Arena, Error, Field, Layout, Parameter, Ptr, Shape, State, Store, Struct};
use zerocopy::byteorder::big_endian::U16;
use zerocopy::{FromBytes, Immutable, KnownLayout};

use crate::bank::setup_of;

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Inner {
    port: U16,
    delta: i16,
}

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Outer {
    r#type: u8,
    inner: [Inner; 3],
    link: Ptr<Inner>,
    weight: f64,
    name: [u8; 8],
}

const RIGHT: &str = "
    struct Inner { port: u16be, delta: i16le }
    struct Outer { type: u8, _gap: u8, inner: Inner[3], link: ptr(Inner) @ 16, weight: u64le, name: bytes[8] }
    root O: Outer @ 0;
    constraint any: O.type < 9;";

fn complaint(text: &str) -> Option<String> {
    match Store::<Outer>::from_bytes(setup_of(text), &[0; 40]) {
        Ok(_) => None,
        Err(Error::Layout(mismatch)) => Some(format!("{}: {}", mismatch.place, mismatch.problem)),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn every_difference_is_named() {
    assert_eq!(complaint(RIGHT), None);
    for (old, new, expected) in [
        ("_gap: u8,", "", "Outer.inner: the offset is 1 in the spec, and 2 in the program"),
        ("_gap", "gap", "Outer.gap: the program has no such field"),
        ("u16be", "u16le", "Inner.port: it is u16le in the spec, and u16be in the program"),
        ("i16le", "u16le", "Inner.delta: it is u16le in the spec, and i16le in the program"),
        ("i16le", "i8", "Inner.delta: it is i8 in the spec, and i16le in the program"),
        ("Inner[3]", "Inner[2]", "Outer.inner: the length is 2 in the spec, and 3 in the program"),
        ("Inner[3]", "Inner[image_size() / 20]", "Outer.inner: the length is 2 in the spec, and 3 in the program"),
        ("Inner[3]", "Inner", "Outer.inner: it is a struct in the spec, and an array in the program"),
        ("ptr(Inner)", "ptr(Outer)", "Outer.link: it is ptr(Outer) in the spec, and ptr(Inner) in the program"),
        ("weight: u64le", "weight: u32le", "Outer.weight: the size is 4 in the spec, and 8 in the program"),
        (", name: bytes[8]", "", "Outer: the size is 32 in the spec, and 40 in the program"),
        ("Outer @ 0", "Outer @ 8", "O: the offset is 8 in the spec, and 0 in the program"),
    ] {
        assert_eq!(complaint(&RIGHT.replace(old, new)).as_deref(), Some(expected));
    }
}

#[test]
fn a_spec_may_leave_fields_out_or_give_them_as_roots() {
    assert_eq!(complaint("struct S size 40 { link: u64le @ 16 } root O: S @ 0; constraint any: O.link == 0;"), None);
    let roots = "root type: u8 @ 0; root name: bytes[8] @ 32; constraint any: type == name[0];";
    assert_eq!(complaint(roots), None);
    assert!(complaint(&roots.replace("32", "24")).unwrap().starts_with("name: the offset"));
}

#[test]
fn nothing_is_read_before_a_mismatch_is_found() {
    static WAS_READ: AtomicBool = AtomicBool::new(false);
    let text = format!("{RIGHT} extern fn spy(n): int; const SEEN = spy(O.type); constraint seen: SEEN == 0;");
    let setup = setup_of(&text.replace("Inner[3]", "Inner[image_size() / 20]"));
    let setup = setup.number_function("spy", |byte| WAS_READ.fetch_or(byte != 0, Relaxed).into());
    assert!(matches!(Store::<Outer>::from_bytes(setup, &[7; 40]), Err(Error::Layout(_))));
    assert!(!WAS_READ.load(Relaxed));
}

#[test]
fn the_number_of_bytes_must_fit_the_type() {
    for len in [0, 39, 41] {
        assert!(matches!(Store::<Outer>::from_bytes(setup_of(RIGHT), &vec![0; len]), Err(Error::Layout(_))));
    }
}

#[derive(Layout, FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Open {
    count: u64,
    flag: u8,
    items: [u16],
}

#[test]
fn a_root_that_ends_in_a_slice_can_be_resized() {
    let text = "struct Open { count: u64le, flag: u8, items: u16le[(image_size() - 10) / 2] @ 10 }
        root O: Open @ 0; constraint counted: O.count == sum(n in O.items => n);";
    let mut store = Store::<Open>::new(setup_of(text), |_| Ok(())).unwrap();
    let mut open = store.begin().unwrap();
    assert!(open.resize(10).is_err());
    open.resize(8192).unwrap();
    open.set(|it| &it.items[4000], 5);
    open.set(|it| &it.count, 5);
    open.commit().unwrap();

    let mut open = store.begin().unwrap();
    open.resize(16).unwrap();
    open.resize(8192).unwrap();
    assert_eq!(open.items[4000], 0);
    assert!(open.commit().is_err());
    assert_eq!((store.items.len(), store.items[4000]), (4091, 5));
}

#[test]
fn a_table_of_offsets_is_enough() {
    let open = |offset| {
        let field = |name: &str, offset| Field { name: name.into(), offset, shape: Shape::Opaque(2) };
        let mut setup = setup_of(RIGHT);
        setup.structs.push(Struct {
            name: "Inner".into(),
            size: 4,
            fields: vec![field("port", 0), field("delta", offset)],
        });
        State::new(setup, Arena::zeroed(40).unwrap()).is_ok()
    };
    assert!(open(2) && !open(1));
}

#[test]
fn a_function_must_be_supplied_with_the_right_parameters() {
    let text = "extern fn sum8(b: bytes): int; root b: bytes[3] @ 0; constraint summed: sum8(b[0..2]) == b[2];";
    let open = |setup| Store::<[u8; 3]>::from_bytes(setup, &[1, 2, 3]).map(drop).map_err(|error| error.to_string());
    assert!(open(setup_of(text)).unwrap_err().contains("needs the function `sum8`"));
    let wrong = setup_of(text).function("sum8", &[Parameter::Number], |_| 0);
    assert!(open(wrong).unwrap_err().contains("`sum8` takes other parameters"));
    assert_eq!(
        open(setup_of(text).bytes_function("sum8", |bytes| bytes.iter().map(|&it| u64::from(it)).sum())),
        Ok(())
    );
}
