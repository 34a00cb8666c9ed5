struct File { name: bytes[4], first: u8 ref blocks null NONE, hidden: flag(first, 7) }
root files: File[4] @ 0;
root next: u8[8] @ 32 ref chain null 255;
const NONE = next[0];
set blocks = 1..8;
relation owns(File, blocks);
set folders: File;

walk chain(File) over b in blocks step next[b] until next[b] == 255;
rule files[0] in folders;
rule for f in folders => chain(f) from f.first;
rule for f in folders, b in chain(f) => File @ 64 * b in folders;

label path(f: File, top: bool) = if top { "/" } else { cat(path(chain.owner(f.first), false), trim(utf16(f.name))) };
label blocks_of(f: File) = join(b in chain(f) => "{b:02X} ");

action start(f: File, name: bytes, b) {
    fill(f.name, 0);
    f.name = name;
    f.first = b;
}

constraint ends "{path(f, false)}": for f in folders => chain(f).end == stop
    else "cut it" { let last = chain(f).last; next[last] = 255; }
    else "hide it" { f.hidden = true; };
unique names: for f in folders => (f.name) fresh k "call it {k}" { f.name[1..4] = "{k:03}"; };
expect next[0] == 0;
suggest "start again": for f in folders { start(f, "NEW ", next[f.first]); start(files[1], f.name, 1); }

pool numbers "numbers" = for n in 0..9 => n;
pool slots "slots": File grow after last {
    if not defined(last) { give files[0]; } else if last < files[3] { for f in files, f > last { give f; } }
};
recipe "adopt": b in chain when b > 1 { let f = take slots; let n = take numbers; f.first = b + n; }
recipe "disown": (f, _) not in owns { f.first = NONE; }
asset "{f.name}": for f in folders => size chain(f).len named (f.name, f.hidden) holds for b in chain(f) => bytes[64] @ 64 * b;
asset "the table": size 8;
