//! A typed spec as text that shows no ids, so that it can be read and compared.

use spec_lang::typed::*;

pub fn print(spec: &Spec) -> String {
    let printer = Printer(spec);
    [printer.layout(), printer.model(), printer.constraints(), printer.repairs()].concat().join("\n")
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn optional<T>(word: &str, item: Option<T>, show: impl FnOnce(T) -> String) -> String {
    item.map_or(String::new(), |item| format!(" {word} {}", show(item)))
}

struct Printer<'a>(&'a Spec);

impl Printer<'_> {
    fn layout(&self) -> Vec<String> {
        let (spec, mut lines) = (self.0, Vec::new());
        lines.extend(spec.consts.iter().map(|(_, it)| format!("const {} = {}", it.name, self.expr(it.value))));
        for (_, field) in spec.fields.iter().filter(|(_, field)| field.is_ref || field.null.is_some()) {
            let null = optional("null", field.null, |null| self.expr(null));
            lines.push(format!("field {}{}{null}", field.name, if field.is_ref { " ref" } else { "" }));
        }
        lines.extend(spec.format.iter().map(|it| {
            format!(
                "format {}: {}{}",
                it.name,
                self.expr(it.signature),
                optional("fallback", it.fallback, |e| self.expr(e))
            )
        }));
        lines.extend(spec.foreign.iter().map(|it| format!("foreign {}: {}", it.name, self.expr(it.signature))));
        lines.extend(
            spec.requirements
                .iter()
                .map(|it| format!("require {}\n    {}", self.expr(it.holds), self.text(&it.message))),
        );
        lines
    }

    fn model(&self) -> Vec<String> {
        let (spec, mut lines) = (self.0, Vec::new());
        for stratum in &spec.strata {
            let relations = list(&stratum.relations, |&id| {
                let Relation { name, columns, siblings, repeats, .. } = &spec.relations[id];
                let siblings = optional("beside", siblings.first(), |_| list(siblings, |&id| self.relation(id)));
                let repeats = optional("repeats", *repeats, |id| self.relation(id));
                format!("{name}({}){siblings}{repeats}", list(columns, |&column| self.column(column)))
            });
            lines.push(format!("{}stratum {relations}", if stratum.recursive { "recursive " } else { "" }));
            for walk in stratum.walks.iter().map(|&id| &spec.walks[id]) {
                let (key, step, until) = (self.column(walk.key), self.expr(walk.step), self.expr(walk.until));
                lines.push(format!("    walk {}({key}) step {step} until {until}", walk.name));
            }
            for rule in stratum.rules.iter().map(|&id| &spec.rules[id]) {
                let target = match rule.target {
                    Target::Relation(id) => self.relation(id),
                    Target::Walk(id) => format!("start of {}", spec.walks[id].name),
                };
                lines.push(format!("    {}({}) in {target}", self.query(&rule.query), self.exprs(&rule.head)));
            }
        }
        lines
    }

    fn constraints(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (_, it) in self.0.constraints.iter() {
            let demand = match &it.demand {
                Demand::Holds(holds) => self.expr(*holds),
                Demand::Equals { place, value, .. } => format!("{} = {}", self.place(place), self.expr(*value)),
                Demand::Copies { place, value, mirror, .. } => {
                    format!("{} {} {}", self.stored(*place), if *mirror { "mirrors" } else { "=" }, self.bytes(value))
                }
                Demand::Unique { key, fresh } => {
                    format!("unique ({}){}", self.key(key), optional("fresh", fresh.as_ref(), |it| self.script(&it.1)))
                }
            };
            let patch = match it.moment {
                Moment::Patch(before) => optional("patch after", Some(before), |before| before.to_string()),
                Moment::Evidence => " evidence".into(),
                Moment::Check => String::new(),
            };
            let stage = optional("stage", (it.stage > 0).then_some(it.stage), |stage| stage.to_string());
            lines.push(format!("{:?} {}{patch}{stage} {}", it.severity, it.name, self.text(&it.message)));
            lines.push(format!("    {}{demand}", self.query(&it.query)));
            for mend in &it.mends {
                lines.push(format!(
                    "    {} {}",
                    ["mend", "rescue", "discard"][mend.grade as usize],
                    self.script(&mend.script)
                ));
            }
            lines.extend(it.advice.iter().map(|text| format!("    else advise {}", self.text(text))));
            lines.extend(it.fallbacks.iter().map(|script| format!("    else {}", self.script(script))));
            lines.extend(it.refuse.then(|| "    else refuse".into()));
        }
        lines
    }

    fn repairs(&self) -> Vec<String> {
        let (spec, mut lines) = (self.0, Vec::new());
        let vars = |vars: &[VarId]| list(vars, |&var| self.var(var));
        lines.extend(spec.labels.iter().map(|(_, it)| format!("label ({}) {}", vars(&it.params), self.text(&it.text))));
        lines.extend(
            spec.expectations.iter().map(|it| format!("expect {}{}", self.query(&it.query), self.expr(it.holds))),
        );
        lines.extend(
            spec.suggestions.iter().map(|it| format!("suggest {}{}", self.query(&it.query), self.script(&it.script))),
        );
        for it in &spec.recipes {
            let (edit, when) = (if it.insert { "in" } else { "not in" }, optional("when", it.when, |e| self.expr(e)));
            let (tuple, relation) = (vars(&it.params), self.relation(it.relation));
            lines.push(format!("recipe ({tuple}) {edit} {relation}{when} {}", self.script(&it.script)));
        }
        for (_, it) in spec.pools.iter() {
            let stock = optional("=", it.stock.as_ref(), |(query, value)| self.query(query) + &self.expr(*value));
            let grow = optional("grow after", it.grow.as_ref(), |(var, body)| {
                format!("{} {}", self.var(*var), self.block(body))
            });
            lines.push(format!("pool {}{stock}{grow}", it.description));
        }
        for it in &spec.assets {
            let held =
                |(query, bytes): &(Query, Stored)| format!(" holds {}{}", self.query(query), self.stored(*bytes));
            let content: String = it.content.iter().map(held).collect();
            let (label, rows, size) = (self.text(&it.label), self.query(&it.query), self.expr(it.size));
            lines.push(format!("asset {label} {rows}size {size} named ({}){content}", self.key(&it.name)));
        }
        lines
    }

    fn relation(&self, id: RelationId) -> String {
        self.0.relations[id].name.clone()
    }

    fn var(&self, id: VarId) -> String {
        let name = &self.0.vars[id].name;
        if name.is_empty() { "_".into() } else { name.clone() }
    }

    fn column(&self, column: Column) -> String {
        match column {
            Column::Int => "int".into(),
            Column::Range(start, end) => format!("{}..{}", self.expr(start), self.expr(end)),
            Column::Record(size) => format!("record of {}", self.expr(size)),
        }
    }

    fn key(&self, key: &[KeyPart]) -> String {
        list(key, |part| match *part {
            KeyPart::Int(value) => self.expr(value),
            KeyPart::Bytes(stored) => self.stored(stored),
        })
    }

    fn query(&self, query: &Query) -> String {
        let clauses = list(&query.clauses, |clause| match clause {
            Clause::Filter(condition) => format!("if {}", self.expr(*condition)),
            Clause::Let(var, value) => format!("let {} = {}", self.var(*var), self.expr(*value)),
            Clause::For(patterns, source) => {
                let patterns = list(patterns, |pattern| match *pattern {
                    Pattern::Bind(var) => self.var(var),
                    Pattern::Match(value) => format!("={}", self.expr(value)),
                });
                let source = match *source {
                    Source::Range(start, end) => self.column(Column::Range(start, end)),
                    Source::Steps(Steps { start, end, cursor, next }) => {
                        let range = self.column(Column::Range(start, end));
                        format!("Steps({} in {range} => {})", self.var(cursor), self.expr(next))
                    }
                    Source::Relation(id) => self.relation(id),
                    Source::Walk(id, key) => format!("{}({})", self.0.walks[id].name, self.expr(key)),
                };
                format!("for ({patterns}) in {source}")
            }
        });
        if clauses.is_empty() { clauses } else { clauses + " => " }
    }

    fn exprs(&self, ids: &[ExprId]) -> String {
        list(ids, |&id| self.expr(id))
    }

    fn expr(&self, id: ExprId) -> String {
        match self.0.exprs[id] {
            Expr::Int(value) => value.to_string(),
            Expr::Undefined => "undefined".into(),
            Expr::Var(var) => self.var(var),
            Expr::Const(constant) => format!("`{}`", self.0.consts[constant].name),
            Expr::ImageSize => "ImageSize".into(),
            Expr::Not(a) => format!("Not({})", self.expr(a)),
            Expr::Defined(a) => format!("Defined({})", self.expr(a)),
            Expr::Binary(op, a, b) => format!("{op:?}({})", self.exprs(&[a, b])),
            Expr::If(a, b, c) => format!("If({})", self.exprs(&[a, b, c])),
            Expr::Bounded { index, count } => format!("Bounded({})", self.exprs(&[index, count])),
            Expr::Mapped { address, len } => format!("Mapped({})", self.exprs(&[address, len])),
            Expr::Load(ref place) => self.place(place),
            Expr::LiteralByte(ref bytes, index) => format!("Table{}[{}]", bytes.len(), self.expr(index)),
            Expr::BytesEqual(ref a, ref b) => format!("BytesEqual({}, {})", self.bytes(a), self.bytes(b)),
            Expr::Contains(relation, ref tuple) => format!("{}({})", self.relation(relation), self.exprs(tuple)),
            Expr::Walk(walk, fact, a) => format!("{}.{fact:?}({})", self.0.walks[walk].name, self.expr(a)),
            Expr::Aggregate(kind, ref query, a) => format!("{kind:?}({}{})", self.query(query), self.expr(a)),
            Expr::Fold(ref it) => {
                let (running, operands) =
                    (list(&it.acc, |&var| self.var(var)), [&[it.count], &it.init[..], &it.body].concat());
                let pick = optional("pick", (it.acc.len() > 1).then_some(it.pick), |pick| pick.to_string());
                format!("Fold({running}, {}{pick})", self.exprs(&operands))
            }
            Expr::Call(ref callee, ref arguments) => {
                let arguments = list(arguments, |argument| match *argument {
                    Argument::Number(value) => self.expr(value),
                    Argument::Bytes(stored) => self.bytes(&Bytes::Stored(stored)),
                });
                match callee {
                    spec_lang::typed::Callee::Host(function) => format!("Host{}({arguments})", function.index()),
                    built_in => format!("{built_in:?}({arguments})"),
                }
            }
            Expr::Crc(kind, register, ref message) => {
                let message = match *message {
                    Message::Bytes(ref bytes) => self.bytes(bytes),
                    Message::Number(value, len) => format!("{len} bytes of {}", self.expr(value)),
                };
                format!("{kind:?}({}, {message})", self.expr(register))
            }
        }
    }

    fn place(&self, place: &Place) -> String {
        let pieces = list(&place.pieces, |piece| {
            let order = if piece.order == ByteOrder::Little { "" } else { "be" };
            format!("{} bit {} width {}{order}", self.expr(piece.address), self.expr(piece.bit), self.expr(piece.width))
        });
        format!("{}<{pieces}{}>", self.0.fields[place.field].name, if place.signed { " signed" } else { "" })
    }

    fn stored(&self, stored: Stored) -> String {
        format!("{}<{} len {}>", self.0.fields[stored.field].name, self.expr(stored.address), self.expr(stored.len))
    }

    fn bytes(&self, bytes: &Bytes) -> String {
        match bytes {
            Bytes::Stored(stored) => self.stored(*stored),
            Bytes::Literal(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        }
    }

    fn text(&self, text: &Text) -> String {
        match text {
            Text::Bytes(bytes) => self.bytes(bytes),
            Text::Number { value, hex: false, digits: 0 } => format!("{{{}}}", self.expr(*value)),
            Text::Number { value, hex, digits } => {
                format!("{{{}:0{digits}{}}}", self.expr(*value), if *hex { "X" } else { "" })
            }
            Text::Concat(parts) => parts.iter().map(|part| self.text(part)).collect::<Vec<_>>().join(" "),
            Text::If(test, a, b) => format!("If({}, {}, {})", self.expr(*test), self.text(a), self.text(b)),
            Text::Join(query, each) => format!("Join({}{})", self.query(query), self.text(each)),
            Text::ToUtf16(inner) => format!("ToUtf16({})", self.text(inner)),
            Text::Utf16(inner) => format!("Utf16({})", self.text(inner)),
            Text::Lowercase(inner) => format!("Lowercase({})", self.text(inner)),
            Text::Trim(inner) => format!("Trim({})", self.text(inner)),
            Text::Label(label, arguments) => format!("Label{}({})", label.index(), self.exprs(arguments)),
        }
    }

    fn script(&self, script: &Script) -> String {
        let grounds = script.grounds.iter().map(|(confidence, why)| format!("{confidence:?} {} ", self.text(why)));
        format!("{} {}{}", self.text(&script.description), String::from_iter(grounds), self.block(&script.body))
    }

    fn block(&self, block: &[Statement]) -> String {
        let statements = block.iter().map(|statement| match statement {
            Statement::Assign(place, value) => format!("{} = {}", self.place(place), self.expr(*value)),
            Statement::Write(place, text) => format!("{} = {}", self.stored(*place), self.text(text)),
            Statement::Fill(place, value) => format!("fill {} with {}", self.stored(*place), self.expr(*value)),
            Statement::Resize(size) => format!("resize to {}", self.expr(*size)),
            Statement::AppendPacked { codec, list, len, .. } => {
                format!("append {} bytes of {codec:?}({})", self.expr(*len), self.expr(*list))
            }
            Statement::AppendReplaced(how) => format!("append {} with replacements", self.stored(how.bytes)),
            Statement::Solve(equation) => format!("solve {}", self.expr(*equation)),
            Statement::Let(var, value) => format!("let {} = {}", self.var(*var), self.expr(*value)),
            Statement::Take(var, pool, count) => {
                let count = optional("times", *count, |count| self.expr(count));
                format!("let {} = take {}{count}", self.var(*var), self.0.pools[*pool].description)
            }
            Statement::Advise(text) => format!("advise {}", self.text(text)),
            Statement::Give(value) => format!("give {}", self.expr(*value)),
            Statement::If(test, a, b) => format!("if {} {} else {}", self.expr(*test), self.block(a), self.block(b)),
            Statement::For(query, body) | Statement::Ranked(query, _, body) => self.query(query) + &self.block(body),
        });
        format!("{{{}\n}}", statements.map(|line| format!("\n{line}").replace('\n', "\n    ")).collect::<String>())
    }
}
