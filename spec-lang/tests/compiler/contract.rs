//! What the typed spec promises its users, checked on any spec that compiles.

use std::collections::BTreeSet;

use spec_lang::limits::{MAX_CLAUSES, MAX_EXPR_DEPTH};
use spec_lang::typed::*;

use crate::support::{compile_as, files, read};

pub fn check_contract(spec: &Spec) {
    // The free variables and the depth of each expression, from those of its operands.
    let mut free: Table<ExprId, BTreeSet<VarId>> = Table::default();
    let mut depths: Table<ExprId, usize> = Table::default();
    let mut binders = BTreeSet::new();
    for (id, expr) in spec.exprs.iter() {
        let (mut vars, mut depth) = (BTreeSet::new(), 1);
        expr.for_each_operand(|operand| {
            assert!(operand < id);
            vars.extend(&free[operand]);
            depth = depth.max(depths[operand] + 1);
        });
        let bound = match expr {
            Expr::Aggregate(_, query, _) => query.variables().chain(query.cursors()).collect(),
            Expr::Fold(fold) => [&fold.acc[..], &[fold.index]].concat(),
            _ => Vec::new(),
        };
        // The parts of one fold share its variables.
        let is_later_part = matches!(expr, Expr::Fold(fold) if fold.pick > 0);
        for var in bound {
            assert!(binders.insert(var) != is_later_part, "two expressions bind one variable");
            vars.remove(&var);
        }
        match *expr {
            Expr::Var(var) => assert!(vars.insert(var) && var.index() < spec.vars.len()),
            Expr::Const(constant) => assert!(spec.consts[constant].value < id),
            Expr::Contains(relation, ref tuple) => assert_eq!(tuple.len(), spec.relations[relation].columns.len()),
            Expr::Load(ref place) => assert!(place.pieces.iter().all(|piece| free[piece.width].is_empty())),
            _ => {}
        }
        assert!(depth <= MAX_EXPR_DEPTH);
        free.push(vars);
        depths.push(depth);
    }

    let check_scopes = |query: &Query, results: &[ExprId]| {
        assert!(query.clauses.len() <= MAX_CLAUSES);
        let mut scope = BTreeSet::new();
        for clause in &query.clauses {
            match clause {
                Clause::For(_, Source::Steps(steps)) => {
                    assert!(free[steps.start].is_subset(&scope) && free[steps.end].is_subset(&scope));
                    assert!(free[steps.next].difference(&scope).all(|&var| var == steps.cursor));
                }
                _ => clause.for_each_expr(&mut |expr| assert!(free[expr].is_subset(&scope))),
            }
            match clause {
                Clause::Let(var, _) => assert!(scope.insert(*var)),
                Clause::For(..) => assert!(clause.bound().count() > 0 && clause.bound().all(|var| scope.insert(var))),
                Clause::Filter(_) => {}
            }
        }
        assert!(results.iter().all(|&expr| free[expr].is_subset(&scope)));
    };
    spec.consts.iter().for_each(|(_, constant)| check_scopes(&Query::default(), &[constant.value]));
    spec.requirements.iter().for_each(|requirement| check_scopes(&Query::default(), &[requirement.holds]));
    spec.rules.iter().for_each(|(_, rule)| check_scopes(&rule.query, &rule.head));
    spec.constraints.iter().for_each(|(_, it)| check_scopes(&it.query, it.demand.holds().as_slice()));

    let mut relations: Vec<_> = spec.strata.iter().flat_map(|stratum| stratum.relations.clone()).collect();
    relations.sort();
    assert_eq!(relations, spec.relations.iter().map(|(id, _)| id).collect::<Vec<_>>());
    assert_eq!(spec.strata.iter().map(|stratum| stratum.rules.len()).sum::<usize>(), spec.rules.len());
    for (id, relation) in spec.relations.iter() {
        let Some(set) = relation.repeats else { continue };
        assert!(spec.strata.iter().any(|stratum| stratum.relations == [set, id] && !stratum.recursive));
        assert!(spec.rules.iter().all(|(_, rule)| rule.target != Target::Relation(id)));
    }

    // Only the expansions of one constraint share a name, and they are adjacent.
    let mut written: Vec<_> = spec.constraints.iter().map(|(_, it)| (&it.name, it.span)).collect();
    written.dedup();
    assert_eq!(written.iter().map(|&(name, _)| name).collect::<BTreeSet<_>>().len(), written.len());
    assert!(spec.constraints.iter().is_sorted_by_key(|(_, it)| (
        it.moment == Moment::Check,
        it.demand.is_external(),
        it.stage
    )));
}

/// Swaps, drops and repeats words of good and bad specs. Whatever results is refused or keeps the contract.
#[test]
fn damaged_specs_never_break_the_compiler() {
    let mut sources = vec![read("examples/filesystem/filesystem.dsl")];
    for folder in ["errors", "lowering", "values"] {
        sources.extend(files(&format!("spec-lang/tests/{folder}"), "dsl").into_iter().map(|(_, text)| text));
    }
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..rounds {
        let source = random.choice(&sources).unwrap();
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let mut words: Vec<&[u8]> = source.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect();
        for _ in 0..random.usize(1..3) {
            let (at, from) = (random.usize(..words.len()), random.usize(..words.len()));
            let odd = ["é", "\u{1B}", "\"", "'", "undefined", "_", "0", "9223372036854775807", "\t", "(a, b)"];
            match random.u8(..8) {
                0 => drop(words.remove(at)),
                1 => words.insert(at, words[from]),
                2 => words[at] = random.choice(odd).unwrap().as_bytes(),
                // One name or number for another mostly parses, and so reaches the later stages.
                _ => {
                    let name_from = |start| (start..words.len()).find(|&index| is_word(&words[index][0])).unwrap_or(0);
                    let (at, from) = (name_from(at), name_from(from));
                    words[at] = words[from];
                }
            }
        }
        let text = String::from_utf8(words.concat()).unwrap();
        let outcome = std::panic::catch_unwind(|| match compile_as("damaged.dsl", &text) {
            Ok(spec) => {
                check_contract(&spec);
                1
            }
            Err(errors) => {
                let rendered = errors.to_string();
                assert!(rendered.starts_with("error") && !rendered.contains(|it: char| it.is_control() && it != '\n'));
                0
            }
        });
        accepted += outcome.unwrap_or_else(|_| panic!("the spec was:\n{text}"));
    }
    assert!(accepted > rounds / 50, "only {accepted} damaged specs compiled");
}
