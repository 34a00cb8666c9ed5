// The two boot regions of twelve sectors, and the geometry that they give.

struct Boot size 512 {
    magic: bytes[11], zeros: bytes[53], partition_start: u64le, sectors: u64le, fat_start: u32le,
    fat_sectors: u32le, heap_start: u32le, clusters: u32le, root_cluster: u32le, serial: u32le, revision: u16le,
    flags: u16le, is_dirty: flag(flags, 1), sector_shift: u8, cluster_shift: u8, fats: u8, signature: u16le @ 510,
    sector = 1 << sector_shift, region = bytes[12 * sector] @ address(self),
    checksums = records(u32le, region[11 * sector..12 * sector]),
}
// Each checksum of the format turns right by one bit before it adds a byte, so 64 zeros change nothing.
fn turn(width, sum, byte) = ((sum >> 1 | sum << width - 1) +% byte) & (1 << width) - 1;
fn add(width, sum, s: bytes) = fold(a = sum, byte in s => turn(width, a, byte));
fn boot_sum(b: Boot) = fold(a = add(32, add(32, add(32, 0, b.region[0..106]), b.region[108..112]), b.region[113..128]),
    s in records(bytes[64], b.region[128..11 * b.sector]) => if is_zero(s) { a } else { add(32, a, s) });
fn is_boot(b: Boot) = holds(b.sector_shift in 9..13 and b.sector_shift + b.cluster_shift <= 25
    and b.fats in 1..3 and b.fat_start >= 24 and b.fat_start + b.fats * b.fat_sectors <= b.heap_start
    and 4 * (b.clusters + 2) <= b.fat_sectors * b.sector and b.root_cluster - 2 in 0..b.clusters
    and b.heap_start + (b.clusters << b.cluster_shift) <= b.sectors and address(b) in [0, 12 * b.sector]);
const MAGIC = "\xEB\x76\x90EXFAT   ";
fn is_marked(b: Boot) = b.magic == MAGIC and is_zero(b.zeros) and b.signature == 0xAA55;
fn is_sound(b: Boot) = is_boot(b) and is_marked(b)
    and holds(all(let sum = boot_sum(b), word in b.checksums => word == sum));

// The copy to believe is a sound one; failing that, one that leads to a FAT and a root directory.
view copies() { for at in [0, 6144, 12288, 24576, 49152], let b = Boot @ at, is_boot(b) => b; }
fn merit(b: Boot) = int(has(b.fat_start * b.sector, "\xF8\xFF\xFF\xFF")) + int(holds(b.checksums[0] == boot_sum(b)))
    + int(has((b.heap_start + (b.root_cluster - 2 << b.cluster_shift)) * b.sector + 32, "\x81"))
    + int(holds(b.sectors * b.sector <= image_size())) + int(is_marked(b));
const SOUND = first(b in copies(), is_sound(b) => b);
const B = SOUND ?? first(b in copies(), merit(b) >= 3, all(other in copies() => merit(other) <= merit(b)) => b);
const MAIN = Boot @ 0;
const CLUSTER = B.sector << B.cluster_shift;
const HEAP = B.heap_start * B.sector;

external boot_magic "the boot sector does not say that it is exFAT": B.magic = MAGIC;
external boot_zeros "the boot sector has a byte set that must be 0": for byte in B.zeros => byte = 0;
external boot_signature "the boot sector does not end in 55 AA": B.signature = 0xAA55;
external boot_checksum "neither boot region matches its checksum":
    for not defined(SOUND), let sum = boot_sum(B), word in B.checksums => word = sum;
view summed() { (0, 106); (108, 112); (113, 12 * B.sector); }
external boot_region "the boot region at byte {at} is damaged": for at in [0, 12 * B.sector], at != address(B),
    not is_sound(Boot @ at), (from, to) in summed() => (bytes[to - from] @ at + from) = B.region[from..to];
external active_fat "the active FAT does not exist": for MAIN.flags & 1 != 0 => MAIN.flags = MAIN.flags & 4;
pending external dirty "the volume was not unmounted": MAIN.is_dirty = false;
