// The MBR partition table, with the chain of tables in an extended partition.

import "../tables.dsl";
import "../gpt/layout.dsl";
import "../gpt/earlier.dsl";
import "../lost.dsl";
import "rebuild.dsl";
import "repairs.dsl";

fn is_used(s: MbrSlot) = s.sectors != 0;
// Linux takes a slot without a kind for a partition. Firmware and Windows do not, so it may hold anything.
fn is_claim(s: MbrSlot) = is_used(s) and s.kind != 0;
fn is_extended(s: MbrSlot) = is_used(s) and s.kind in [0x05, 0x0F, 0x85];
fn end_of(s: MbrSlot) = s.start + s.sectors;

fn disk_id() = u32le @ 440;

// An empty table, or a damaged one whose partitions hold nothing that is known.
fn resembles_table() = not starts_as_volume() and not shows_gpt() and not shows_fat_table(image_size())
    and all(s in mbr().slots, exists(byte in s.whole, byte != 0) => is_filled(s) and end_of(s) * 512 <= image_size())
    and if exists(s in mbr().slots, is_used(s)) { has(510, "\x55") or has(511, "\xAA") }
        else { is_signed(mbr()) and disk_id() != 0 };

format "MBR" signature is_mbr_disk() or HIDES_BEHIND_CD
    fallback resembles_table() or IS_BARE and (IS_ASKED or not NEEDS_GPT);

root M: Mbr @ 0;

// Nothing states the size of a sector. It is the one at which more partitions start with something, start where
// partitioners begin, or end with the disk.
fn votes(unit) = sum(s in M.slots, is_used(s), end_of(s) * unit <= disk_size()
    => 2 * int(is_start_of_something(s.start * unit)) + int(s.start * unit == 1 << 20)
        + int(end_of(s) * unit + (2 << 20) > disk_size()));
const SECTOR = if votes(4096) > votes(512) or IS_EMPTY and has_large_sectors() { 4096 } else { 512 };
const SECTORS = disk_size() / SECTOR;

// Each table in the extended partition has a logical partition, counted from itself, and a link to the next table,
// counted from the first.

const EXTENDED = min(s in M.slots, is_extended(s) => s);
const MOST_TABLES = 256;

fn table(at) = Mbr @ at * SECTOR;
fn logical(at) = min(s in table(at).slots, is_used(s), not is_extended(s) => s);
fn link(at) = min(s in table(at).slots, is_extended(s) => s);
fn next(at) = link(at).start + EXTENDED.start;
fn is_inside(at) = at in EXTENDED.start..min(end_of(EXTENDED), SECTORS);

// A boot sector has the same signature, but code or nothing where the slots are.
fn has_slots(at) =
    holds(all(s in table(at).slots => has_legal_status(s)) and (defined(link(at)) or defined(logical(at)))
    and all(s in table(at).slots, is_used(s), not is_extended(s)
        => s.start > 0 and at + end_of(s) <= end_of(EXTENDED)));
fn is_table(at) = holds(is_inside(at) and (has_slots(at)
    or is_signed(table(at)) and (at == EXTENDED.start or is_zero(span(at * SECTOR, 510))
        or defined(logical(at)) and (not is_used(table(at).slots[3]) or starts_well(at)))));
// The last two slots may hold anything.
fn starts_well(at) = {
    let s = table(at).slots[0];
    is_filled(s) and has_legal_status(s) and at + end_of(s) <= end_of(EXTENDED)
};

relation chain(position: int, at: int);
rule for defined(EXTENDED), is_table(EXTENDED.start) => (0, EXTENDED.start) in chain;
rule for (i, at) in chain, i + 1 in 0..MOST_TABLES, is_table(next(at)) => (i + 1, next(at)) in chain;

// The chain up to where it meets itself.
relation tables(position: int, at: int);
rule for (i, at) in chain, not exists((j, other) in chain, j < i, other == at) => (i, at) in tables;

// The extended partition is only a frame.
relation listed(number: int, base: int, slot: MbrSlot);
rule for k in 0..4, let s = M.slots[k], is_used(s), not is_extended(s) => (k + 1, 0, s) in listed;
rule for (i, at) in tables, defined(logical(at))
    => (5 + count((j, other) in tables, j < i, defined(logical(other))), at, logical(at)) in listed;

