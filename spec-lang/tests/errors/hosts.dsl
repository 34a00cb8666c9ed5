struct Node { next: ptr(Node), key: u8 }
struct Page(n) { body: bytes[n] }
struct Odd { page: ptr(Page) } // error
struct Stray { to: ptr(Nod) } // error
heap nodes: Node;
heap again: Node; // error
heap numbers: u32le; // error
extern fn hash(key: u64): u64;
extern fn shown(name: text): int; // error
extern fn found(key): Node; // error
constraint few: hash() == 0; // error
constraint deep: for n in nodes => n.next.next.kye == 0; // error
