struct Counted { n: u8, data: bytes[n] }
struct Page(n) { data: bytes[n] }
root a: Counted[4] @ 0; // error
root b: Page @ 0; // error
root c: bytes @ 0; // error
root d: u8; // error
root e: u8[1 - 2] @ 0; // error
root f: bits(58)[2] @ 0; // error
root g: bits(12, 8)[2] @ 0; // error
root h: u64le[1 << 62] @ 0; // error
struct A { x: u8, y: flag(x, 8) } // error
struct B { y: flag(x, 0), x: u8 } // error
struct C { x: bytes[1], y: bits(x, 0, 1) } // error
struct D { x: u64le, y: u8, z: join(x, y) } // error
struct E { x: u8, y: bits(x)[4] } // error
struct F { x: u8, y: flag(x, 0) @ 1 } // error
struct G { x: u8, y: i8, z: join(x, y if image_size() > 9) } // error
enum H { X = image_size() } // error
