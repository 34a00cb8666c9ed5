//! Specs that are too deep, too long or that double at each step are refused at once, on a small stack.

use spec_lang::limits::*;

use crate::contract::check_contract;
use crate::support::compile;

fn on_small_stack(test: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, test).unwrap().join().unwrap());
}

fn refuses(text: &str, reason: &str) {
    on_small_stack(|| {
        let errors = compile(&format!("root x: u8 @ 0;\n{text}")).map(drop).expect_err(reason);
        let [error] = &errors.errors[..] else { panic!("{errors}") };
        assert!(error.message.contains(reason), "{errors}");
        assert!(errors.to_string().len() < 2000);
    });
}

fn accepts(text: &str) {
    on_small_stack(|| {
        check_contract(&compile(&format!("root x: u8 @ 0;\n{text}")).unwrap_or_else(|it| panic!("{it}")))
    });
}

/// `link` for each `N` up to `last`, with `M` for `N + 1`.
fn chain(link: &str, last: usize) -> String {
    (0..last).map(|index| link.replace('N', &index.to_string()).replace('M', &(index + 1).to_string()) + "\n").collect()
}

#[test]
fn deep_brackets() {
    for (open, close) in [("(", ")"), ("[", "]"), ("{", "}"), ("f(", ")"), ("x[", "]"), ("if true {", "} else {0}")] {
        refuses(&format!("const A = {}1{};", open.repeat(10_000), close.repeat(10_000)), "nested more than");
    }
    refuses(&format!("action a() {{ {}{} }}", "if true {".repeat(10_000), "}".repeat(10_000)), "nested more than");
    accepts(&format!("const A = {}1{};", "(".repeat(MAX_NESTING), ")".repeat(MAX_NESTING)));
}

#[test]
fn depth_without_brackets() {
    for prefix in ["not ", "-", "~", "if true {1} else "] {
        refuses(&format!("const A = {}{{x}};", prefix.repeat(10_000)), "nested more than");
    }
    for suffix in [".a", "[0]", " @ 0", "..0"] {
        on_small_stack(|| {
            assert_eq!(compile(&format!("const A = u8{};", suffix.repeat(10_000))).unwrap_err().errors.len(), 1)
        });
    }
    refuses(&format!("root a: u8{} @ 0;", "[1]".repeat(10_000)), "nested more than");
    refuses(&format!("const A = {}true{};", "if ".repeat(10_000), " {true} else {true}".repeat(10_000)), "nested");
    refuses(&format!("action a() {{ {}{{}} }}", "if true {} else ".repeat(10_000)), "statements are nested");
    refuses(&format!("label a() = {}{{\"\"}};", "if x == 0 {\"\"} else ".repeat(MAX_TEXT_DEPTH)), "text is nested");
}

#[test]
fn the_deepest_recursion_of_each_form_fits_the_stack() {
    let links = [
        ("fn fN(a) = fM(a);", "fn fN(a) = a;"),
        ("fn fN(a) = count(i in 0..fM(a));", "fn fN(a) = a;"),
        ("fn fN(a) = fold(s = 0, i in [fM(a)] => s);", "fn fN(a) = a;"),
        ("fn fN(a) = \"{fM(a)}\";", "fn fN(a) = a;"),
        ("const cN = cM + 1;", "const cN = 0;"),
        ("root rN: u8 @ rM;", "const rN = 0;"),
        ("struct SN { a: SM } root rN: SN @ 0;", "struct SN { a: u8 }"),
        ("struct SN { a: u8, b: bytes[(SM @ a).a] }", "struct SN { a: u8 }"),
        ("set sN: sM;", "set sN: int;"),
        ("set sN = sM;", "set sN = 0..1;"),
        ("enum EN { A = EM.A }", "enum EN { A }"),
        ("action aN() { aM(); }", "action aN() {}"),
        ("view vN() { for a in vM() => a; }", "view vN() { 0; }"),
        ("view vN() { count(_ in vM()); }", "view vN() { 0; }"),
        ("fn fN(a) = count(_ in steps(p in 0..2 => fM(p)));", "fn fN(a) = a;"),
        ("fn fN(a) = crc32(0, le16(fM(a)));", "fn fN(a) = a;"),
    ];
    for (link, end) in links {
        refuses(&(chain(link, 5000) + &end.replace('N', "5000")), "nested more than");
        accepts(&(chain(link, 4) + &end.replace('N', "4")));
    }
    refuses(&format!("struct S {{ v0: u8, {} }}", chain("vM: bits(vN, 0, 8),", 1000)), "nested more than");
}

