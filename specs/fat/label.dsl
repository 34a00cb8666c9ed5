// The volume label. Readers take it from the root directory, and the boot sector repeats it.

const NO_LABEL = "NO NAME    ";

set volume_labels: Slot;
rule for e in entries, e.is_volume => e in volume_labels;

expect for e in entries, e.is_volume => not has_long_name(e) and e.name == EXTENSION.label;

// Writers allow more in a label than in a name, and some pad it with zeros.
fn is_label_at(name: bytes, i) = name[i] >= ' ' or i == 0 and name[0] == 5 or all(k in i..11 => name[k] == 0);
fn is_label(name: bytes) = all(i in 0..11 => is_label_at(name, i));

action set_boot_label(name: bytes) {
    if IS_EXTENDED {
        if has_backup() and holds(is_boot(backup())) { extension(backup()).label = name; }
        extension(PRIMARY).label = name;
    }
}

constraint label_name "the volume label \"{trim(e.name)}\" has a control character":
    for e in entries, e.is_volume => is_label(e.name)
    rescue "take it from the boot sector" likely "the boot sector repeats it"
    { if IS_EXTENDED and EXTENSION.label != NO_LABEL and may_be_former(EXTENSION.label) { e.name = EXTENSION.label; } }
    rescue "put an underscore for each" likely "no contents depend on it" {
        for i in 0..11, not is_label_at(e.name, i) { e.name[i] = '_'; }
        set_boot_label(e.name);
    };

constraint one_label "the root directory has {size(volume_labels)} volume labels": size(volume_labels) <= 1;

// Windows and FatFs change the label in the root alone, so the boot sector may hold any that they would write,
// or a blank one. What is nearly NO NAME is that, damaged.
fn may_be_former(name: bytes) = is_label(name) and not exists(b in name, b in 'a'..'z' + 1)
    and (name == NO_LABEL or name == "NO_NAME    " or count(i in 0..11, name[i] == NO_LABEL[i]) < 7);

fn root_label() = min(e in volume_labels => e);
fn labels_agree() = if size(volume_labels) == 0 { EXTENSION.label == NO_LABEL }
    else { exists(e in volume_labels, e.name == EXTENSION.label) };

action copy_label() {
    if size(volume_labels) == 0 { set_boot_label(NO_LABEL); } else { set_boot_label(root_label().name); }
}

constraint boot_label "the boot sector's label, \"{trim(EXTENSION.label)}\", is not the root directory's":
    for IS_EXTENDED, not may_be_former(EXTENSION.label), size(volume_labels) <= 1 => labels_agree()
    mend "copy the root's" likely "readers go by that one" { copy_label(); };

// fsck.fat objects to a stale one too, so a volume that needs a repair anyway gets it refreshed.
evidence stale_boot_label "the boot sector's label, \"{trim(EXTENSION.label)}\", is not the root directory's":
    for IS_EXTENDED, WIDTH < 32 or chain(ROOT).len > 0, size(volume_labels) <= 1,
        all(e in volume_labels => is_label(e.name) and e.first == 0 and not e.is_directory and parent(e) == ROOT)
    => labels_agree()
    mend "copy the root's" likely "readers go by that one" { copy_label(); };
