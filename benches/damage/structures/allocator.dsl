// Blocks of words with boundary tags: the first and the last word give the length, and whether the block is in use.
const N = image_size() / 4;
root word: u32le[N] @ 0;
root free_words: u32le @ 0;
fn words(b) = word[b] >> 1;
fn is_free(b) = word[b] & 1 == 0;
fn end(b) = b + words(b);
fn fits(b) = words(b) >= 3 and end(b) <= N;

set blocks: 1..N;
rule 1 in blocks;
rule for b in blocks, fits(b), end(b) in 1..N => end(b) in blocks;

asset "block {b}": for b in blocks, fits(b), not is_free(b)
    => size 4 * (words(b) - 2) holds bytes[4 * (words(b) - 2)] @ 4 * (b + 1);

constraint inside: for b in blocks => fits(b);
constraint closed: for b in blocks, fits(b) => word[end(b) - 1] == word[b];
constraint merged: for b in blocks, fits(b), is_free(b), end(b) < N => not is_free(end(b));
external free_words = sum(b in blocks, fits(b), is_free(b) => words(b));
