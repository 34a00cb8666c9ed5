//! The declarations that guide repairs.

use super::Lowerer;
use super::binders::Binders;
use super::names::Meaning;
use super::statement::Gives;
use super::value::Kind;
use crate::diagnostics::{Failure, Fallible};
use crate::limits::MAX_POOLS;
use crate::syntax::ast::{self, Infix, NodeId, Syntax};
use crate::syntax::plain_string;
use crate::typed::{Asset, Expectation, Pool, PoolId, Recipe, Suggestion};

impl Lowerer<'_> {
    pub(super) fn expectation(&mut self, clauses: &[NodeId], body: NodeId) -> Fallible<()> {
        let expectations =
            self.expansions(clauses, |this, query| Ok(Expectation { query, holds: this.bool(body)? }))?;
        self.draft.spec.expectations.extend(expectations);
        Ok(())
    }

    pub(super) fn suggestion(&mut self, clauses: &[NodeId], script: &ast::Script) -> Fallible<()> {
        let suggestions =
            self.expansions(clauses, |this, query| Ok(Suggestion { query, script: this.script(script)? }))?;
        self.draft.spec.suggestions.extend(suggestions);
        Ok(())
    }

    pub(super) fn recipe(&mut self, edit: NodeId, when: Option<NodeId>, script: &ast::Script) -> Fallible<()> {
        let Syntax::Infix(op @ (Infix::In | Infix::NotIn), tuple, set) = self.ast[edit].syntax else {
            return self.fail(edit, "a recipe is for `x in set` or `x not in set`");
        };
        let tuples = self.stored_tuples(set)?;
        if tuples.given.is_some() {
            return self.fail(set, "a recipe is for a whole relation, as in `(a, b) in R`");
        }
        let mut params = Vec::new();
        for (part, kind) in self.columns_of(tuple, tuples.kinds.len(), set)?.into_iter().zip(tuples.kinds) {
            params.push(match self.ast[part].syntax {
                Syntax::Name(name) if self.is_new(name) => self.bind_var(name, kind)?,
                Syntax::Wildcard => self.draft.new_var(""),
                _ => {
                    return Err(self
                        .failure(part, "expected a new name")
                        .help("`when` limits a recipe to some tuples"));
                }
            });
        }
        let (when, script) = (when.map(|when| self.bool(when)).transpose()?, self.script(script)?);
        self.draft.spec.recipes.push(Recipe {
            relation: tuples.relation,
            insert: op == Infix::In,
            params,
            when,
            script,
        });
        Ok(())
    }

    pub(super) fn reserve_pool(&mut self, name: ast::Name) -> Fallible<PoolId> {
        if self.draft.spec.pools.len() == MAX_POOLS {
            return Err(Failure::new(name.span, format!("a spec has at most {MAX_POOLS} pools")).fatal());
        }
        Ok(self.draft.spec.pools.push(Pool { description: String::new(), stock: None, grow: None }))
    }

    pub(super) fn define_pool(&mut self, pool: &ast::Pool, id: PoolId) -> Fallible<Meaning> {
        if pool.stock.is_none() && pool.grow.is_none() {
            let failure = Failure::new(pool.name.span, "this pool has no elements");
            return Err(failure.help("give it `= for clauses => element`, `grow { ... }` or both"));
        }
        let description = plain_string(self.ast, pool.description)?;
        let kind = pool.element.map_or(Ok(Kind::Int), |node| self.element_kind(node, &["int"]))?;
        let stock = pool
            .stock
            .as_ref()
            .map(|(clauses, element)| self.scoped(|this| Ok((this.query(clauses)?, this.typed(*element, kind)?))));
        let stock = stock.transpose()?;
        let grow = pool.grow.as_ref().map(|(previous, body)| {
            let previous = match previous {
                Some(name) => self.bind_var(*name, kind)?,
                None => self.draft.new_var(""),
            };
            Ok((previous, self.giving(Gives::Elements(kind), |this| this.block(body))?))
        });
        self.draft.spec.pools[id] = Pool { description, stock, grow: grow.transpose()? };
        Ok(Meaning::Pool(id, kind))
    }

    pub(super) fn asset(&mut self, asset: &ast::Asset) -> Fallible<()> {
        let (query, label, size) = (self.query(&asset.clauses)?, self.text(asset.label)?, self.int(asset.size)?);
        let name = asset.name.map_or(Ok(Vec::new()), |name| self.key(name))?;
        let content = asset.content.as_ref().map(|(clauses, bytes)| {
            self.expansions(clauses, |this, mut query| {
                let value =
                    this.value(*bytes).and_then(|it| this.by_pieces(it, &mut Binders::Fresh, &mut query.clauses))?;
                Ok((query, this.as_stored(value, *bytes)?))
            })
        });
        let content = content.transpose()?.unwrap_or_default();
        let asset = Asset { query, label, size, name, content };
        self.extract_asset(asset.clone());
        self.draft.spec.assets.push(asset);
        Ok(())
    }
}