#[test]
fn long_operator_chains() {
    refuses(&format!("const A = x{};", " + x".repeat(100_000)), "nested more than 400 deep");
    accepts(&format!("const A = x{};", " + x".repeat(MAX_EXPR_DEPTH - 2)));
    refuses(&format!("set s: int; rule for n in s => n{} in s;", " + n".repeat(MAX_EXPR_DEPTH - 1)), "for ever");
    accepts(&format!("const A = 1{}; constraint c: A == 100001;", " + 1".repeat(100_000)));
    accepts(&format!("constraint c: {} true;", chain("x != N and", 20_000)));
    accepts(&format!("const p = x == 1; constraint c: p{};", " or p".repeat(100_000)));
    accepts(&format!("constraint c: x in [{}];", chain("N,", 20_000)));
    accepts(&format!("constraint c: for i in [{}] => x != i;", chain("N,", 20_000)));
}

#[test]
fn long_chains_that_need_no_depth() {
    accepts(&format!("const c0 = x; {}", chain("const cM = cN + 1;", 10_000)));
    accepts(&format!("set s0: 0..9; {}", chain("set sM: 0..9; rule for a in sN => a in sM;", 5000)));
    accepts(&format!(
        "set s0: 0..9; {} rule for a in s5000 => a in s0;",
        chain("set sM: 0..9; rule for a in sN => a in sM;", 5000)
    ));
    accepts(&chain("external for x != N => x = N;", 3000));
}

#[test]
fn doubling() {
    // Equal calls are shared, so this is small.
    accepts(&(chain("fn fN(a) = fM(a) + fM(a);", 40) + "fn f40(a) = a; constraint c: f0(x) > 0;"));
    accepts(&format!("const c0 = x; {}", chain("const cM = cN + cN;", 200)));
    accepts(&format!("const A = {{ let a0 = x; {} a200 }};", chain("let aM = aN + aN;", 200)));

    refuses(&(chain("fn fN(a) = fM(a + N) + fM(a * 3);", 40) + "fn f40(a) = a; const A = f0(x);"), "too large");
    refuses(&(chain("fn fN(a) = fM(fM(a));", 40) + "fn f40(a) = a + 1; const A = f0(0);"), "too large");
    refuses(&(chain("fn fN(a) = fM(fM(a));", 40) + "fn f40(a) = a + 1; const A = f0(x);"), "nested more than");
    refuses(&(chain("fn fN() = cat(fM(), fM());", 30) + "fn f30() = \"a\";"), "too large");
    refuses(&(chain("action aN() { aM(); aM(); }", 40) + "action a40() { x = 1; }"), "too large");
    refuses(&(chain("view vN() { for _ in vM(), _ in vM() => 0; }", 40) + "view v40() { 0; }"), "too large");
    refuses(&(chain("struct SN { a: SM, b: SM }", 70) + "struct S70 { a: u8 }"), "larger than any image");
    refuses(
        &(chain("struct SN(n) { a: SM(2 * n), b: SM(2 * n + 1) }", 40) + "struct S40(n) {} root s: S0(1) @ 0;"),
        "too large",
    );
    refuses(&format!("const A = {}u64(0){};", "fold(a = 0, i in 0..1 => ".repeat(50), ")".repeat(50)), "too large");
}

#[test]
fn counts() {
    accepts(&format!("constraint c: for {} x > 0 => true;", chain("aN in 0..2,", MAX_CLAUSES - 1)));
    refuses(&format!("constraint c: for {} x > 0 => true;", chain("aN in 0..2,", MAX_CLAUSES)), "at most 64 clauses");
    let combinations = |uses| format!("view v() {{ 0; 1; }} const A = count({});", chain("aN in v(),", uses));
    accepts(&combinations(MAX_EXPANSIONS.ilog2() as usize));
    refuses(&combinations(60), "more than 256 combinations");
    refuses(&format!("const A = fold(s = ({}x), _ in 0..x => s);", "x, ".repeat(100_000)), "too large");
    refuses(&format!("struct S {{ {} }}", chain("aN: u8,", 50_000)), "more than 1024 names");
    refuses(&format!("set s = 0..1 partition a{};", " | a".repeat(100_000)), "at most 16 parts");
    refuses(&chain("pool pN \"p\" = 1;", MAX_POOLS + 1), "at most 64 pools");
    refuses(&format!("const {} = 1;", "a".repeat(100_000)), "name is too long");
}

#[test]
fn huge_and_binary_files() {
    refuses(&" ".repeat(MAX_SOURCE_BYTES), "larger than 1024 KiB");
    refuses("\u{7F}ELF\0\0\0", "not text");
    for noise in ["const ?;\n", "const A = 1;", "rule 1 in missing;\n"] {
        assert_eq!(compile(&noise.repeat(20_000)).unwrap_err().errors.len(), MAX_ERRORS);
    }
}

#[test]
fn endless_imports() {
    on_small_stack(|| {
        let text = "import \"deeper/a.dsl\";";
        let errors = spec_lang::compile("a.dsl", text, &mut |_| Ok(text.into())).unwrap_err();
        assert_eq!(errors.errors[0].message, "the spec has more than 256 files");
    });
}
