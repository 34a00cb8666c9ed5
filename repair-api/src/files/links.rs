//! Symbolic links that cannot lead out of the folder.

/// A target that stays inside, for a link that lies `depth` folders below the top. The top stands for `/`.
///
/// It goes up first and then only down, so it stays inside even through other links, which all do the same.
pub fn confined(target: &[u8], depth: usize) -> Vec<u8> {
    let (mut up, mut down) = (if target.starts_with(b"/") { depth } else { 0 }, Vec::new());
    let mut is_changed = target.starts_with(b"/");
    for name in target.split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if down.is_empty() && up < depth => up += 1,
            b".." => (_, is_changed) = (down.pop(), true),
            name => down.push(name),
        }
    }
    match Vec::from_iter(std::iter::repeat_n(&b".."[..], up).chain(down)) {
        _ if !is_changed => target.into(),
        names if names.is_empty() => b".".into(),
        names => names.join(&b'/'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_target_that_may_lead_outside_changes() {
        for (target, depth, expected) in [
            ("./a//b/", 0, "./a//b/"),
            ("../../a", 2, "../../a"),
            ("../../../a", 2, "../../a"),
            ("/etc/passwd", 2, "../../etc/passwd"),
            ("/../..", 0, "."),
            ("other/../../a", 1, "../a"),
        ] {
            assert_eq!(confined(target.as_bytes(), depth), expected.as_bytes());
        }
    }
}
