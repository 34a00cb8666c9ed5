//! Gives a lowered task its sites and its watches, and makes it a job.

use spec_lang::typed::Id as _;

use super::compile::Compiler;
use super::keys::Shape;
use super::ledger::{Job, Step, Units};
use super::links::{PIECE_BITS, Role, Site};
use super::store::{JobId, KeysId, SiteId};
use super::watch::{Pending, Via, Watch};
use super::wording::Binder;
use crate::Error;
use crate::lower::graph::{FALSE, NodeId, ScopeId, TRUE};
use crate::lower::tracked::{IGNORED, Read, Space, Tracker};
use crate::lower::{Lowerer, Value};
use crate::model::KeyLayout;
use crate::program::{Listing, Rows};

/// A program being lowered, which starts with a loop over units.
pub struct Emitter<'a> {
    pub lowerer: Lowerer<'a>,
    units: Units,
    /// The scope of that loop, the number of its row, and the unit's tuple.
    scope: ScopeId,
    number: NodeId,
    pub columns: Vec<Value>,
    /// The group of a tally, or 0.
    pub group: NodeId,
    pub blame: Role,
    /// For each role that takes the blame in a task.
    pub binders: Vec<(Role, Binder)>,
    /// The role and the width of each sink after [`IGNORED`], and the blame of its task. Tasks share none, since
    /// two links from one unit take more room in one site than in two.
    sinks: Vec<(Role, usize, Role)>,
    pub layout: Option<KeyLayout>,
}

impl<'a> Emitter<'a> {
    pub fn new(compiler: &mut Compiler<'a>, units: Units, blame: Role) -> Result<Self, Error> {
        let (mut lowerer, keys) = (compiler.model.lowerer(), &compiler.store.keys);
        lowerer.is_hypothetical = true;
        lowerer.tracker = Some(Box::new(Tracker {
            regions_move: compiler.regions_move,
            has_many_rows: !matches!(units, Units::Numbers(numbers) if keys[numbers].shape().len <= 1),
            tallies: compiler.tallies.clone(),
            ..Tracker::default()
        }));
        let arity = if let Units::Tuples(relation) = units { compiler.table(relation).columns.len() } else { 1 };
        let nodes = lowerer.expand(Rows::Kept(Listing::Units), &[], 1 + arity);
        let columns = match units {
            Units::Numbers(numbers) => {
                let Shape { start, len, .. } = keys[numbers].shape();
                vec![Value::between(nodes[1], start, start.saturating_add(i64::from(len) - 1))]
            }
            Units::Tuples(relation) if relation.index() >= compiler.model.spec.relations.len() => {
                vec![Value::any(nodes[1])]
            }
            Units::Tuples(relation) => lowerer.columns_of(relation, &nodes[1..]),
        };
        let (scope, number) = (lowerer.scope(), nodes[0]);
        let (binders, sinks, layout) = Default::default();
        Ok(Self { lowerer, units, scope, number, columns, group: FALSE, blame, binders, sinks, layout })
    }

    pub fn emit(&mut self, role: Role, mask: NodeId, values: impl IntoIterator<Item = NodeId>) {
        self.emit_in(self.lowerer.scope(), role, mask, values);
    }

    fn emit_in(&mut self, scope: ScopeId, role: Role, mask: NodeId, values: impl IntoIterator<Item = NodeId>) {
        let operands = Vec::from_iter([mask, self.number].into_iter().chain(values));
        if mask != FALSE {
            let place =
                self.sinks.iter().position(|sink| (sink.0, sink.2) == (role, self.blame)).unwrap_or_else(|| {
                    self.sinks.push((role, operands.len() - 2, self.blame));
                    self.sinks.len() - 1
                });
            self.lowerer.emit_in(scope, IGNORED + 1 + place, &operands);
        }
    }

    /// The addresses, as a stride and an offset, of the fields of the unit itself that have been read.
    pub fn own_fields(&self) -> Vec<(i64, i64)> {
        let reads = self.lowerer.tracker.iter().flat_map(|tracker| &tracker.reads);
        let own =
            reads.filter(|read| read.space == Space::Bytes && self.columns.iter().any(|it| it.node == read.index));
        own.map(|read| (read.mul, read.add)).collect()
    }

    pub fn blame_in(&mut self, scope: ScopeId, mask: NodeId) {
        self.emit_in(scope, self.blame, mask, [self.group]);
    }

