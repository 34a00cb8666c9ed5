//! The checker agrees with the oracle on generated specs and images.

use std::collections::BTreeSet;

use proptest::prelude::*;
use spec_lang::Spec;
use spec_lang::typed::{Clause, Demand, Expr, Pattern};

use crate::generate::{Random, any_spec, classic, damaged_fat};
use crate::harness::{assert_share, check, for_cases, judge_check};
use crate::oracle::Verdict;

fn agrees(cases: u32, cells: impl IntoIterator<Item = usize>) {
    let verdicts = for_cases(cases, any_spec(cells), judge_check);
    // The rest are cut short, or too much for the oracle.
    assert_share(&verdicts, 70, "have a verdict", Result::is_ok);
    assert_share(&verdicts, 10, "are clean", |verdict| verdict.as_ref().is_ok_and(Verdict::is_clean));
    assert_share(&verdicts, 30, "are violated", |verdict| verdict.as_ref().is_ok_and(|verdict| !verdict.is_clean()));
}

#[test]
fn agrees_on_small_images() {
    agrees(600, 1..=24);
}

#[test]
fn agrees_across_words_and_batches() {
    agrees(200, [63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 513, 700]);
}

#[test]
fn agrees_where_scans_are_split_across_threads() {
    agrees(20, [8_193, 10_001, 16_384, 20_011, 33_000]);
}

#[test]
fn agrees_on_the_classic_example() {
    let sizes = (prop_oneof![39 => 1..=600_usize, 1 => Just(20_000)], 0..4_usize);
    let cases = sizes.prop_flat_map(|(blocks, share)| classic::damaged(blocks, share * blocks.div_ceil(25)));
    let verdicts = for_cases(120, cases, |spec, image| Ok(judge_check(spec, image)?.unwrap()));
    assert_share(&verdicts, 15, "are clean", Verdict::is_clean);
    assert_share(&verdicts, 50, "are violated", |verdict| !verdict.is_clean());
}

/// Random specs seldom meet the values where an operator, or its fast path for a constant, goes wrong.
#[test]
fn agrees_on_every_operator_at_the_edges() {
    let positive = [0, 1, 2, 3, 7, 8, 63, 64, 255, 1 << 31, (1 << 32) - 1, 1 << 32, 1 << 62, i64::MAX];
    let edges = Vec::from_iter(positive.into_iter().flat_map(|edge| [edge, !edge]));
    let image = Vec::from_iter(edges.iter().flat_map(|edge| edge.to_le_bytes()));
    for op in "+ - * / % +% -% *% & | ^ << >> == != < <= > >=".split(' ') {
        let apply = |a: &str, b: &str| match op {
            "==" | "!=" | "<" | "<=" | ">" | ">=" => format!("int({a} {op} {b})"),
            _ => format!("{a} {op} {b}"),
        };
        for kind in ["u8", "i8", "u32le", "i32le", "u64le", "i64le"] {
            let mut spec = format!("struct Edge size 8 {{ x: {kind} }} root edges: Edge[{}] @ 0;\n", edges.len());
            spec += "relation out(Edge, int, int);\n";
            spec +=
                &format!("rule for a in edges, b in edges => (a, -1 - address(b), {}) in out;\n", apply("a.x", "b.x"));
            for (index, &edge) in edges.iter().enumerate() {
                let constant = if edge < 0 { format!("(~{})", !edge) } else { edge.to_string() };
                for (side, value) in [apply("a.x", &constant), apply(&constant, "a.x")].iter().enumerate() {
                    spec += &format!("rule for a in edges => (a, {}, {value}) in out;\n", 2 * index + side);
                }
            }
            println!("{kind} {op}");
            assert!(check(&spec, &image).model["out"].len() > edges.len());
        }
    }
}

