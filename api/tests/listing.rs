//! Each crate's public API is what its file here lists. `UPDATE_SNAPSHOTS=yes` rewrites the files.

use std::path::Path;
use std::process::Command;

const CRATES: [&str; 7] = [
    "larder",
    "larder-collections",
    "larder-command",
    "larder-patterns",
    "larder-persist",
    "larder-redis",
    "larder-testkit",
];

#[test]
fn the_public_api_is_the_listed_one() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts that watch these would run again, and their dependents be built again.
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&*name);
        }
    }
    let documented = cargo
        .args(["doc", "--workspace", "--all-features", "--no-deps", "--lib", "--target-dir"])
        .arg(target)
        .current_dir(here.parent().unwrap())
        .env("RUSTDOC", here.join("rustdoc-json"))
        .env("RUSTDOCFLAGS", "-Z unstable-options --output-format json")
        .status()
        .unwrap();
    assert!(documented.success());

    for name in CRATES {
        let json = target.join("doc").join(name.replace('-', "_")).with_extension("json");
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build();
        api.unwrap().assert_eq_or_update(here.join(name).with_extension("txt"));
    }
}
