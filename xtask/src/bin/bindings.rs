//! `bindings MODULE FOLDER NAME`: writes a compiled module and its JavaScript bindings to a folder.
//!
//! It does the work of the `wasm-bindgen` command, at the version that Cargo.lock pins. It is a
//! binary of its own so that only `cargo xtask wasm` pays for compiling it.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder, name] = arguments.as_slice() else {
        bail!("usage: bindings MODULE FOLDER NAME");
    };
    Bindgen::new()
        .input_path(module)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .ts_typed_array_buffers(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(folder)
}
