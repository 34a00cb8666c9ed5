// Evidence comes before every constraint, and keeps its place among the patches. Its keyword is still a good name.
struct Page { evidence: u8, copy: u8 }
root pages: Page[2] @ 0;
view fields(p: Page) { p.evidence; p.copy; }

constraint small: for p in pages => p.evidence < 9;
patch before: pages[0].copy != 0 mend "set" { pages[0].copy = 1; };

stage "later";
evidence copied "a page says {p.evidence}": for p in pages, p.copy < 9 => p.evidence == p.copy
    mend "take the copy" { p.evidence = p.copy; }
    mend "clear both" { p.evidence = 0; p.copy = 0; };
evidence erased: for p in pages, f in fields(p) => f != 255 mend "clear it" { f = 0; };
patch after: pages[1].copy != 0 mend "set" { pages[1].copy = 1; };
