//! Imports go one way, so no modules import each other in a circle.

use std::{fs, path::Path};

/// Each may import those before it.
const LAYERS: [&str; 8] = ["shaders", "core", "kernel", "ops", "host", "backend", "runtime", "bindings"];

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn no_layer_imports_a_later_one() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let text = sources(&Path::new("src").join(layer));
        for later in &LAYERS[index + 1..] {
            assert!(!text.contains(&format!("crate::{later}")), "{layer} imports {later}");
        }
    }
}
