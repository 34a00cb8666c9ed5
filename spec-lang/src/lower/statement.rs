//! Statements, and the inlining of actions.

use foldhash::{HashMap, HashSet};

use super::Lowerer;
use super::names::{Definition, Meaning};
use super::value::{Kind, Value};
use crate::diagnostics::{Failure, Fallible, counted};
use crate::limits::MAX_STATEMENT_DEPTH;
use crate::syntax::ast::{self, Block, Call, Effect, Function, Name, NodeId, StatementId, Symbol, Syntax};
use crate::typed::{Expr, ExprId, Place, Query, Script, Statement, Stored, Text, VarId};

/// What a statement costs of the compiler's budget.
const STATEMENT: usize = 16;
/// An action that takes more expressions is not written out for each call.
const LARGE_ACTION: usize = 400;

/// What the calls of large actions share.
#[derive(Default)]
pub struct Actions {
    large: HashSet<Symbol>,
    parameters: HashMap<(Symbol, usize), VarId>,
    bodies: HashMap<(Symbol, Vec<Value>), Vec<Statement>>,
    /// The variables of ranked loops, which know a row's own bytes by them.
    ranked: HashSet<VarId>,
}

fn depth_of(block: &[Statement]) -> usize {
    let inner = |statement: &Statement| match statement {
        Statement::If(_, then, otherwise) => 1 + depth_of(then).max(depth_of(otherwise)),
        Statement::For(_, body) | Statement::Ranked(_, _, body) => 1 + depth_of(body),
        _ => 0,
    };
    block.iter().map(inner).max().unwrap_or(0)
}

/// Where the statement being lowered stands.
#[derive(Clone, Copy, Default)]
pub struct ScriptContext {
    pub depth: usize,
    pub gives: Gives,
}

/// What `give` may give.
#[derive(Clone, Copy, Default)]
pub enum Gives {
    #[default]
    Nothing,
    Elements(Kind),
    /// In an action that nothing calls, the pool is not known.
    Anything,
}

impl<'a> Lowerer<'a> {
    pub(super) fn script(&mut self, script: &ast::Script) -> Fallible<Script> {
        let description = self.text(script.description)?;
        let grounds =
            script.grounds.map(|(confidence, why)| self.text(why).map(|why| (confidence, why))).transpose()?;
        Ok(Script { description, grounds, body: self.block(&script.body)? })
    }

