//! Seeded damage to each kind of field. `SQLITE_SEEDS=n` runs n seeds in place of one.

use crate::database::{AUTO_VACUUM, Database, Fixed, RESERVED_BYTES, SMALL_PAGES, Sample};
use crate::programs::{REPAIR, run};
use crate::raw::{Cell, Field, Page, Raw, field};

pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * limit as u64) >> 32) as usize
    }

    /// Zero, a flipped bit, a near value, a page number or anything, but not what it was.
    fn damage(&mut self, raw: &mut Raw, fields: &[Field]) {
        let field = fields[self.below(fields.len())].clone();
        let (old, bits) = (raw.get(field.clone()), 8 * field.len());
        while raw.get(field.clone()) == old {
            let near = (old + self.below(9)).wrapping_sub(4);
            let values = [0, old ^ 1 << self.below(bits), near, self.below(raw.pages.len()), self.below(1 << bits)];
            raw.set(field.clone(), values[self.below(values.len())]);
        }
        println!("{field:?}: {old} becomes {}", raw.get(field.clone()));
    }
}

/// Runs a case for each seed, on each kind of database.
fn campaign(case: impl Fn(&Sample, &mut Random)) {
    let seeds = std::env::var("SQLITE_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for (index, settings) in (0..).zip([SMALL_PAGES, AUTO_VACUUM, RESERVED_BYTES]) {
        let sample = Sample::new(settings);
        for seed in 0..seeds {
            println!("{settings}, seed {seed}");
            case(&sample, &mut Random(3 * seed + index));
        }
    }
}

/// The b-tree pages outside the schema.
fn nodes(raw: &Raw) -> impl Iterator<Item = &Page> {
    raw.pages.iter().filter(|page| page.role != "overflow" && page.tree != "sqlite_schema")
}

fn in_cells(raw: &Raw, role: &str, part: fn(Cell) -> Field) -> Vec<Field> {
    let cells = nodes(raw).filter(|page| page.role == role).flat_map(|page| raw.cells(page));
    cells.map(part).filter(|field| !field.is_empty()).collect()
}

fn in_headers(raw: &Raw, offset: usize, len: usize) -> Vec<Field> {
    nodes(raw).map(|page| field(raw.head(page.number) + offset, len)).collect()
}

/// The fields that follow from others.
fn redundant_fields(raw: &Raw) -> Vec<Vec<Field>> {
    let overflow = raw.pages.iter().filter(|page| page.role == "overflow");
    vec![
        in_headers(raw, 0, 1),
        in_headers(raw, 3, 2),
        [in_headers(raw, 1, 2), in_headers(raw, 5, 2), in_headers(raw, 7, 1)].concat(),
        in_cells(raw, "leaf", |cell| cell.pointer),
        in_cells(raw, "leaf", |cell| if cell.overflow.is_empty() { cell.size } else { 0..0 }),
        in_cells(raw, "leaf", |cell| cell.overflow),
        in_cells(raw, "internal", |cell| cell.pointer),
        in_cells(raw, "internal", |cell| cell.child),
        in_cells(raw, "internal", |cell| cell.rowid),
        overflow.map(|page| field(raw.start(page.number), 4)).collect(),
    ]
}

/// Fixes what is found, which must be all that the peer finds.
#[track_caller]
fn fix(sample: &Sample, database: &Database) -> Option<Fixed> {
    if database.repair(&["check"]).code == 0 {
        assert!(database.peer_accepts());
        return None;
    }
    Some(database.judge(database.fix(&["fix", "--allow-loss"]), &sample.rows))
}

#[test]
fn damage_to_one_redundant_field_costs_no_row() {
    campaign(|sample, random| {
        for fields in redundant_fields(&sample.raw) {
            let database = sample.damaged(|raw| random.damage(raw, &fields));
            if let Some(Fixed { lost, new, .. }) = fix(sample, &database) {
                assert!(lost.is_empty() && new.is_empty(), "lost {lost:?}, and gained {new:?}");
            }
        }
    });
}

#[test]
fn mixed_damage_ends_in_a_sound_database_and_no_loss_is_silent() {
    campaign(|sample, random| {
        let kinds = redundant_fields(&sample.raw);
        let leaves = Vec::from_iter(nodes(&sample.raw).filter(|page| page.role == "leaf"));
        let database = sample.damaged(|raw| {
            for _ in 0..4 {
                let kind = random.below(kinds.len());
                random.damage(raw, &kinds[kind]);
            }
            let (start, end) = (raw.head(leaves[random.below(leaves.len())].number), 1 + random.below(raw.page_size));
            raw.bytes[field(start, end)].fill_with(|| random.below(256) as u8);
        });
        let Fixed { text, lost, new } = fix(sample, &database).unwrap();
        assert!(lost.is_empty() || text.contains("Lost by this repair"), "lost {lost:?}");
        // Junk may reach into the values of one row whose start it spares.
        let most = leaves.iter().map(|page| page.cells).max().unwrap();
        assert!(lost.len() <= most && new.len() <= 1, "lost {lost:?}, and gained {new:?}");
    });
}

#[test]
fn the_peer_accepts_the_repairs_of_stress() {
    let script = "CREATE TABLE t(a UNIQUE); INSERT INTO t SELECT printf('%d%.*c', value, value * value, 'x') FROM generate_series(1, 40);
        DELETE FROM t WHERE rowid % 5 = 0";
    let database = Database::made_by(&[SMALL_PAGES, script]);
    let rows = database.rows();
    let fields = "Header.page_count,Header.first_trunk,Head.cells,Freeblock.size";
    let report = database.repair(&["stress", "--json", "--samples", "1", "--field", fields]).text;
    let cases = Vec::from_iter(report.split('"').filter(|word| word.contains('@')));
    assert!(cases.len() > 20, "{report}");
    for case in cases.into_iter().step_by(5) {
        let damaged = Database::holding(&[]);
        std::fs::remove_file(damaged.path()).unwrap();
        run(database.folder(), REPAIR, &["stress", "db", "--case", case, "-o", damaged.path().to_str().unwrap()]);
        let Fixed { lost, new, .. } = damaged.judge(damaged.repair(&["fix"]).text, &rows);
        assert!(lost.is_empty() && new.is_empty(), "{case}");
    }
}