/// Division by a constant is a multiplication, whose rounding goes wrong first beside the largest multiples.
#[test]
fn agrees_on_division_by_constants() {
    for divisor in [3, 5, 7, 10, 12, 641, 1976, 8192, 32_749, (1 << 31) - 1, (1 << 32) + 1, i64::MAX / 3, -7, -8] {
        let tops = [0, 255, 65_535, 1 << 24, (1 << 31) - 1, (1 << 32) - 1, 1 << 48, 1 << 53, i64::MAX];
        let near = |top: i64| [top, top / divisor * divisor].map(|it| [it - 1, it, it.saturating_add(1), -it, !it]);
        let image = Vec::from_iter(tops.into_iter().flat_map(near).flatten().flat_map(i64::to_le_bytes));
        let mut spec = format!("root words: bytes[8][{}] @ 0; relation out(int, int, int, int);\n", image.len() / 8);
        for (index, kind) in ["u8", "u16le", "i16le", "u32le", "i32le", "i64le"].iter().enumerate() {
            spec += &format!("rule for w in words, let x = {kind} @ address(w)\n");
            spec += &format!("    => ({index}, x, x / {divisor}, x % {divisor}) in out;\n");
        }
        assert!(check(&spec, &image).is_clean());
    }
}

/// Sets are words of bits, so ranges start and end on each side of a word's edge, and of the domain's.
#[test]
fn agrees_on_ranges_of_members() {
    let edges = "[-70, -1, 0, 1, 5, 63, 64, 65, 69, 127, 128, 133, 199, 200, 201, 300]";
    for domain in ["0..200", "5..133", "(-64)..128", "0..1 << 40"] {
        let spec = format!(
            "set used: {domain} repeated twice;
            set plain: {domain};
            view runs() {{ for i in 0..5 => (i8 @ 2 * i, (u8 @ 2 * i + 1) - 40); (190, 20); }}
            rule for (s, len) in runs(), b in s..s + len => b in used;
            rule for (s, len) in runs(), b in s..s + len / 4 => b in plain;
            rule for i in 0..10 => u8 @ i in used;
            relation out(int, int, int, int);"
        );
        let mut questions = String::new();
        for (index, set) in ["used", "twice", "plain"].iter().enumerate() {
            let answers = [
                format!("count(b in s..e, b in {set})"),
                format!("count(b in s..e, b not in {set})"),
                format!("int(exists(b in s..e, b in {set})) + 2 * int(all(b in s..e => b in {set}))"),
                format!("sum(b in s..e, b in {set} => 1 << (b - s))"),
            ];
            for (kind, answer) in answers.iter().enumerate() {
                let index = 4 * index + kind;
                questions += &format!("rule for s in {edges}, e in {edges} => ({index}, s, e, {answer}) in out;\n");
            }
        }
        for seed in 0..4 {
            let random = Random::new(seed);
            check(&format!("{spec}\n{questions}"), &[(); 10].map(|()| random.bits() as u8));
        }
    }
}

/// Were an alternative evaluated once for each branch that reads it, the plan would be too large to run.
#[test]
fn agrees_on_the_extreme_of_many_alternatives() {
    let spec = "
        view digits(n) { for i in 0..u8 @ n => i; for i in 0..u8 @ n + 1 => 2 * i; for n > 1 => 9; for i in 0..n => -i; }
        relation out(int, int, int);
        rule for n in 0..4 => (n, min(a in digits(n), b in digits(n), c in digits(n) => a + b - c),
            max(a in digits(n), b in digits(n) => a * b)) in out;";
    assert_eq!(check(spec, &[0, 0, 3, 0, 2]).model["out"], [[1, -4, 16], [2, -11, 81], [3, -13, 81]]);
}

/// Long strings are taken in wide blocks, with a head and a tail.
#[test]
fn agrees_on_bytes_of_every_length() {
    let random = Random::new(0);
    let image = Vec::from_iter((0..4300).map(|at| if at < 300 && at != 170 { 0 } else { random.bits() as u8 }));
    let checksums = ["crc32c", "crc32", "crc32_msb", "crc16"].map(|crc| format!("{crc}(len - 9, data)"));
    let searches = ["exists(b in data => b != 0)", "all(b in data => b < 255)", "exists(b in data => 9 / b == 9)"];
    for answer in checksums.into_iter().chain(searches.map(|search| format!("int({search})"))) {
        let spec = format!(
            "relation out(int, int, int);
            rule for len in [0..140, 255..258, 1024, 4096], at in [0, 1, 39, 165, 1003, image_size() - len],
                let data = bytes[len] @ at => (len, at, {answer}) in out;"
        );
        check(&spec, &image);
    }
}

