//! Links the system's OpenBLAS. The `openblas-src` crate would build a TLS stack for a download that it never makes.

fn main() -> Result<(), pkg_config::Error> {
    println!("cargo::rerun-if-changed=build.rs");
    pkg_config::probe_library("openblas").map(drop)
}
