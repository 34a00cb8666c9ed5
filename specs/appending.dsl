// New bytes are put together after the end of the file, since they often copy from those that they replace.

action append(part: bytes) {
    let at = image_size();
    resize(at + len(part));
    (bytes[len(part)] @ at) = part;
}

// The file then ends with them.
action move_tail(from, to) {
    let len = image_size() - from;
    (bytes[len] @ to) = bytes[len] @ from;
    resize(to + len);
}
