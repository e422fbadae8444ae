//! Generates the stubs.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=../../../proto/axdsp/v1");
    tonic_prost_build::configure()
        .build_server(false)
        .compile_protos(&["axdsp/v1/service.proto"], &["../../../proto"])
}
