//! The table of a spec's expressions. A stored one is unpacked a page at a time, since a check of a healthy
//! image needs few of them.

use std::ops::Index;
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::{Expr, ExprId, Id, Query, Source, VarId};

const PAGE: usize = 32;

/// What follows from an expression and all its operands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traits {
    /// Its free variables, in ascending order.
    pub free: SmallVec<[VarId; 4]>,
    /// Roughly how many operations a row costs.
    pub weight: u32,
    /// Whether it loops, searches or follows a pointer, and so should skip rows that do not need it.
    pub guarded: bool,
    /// Whether any part of it does, even one that has no free variable and so is cheap.
    pub has_guarded_part: bool,
    /// Whether it reads a set, a relation or a walk.
    pub reads_model: bool,
}

/// Expressions by their ids.
#[derive(Clone, Debug, Default)]
pub struct Expressions {
    pages: Vec<Page>,
    len: usize,
}

#[derive(Clone, Debug)]
struct Page {
    packed: &'static [u8],
    entries: OnceLock<Vec<(Expr, Traits)>>,
}

impl Page {
    #[inline]
    fn entries(&self) -> &[(Expr, Traits)] {
        self.entries.get_or_init(|| postcard::from_bytes(self.packed).expect("this table packed the page"))
    }
}

impl Expressions {
    /// Appends an expression whose operands are in the table.
    pub fn push(&mut self, expr: Expr) -> ExprId {
        let traits = self.work_out(&expr);
        if self.len.is_multiple_of(PAGE) {
            self.pages.push(Page { packed: &[], entries: Vec::with_capacity(PAGE).into() });
        }
        let page = &mut self.pages[self.len / PAGE];
        page.entries();
        page.entries.get_mut().expect("it has been unpacked").push((expr, traits));
        self.len += 1;
        ExprId::new(self.len - 1)
    }

    /// The number of expressions.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The expressions with their ids, operands first.
    pub fn iter(&self) -> impl Iterator<Item = (ExprId, &Expr)> {
        self.pages.iter().flat_map(Page::entries).enumerate().map(|(index, (expr, _))| (ExprId::new(index), expr))
    }

    /// The traits of one.
    #[inline]
    pub fn traits(&self, id: ExprId) -> &Traits {
        &self.entry(id).1
    }

    #[inline]
    fn entry(&self, id: ExprId) -> &(Expr, Traits) {
        &self.pages[id.index() / PAGE].entries()[id.index() % PAGE]
    }

    fn work_out(&self, expr: &Expr) -> Traits {
        let mut traits = Traits { reads_model: expr.asks_model(), ..Traits::default() };
        expr.for_each_operand(|operand| {
            let operand = self.traits(operand);
            traits.free.extend_from_slice(&operand.free);
            traits.weight = traits.weight.saturating_add(operand.weight);
            traits.guarded |= operand.guarded;
            traits.has_guarded_part |= operand.has_guarded_part;
            traits.reads_model |= operand.reads_model;
        });
        let (weight, guarded) = match expr {
            Expr::Var(var) => {
                traits.free.push(*var);
                (0, false)
            }
            Expr::Aggregate(_, query, _) => {
                traits.free.retain(|var| !query.variables().chain(query.cursors()).any(|bound| bound == *var));
                (40, true)
            }
            Expr::Fold(fold) => {
                traits.free.retain(|var| *var != fold.index && !fold.acc.contains(var));
                (40, true)
            }
            Expr::Mapped { .. } | Expr::Contains(..) | Expr::Walk(..) | Expr::BytesEqual(..) => (4, true),
            Expr::Crc(..) | Expr::Call(..) => (8, true),
            _ => (1, false),
        };
        traits.has_guarded_part |= guarded;
        traits.free.sort_unstable();
        traits.free.dedup();
        if traits.free.is_empty() {
            let guarded = traits.guarded || matches!(expr, Expr::Aggregate(..) | Expr::Fold(_));
            return Traits { weight: 0, guarded, ..traits };
        }
        Traits { weight: traits.weight.saturating_add(weight), guarded: traits.guarded || guarded, ..traits }
    }
}

impl Expr {
    /// Whether it reads the model itself, and not only through operands.
    pub(crate) fn asks_model(&self) -> bool {
        match self {
            Self::Aggregate(_, query, _) => query.loops_over_model(),
            _ => matches!(self, Self::Contains(..) | Self::Walk(..)),
        }
    }
}

impl Query {
    pub(crate) fn loops_over_model(&self) -> bool {
        self.clauses.iter().any(|it| matches!(it, super::Clause::For(_, Source::Relation(_) | Source::Walk(..))))
    }
}

impl Index<ExprId> for Expressions {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.entry(id).0
    }
}

impl FromIterator<Expr> for Expressions {
    fn from_iter<I: IntoIterator<Item = Expr>>(exprs: I) -> Self {
        let mut table = Self::default();
        for expr in exprs {
            table.push(expr);
        }
        table
    }
}

/// The lengths stand apart, so that reading the table touches none of the pages.
impl Serialize for Expressions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pages: Result<Vec<_>, _> = self.pages.iter().map(|page| postcard::to_stdvec(page.entries())).collect();
        let pages = pages.map_err(serde::ser::Error::custom)?;
        (self.len, Vec::from_iter(pages.iter().map(Vec::len)), pages.concat()).serialize(serializer)
    }
}

impl Deserialize<'static> for Expressions {
    fn deserialize<D: Deserializer<'static>>(deserializer: D) -> Result<Self, D::Error> {
        let (len, lens, mut bytes) = <(usize, Vec<usize>, &[u8])>::deserialize(deserializer)?;
        let page = |len| Some(Page { packed: bytes.split_off(..len)?, entries: OnceLock::new() });
        let pages = lens.into_iter().map(page).collect::<Option<_>>();
        Ok(Self { pages: pages.ok_or_else(|| serde::de::Error::custom("a page is cut short"))?, len })
    }
}
