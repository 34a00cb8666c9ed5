// Each cell is on a sorted list for its row, and on one for its column.
struct Cell { row: u32le, column: u32le, right: u32le ref cells null 0, down: u32le ref cells null 0 }
const SIDE = 8;
const N = (image_size() - 8 * SIDE) / 16;
root rows: u32le[SIDE] @ 0 ref cells null 0;
root columns: u32le[SIDE] @ 4 * SIDE ref cells null 0;
root cell: Cell[N] @ 8 * SIDE;
set cells = 1..N;

relation in_row(int, cells);
rule for r in 0..SIDE, rows[r] in cells => (r, rows[r]) in in_row;
rule for (r, c) in in_row, cell[c].right in cells => (r, cell[c].right) in in_row;
relation in_column(int, cells);
rule for k in 0..SIDE, columns[k] in cells => (k, columns[k]) in in_column;
rule for (k, c) in in_column, cell[c].down in cells => (k, cell[c].down) in in_column;

asset "cell {c}": for c in cells => size 4 named (cell[c].row, cell[c].column);

constraint heads: for k in 0..SIDE => rows[k] in 0..N and columns[k] in 0..N;
constraint across: for (r, c) in in_row, let next = cell[c].right
    => cell[c].row == r and (next == 0 or next in cells and cell[c].column < cell[next].column);
constraint along: for (k, c) in in_column, let next = cell[c].down
    => cell[c].column == k and (next == 0 or next in cells and cell[c].row < cell[next].row);
constraint found: for c in cells => (cell[c].row, c) in in_row and (cell[c].column, c) in in_column;
