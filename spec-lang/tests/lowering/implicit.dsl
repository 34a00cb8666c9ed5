root n: u8 @ 0;
root link: u8[8] @ 1;

// Nothing is plain from these rules, so every property is checked.
set cells = 0..n partition red | green | blue;
relation pair(red, 0..4);
rule for l in link => l in red;
rule for l in link => (l + 1, l) in pair;

// The rules keep these inside their domains.
set tested: cells;
set copied: cells;
set fixed: 0..8;
rule for l in link, l in cells and l > 0 => l in tested;
rule for t in tested => t in copied;
rule for c in copied, link[c] in tested => link[c] in copied;
rule 7 in fixed;
rule for i in 2..4 => i in fixed;

// `step` lies in `reached`, but nothing keeps `reached` in `cells`.
set reached: cells;
relation step(reached, reached);
rule for r in reached => (r, link[r]) in step;
rule for (_, r) in step => r in reached;

set files: int partition open | closed;
rule for f in files, f > 3 => f in open;
rule for f in files, not f in open => f in closed;
