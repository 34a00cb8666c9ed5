// A file that is cut short. Its last chunk reaches to where the bytes end, and no end mark follows.

fn has_all_frames() = not defined(animation())
    or holds(frame_unpacks(last_frame())) and (animation().frames == U32 or frame_count() >= animation().frames);
fn last_frame() = max(c in chunks, c in Frame => c);

set stump: Chunk;
rule for let c = max(c in chunks => c), not holds(span(c.next, 12) == ENDING), size(pixels) > 0,
    not defined(find(span(address(c), image_size() - address(c)), "IEND")), c.next + 12 >= written_end(),
    is_named(address(c)) or written_end() < address(c) + 8,
    not (is_measured(c) and holds(unpacks()) and has_all_frames()) => c in stump;

stage "cut";

constraint cut "the file is cut short": for c in stump => false;
