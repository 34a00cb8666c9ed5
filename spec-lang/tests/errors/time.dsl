struct Slot { id: u8, live: u8 }
root slots: Slot[4] @ 0;

history freed: for s in slots, old(s.live) != s.live => s.id;
history pairs: for s in slots => (s.id, s.live) until for s in slots => s.id; // error
history texts: "a"; // error
always twice: old(old(slots[0].id)) == 0; // error
always remembered: old(freed(1)); // error
always place: for s in slots => old(s).id == 0; // error
always name: for s in slots, let id = s.id => old(id) == id; // error
always keys: freed(1, 2); // error
fn unused(s: Slot) = old(s.id) + missing; // error
