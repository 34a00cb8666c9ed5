// Repairs for ../label.dsl.

expect for e in entries, e.is_volume => not has_long_name(e) and e.name == EXTENSION.label;

action set_boot_label(name: bytes) {
    if IS_EXTENDED {
        if has_backup() and holds(is_boot(backup())) { extension(backup()).label = name; }
        extension(PRIMARY).label = name;
    }
}

repair label_name
    rescue "take it from the boot sector" likely "the boot sector repeats it"
    { if IS_EXTENDED and EXTENSION.label != NO_LABEL and may_be_former(EXTENSION.label) { e.name = EXTENSION.label; } }
    rescue "put an underscore for each" likely "no contents depend on it" {
        for i in 0..11, not is_label_at(e.name, i) { e.name[i] = '_'; }
        set_boot_label(e.name);
    };

fn root_label() = min(e in volume_labels => e);

action copy_label() {
    if size(volume_labels) == 0 { set_boot_label(NO_LABEL); } else { set_boot_label(root_label().name); }
}

repair boot_label mend "copy the root's" likely "readers go by that one" { copy_label(); };

// fsck.fat objects to a stale one too, so a volume that needs a repair anyway gets it refreshed.
evidence stale_boot_label "the boot sector's label, \"{trim(EXTENSION.label)}\", is not the root directory's":
    for IS_EXTENDED, WIDTH < 32 or chain(ROOT).len > 0, size(volume_labels) <= 1,
        all(e in volume_labels => is_label(e.name) and e.first == 0 and not e.is_directory and parent(e) == ROOT)
    => labels_agree()
    mend "copy the root's" likely "readers go by that one" { copy_label(); };
