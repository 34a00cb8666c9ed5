// What tells a partitioned disk from a volume. An image is at most one of the two kinds of disk, and the specs of
// volumes give way to both.

import "foreign.dsl";
import "volumes.dsl";

option search "look for lost volumes and tables in the whole image";

struct MbrSlot size 16 {
    status: u8,
    _first_chs: bytes[3],
    kind: u8,
    _last_chs: bytes[3],
    start: u32le,
    sectors: u32le,
    whole: bytes[16] @ 0,
}
struct Mbr size 512 { slots: MbrSlot[4] @ 446, signature: u16le }

const MBR_SIGNATURE = 0xAA55;
const PROTECTIVE = 0xEE;

fn mbr() = Mbr @ 0;
fn is_signed(m: Mbr) = m.signature == MBR_SIGNATURE;
fn has_legal_status(s: MbrSlot) = s.status in [0, 0x80];
fn is_filled(s: MbrSlot) = s.kind != 0 and s.start != 0 and s.sectors != 0;

fn has_fat_geometry() = holds((u16le @ 11) in [512, 1024, 2048, 4096, 8192, 16384, 32768]
    and (u8 @ 13) in [1, 2, 4, 8, 16, 32, 64, 128] and (u16le @ 14) > 0 and (u8 @ 16) in 1..5);
fn starts_as_volume() = has_fat_geometry() or has_ext_magic(0);

// Boot sectors and extended tables end as an MBR does.
fn is_start_of_something(at) = has(at + 510, "\x55\xAA") or has_ext_magic(at);

// The table of a bootable CD describes one set of bytes twice over.
fn is_cd() = has(0x8001, "CD001") and holds(exists(s in mbr().slots, s.sectors != 0, s.start <= 64));

fn has_gpt_magic() = exists(k in 0..4, has(512 << k, "EFI PART"));
fn has_last_magic(unit) = has((image_size() / unit - 1) * unit, "EFI PART");
fn shows_gpt() = has_gpt_magic() or has_last_magic(512) or has_last_magic(4096);

// A backup may be left over from an earlier table. It counts for a slot whose kind is one bit off, or if the primary
// table still names the same first partition.
fn is_backed(s: MbrSlot, unit) = has_last_magic(unit) and not is_start_of_something(unit) and holds({
    let off = s.kind ^ PROTECTIVE;
    let table = u64le @ (image_size() / unit - 1) * unit + 72;
    let guid = u64le @ 2 * unit + 16;
    off & (off - 1) == 0 or guid != 0 and guid == (u64le @ table * unit + 16)
});

fn is_protected() = holds(exists(s in mbr().slots, s.start == 1, s.kind == PROTECTIVE and is_signed(mbr())
    or not starts_as_volume() and (has_gpt_magic() or exists(unit in [512, 4096], is_backed(s, unit)))));

// Partitioning leaves the boot sector of an earlier volume in place, so a slot that leads somewhere outweighs it.
fn is_mbr_disk() = not is_protected() and not is_cd() and holds({
    let is_legal = all(s in mbr().slots => has_legal_status(s));
    let leads_on = exists(s in mbr().slots, is_filled(s), unit in [512, 4096], is_start_of_something(s.start * unit));
    not (exists(s in mbr().slots, s.kind == PROTECTIVE) and shows_gpt()) and (
        (is_signed(mbr()) or is_legal) and leads_on
        or is_signed(mbr()) and is_legal and exists(s in mbr().slots, is_filled(s)) and not starts_as_volume())
});

fn is_gpt_disk() =
    if is_protected() { has_gpt_magic() or not starts_as_volume() }
    else { has_gpt_magic() and not starts_as_volume() and not is_mbr_disk() and not is_cd() };

// A table may have been written over a volume. Then none of its partitions holds anything that is known.

view listed_starts() {
    for s in mbr().slots, is_filled(s), s.kind != PROTECTIVE, unit in [512, 4096] => s.start * unit;
    for unit in [512, 4096], has(unit, "EFI PART"), k in 0..128, let at = (u64le @ unit + 72) * unit + 128 * k + 32,
        holds((u64le @ at) != 0) => (u64le @ at) * unit;
}
fn holds_usual(at) = has(at + 510, "\x55\xAA") or has_ext_magic(at) and holds((ExtHead @ at).group == 0);
fn holds_something(at) = holds_usual(at) or (volume_kind(at) ?? Volume.Ext) != Volume.Ext;
fn is_hollow() = not holds(exists(at in listed_starts(), holds_something(at)));

// Where a volume that fills the disk has its header and the first backup of that.
view whole_heads() { for at in [0, 3072, 6144, 8 << 20, (32 << 20) - 1024, (128 << 20) - 1024] => at; }
fn may_cover_volume() = is_hollow()
    and (exists(at in whole_heads(), defined(volume_kind(at))) or shows_links(300) or defined(exfat_table()));

foreign "a whole disk with a GPT partition table": is_gpt_disk() and not may_cover_volume();
foreign "a whole disk with an MBR partition table": is_mbr_disk() and not may_cover_volume();
