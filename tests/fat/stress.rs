//! The spec under `repair stress`.

use crate::volume::Volume;

#[test]
fn no_damage_to_one_number_costs_a_file() {
    let fields = "Boot,Extension,FAT,table,Slot.attributes,Slot.case,Slot.first,Slot.size";
    let text = Volume::of_width(12).expect(0, &["stress", "--samples", "2", "--field", fields]);
    assert!(text.contains(" exact"), "{text}");
}