    /// Runs `lower` for statements that are not part of those around it.
    pub(super) fn giving<T>(&mut self, gives: Gives, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.script, ScriptContext { depth: 0, gives });
        let result = lower(self);
        self.script = outer;
        result
    }

    pub(super) fn block(&mut self, block: &[StatementId]) -> Fallible<Vec<Statement>> {
        let mut lowered = Vec::with_capacity(block.len());
        self.script.depth += 1;
        let result = self.scoped(|this| this.statements(block, &mut lowered));
        self.script.depth -= 1;
        result.map(|()| lowered)
    }

    fn statements(&mut self, block: &[StatementId], out: &mut Vec<Statement>) -> Fallible<()> {
        for &id in block {
            let statement = &self.ast[id];
            if self.script.depth > MAX_STATEMENT_DEPTH {
                let message =
                    format!("statements are nested more than {MAX_STATEMENT_DEPTH} deep, with actions written out");
                return Err(Failure::new(statement.span, message).fatal());
            }
            self.exprs().spend(STATEMENT);
            self.nested(statement.span, |this| this.statement(&statement.effect, out))?;
        }
        Ok(())
    }

    fn statement(&mut self, effect: &Effect, out: &mut Vec<Statement>) -> Fallible<()> {
        let statement = match *effect {
            Effect::Call(node) => return self.call_statement(node, out),
            Effect::Let(name, node) => {
                let value = self.value(node)?;
                let value = self.evaluate_now(name, value, node, out)?;
                return self.bind(name, value);
            }
            Effect::Store(place, value) => self.store(place, value)?,
            Effect::Take(name, pool, None) if let Some(heap) = self.heap_named(pool) => {
                self.allocate(name, heap, out)?
            }
            Effect::Take(name, pool, count) => self.take(name, pool, count)?,
            Effect::Give(node) => Statement::Give(match self.script.gives {
                Gives::Nothing => return self.fail(node, "`give` may stand only in the `grow` of a pool"),
                Gives::Elements(kind) => self.typed(node, kind)?,
                Gives::Anything => self.scalar(node)?.1,
            }),
            Effect::Advise(text) => Statement::Advise(self.text(text)?),
            Effect::If(condition, ref then, ref otherwise) => {
                Statement::If(self.bool(condition)?, self.block(then)?, self.block(otherwise)?)
            }
            Effect::For(ref clauses, ref body) => {
                let each = |this: &mut Self, query| Ok(Statement::For(query, this.block(body)?));
                return self.captured_expansions(clauses, each).map(|loops| out.extend(loops));
            }
            Effect::Ranked(ref clauses, rank, key, ref body) => {
                let each = |this: &mut Self, query: Query| {
                    this.actions.ranked.extend(query.variables());
                    Ok(Statement::Ranked(query, this.ranking(rank, key)?, this.block(body)?))
                };
                let Ok([only]) = <[_; 1]>::try_from(self.captured_expansions(clauses, each)?) else {
                    let failure = self.failure(key, "the rows of a view with several alternatives cannot be ranked");
                    return Err(failure.help("put its rows into a relation with a rule, and use that"));
                };
                only
            }
        };
        out.push(statement);
        Ok(())
    }

    fn evaluate_now(&mut self, name: Name, value: Value, node: NodeId, out: &mut Vec<Statement>) -> Fallible<Value> {
        if let Value::Text(_) | Value::Sequence(_) = value {
            return Err(self
                .failure(node, format!("{} cannot be kept in a variable", self.describe(value)))
                .help("write it where it is stored"));
        }
        self.capture(name, value, |var, expr| out.push(Statement::Let(var, expr)))
    }

    fn take(&mut self, name: Name, pool: Name, count: Option<NodeId>) -> Fallible<Statement> {
        let is_pool = |it: Definition| matches!(it, Definition::Pool(..));
        if self.definition(pool)?.is_some_and(is_pool)
            && let Meaning::Pool(id, kind) = self.meaning(pool)?
        {
            if count.is_some() && kind != Kind::Int {
                return Err(Failure::new(pool.span, "only a pool of numbers gives several elements at once"));
            }
            let count = count.map(|count| self.int(count)).transpose()?;
            return Ok(Statement::Take(self.bind_var(name, kind)?, id, count));
        }
        Err(self.not_found(pool, "a pool", is_pool, []))
    }

    fn store(&mut self, place_node: NodeId, value_node: NodeId) -> Fallible<Statement> {
        let (place, value) = self.both_sides(place_node, value_node)?;
        let is_built = |value| matches!(value, Value::Stream(_) | Value::Sequence(_) | Value::Array { .. });
        if is_built(place) && value.has_elements() || place.has_elements() && is_built(value) {
            return self.store_elements((place, place_node), (value, value_node));
        }
        if let Value::Stored(_) | Value::Literal(_) = place {
            let (place, text) = (self.as_stored(place, place_node)?, self.as_text(value, value_node)?);
            self.check_fit(place, &text, value_node)?;
            return Ok(Statement::Write(place, text));
        }
        let (place, value) = self.assignment((place, place_node), (value, value_node))?;
        Ok(Statement::Assign(place, value))
    }

    pub(super) fn both_sides(&mut self, place: NodeId, value: NodeId) -> Fallible<(Value, Value)> {
        let place = self.target(place)?;
        Ok((place, self.beside_field(place, |this| this.value(value))?))
    }

    /// A stored number or flag, and the bits to store in it.
    pub(super) fn assignment(&mut self, place: (Value, NodeId), value: (Value, NodeId)) -> Fallible<(Place, ExprId)> {
        let stored = self.as_place(place.0, place.1)?;
        let Value::Scalar(kind, _) = place.0 else { unreachable!("a place is a scalar") };
        Ok((stored, self.coerce(value.0, kind, value.1)?))
    }

    /// Refuses text that plainly has another length than its place.
    pub(super) fn check_fit(&self, place: Stored, text: &Text, node: NodeId) -> Fallible<()> {
        match (self.draft.exprs.literal(place.len), self.text_len(text)) {
            (Some(room @ 0..), (len @ 0.., exact)) if len > room || exact && len != room => {
                let len = format!("{}{}", if exact { "" } else { "at least " }, counted(len as usize, "byte"));
                self.fail(node, format!("this has {len}, but the place that it is stored in has {room}"))
            }
            _ => Ok(()),
        }
    }

    fn call_statement(&mut self, node: NodeId, out: &mut Vec<Statement>) -> Fallible<()> {
        if let Syntax::Call(call) = &self.ast[node].syntax
            && let Some(name) = self.ast.as_name(call.callee)
        {
            return match self.definition(name)? {
                Some(Definition::Action(action)) => self.call_action(node, name, action, call, out),
                _ if self.ast.word(name) == "fill" => self.fill(node, call).map(|fill| out.push(fill)),
                _ if let word @ ("insert" | "remove") = self.ast.word(name) => {
                    self.shift(node, call, word == "insert").map(|statements| out.extend(statements))
                }
                _ if self.ast.word(name) == "append_packed" => self.append_packed(node, call).map(|it| out.push(it)),
                _ if self.ast.word(name) == "append_replaced" => {
                    self.append_replaced(node, call).map(|it| out.push(it))
                }
                _ if self.ast.word(name) == "need" => {
                    let [condition] = self.arguments(node, call)?;
                    self.bool(condition).map(|condition| out.push(self.need(condition)))
                }
                _ if self.ast.word(name) == "resize" => {
                    let [size] = self.arguments(node, call)?;
                    out.push(Statement::Resize(self.int(size)?));
                    self.draft.spec.resizes = true;
                    Ok(())
                }
                _ if self.ast.word(name) == "solve" => {
                    let [equation] = self.arguments(node, call)?;
                    out.push(self.solve(equation)?);
                    Ok(())
                }
                _ => {
                    let is_action = |it: Definition| matches!(it, Definition::Action(_));
                    Err(self.not_found(
                        name,
                        "an action",
                        is_action,
                        ["append_packed", "append_replaced", "fill", "insert", "need", "remove", "resize", "solve"],
                    ))
                }
            };
        }
        self.fail(node, "expected an assignment or a call to an action")
    }

    fn call_action(
        &mut self,
        node: NodeId,
        name: Name,
        action: &Function<Block>,
        call: &Call,
        out: &mut Vec<Statement>,
    ) -> Fallible<()> {
        let mut arguments = self.argument_values(node, name, &action.parameters, call)?;
        for ((argument, parameter), &node) in arguments.iter_mut().zip(&action.parameters).zip(&call.arguments) {
            // The action's own writes must not change what it was given.
            let is_fixed = |expr| matches!(self.draft.exprs[expr], Expr::Int(_) | Expr::Var(_));
            let is_settled = match *argument {
                Value::Scalar(_, expr) => is_fixed(expr),
                // A ranked loop knows a row's own bytes by their address.
                Value::Stored(Stored { address, len, .. }) => {
                    [address, len].map(|it| self.draft.exprs.reads(it)).iter().all(|it| !it.image && !it.model)
                }
                _ => false,
            };
            if !is_settled {
                *argument = self.evaluate_now(parameter.name, *argument, node, out)?;
            }
        }
        if self.actions.large.contains(&name.global) && matches!(self.script.gives, Gives::Nothing) {
            return self.share_action(name, action, &arguments, out);
        }
        let before = self.exprs().len();
        self.inline_action(name, action, &arguments, out)?;
        if self.exprs().len() - before > LARGE_ACTION {
            self.actions.large.insert(name.global);
        }
        Ok(())
    }

    /// Calls pass their numbers and records in variables of the action's own, and so share its expressions.
    fn share_action(
        &mut self,
        name: Name,
        action: &Function<Block>,
        arguments: &[Value],
        out: &mut Vec<Statement>,
    ) -> Fallible<()> {
        let mut own = arguments.to_vec();
        for (index, argument) in own.iter_mut().enumerate() {
            let Value::Scalar(kind, given) = *argument else { continue };
            // These mean more than their value.
            let is_special = matches!(self.draft.exprs[given], Expr::Var(var)
                if self.elements.contains_key(&var) || self.actions.ranked.contains(&var));
            if !is_special && !self.pointees.contains_key(&given) {
                let word = self.ast.word(action.parameters[index].name);
                let var =
                    *self.actions.parameters.entry((name.global, index)).or_insert_with(|| self.draft.new_var(word));
                out.push(Statement::Let(var, given));
                *argument = Value::Scalar(kind, self.exprs().var(var));
            }
        }
        let key = (name.global, own);
        let body = match self.actions.bodies.get(&key) {
            Some(body) if self.script.depth + depth_of(body) <= MAX_STATEMENT_DEPTH => body.clone(),
            _ => {
                let mut body = Vec::new();
                self.inline_action(name, action, &key.1, &mut body)?;
                self.actions.bodies.insert(key, body.clone());
                body
            }
        };
        self.exprs().spend(STATEMENT * Statement::within(&body).count());
        out.extend(body);
        Ok(())
    }

    fn inline_action(
        &mut self,
        name: Name,
        action: &Function<Block>,
        arguments: &[Value],
        out: &mut Vec<Statement>,
    ) -> Fallible<()> {
        self.inside(name, |this| {
            this.bind_parameters(&action.parameters, arguments)?;
            this.statements(&action.body, out)
        })
    }

    pub(super) fn check_action(&mut self, action: &'a Function<Block>) -> Fallible<()> {
        let arguments = self.stand_ins(action.name, &action.parameters)?;
        self.giving(Gives::Anything, |this| this.inline_action(action.name, action, &arguments, &mut Vec::new()))
    }
}
