//! The files that an image holds.

use super::Lowerer;
use super::binders::Binders;
use super::unpacked::Packing;
use super::value::Value;
use crate::diagnostics::{Failure, Fallible};
use crate::syntax::ast::{self, NodeId, Syntax};
use crate::typed::{Asset, Attribute, Clause, Codec, Expr, ExprId, Extract, Pieces};

impl Lowerer<'_> {
    pub(super) fn extract(&mut self, extract: &ast::Extract) -> Fallible<()> {
        let extracts = self.expansions(&extract.clauses, |this, query| {
            let (name, attributes) = (this.text(extract.name)?, this.file_attributes(extract.attributes)?);
            let mut content = Vec::new();
            for (clauses, bytes, offset) in &extract.content {
                content.extend(this.file_pieces(clauses, *bytes, *offset)?);
            }
            Ok(Extract { query, name, attributes, content, is_asset: false })
        })?;
        self.draft.spec.extracts.extend(extracts);
        Ok(())
    }

    pub(super) fn extract_asset(&mut self, Asset { query, label, size, content, .. }: Asset) {
        let id = query.bound().next().map(|var| (Attribute::Id, self.draft.exprs.add(Expr::Var(var))));
        let attributes = id.into_iter().chain([(Attribute::Size, size)]).collect();
        let content =
            content.into_iter().map(|(query, bytes)| Pieces { query, bytes, codec: Codec::Plain, offset: None });
        let content = content.collect();
        self.draft.spec.extracts.push(Extract { query, name: label, attributes, content, is_asset: true });
    }

    fn file_attributes(&mut self, node: NodeId) -> Fallible<Vec<(Attribute, ExprId)>> {
        let ast = self.ast;
        let Syntax::Columns(written, _) = &ast[node].syntax else {
            return self.fail(node, "expected attributes, as in `(.size = f.size)`");
        };
        let mut attributes = Vec::<(Attribute, ExprId)>::new();
        for &(name, value) in written {
            let Some((word, attribute)) = Attribute::ALL.into_iter().find(|it| it.0 == ast.word(name)) else {
                let failure = Failure::new(name.span, format!("a file has no attribute `{}`", ast.word(name)));
                return Err(failure.help(format!("it has {}", Attribute::ALL.map(|it| it.0).join(", "))));
            };
            if attributes.iter().any(|it| it.0 == attribute) {
                return Err(Failure::new(name.span, format!("`{word}` is given twice")));
            }
            let value = match attribute {
                Attribute::Suspect | Attribute::Partial => self.bool(value)?,
                _ => self.int(value)?,
            };
            attributes.push((attribute, value));
        }
        Ok(attributes)
    }

    fn file_pieces(&mut self, clauses: &[NodeId], bytes: NodeId, offset: Option<NodeId>) -> Fallible<Vec<Pieces>> {
        let pieces = self.expansions(clauses, |this, query| {
            let (value, at) = (this.value(bytes)?, offset.map(|offset| this.int(offset)).transpose()?);
            if let (Value::Stream(_) | Value::Unpacked(_), Some(offset)) = (value, offset) {
                return this.fail(offset, "only stored bytes in one piece take an `at`");
            }
            let mut pieces = Vec::new();
            for Packing { applies, codec, source } in this.packings_of(value, bytes)? {
                let mut query = query.clone();
                query.clauses.push(Clause::Filter(applies));
                let piece = this.by_pieces(source, &mut Binders::Fresh, &mut query.clauses)?;
                pieces.push(Pieces { query, bytes: this.as_stored(piece, bytes)?, codec, offset: at });
            }
            Ok(pieces)
        })?;
        Ok(pieces.concat())
    }
}
