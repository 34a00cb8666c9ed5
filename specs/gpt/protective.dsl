// The MBR has a partition over the table, to keep older programs away. A hybrid one repeats some partitions too.

fn is_protective(s: MbrSlot) = s.kind == PROTECTIVE and s.start == 1;
fn has_protective() = exists(s in mbr().slots, is_protective(s));
// While there is none, a slot that has its kind or its start is what is left of it.
fn is_hybrid(s: MbrSlot) = s.kind != 0 and s.kind != PROTECTIVE and (s.start != 1 or has_protective());
fn is_repeat(s: MbrSlot) = exists(k in used, entry(k).first == s.start, entry(k).last == s.start + s.sectors - 1);
fn is_junk(s: MbrSlot) = s.start == 0 or s.sectors == 0 or s.start + s.sectors > END + 1;
// Some keep older programs away from the space between the partitions.
fn is_aside(s: MbrSlot) = not is_junk(s) and not is_allotted(s.start * SECTOR, (s.start + s.sectors) * SECTOR);
fn is_alone(s: MbrSlot) =
    not exists(other in mbr().slots, address(other) != address(s), other.kind != 0, other.sectors != 0);

// One of several covers what lies before the next.
fn protected_sectors() =
    if exists(s in mbr().slots, is_hybrid(s)) { min(s in mbr().slots, is_hybrid(s) => s.start) - 1 }
    else { min(END, U32) };

stage "hybrid partitions";

constraint hybrid "partition {k + 1} of the MBR matches none of the GPT":
    for k in 0..4, let s = mbr().slots[k], is_hybrid(s) => is_repeat(s) or is_aside(s);

stage "protective partition";

constraint protective "the MBR has no protective partition": has_protective();

stage "other slots";

fn meets_another(s: MbrSlot) = exists(other in mbr().slots, address(other) != address(s), other.kind != 0,
    s.start < other.start + other.sectors, other.start < s.start + s.sectors);

constraint spare_slot "slot {k + 1} of the MBR is not a partition, but claims sectors that it cannot have":
    for k in 0..4, let s = mbr().slots[k], has_protective(), not is_protective(s), not is_hybrid(s), s.sectors != 0
    => s.start + s.sectors <= END + 1 and not meets_another(s);

// Firmware and Linux look at neither its size nor a boot flag. Windows gives it the largest size, and other programs
// that of the whole disk.
fn is_oversized(s: MbrSlot) = s.sectors > protected_sectors() and not (is_alone(s) and s.sectors in [U32, END + 1]);

note external protective_size "the protective partition has {s.sectors} sectors, with room for {protected_sectors()}":
    for s in mbr().slots, is_protective(s), s.sectors == 0 or is_oversized(s) => s.sectors = protected_sectors();
note external protective_reach "the protective partition does not reach the end of the disk":
    for s in mbr().slots, is_protective(s), is_alone(s), s.sectors in 1..protected_sectors()
    => s.sectors = protected_sectors();

note external boot_flag "the MBR has a boot flag that is neither on nor off":
    for s in mbr().slots, not has_legal_status(s) => s.status = 0;
external mbr_signature "the MBR does not end in 55 AA": mbr().signature = MBR_SIGNATURE;
