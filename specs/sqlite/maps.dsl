// Pointer maps. With auto-vacuum, they say for each page what it is and which page leads to it.

struct Entry { role: u8, parent: u32be }
enum Role { Root = 1, Free, FirstOverflow, LaterOverflow, Child }

// Page 2 maps the pages that follow it, as many as it has room for. The next map comes after those.
const MAP_PERIOD = USABLE / 5 + 1;
fn map_of(p) = { let place = p - (p - 2) % MAP_PERIOD; place + int(place == LOCK_PAGE) };
fn is_map_place(p) = p >= 2 and map_of(p) == p;
fn entry(p) = Entry @ base(map_of(p)) + 5 * (p - map_of(p) - 1);

// Roots come first, so page 3 is one, unless the schema is the only tree.
const STARTS_WITH_MAP = holds(entry(3).role == Role.Root and entry(3).parent == 0
    or H.largest_root == 1 and entry(3).role in Role.Free..Role.Child + 1 and entry(3).parent <= FILE_PAGES
        and (entry(3).role == Role.Free) == (entry(3).parent == 0) and not adds_up(2, kind(2)));
const HAS_MAPS = H.largest_root != 0 and STARTS_WITH_MAP;
fn is_map(p) = HAS_MAPS and is_map_place(p);

view roles() {
    for (at, tree, p, _, _, _) in nodes(), p != 1
        => (p, if at == tree { Role.Root } else { Role.Child }, if at == tree { 0 } else { page_of(at) });
    for at in spilled, (i, p) in chain(at)
    => (p, if i == 0 { Role.FirstOverflow } else { Role.LaterOverflow }, if i == 0 { page_of(at) }
        else { chain.before(p) });
    for p in free => (p, Role.Free, 0);
}

external map_role "the pointer map is wrong about what page {p} is":
    for HAS_MAPS, (p, role, _) in roles(), not p in contested => entry(p).role = role;
external map_parent "the pointer map is wrong about which page leads to page {p}":
    for HAS_MAPS, (p, _, parent) in roles(), not p in contested => entry(p).parent = parent;

external largest_root "the header gives page {H.largest_root} as the last root, but that is page {largest_root()}":
    for H.largest_root != 0 => H.largest_root = largest_root();
external incremental_vacuum "incremental vacuum is on without pointer maps":
    for H.largest_root == 0, not STARTS_WITH_MAP => H.incremental_vacuum = 0;
