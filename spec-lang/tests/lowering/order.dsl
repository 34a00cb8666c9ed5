struct Header { flags: u8, dirty: flag(flags, 0), count: u8, total: u8, a: u8, b: u8, name: bytes[2], copy: bytes[2] }
root H: Header @ 0;
root table: u8[H.count] @ 16;

require "reads the header": H.count > 0;
require "reads nothing": image_size() > 8;
require "reads the table, in {table[0]}": true;
format "toy" signature H.name == "TY" fallback H.copy == "TY";
foreign "an empty file": image_size() == 0;

set shallow: int;
set deep: 0..4;
rule for s in shallow => s in deep;

mirror spare: H.copy = H.name;
external named: H.name = "TY";
external reads_a_view: for H.dirty => H.total = H.count;
external writes_its_base: H.flags = 0;
pending external "counts": H.count = size(deep);
external circle_first: H.b = H.a;
external circle_second: H.a = H.b;
note external for entry in table => entry = 0;

constraint on_deep: for d in deep => d > 0;
unique filtered_by_shallow: for i in 0..4, i in shallow => (i, H.name);
constraint only_its_body_is_deep: size(deep) < 2;
