//! Lists the files under kernels/include, for `program::includes` to embed.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../kernels/include");
    println!("cargo::rerun-if-changed={}", root.display());
    let mut rows = String::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() {
            rows += &format!("({:?}, include_str!({path:?})),", path.strip_prefix(&root)?);
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("headers.rs"), format!("&[{rows}]"))?)
}
