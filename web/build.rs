//! Lists the files of `site/` as the Rust expression that `ASSETS` includes.

use std::{env, error::Error, ffi::OsStr, fs, path::Path};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=site");
    let mut assets = String::new();
    for entry in WalkDir::new("site").sort_by_file_name() {
        let file = entry?.into_path();
        let Some(content_type) = content_type(&file) else {
            continue;
        };
        let path = file.strip_prefix("site")?.to_string_lossy();
        let path = format!("/{}", path.replace('\\', "/"));
        assets += &format!(
            "Asset {{ path: {path:?}, content_type: {content_type:?}, \
             body: include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/site\", {path:?})) }},"
        );
    }
    let list = Path::new(&env::var("OUT_DIR")?).join("assets.rs");
    Ok(fs::write(list, format!("&[{assets}]"))?)
}

/// Nothing for a file that browsers have no use for, such as type declarations.
fn content_type(file: &Path) -> Option<&'static str> {
    Some(match file.extension().and_then(OsStr::to_str)? {
        "css" => "text/css; charset=utf-8",
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "wasm" => "application/wasm",
        _ => return None,
    })
}
