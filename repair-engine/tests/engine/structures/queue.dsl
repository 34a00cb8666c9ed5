// A queue that is linked one way, so that nothing but the links records its order.
struct Ends { head: u32le ref slots null 0, tail: u32le ref slots null 0 }
struct Job { key: u32le, next: u32le ref slots null 0 }
const N = image_size() / 8;
root Q: Ends @ 0;
root job: Job[N] @ 0;
set slots = 1..N;

set queued: slots;
rule for Q.head in slots => Q.head in queued;
rule for s in queued, job[s].next in slots => job[s].next in queued;

asset "job {job[s].key}": for s in slots => size 4 named (job[s].key);

constraint ends: Q.tail in queued and job[Q.tail].next == 0;
constraint inside: for s in queued, job[s].next != 0 => job[s].next in slots;
constraint found: for s in slots => s in queued;
