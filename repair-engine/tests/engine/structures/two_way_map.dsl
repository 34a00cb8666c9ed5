// Each name has one number, and each number one name.
struct Name { key: u32le, number: u32le ref pairs }
struct Number { key: u32le, name: u32le ref pairs }
const N = image_size() / 16;
root names: Name[N] @ 0;
root numbers: Number[N] @ 8 * N;
set pairs = 0..N;

asset "name {names[p].key}": for p in pairs => size 4 named (names[p].key);
asset "number {numbers[p].key}": for p in pairs => size 4 named (numbers[p].key);

constraint forward: for p in pairs => numbers[names[p].number].name == p;
constraint backward: for p in pairs => names[numbers[p].name].number == p;
