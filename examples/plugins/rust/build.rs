//! Translates the installed axdsp_stage.h to Rust.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let package = pkg_config::probe_library("axdsp-stage")?;
    bindgen::builder()
        .header_contents("wrapper.h", "#include <axdsp_stage.h>")
        .clang_args(package.include_paths.iter().map(|path| format!("-I{}", path.display())))
        .allowlist_item("axdsp_.*|AXDSP_.*")
        .blocklist_item("axdsp_plugin_entry")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate()?
        .write_to_file(std::env::var("OUT_DIR")? + "/axdsp_stage.rs")?;
    Ok(())
}
