// The table that flights.c keeps in shared memory.

const NONE = 0xFFFF_FFFF;

struct Airport { code: bytes[4], inbound: u32le }
struct Leg { to: u32le ref airports null NONE, next: u32le ref legs null NONE }
struct Flight {
    callsign: bytes[8],
    origin: u32le ref airports,
    destination: u32le ref airports,
    route: u32le ref legs,
    level: u32le,
}
struct Table { magic: bytes[4], requests_seen: u32le, airport: Airport[16], flight: Flight[32], leg: Leg[128] }
root T: Table @ 0;

format "flights" signature T.magic == "FLT1";

set legs = 0..len(T.leg);
set airports: 0..len(T.airport);
set flights: Flight;
rule for a in 0..len(T.airport), T.airport[a].code[0] != 0 => a in airports;
rule for f in T.flight, f.callsign[0] != 0 => f in flights;

walk route(Flight) over l in legs step T.leg[l].next until T.leg[l].next == NONE;
rule for f in flights => route(f) from f.route;

label name(f: Flight) = trim(f.callsign);
fn route_end(f: Flight) = T.leg[route(f).last].to;

constraint origin "{name(f)} comes from airport {f.origin}, which does not exist":
    for f in flights => f.origin in airports;
constraint whole_route "the route of {name(f)} is broken":
    for f in flights => route(f).end == stop;
constraint destination "{name(f)} is bound for airport {f.destination}, which does not exist":
    for f in flights => f.destination in airports;
constraint stops "the route of {name(f)} leads to airport {T.leg[l].to}, which does not exist":
    for f in flights, l in route(f) => T.leg[l].to in airports;
constraint arrives "the route of {name(f)} does not end at its destination":
    for f in flights => f.destination == route_end(f);

external inbound "{trim(T.airport[a].code)} miscounts its inbound flights":
    for a in airports => T.airport[a].inbound = count(f in flights, f.destination == a);
external spare_end "leg {l} is on no route, but leads somewhere":
    for l in legs, not l in route => T.leg[l].to = NONE;
external spare_link "leg {l} is on no route, but has a successor":
    for l in legs, not l in route => T.leg[l].next = NONE;

asset "flight {name(f)}": for f in flights => size route(f).len named (f.callsign);
