struct Pair { low: u8, high: u8 }
struct Page(n) { data: u8[n] }
root byte: u8[256] @ 0;
root pairs: Pair[4] @ 16;

view numbers(n) { for i in 0..n => i; 1; for n > 3 => 100; }
view halves(p: Pair) { (0, p.low); (1, p.high); }
view every_half() { for p in pairs, (side, half) in halves(p) => (p, side, half); }
view nested() { for n in numbers(2) => n; 7; for n in numbers(0) => n; }
view gaps() { for i in 0..0 => i; byte[5]; for i in 0..0 => i; byte[3]; byte[256]; }
view pages(n) { Page(n) @ 4; Page(n + 1) @ 8; }
view wide() { u64le @ 248; 1; }

constraint bag: count(_ in numbers(3)) == 4 and sum(n in numbers(byte[4]) => n) == 107;
constraint joins: count(a in numbers(2), b in numbers(a + 3)) == 16 and sum(n in nested() => n) == 10;
constraint quantifiers: exists(n in numbers(4), n == 100) and not all(n in numbers(4) => n < 100)
    and all(n in numbers(3) => n < 3) and not exists(n in numbers(3) => n > 2);
constraint records: max((p, _, half) in every_half(), half < 21 => p) == pairs[2];
constraint extremes: min(n in gaps() => n) == 3 and max(n in gaps() => n) == 5;
constraint no_rows: not defined(max(n in numbers(2), n > 5 => n));
constraint unreadable: not defined(sum(n in gaps() => n)) and exists(n in gaps() => n == 3);
constraint own_names: count(i in 5..7, n in numbers(2), n < i) == 6;
constraint other_arguments: sum(n in 1..3, page in pages(n) => len(page.data)) == 8;
constraint first_kind: count(w in wide(), w > 0) == 2;
