//! Each of the engine's layers uses only those before it.

use std::fs;
use std::path::{Path, PathBuf};

const ENGINE: &str = "outcome analysis monitor functions options meter lanes facts program lower machine model \
    query check explain field_map inspect files unreadable smt planner pipeline incremental timeline";
const PLANNER: &str = "assets state candidates ranking search consent history rounds lookahead";

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The uses of a later layer. `prefix` starts an absolute path to one of these layers.
fn upward_uses(folder: &str, prefix: &str, layers: &str) -> Vec<String> {
    let (layers, mut found) = (Vec::from_iter(layers.split_whitespace()), Vec::new());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for file in sources(&folder) {
        let inner = file.strip_prefix(&folder).unwrap();
        let name = inner.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "mod"].contains(&name) {
            continue;
        }
        let own = layers.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} has no place"));
        let code =
            String::from_iter(fs::read_to_string(&file).unwrap().lines().filter(|it| !it.trim().starts_with("//")));
        let up = "super::".repeat(inner.iter().count() - usize::from(inner.ends_with("mod.rs")));
        for later in &layers[own + 1..] {
            let is_used = [prefix, &up].iter().any(|start| {
                let is_whole = |at: usize| start.starts_with("crate") || !code[..at].ends_with("::");
                code.match_indices(&format!("{start}{later}::")).any(|(at, _)| is_whole(at))
            });
            found.extend(is_used.then(|| format!("{} uses {later}", inner.display())));
        }
    }
    found
}

#[test]
fn the_layers_depend_in_one_direction() {
    assert_eq!(upward_uses("src", "crate::", ENGINE), [""; 0]);
    assert_eq!(upward_uses("src/planner", "crate::planner::", PLANNER), [""; 0]);
}

#[test]
fn a_wrong_order_would_show() {
    let swapped = ENGINE.replace("machine model", "model machine");
    assert!(upward_uses("src", "crate::", &swapped).iter().any(|it| it.ends_with("uses machine")));
}
