// Lost clusters make up linked chains and loose runs. Zeros mostly fill the rest of a file's last cluster.

option free_lost "free lost chains in place of keeping them";

const USUAL_ROOT = USUAL_TABLE + spanned(5836);      // after the two tables
set lost: clusters; set followers: clusters; set loose: clusters; set heads: clusters; set lost_folders: clusters;
rule for c in marked, c not in used, FAT[c] != BAD, size(tables) >= 2 or c >= min(USUAL_ROOT, B.root_cluster)
    => c in lost;
rule for c in lost, FAT[c] in lost => FAT[c] in followers;
rule for c in lost, c not in followers, FAT[c] not in lost => c in loose;
rule for c in lost, c not in followers, c not in loose or c - 1 not in loose or has_files(c) != has_files(c - 1)
    or (u32le @ address(cluster(c)) - 4) == 0 and (u64le @ cluster(c)) != 0 => c in heads;
walk links(int) over c in clusters step FAT[c] until FAT[c] == END;
rule for h in heads, h not in loose => links(h) from h;
set ends: clusters;
rule for c in loose, c + 1 not in loose or c + 1 in heads => c in ends;
fn end_in(h, reach) = min(c in h..h + reach, c in ends => c);
relation strays(head: int, len: int, last: int);
rule for h in heads, h not in loose => (h, links(h).len, links(h).last) in strays;
rule for h in heads, h in loose, let end = end_in(h, 64) ?? end_in(h, 2048) ?? min(c in ends, c >= h => c)
    => (h, end + 1 - h, end) in strays;
view stray(h) { for h in loose, (h, _, end) in strays, c in h..end + 1 => c; for c in links(h) => c; }
fn stray_len(h) = max((h, len, _) in strays => len);
fn has_data(h) = not free_lost and exists(c in stray(h), not is_zero(cluster(c)));
rule for h in heads, has_files(h), is_tidy(h) or exists(e in slots(h), e.kind == Stream, e.first in lost)
    => h in lost_folders;
rule for h in heads, is_tidy(h), slots(h)[0].kind in [Stream, Name] => h in lost_folders;
set named: clusters;
rule for h in lost_folders, c in stray(h), e in slots(c), e.kind == Stream, e.first in heads, e.first != h
    => e.first in named;
