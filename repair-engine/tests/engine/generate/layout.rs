//! A random layout, and an image whose fields mostly hold indices, so that rules find something to join.

use super::Random;

const INTEGERS: [&str; 14] = [
    "u8", "i8", "u16le", "u16be", "i16le", "i16be", "u32le", "u32be", "i32le", "i32be", "u64le", "u64be", "i64le",
    "i64be",
];
const HEADER: usize = 32;

pub struct Layout {
    pub cells: usize,
    /// Paths from a `Cell` to its integers.
    pub fields: Vec<String>,
    pub name_len: usize,
}

/// The layout, its declarations and an image.
pub fn generate(random: &Random, cells: usize) -> (Layout, Vec<String>, Vec<u8>) {
    let mut record = Record::default();
    record.integer("link", random.pick(&["i32le", "i32be", "u16le", "u16be", "i64le"]));
    for index in 0..random.between(2, 4) {
        if random.one_in(4) {
            record.size += random.below(4);
            record.placed = true;
        }
        record.integer(&format!("f{index}"), random.pick(&INTEGERS));
    }
    let flags = random.pick(&["u8", "u16le", "u16be", "u32be", "u64le"]);
    let lowest = random.below(8 * width(flags));
    record.integer("flags", flags);
    record.view("level", format!("bits(flags, {lowest}, {})", random.between(1, (8 * width(flags) - lowest).min(40))));
    record.members.push(format!("on: flag(flags, {})", random.pick(&[0, 0, 1, 8 * width(flags) - 1])));
    record.integer("low", random.pick(&["u8", "u16le", "u16be"]));
    record.integer("high", random.pick(&["u8", "u16le", "u32be"]));
    record.view("both", format!("join(low, high{})", random.pick(&["", " if WIDE"])));
    let (name_at, name_len) = (record.size, random.pick(&[1, 2, 3, 7, 8, 9, 11, 16, 17, 33]));
    record.members.push(format!("name: bytes[{name_len}], few: u8[3], pair: Pair"));
    record.fields.extend(["pair.a", "pair.b", "few[0]", "few[2]"].map(String::from));
    record.size += name_len + 6;
    record.view("overlay", format!("{} @ {}", random.pick(&INTEGERS), random.below(record.size - 8)));
    record.view("moving", format!("u8 @ {name_at} + (flags & 3)"));
    let size = record.size + random.below(3);

    let (shift, bits) = (random.below(4), random.pick(&[1, 1, 2, 3, 7, 8, 12, 16, 28, 31, 32, 33, 57]));
    let stride = bits + random.pick(&[0, 0, 1, 4]);
    let packing = if stride == bits { format!("{bits}") } else { format!("{bits}, {stride}") };
    let link_type = random.pick(&["u16le", "u32le", "i32be", "i64le"]);
    let links_at = HEADER + 4 + cells * size;
    let packed_at = links_at + cells * width(link_type);
    let end = packed_at + (cells * stride).div_ceil(8);

    let lines = vec![
        if random.one_in(2) { format!("const N = {cells};") } else { "const N = H.cells;".into() },
        format!("const WIDE = {};", random.pick(&["true", "false", "H.skip & 4 != 0"])),
        "enum Colour { Red, Green, Blue = 7 }".into(),
        "struct Header { cells: u32le, skip: u8, n: u8, text: bytes[n & 7], after: u16be, magic: bytes[4] @ 20 }"
            .into(),
        "struct Pair { a: i8, b: u16be }".into(),
        "struct Page(n) { first: u8, item: Pair[n] @ 2 }".into(),
        format!("struct Cell size {size} {{ {} }}", record.members.join(", ")),
        "root H: Header @ 0;".into(),
        format!("root cells: Cell[N] @ {HEADER} + {};", random.pick(&["(H.skip & 3)", &shift.to_string()])),
        format!("root links: {link_type}[N] @ {links_at};"),
        format!("root packed: bits({packing})[N] @ {packed_at};"),
        "set nodes = 0..N;".into(),
        "fn total(x) = if defined(x) { x } else { 0 };".into(),
        "fn some(c: Cell) = if defined(c) { c } else { cells[0] };".into(),
    ];

    // The packed array often ends at the last byte, where a wide load would run over.
    let mut image: Vec<u8> = (0..end + random.pick(&[0, 0, 1, 9])).map(|_| random.below(4) as u8).collect();
    let values = Values { random, cells, wildness: random.pick(&[3, 10, 10, 100, 100_000]) };
    store(&mut image, 0, "u32le", cells as i64);
    image[4] = (shift + 4 * random.below(2)) as u8;
    image[5] = random.below(8) as u8;
    for cell in 0..cells {
        let at = HEADER + shift + cell * size;
        for &(offset, kind) in &record.integers {
            store(&mut image, at + offset, kind, values.near(cell));
        }
        let name = &mut image[at + name_at..][..name_len];
        name.fill(b'a');
        name[random.pick(&[0, name_len / 2, name_len - 1])] = random.pick(b"aaab\0\xFF");
        store(&mut image, links_at + cell * width(link_type), link_type, values.near(cell));
        let value = values.near(cell);
        for (bit, at) in (cell * stride..).take(bits).enumerate() {
            let byte = &mut image[packed_at + at / 8];
            *byte = *byte & !(1 << (at % 8)) | ((value >> bit & 1) as u8) << (at % 8);
        }
    }
    if random.one_in(60) {
        image.truncate(random.below(end));
    }
    (Layout { cells, fields: record.fields, name_len }, lines, image)
}

#[derive(Default)]
struct Record {
    members: Vec<String>,
    fields: Vec<String>,
    integers: Vec<(usize, &'static str)>,
    size: usize,
    /// Whether the next member needs an offset.
    placed: bool,
}

impl Record {
    fn integer(&mut self, name: &str, kind: &'static str) {
        let offset = if std::mem::take(&mut self.placed) { format!(" @ {}", self.size) } else { String::new() };
        self.view(name, format!("{kind}{offset}"));
        self.integers.push((self.size, kind));
        self.size += width(kind);
    }

    fn view(&mut self, name: &str, definition: String) {
        self.members.push(format!("{name}: {definition}"));
        self.fields.push(name.into());
    }
}

struct Values<'a> {
    random: &'a Random,
    cells: usize,
    /// One value in this many is no index.
    wildness: usize,
}

impl Values<'_> {
    fn near(&self, cell: usize) -> i64 {
        let (random, cells) = (self.random, self.cells as i64);
        if random.one_in(self.wildness) {
            let noise = random.bits() as i64;
            return random.pick(&[-1, -1, cells, cells + 1, i64::MIN, i64::MAX, 1 << 31, noise, noise >> 30]);
        }
        match random.below(8) {
            0 if self.cells < 1000 => random.below(3) as i64,
            1 | 2 => (cell as i64 + 1) % cells,
            _ => random.below(self.cells) as i64,
        }
    }
}

fn width(kind: &str) -> usize {
    kind.trim_matches(char::is_alphabetic).parse::<usize>().unwrap() / 8
}

fn store(image: &mut [u8], at: usize, kind: &str, value: i64) {
    let place = &mut image[at..at + width(kind)];
    place.copy_from_slice(&value.to_le_bytes()[..width(kind)]);
    if kind.ends_with("be") {
        place.reverse();
    }
}
