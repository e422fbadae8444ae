//! Translates the installed axdsp_stage.h to Rust.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = pkg_config::get_variable("axdsp-stage", "includedir")?;
    bindgen::builder()
        .header(format!("{folder}/axdsp_stage.h"))
        .allowlist_item("(?i)axdsp_.*")
        .blocklist_item("axdsp_plugin_entry")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate()?
        .write_to_file(std::env::var("OUT_DIR")? + "/axdsp_stage.rs")?;
    Ok(())
}
