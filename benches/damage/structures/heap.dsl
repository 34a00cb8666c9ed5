// A binary heap of jobs, each of which knows its position. The number of jobs lies in job 0.
struct Job { key: u32le, position: u32le }
const N = image_size() / 12;
root length: u32le @ 4;
root job: Job[N] @ 0;
root order: u32le[N] @ 8 * N ref jobs null 0;
set jobs = 1..N;
fn is_used(j) = j in jobs and job[j].key != 0;

asset "key {job[j].key}": for j in jobs, job[j].key != 0 => size 4 named (job[j].key);

constraint counted: length == count(j in jobs, job[j].key != 0);
constraint packed: for p in 0..N
    => if p < length { is_used(order[p]) and job[order[p]].position == p } else { order[p] == 0 };
constraint found: for j in jobs, job[j].key != 0 => job[j].position < length and order[job[j].position] == j;
constraint sorted: for p in 1..N, p < length => job[order[(p - 1) / 2]].key <= job[order[p]].key;
