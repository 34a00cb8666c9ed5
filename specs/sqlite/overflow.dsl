// Overflow chains. Each page starts with the number of the next, or 0.

fn next_page(p) = page_number(base(p));
fn pages_needed(at) = ceil_div(payload(at, kind_at(at)) - local(at, kind_at(at)), SPILL);
fn first_overflow(at, kind) = page_number(overflow_slot(at, kind));
fn nth_overflow(at, kind, n) = if n >= FILE_PAGES { undefined }
    else { fold(p = first_overflow(at, kind), _ in 0..n => next_page(p)) };

// The cells that have a chain.
set spilled: int;
rule for p in intricate, (_, at) in cells(p), holds(does_spill(at, kind(p))), is_cell(p, at, kind(p)) => at in spilled;

fn may_overflow(p) = is_page(p) and not p in owned;

walk chain(int) over p in pages step if_page(next_page(p)) until next_page(p) == 0;
rule for at in spilled => chain(at) from if_page(first_overflow(at, kind_at(at)));

// Where a chain meets another or itself. Which of two came first says nothing of which is right.
set joins: pages;
fn link_after(at) = if chain(at).len == 0 { first_overflow(at, kind_at(at)) } else { next_page(chain(at).last) };
rule for at in spilled, chain(at).end == joined or chain(at).end == cycle, not link_after(at) in owned
    => link_after(at) in joins;

set broken: int;
rule for at in spilled, chain(at).end != stop or chain(at).len != pages_needed(at) => at in broken;
rule for p in joins => chain.owner(p) in broken;
rule for size(contested) > 0, p in contested, p in chain, p in free => chain.owner(p) in broken;

// What follows reads the links as they are, whoever else uses the pages.

// How many pages a chain has that are in order, up to so many, and the link after them.
fn trace(first, most) = fold(s = (0, first), _ in 0..min(most, FILE_PAGES)
    => if may_overflow(s[1]) { (s[0] + 1, next_page(s[1])) } else { s });
fn trace_cell(at, most) = trace(first_overflow(at, kind_at(at)), most);
fn is_whole(at) = trace_cell(at, pages_needed(at))[0] == pages_needed(at) and trace_cell(at, pages_needed(at))[1] == 0;
fn link_slot(at, i) = if i == 0 { overflow_slot(at, kind_at(at)) } else { base(nth_overflow(at, kind_at(at), i - 1)) };

// Unowned chains that end well, with their lengths.
set followers: pages;
rule for p in strays, next_page(p) in strays => next_page(p) in followers;
walk stray_chain(int) over p in pages step if_page(next_page(p)) until next_page(p) == 0;
rule for size(broken) > 0, p in strays, not p in followers, not is_kind(kind(p)) => stray_chain(p) from p;

relation remnants(head: int, length: int);
rule for size(broken) > 0, h in strays, stray_chain(h).len > 0, stray_chain(h).end == stop
    => (h, stray_chain(h).len) in remnants;

// Pages are mostly taken in a row: after the one before, after the chain of the cell before, or near the cell.
fn expected(at, i) = {
    let p = page_of(at);
    let before = max(let own = index_of(at), k in 0..own, cell(p, k) in spilled => k);
    if i > 0 { nth_overflow(at, kind_at(at), i - 1) + 1 }
        else { nth_overflow(cell(p, before), kind(p), pages_needed(cell(p, before)) - 1) + 1 ?? p }
};
fn distance(at, i, p) = if is_mapped_to(p, page_of(link_slot(at, i))) { 0 }
    else { max(p - expected(at, i), expected(at, i) - p) + int(HAS_MAPS) };

// A cell, a remnant that would complete it, where, and how much nearer to the expected page that lies than the present
// one.
relation completions(at: int, head: int, position: int, gain: int);
rule for size(broken) * size(remnants) <= 1 << 16, at in broken, (h, length) in remnants, let i =
    pages_needed(at) - length, i >= 0,
    trace_cell(at, i)[0] == i, let now = trace_cell(at, i)[1],
    not may_overflow(now) or now in joins or now in free or trace_cell(at, pages_needed(at))[0] < pages_needed(at),
    let is_near = distance(at, i, h) <= int(HAS_MAPS),
        is_near or size(holes) + size(spoiled) == 0 and not IS_CUT_SHORT and not is_zero(page(h)),
    let gain = (if is_whole(at) { distance(at, i, now) } else { 2 * FILE_PAGES }) - distance(at, i, h), gain > 0
        or now in joins
    => (at, h, i, gain) in completions;

fn is_best(at, h, gain) = not exists((other, h, _, more) in completions, more > gain or more == gain and other < at)
    and not exists((at, other, _, more) in completions, more > gain or more == gain and other < h);

// A chain that has all its pages, and shares none of them, only lacks its end.
fn runs_on(at) = chain(at).len >= pages_needed(at) and not is_whole(at) and not exists((.at) in completions)
    and not exists((i, p) in chain(at), i < pages_needed(at), p in owned or p in free
        or p in joins and chain(at).end != cycle);

label row(at) = if kind_at(at) == Kind.TableLeaf { "row {rowid(at, Kind.TableLeaf)} of {name(tree_of(page_of(at)))}" }
    else { "an entry on {place(page_of(at))}" };

stage "overflow";

constraint overflow_link "the overflow chain of {row(at)} goes astray after {i} of its {pages_needed(at)} pages":
    for (at, h, i, gain) in completions, is_best(at, h, gain) => page_number(link_slot(at, i)) == h;

constraint overflow_end "the overflow chain of {row(at)} goes on after its last page": for at in broken, runs_on(at)
    => false;

// The header of a record with very many values goes on in the chain.
fn has_long_header(at) = header_size(body(at, kind_at(at))) > local(at, kind_at(at));
fn long_record_size(at) = {
    let record = body(at, kind_at(at));
    fold(s = (header_size(record), 0), k in varint_len(record)..min(header_size(record), LONGEST_HEADER) => {
        let b = byte(payload_at(at, kind_at(at), k));
        let serial = s[1] << 7 | b & 0x7F;
        if b < 0x80 { (s[0] + serial_size(serial), 0) } else { (s[0], serial & U32) }
    })[0]
};

// Cells that no link makes whole. Of two whole chains that share pages, the one that strays further goes.
fn detour(at) =
    min(i in 0..pages_needed(at), let p = nth_overflow(at, kind_at(at), i), p in joins => distance(at, i, p)) ?? 0;
fn shares_with(a, b) =
    nth_overflow(a, kind_at(a), pages_needed(a) - 1) == nth_overflow(b, kind_at(b), pages_needed(b) - 1);

set torn: int;
rule for at in broken, not runs_on(at), not exists((.at) in completions), not is_whole(at) => at in torn;
rule for at in broken, size(joins) > 0, is_whole(at), size(completions) == 0,
    exists(other in broken, other != at, is_whole(other), shares_with(at, other),
        detour(other) < detour(at) or detour(other) == detour(at) and other < at)
    => at in torn;
rule for at in spilled, has_long_header(at), not at in broken,
    not holds(long_record_size(at) == payload(at, kind_at(at))) => at in torn;

asset "{row(at)}": for at in spilled, not at in broken, is_settled(page_of(at)), kind_at(at) == Kind.TableLeaf
    => size payload(at, Kind.TableLeaf) holds for p in chain(at) => span(base(p) + 4, SPILL);