#[test]
fn agrees_on_fat_volumes() {
    let verdicts = for_cases(150, damaged_fat(), judge_check);
    assert_share(&verdicts, 5, "are clean", |verdict| verdict.as_ref().is_ok_and(Verdict::is_clean));
    assert_share(&verdicts, 50, "are violated", |verdict| verdict.as_ref().is_ok_and(|verdict| !verdict.is_clean()));
}

#[test]
fn generated_specs_compile_and_reach_every_construct() {
    let used = for_cases(600, any_spec(1..=24), |spec, _| Ok(constructs(spec)));
    let wanted = "Undefined Const ImageSize Not Defined If Bounded Mapped Load LiteralByte BytesEqual Contains Fold \
        Add Sub Mul Div Rem WrappingAdd WrappingSub WrappingMul BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le And Or \
        Exists Sum Min Max Len End Last Owner Before Holds Equals Copies Unique Note Pending Error \
        Range Relation Walk Match Let Mirror Join Signed Big Recursion MutualRecursion RecursiveWalk Partition \
        Castagnoli Ieee IeeeMsb Arc TupleFold Steps InnerSteps Repeats View Call Stage";
    for construct in wanted.split(' ') {
        assert_share(&used, 1, &format!("use {construct}"), |used| used.contains(construct));
    }
}

/// The names of the variants and features that a spec uses.
fn constructs(spec: &Spec) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    let mut note = |item: &dyn std::fmt::Debug| {
        used.insert(
            format!("{item:?}")
                .split(|letter: char| !letter.is_alphabetic())
                .find(|word| !word.is_empty())
                .unwrap()
                .to_owned(),
        );
    };
    let mut features = Vec::new();
    for (_, expr) in spec.exprs.iter() {
        match expr {
            Expr::Binary(op, ..) => note(op),
            Expr::Aggregate(aggregate, query, _) => {
                note(aggregate);
                features.push(("InnerSteps", query.cursors().next().is_some()));
            }
            Expr::Crc(crc, ..) => note(crc),
            Expr::Fold(fold) => features.push((if fold.acc.len() > 1 { "TupleFold" } else { "Fold" }, true)),
            Expr::Walk(_, fact, _) => note(fact),
            Expr::Load(place) => {
                note(expr);
                note(&place.pieces[0].order);
                features.extend([("Join", place.pieces.len() > 1), ("Signed", place.signed)]);
            }
            _ => note(expr),
        }
    }
    for (_, constraint) in spec.constraints.iter() {
        note(&constraint.demand);
        note(&constraint.severity);
        features.push(("Stage", constraint.stage > 0));
        features.push(("Mirror", matches!(constraint.demand, Demand::Copies { mirror: true, .. })));
    }
    for clause in spec.rules.iter().flat_map(|(_, rule)| &rule.query.clauses) {
        note(clause);
        if let Clause::For(patterns, source) = clause {
            note(source);
            features.push(("Match", patterns.iter().any(|pattern| matches!(pattern, Pattern::Match(_)))));
        }
    }
    for stratum in spec.strata.iter().filter(|stratum| stratum.recursive) {
        features.extend([("Recursion", true), ("MutualRecursion", stratum.relations.len() > 1)]);
        features.push(("RecursiveWalk", !stratum.walks.is_empty()));
    }
    features.push(("Partition", spec.relations.iter().any(|(_, relation)| !relation.siblings.is_empty())));
    features.push(("Repeats", spec.relations.iter().any(|(_, relation)| relation.repeats.is_some())));
    let spans = Vec::from_iter(spec.rules.iter().map(|(_, rule)| rule.span));
    features.push(("View", spans.windows(2).any(|pair| pair[0] == pair[1])));
    used.extend(features.into_iter().filter(|feature| feature.1).map(|feature| feature.0.to_owned()));
    used
}
