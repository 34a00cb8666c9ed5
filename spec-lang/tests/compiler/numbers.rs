//! The operations that the compiler spells out or folds, against exact arithmetic.

use crate::support::accept;
use crate::support::evaluate::Evaluator;

const EDGES: [i64; 11] = [i64::MIN, i64::MIN + 1, -7, -2, -1, 0, 1, 2, 7, 64, i64::MAX];

/// The value of `expression`, whose `a` and `b` are given as source text, in an image that holds two numbers.
fn evaluate(expression: &str, [a, b]: [&str; 2], stored: [i64; 2]) -> Option<String> {
    let spec = accept(&format!("fn f(a, b) = {expression}; require \"{{f({a}, {b})}}\": true;"));
    Evaluator::new(&spec, stored.map(i64::to_le_bytes).as_flattened()).text(&spec.requirements[0].message)
}

/// Each way to write a number with these bits, and the value that it then has.
fn spellings(bits: i64, address: usize) -> [(String, i128); 4] {
    let unsigned = bits.cast_unsigned();
    [
        (format!("i64le @ {address}"), bits.into()),
        (format!("u64le @ {address}"), unsigned.into()),
        (bits.to_string(), bits.into()),
        (unsigned.to_string(), unsigned.into()),
    ]
}

fn check(expression: &str, exact: impl Fn(i128, i128) -> Option<String>) {
    for (left, right) in EDGES.into_iter().flat_map(|left| EDGES.map(|right| (left, right))) {
        for (a, a_value) in spellings(left, 0) {
            for (b, b_value) in spellings(right, 8) {
                let found = evaluate(expression, [&a, &b], [left, right]);
                assert_eq!(found, exact(a_value, b_value), "{expression} for {a} = {a_value}, {b} = {b_value}");
            }
        }
    }
}

/// Arithmetic is defined where its operands and its result are all `int`s.
fn signed(operation: impl Fn(i128, i128) -> Option<i128>) -> impl Fn(i128, i128) -> Option<String> {
    move |a, b| {
        i64::try_from(a).and(i64::try_from(b)).ok()?;
        Some(i64::try_from(operation(a, b)?).ok()?.to_string())
    }
}

#[test]
fn comparisons_go_by_value_whatever_the_types() {
    check("cat(a == b, a != b, a < b, a <= b, a > b, a >= b)", |a, b| {
        Some([a == b, a != b, a < b, a <= b, a > b, a >= b].map(|truth| truth.to_string()).concat())
    });
}

#[test]
fn arithmetic_is_exact_or_undefined() {
    check("a + b", signed(|a, b| Some(a + b)));
    check("a - b", signed(|a, b| Some(a - b)));
    check("a * b", signed(|a, b| Some(a * b)));
    check("a / b", signed(i128::checked_div));
    check("ceil_div(a, b)", signed(|a, b| Some(-(-a * b.signum()).checked_div_euclid(b.abs())?)));
}

#[test]
fn wrapping_operations_keep_the_low_bits() {
    check(r#"cat(u64(a +% b), " ", u64(a *% b), " ", u64(a ^ b))"#, |a, b| {
        Some([a + b, a.wrapping_mul(b), a ^ b].map(|exact| (exact as u64).to_string()).join(" "))
    });
}

#[test]
fn folded_operations_agree_with_evaluated_ones() {
    for expression in ["a % b", "a << b", "a >> b", "a -% b", "a & b", "a | b", "~a", "-a", "min(a, b)", "max(a, b)"] {
        for stored in EDGES.into_iter().flat_map(|left| EDGES.map(|right| [left, right])) {
            let [a, b] = stored.map(|value| value.to_string());
            let evaluated = evaluate(expression, ["i64le @ 0", "i64le @ 8"], stored);
            assert_eq!(evaluate(expression, [&a, &b], stored), evaluated, "{expression} for {stored:?}");
        }
    }
}

#[test]
fn numbers_are_shown_in_their_format() {
    let spec = accept(r#"root n: u64le @ 0; require "{n} {n:X} {n & 0xF:02X} {7:03} {{{n > 0}}}": true;"#);
    let shown = Evaluator::new(&spec, &(u64::MAX - 1).to_le_bytes()).text(&spec.requirements[1].message);
    assert_eq!(shown.unwrap(), "18446744073709551614 FFFFFFFFFFFFFFFE 0E 007 {true}");
}
