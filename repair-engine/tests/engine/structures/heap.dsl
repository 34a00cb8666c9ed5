// A binary heap of jobs, the most urgent first. Job 0 is not used.
struct Job { urgency: u32le, place: u32le }
const N = image_size() / 12;
root used: u32le @ 0;
root job: Job[N] @ 0;
root heap: u32le[N] @ 8 * N ref jobs null 0;
set jobs = 1..N;

asset "job {j}": for j in jobs, job[j].urgency != 0 => size 4 named (job[j].urgency);

constraint counted: used == count(j in jobs, job[j].urgency != 0);
constraint known: for k in 0..N => if k < used { heap[k] in jobs and job[heap[k]].place == k } else { heap[k] == 0 };
constraint urgent_first: for k in 1..N, k < used => job[heap[k]].urgency <= job[heap[(k - 1) / 2]].urgency;
