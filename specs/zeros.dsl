// A crash or an unfinished download can leave zeros where a file's contents were to go.

import "tools.dsl";

fn is_written(sector) = not is_zero(span(512 * sector, min(512, image_size() - 512 * sector)));

// Where the zeros start that the file ends with, if there are too many to be its own.
fn written_end() = if not holds(is_zero(span(image_size() - 32, 32))) { image_size() } else {
    let sector = max(k in 0..ceil_div(image_size(), 512), is_written(k) => k);
    max(at in 512 * sector..min(512 * sector + 512, image_size()), byte(at) != 0 => at + 1)
};

fn is_hollow() = 20 * count(k in 0..ceil_div(image_size(), 512), is_written(k)) <= image_size() / 512;

label no_data() = "it holds no data, but nearly only zeros. Get it again from its source or a backup, \
    or search the disk that it was on with a tool such as PhotoRec";