// As far as they lie on the disk.
relation partitions(number: int, start: int, sectors: int);
rule for (n, base, s) in listed, let start = base + s.start
    => (n, start, max(0, min(s.sectors, SECTORS - start))) in partitions;
view extents() { for (n, start, sectors) in partitions => (n, start * SECTOR, (start + sectors) * SECTOR); }

part "partition {n}": for (n, base, s) in listed => n at (base + s.start) * SECTOR size s.sectors * SECTOR;
asset "partition {n}": for (n, start, sectors) in partitions => size sectors * SECTOR
    holds for start + sectors <= SECTORS => bytes[sectors * SECTOR] @ start * SECTOR;

fn is_allotted(from, to) =
    exists((_, start, sectors) in partitions, start * SECTOR < to, from < (start + sectors) * SECTOR);
fn is_own_backup() = false;

view claims() {
    for (n, base, s) in listed, is_claim(s) => (n, base, s);
    for k in 0..4, let s = M.slots[k], is_extended(s) => (k + 1, 0, s);
}
constraint inside "partition {n} ends at sector {base + end_of(s) - 1}, but the disk has {SECTORS} sectors":
    for (n, base, s) in claims() => base + end_of(s) <= SECTORS;

// There is no second copy to say which of two claims is right, so these are left to a person.

// The BSDs may take a whole disk, and keep the table inside their partition.
constraint after_table "partition {k + 1} starts on the partition table; {relist()}":
    for k in 0..4, let s = M.slots[k], is_claim(s), not s.kind in [0xA5, 0xA6, 0xA9] => s.start > 0 else refuse;
disjoint overlap "partition {k + 1} overlaps another; {relist()}":
    for k in 0..4, let s = M.slots[k], is_claim(s) => s.start..end_of(s) else refuse;
// Linux has a kind of its own for further ones, which DOS must not follow.
constraint one_extended "there is more than one extended partition; {relist()}":
    count(s in M.slots, is_extended(s), s.kind != 0x85) <= 1 else refuse;
unchecked "the extended partitions after the first" when count(s in M.slots, is_extended(s)) > 1;

label give_up() = if IS_ASKED or size(found) > 0 { "" } else { "; with -E search, a fix may give up what it listed" };

constraint first_table "the table at the start of the extended partition, in sector {EXTENDED.start}, is \
    gone{give_up()}":
    for defined(EXTENDED), is_inside(EXTENDED.start) => is_table(EXTENDED.start);
constraint chain_length "the extended partition has more than {MOST_TABLES} tables; --offset chooses a volume":
    for (i, at) in tables, i == MOST_TABLES - 1 => not defined(link(at)) else refuse;
constraint logical_inside "partition {n} does not lie inside the extended partition; {relist()}":
    for (n, start, sectors) in partitions, n >= 5 => start + sectors <= end_of(EXTENDED) else refuse;
disjoint logical_overlap "partition {n} overlaps another; {relist()}":
    for (n, start, sectors) in partitions, n >= 5 => start..start + sectors else refuse;
constraint table_overlap "partition {n} covers the table in sector {at}; {relist()}":
    for (n, start, sectors) in partitions, n >= 5, (_, at) in tables => not at in start..start + sectors else refuse;

// Links

fn is_visited(at, i) = exists((j, other) in tables, j <= i, other == at);

constraint link "the table in sector {at} links to sector {next(at)}, where no further table is{give_up()}":
    for (i, at) in tables, defined(link(at)) => is_table(next(at)) and not is_visited(next(at), i);

// Marks

constraint status "partition {k + 1} has the boot flag 0x{s.status:02X}, which is neither on nor off":
    for k in 0..4, let s = M.slots[k] => has_legal_status(s);

external signature "the partition table does not end in 55 AA": M.signature = MBR_SIGNATURE;
external table_signature "the table in sector {at} does not end in 55 AA":
    for (_, at) in tables => table(at).signature = MBR_SIGNATURE;
