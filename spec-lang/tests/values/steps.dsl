root byte: u8[256] @ 0;

constraint doubles: sum(at in steps(p in 1..16 => p + byte[p]) => at) == 15;
constraint empty: not exists(_ in steps(p in 4..4 => p + 1));
constraint stalls: count(_ in steps(p in 0..9 => p + byte[p])) == 1 and count(_ in steps(p in 5..9 => 2)) == 1;
constraint ends_quietly: count(_ in steps(p in 254..300 => byte[p] + 1)) == 3;
constraint no_bounds: not defined(count(_ in steps(p in 0..byte[256] => p + 1)));
constraint sees_earlier_clauses: count(n in 1..4, _ in steps(p in 0..6 => p + n)) == 11;
constraint nested: max(p in steps(p in 1..20 => p + count(_ in steps(q in 0..p => q + 2))) => p) == 18;
