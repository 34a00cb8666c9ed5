// The volume label. Readers take it from the root directory, and the boot sector repeats it.

const NO_LABEL = "NO NAME    ";

set volume_labels: Slot;
rule for e in entries, e.is_volume => e in volume_labels;

// Writers allow more in a label than in a name, and some pad it with zeros.
fn is_label_at(name: bytes, i) = name[i] >= ' ' or i == 0 and name[0] == 5 or all(k in i..11 => name[k] == 0);
fn is_label(name: bytes) = all(i in 0..11 => is_label_at(name, i));

constraint label_name "the volume label \"{trim(e.name)}\" has a control character":
    for e in entries, e.is_volume => is_label(e.name);

constraint one_label "the root directory has {size(volume_labels)} volume labels": size(volume_labels) <= 1;

// Windows and FatFs change the label in the root alone, so the boot sector may hold any that they would write,
// or a blank one. What is nearly NO NAME is that, damaged.
fn may_be_former(name: bytes) = is_label(name) and not exists(b in name, b in 'a'..'z' + 1)
    and (name == NO_LABEL or name == "NO_NAME    " or count(i in 0..11, name[i] == NO_LABEL[i]) < 7);

fn labels_agree() = if size(volume_labels) == 0 { EXTENSION.label == NO_LABEL }
    else { exists(e in volume_labels, e.name == EXTENSION.label) };

constraint boot_label "the boot sector's label, \"{trim(EXTENSION.label)}\", is not the root directory's":
    for IS_EXTENDED, not may_be_former(EXTENSION.label), size(volume_labels) <= 1 => labels_agree();
