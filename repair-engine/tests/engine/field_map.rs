//! Where the fields of a spec are found.

use std::ops::Range;

use repair_engine::Prepared;
use repair_engine::{FieldMap, MOST_INSTANCES, Options};
use repair_store::Slice;

use crate::harness::compile;

fn field_map(spec: &Prepared, image: &[u8], bytes: Range<u64>) -> FieldMap {
    repair_engine::inspect(spec, &Slice::new(image), &Options::default(), |model| model.field_map(bytes)).unwrap()
}

/// Each field that has instances, with their ranges of bits.
fn places(text: &str, image: &[u8]) -> Vec<String> {
    let spec = compile(text);
    let field_map = field_map(&spec, image, 0..u64::MAX);
    let present = field_map.fields.iter().filter(|(_, it)| !it.list.is_empty());
    let line = |(id, it): (_, &repair_engine::Instances)| {
        format!("{} {:?}", spec.fields[id].name, Vec::from_iter(it.list.iter().map(|it| it.bits.ranges())))
    };
    let mut lines: Vec<_> = present.map(line).collect();
    lines.sort();
    lines
}

const LIST: &str = "struct Node { next: u8, value: u8, spare: u16be }
    root first: u8 @ 0;
    set listed: Node;
    rule (Node @ first) in listed;
    rule for n in listed, n.next != 0 => (Node @ n.next) in listed;
    constraint small: for n in listed => n.value < 100;";
const NODES: [u8; 16] = [8, 0, 0, 0, 0, 1, 0, 0, 4, 2, 0, 0, 9, 9, 9, 9];

#[test]
fn records_are_found_where_the_rules_lead_with_the_fields_that_nothing_reads() {
    let expected = [
        "Node.next [[32..40], [64..72]]",
        "Node.spare [[56..64, 48..56], [88..96, 80..88]]",
        "Node.value [[40..48], [72..80]]",
        "first [[0..8]]",
    ];
    assert_eq!(places(LIST, &NODES), expected);
}

#[test]
fn a_byte_is_traced_to_its_field_in_a_damaged_image_too() {
    let (spec, mut image) = (compile(LIST), NODES);
    image[9] = 200;
    let names =
        |at| Vec::from_iter(field_map(&spec, &image, at..at + 1).at(at).iter().map(|it| &*spec.fields[it.0].name));
    assert_eq!([9, 11, 12].map(names), [vec!["Node.value"], vec!["Node.spare"], vec![]]);
}

#[test]
fn a_read_that_a_condition_leaves_out_is_no_instance() {
    let text = "root kind: u8[3] @ 0; root a: u8[3] @ 3; root b: u8[3] @ 6; root c: u8[3] @ 9;
        constraint branches: for k in 0..3 => (if kind[k] == 1 { a[k] } else { b[k] }) == 0;
        constraint lazy: for k in 0..3 => kind[k] != 2 or c[k] == 0;";
    let found = places(text, &[0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(found[..3], ["a [[32..40]]", "b [[48..56], [64..72]]", "c [[88..96]]"]);
}

#[test]
fn views_packed_values_and_byte_orders_have_their_own_bits() {
    let text = "struct Head { word: u16be, middle: bits(word, 6, 4), low: u8, high: u8 @ 4, both: join(low, high) }
        root H: Head @ 0; root packed: bits(12)[2] @ 5;
        constraint all: H.middle + H.both + sum(k in 0..2 => packed[k]) == 0;";
    let found = places(text, &[0; 8]);
    assert_eq!(found, ["Head.both [[16..24, 32..40]]", "Head.middle [[14..16, 0..2]]", "packed [[40..52], [52..64]]"]);
}

#[test]
fn walks_steps_folds_checksums_and_constants_are_followed() {
    let text = "root next: u8[4] @ 0; root name: bytes[2] @ 4; root body: bytes[2] @ 6; root start: u8 @ 8;
        fn stride(p) = u8 @ p;
        const START = start;
        set nodes = 0..4;
        walk chain(nodes) over n in nodes step next[n] until next[n] == 255;
        rule chain(0) from START;
        constraint tiled: for p in steps(q in 9..13 => q + stride(q)) => p < 13;
        constraint sums: fold(total = 0, b in name => total + b) != crc32c(1, body) + body[1];";
    let expected = [
        "body [[48..64]]",
        "name [[32..40], [40..48]]",
        "next [[8..16], [24..32]]",
        "start [[64..72]]",
        "stride [[72..80], [96..104]]",
    ];
    assert_eq!(places(text, &[0, 3, 0, 255, 0, 0, 0, 0, 1, 3, 0, 0, 1]), expected);
}

#[test]
fn instances_that_the_same_constraints_read_share_a_role() {
    let spec = compile("root v: u8[4] @ 0; constraint any: for x in v => x < 9; constraint last: v[3] == 0;");
    let field_map = field_map(&spec, &[0; 4], 0..4);
    let [a, b, c, last] = [0, 1, 2, 3].map(|at| field_map.at(at)[0].1.role);
    assert!(a == b && b == c && c != last);
}

#[test]
fn a_field_with_very_many_instances_is_thinned_unless_the_range_is_narrow() {
    let spec = compile("root v: u8[image_size()] @ 0; constraint zero: for x in v => x == 0;");
    let image = vec![0; 3 * MOST_INSTANCES];
    let all = field_map(&spec, &image, 0..u64::MAX);
    let (_, found) = all.fields.iter().find(|(_, it)| it.is_read).unwrap();
    assert!(found.is_thinned && (MOST_INSTANCES / 2..=MOST_INSTANCES).contains(&found.list.len()));
    assert!((70_000..70_010).all(|at| field_map(&spec, &image, at..at + 1).at(at).len() == 1));
}
