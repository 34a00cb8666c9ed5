// A volume that is longer than its image or partition. The model has only the clusters that are there.

const IS_CUT = VOLUME > image_size();

fn is_cut_off(c) = c in CLUSTERS + 2..STATED_CLUSTERS + 2;
fn next_cluster(e: Slot) = if chain(e).len == 0 { e.first } else { FAT[chain(e).last] };

set cut: Slot;
rule for IS_CUT, WIDTH == 32, is_cut_off(next_cluster(ROOT)) => ROOT in cut;
rule for IS_CUT, e in entries, is_cut_off(next_cluster(e)) => e in cut;

constraint volume_size "the volume has {VOLUME} bytes, but only {image_size()} are there": not IS_CUT;
constraint cut_off "{path(e)} goes on past the end of the image": for IS_CUT, e in entries => e not in cut;
constraint root_cut_off "the root directory goes on past the end of the image": for IS_CUT => ROOT not in cut;