    pub fn blame_unless(&mut self, good: NodeId) {
        let bad = self.lowerer.graph.unless(self.lowerer.mask, good);
        self.blame_in(self.lowerer.scope(), bad);
    }
}

/// Indexes up to this size give their keys without wrapping.
fn limit(read: &Read) -> u64 {
    if (read.mul, read.add) == (1, 0) { u64::MAX } else { (1 << 62) / read.mul as u64 }
}

impl Compiler<'_> {
    pub fn add_job(&mut self, mut emitter: Emitter, is_recursive: bool) -> Result<(), Error> {
        self.reads_image_size |= emitter.lowerer.tracker.as_ref().is_some_and(|tracker| tracker.reads_image_size);
        let Some(tracker) = emitter.lowerer.tracker.take().filter(|_| !emitter.sinks.is_empty()) else { return Ok(()) };
        self.tallies.clone_from(&tracker.tallies);
        self.reserve_tallies();
        for read in &tracker.reads {
            if let Space::Total(tally) | Space::HasTotal(tally) = read.space {
                self.tally(tally)?;
            }
        }
        tracker.indexes.iter().for_each(|&(relation, columns)| _ = self.store.index(relation, columns));

        let (job, first_site) = (self.jobs.len(), self.store.sites.len());
        for &(role, width, blame) in &emitter.sinks {
            let layout = emitter.layout.clone().filter(|_| matches!(role, Role::Unique(_)));
            let keys = self.keys_of(role, if layout.is_some() { 1 } else { width });
            if let Role::Recur(from, to) = role
                && let Some(((index, from), (_, to))) = self.table(from).recursion.zip(self.table(to).recursion)
            {
                self.store.recursions[index].outgoing[from].push((self.store.sites.len(), to));
            }
            let binder = emitter.binders.iter().find(|it| it.0 == blame).map(|it| it.1.clone()).unwrap_or_default();
            self.store.sites.push(Site { layout, binder, ..Site::new(role, job, keys, width) });
        }
        let limit = self.watch_reads(&mut emitter, &tracker, job, first_site);
        let (program, sites) = (emitter.lowerer.finish()?, (first_site..self.store.sites.len()).collect());
        let reads_walk = |read: &Read| {
            matches!(read.space, Space::Trail(_) | Space::Sequence(_) | Space::Owner(_) | Space::Before(_))
        };
        let reads_model = tracker.reads.iter().any(|read| !matches!(read.space, Space::Bytes | Space::Mapping));
        let reads_walks = tracker.reads.iter().any(reads_walk);
        self.jobs.push(Job { program, units: emitter.units, sites, limit, reads_model, reads_walks });
        self.store.pending.push(Pending { units: Vec::new(), all: true });
        let mut recursion = None;
        if let Units::Tuples(relation) = emitter.units {
            self.store.tables[relation].jobs.push(job);
            recursion = self.table(relation).recursion.filter(|_| is_recursive);
        }
        match recursion {
            Some((index, _)) => self.store.recursions[index].jobs.push(job),
            None => self.steps.push(Step::Run(job)),
        }
        Ok(())
    }

    fn keys_of(&mut self, role: Role, width: usize) -> KeysId {
        let store = &mut self.store;
        let shapes = match role {
            Role::Derive(relation) | Role::Recur(_, relation) => return store.tables[relation].keys,
            Role::Flaw(_) => return self.zero,
            Role::End(_) => vec![Shape::range(0, 2)],
            Role::Term(tally) => vec![store.keys[store.tallies[tally].groups].shape(), Shape::default()],
            Role::Start(walk) => vec![store.keys[store.trails[walk].keys].shape(), Shape::default()],
            _ => vec![Shape::default(); width],
        };
        store.keys_for(&shapes)
    }

    /// Returns the limit for the columns of the units.
    fn watch_reads(&mut self, emitter: &mut Emitter, tracker: &Tracker, job: JobId, first_site: SiteId) -> u64 {
        let (mut own_limit, mut sites) = (u64::MAX, Vec::<((NodeId, Option<NodeId>), SiteId)>::new());
        // For each site and scope, the rows that read through it.
        let mut emits = Vec::<((SiteId, ScopeId), NodeId, Vec<NodeId>)>::new();
        for read in &tracker.reads {
            let graph = &mut emitter.lowerer.graph;
            let (len, constant) = (graph.as_constant(read.len), graph.as_constant(read.index));
            let mut keys = read.low..=read.high.saturating_add(len.unwrap_or(i64::MAX).max(1) - 1);
            let (mut scale, mut width) = ((read.mul, read.add), len.unwrap_or(1));
            let own = emitter.columns.iter().position(|column| column.node == read.index);
            let is_universal = !tracker.has_many_rows
                || matches!(read.space, Space::HasTotal(_))
                || (read.scope, read.mask) == (emitter.scope, TRUE);
            let via = match (len, constant, own) {
                (Some(..=0), ..) => continue,
                (Some(len), Some(key), _) if is_universal => {
                    let key = key.wrapping_mul(read.mul).wrapping_add(read.add);
                    (keys, scale) = (key..=key.saturating_add(len - 1), (1, 0));
                    Via::All
                }
                (Some(_), _, Some(column)) => {
                    own_limit = own_limit.min(limit(read));
                    self.via_column(emitter.units, column)
                }
                _ => {
                    let key = (read.index, len.is_none().then_some(read.len));
                    let site = sites.iter().find(|it| it.0 == key).map(|it| it.1).unwrap_or_else(|| {
                        sites.push((key, self.store.sites.len()));
                        self.read_site(tracker, read, job, (len, constant))
                    });
                    match &mut self.store.sites[site].role {
                        Role::Read { limit: least } => *least = limit(read).min(*least),
                        _ => (scale, width) = ((1 << PIECE_BITS, 0), 1 << PIECE_BITS),
                    }
                    match emits.iter_mut().find(|it| it.0 == (site, read.scope)) {
                        Some((_, mask, _)) => *mask = graph.or(*mask, read.mask),
                        None => emits.push(((site, read.scope), read.mask, [key.0].into_iter().chain(key.1).collect())),
                    }
                    Via::Site(site)
                }
            };
            self.store.watch(read.space, Watch::new(job, keys, scale, width, via));
        }
        for ((site, scope), mask, values) in emits {
            let operands = Vec::from_iter([mask, emitter.number].into_iter().chain(values));
            emitter.lowerer.emit_in(scope, IGNORED + 1 + site - first_site, &operands);
        }
        own_limit
    }

    fn via_column(&mut self, units: Units, column: usize) -> Via {
        match units {
            Units::Numbers(keys) => Via::Number(keys),
            Units::Tuples(set) if self.table(set).columns.len() == 1 => Via::Member(set),
            Units::Tuples(relation) => Via::Column(relation, self.store.index(relation, 1 << column)),
        }
    }

    fn read_site(&mut self, tracker: &Tracker, read: &Read, job: JobId, known: (Option<i64>, Option<i64>)) -> SiteId {
        let (role, width, shape) = match known {
            (None, _) => (Role::Piece, 2, self.narrow(read.low >> PIECE_BITS, read.high >> PIECE_BITS)),
            (_, Some(key)) => (Role::Read { limit: u64::MAX }, 1, self.narrow(key, key)),
            _ => (Role::Read { limit: u64::MAX }, 1, self.index_shape(tracker, read.index)),
        };
        let keys = self.store.keys_for(&[shape.unwrap_or_default()]);
        self.store.sites.push(Site::new(role, job, keys, width));
        self.store.sites.len() - 1
    }

    /// A guess, from all that is read through an index.
    fn index_shape(&self, tracker: &Tracker, index: NodeId) -> Option<Shape> {
        let guess = |read: &Read| {
            let declared = match read.space {
                _ if (read.mul, read.add) != (1, 0) => None,
                Space::Column(set, _) if self.table(set).columns.len() == 1 => {
                    Some(self.store.keys[self.table(set).keys].shape())
                }
                Space::Column(relation, column) => Some(self.table(relation).columns[column]),
                Space::Trail(walk) | Space::Sequence(walk) => Some(self.store.keys[self.walk_keys(walk)].shape()),
                Space::Owner(walk) | Space::Before(walk) => {
                    Some(self.table(self.model.spec.walks[walk].visited).columns[0])
                }
                _ => None,
            };
            let [low, high] = [read.low, read.high].map(|key| key.saturating_sub(read.add).div_euclid(read.mul));
            declared.filter(|shape| shape.stride > 0).or_else(|| self.narrow(low, high))
        };
        let records = tracker.record_sizes.get(&index).map(|&size| self.records(size));
        records.or_else(|| tracker.reads.iter().filter(|read| read.index == index).find_map(guess))
    }
}
