//! Turns each file of `shaders/` into a `Module`, without the comments and indentation that every page would
//! download. `shaders/topk/sort.wgsl` becomes `shaders::TOPK_SORT`.

use std::{env, fs, io, path::Path};

const FOLDER: &str = "../../shaders";

fn identifier(path: &str) -> String {
    path.replace(['/', '\\'], "_").to_uppercase()
}

fn module(name: &str, source: &str) -> String {
    let imports = source.lines().filter_map(|line| line.strip_prefix("// import "));
    let imports: String = imports.map(|path| format!("&{},", identifier(path.trim()))).collect();
    let lines = source.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim());
    let text: String = lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
    format!("pub static {name}: Module = Module {{ imports: &[{imports}], text: {text:?} }};\n")
}

fn collect(folder: &Path, modules: &mut Vec<(String, String)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, modules)?;
        } else if path.extension().is_some_and(|extension| extension == "wgsl") {
            let name = identifier(&path.with_extension("").to_string_lossy()[FOLDER.len() + 1..]);
            modules.push((name.clone(), module(&name, &fs::read_to_string(&path)?)));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut modules = Vec::new();
    collect(Path::new(FOLDER), &mut modules)?;
    modules.sort();
    let mut code: String = modules.iter().map(|(_, code)| code.as_str()).collect();
    let all: String = modules.iter().map(|(name, _)| format!("({name:?}, &{name}),")).collect();
    code += &format!("pub static ALL: &[(&str, &Module)] = &[{all}];\n");
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("shaders.rs"), code)
}
