//! Copies the shaders without their comments and indentation, which every page would download.

use std::{env, fs, io, path::Path};

fn minify(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            minify(&entry.path(), &target)?;
            continue;
        }
        let source = fs::read_to_string(entry.path())?;
        let lines = source.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim());
        fs::write(target, lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect::<String>())?;
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=shaders");
    minify(Path::new("shaders"), Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")))
}
