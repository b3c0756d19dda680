//! Imports go one way: between the layers, and between the modules inside each folder.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path, path::PathBuf};

/// Each layer may import those before it.
const LAYERS: [&str; 8] = ["shaders", "core", "kernel", "ops", "host", "backend", "runtime", "bindings"];

type Graph = BTreeMap<String, BTreeSet<String>>;

fn files(path: &Path, extension: &str) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path(), extension)).collect(),
        Err(_) => path.extension().filter(|own| *own == extension).map(|_| path.to_owned()).into_iter().collect(),
    }
}

fn module_of(file: &Path) -> Vec<String> {
    let path = file.strip_prefix("src").unwrap().with_extension("");
    path.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod" && name != "lib").collect()
}

fn paths_in(tree: &syn::UseTree, mut prefix: Vec<String>) -> Vec<Vec<String>> {
    match tree {
        syn::UseTree::Path(path) => paths_in(&path.tree, [prefix, vec![path.ident.to_string()]].concat()),
        syn::UseTree::Group(group) => group.items.iter().flat_map(|item| paths_in(item, prefix.clone())).collect(),
        syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
            prefix.push(ident.to_string());
            vec![prefix]
        }
        syn::UseTree::Glob(_) => vec![prefix],
    }
}

#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl syn::visit::Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.0.extend(paths_in(&item.tree, Vec::new()));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

/// Gives each module of the crate with the modules that it names. A name that a folder re-exports counts as its
/// child's. A folder may name its own children, which define their parts of the types that it declares.
fn rust_imports() -> Graph {
    let paths_of = |file: &PathBuf| {
        let mut paths = Paths::default();
        syn::visit::visit_file(&mut paths, &syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        (module_of(file), paths.0)
    };
    let modules: BTreeMap<_, _> = files(Path::new("src"), "rs").iter().map(paths_of).collect();
    let home = |own: &[String], path: &[String]| {
        let ups = path.iter().take_while(|name| *name == "super").count();
        let full =
            if path[0] == "crate" { path[1..].to_vec() } else { [&own[..own.len() - ups], &path[ups..]].concat() };
        let (module, rest) =
            (1..=full.len()).rev().map(|at| full.split_at(at)).find(|it| modules.contains_key(it.0))?;
        let reexports = modules[module].iter().filter(|inner| inner.len() == 2 && inner.get(1) == rest.first());
        let child = reexports.map(|inner| [module, &inner[..1]].concat()).find(|child| modules.contains_key(child));
        Some(child.unwrap_or(module.to_vec()))
    };
    let imports = |(own, paths): (&Vec<String>, &Vec<Vec<String>>)| {
        let others = paths.iter().filter_map(|path| home(own, path)).filter(|other| !other.starts_with(own));
        (own.join("::"), others.map(|other| other.join("::")).collect())
    };
    modules.iter().map(imports).collect()
}

/// Imports of types alone are left out, since they vanish when the script is built.
fn script_imports() -> Graph {
    let imports = |file: &PathBuf| {
        let text = fs::read_to_string(file).unwrap();
        let statements =
            text.split(';').map(|statement| statement.rsplit_once("\nimport ").map_or(statement, |it| it.1));
        let targets = statements.filter(|it| !it.starts_with("type ")).filter_map(|it| it.rsplit_once(" from \"."));
        let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
        (name(file), targets.map(|(_, path)| name(Path::new(path))).collect())
    };
    files(Path::new("src/js"), "ts").iter().map(imports).collect()
}

/// Takes away modules that import nothing, or that nothing imports, until only those in circles are left.
fn circles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.retain(|name, imports| {
            imports.retain(|other| before.contains_key(other));
            !imports.is_empty() && before.values().any(|others| others.contains(name))
        });
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_layer_imports_a_later_one() {
    let rank = |module: &str| LAYERS.iter().position(|layer| module.split("::").next() == Some(layer)).unwrap();
    for (module, imports) in rust_imports().into_iter().filter(|(module, _)| !module.is_empty()) {
        imports.iter().for_each(|other| assert!(rank(other) <= rank(&module), "{module} imports {other}"));
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let (rust, script) = (rust_imports(), script_imports());
    assert!(rust["backend::gpu::pool"].contains("backend::gpu::buffer") && script["context"].contains("tensor"));
    assert_eq!(circles(rust), Graph::new());
    assert_eq!(circles(script), Graph::new());
}

#[test]
fn no_backend_names_an_operation() {
    for (module, imports) in rust_imports().into_iter().filter(|(module, _)| module.starts_with("backend")) {
        let is_general = |other: &str| ["ops::operation", "ops::parts", "ops::job"].contains(&other);
        let mut operations = imports.iter().filter(|other| other.starts_with("ops") && !is_general(other));
        assert_eq!(operations.next(), None, "in {module}");
    }
}
