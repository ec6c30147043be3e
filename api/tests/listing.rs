//! Each crate's public API is what its file here lists. `UPDATE_SNAPSHOTS=yes` rewrites the files.
//!
//! The files name Larder's types by their public paths, so moving a private module changes no line.

use public_api::PublicApi;
use regex_lite::{Captures, Regex};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

const CRATES: [&str; 9] = [
    "larder",
    "larder-collections",
    "larder-command",
    "larder-patterns",
    "larder-persist",
    "larder-rdb",
    "larder-redis",
    "larder-testkit",
    "larder-tower",
];

/// Of this crate, only what `larder` passes on is stable.
const COLLECTIONS: &str = "larder_collections::";

/// A path into one of the crates.
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"larder\w*(::\w+)*").unwrap());

/// The path of a type or a trait, with its crate and its name.
static TYPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(larder\w*)(?:::[a-z]\w*)*::([A-Z]\w*)").unwrap());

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

    let crates = CRATES.map(|name| {
        Crate::read(&target.join("doc").join(name.replace('-', "_")).with_extension("json"))
    });
    let paths = public_paths(&crates);
    for (name, krate) in CRATES.iter().zip(&crates) {
        let is_listed = |line: &Line| {
            *name != "larder-collections"
                || line.subject.starts_with("larder::")
                    && [&line.block, &line.member].iter().all(|text| !text.contains(COLLECTIONS))
        };
        let lines = krate.lines(&paths).into_iter().filter(is_listed);
        let lines = lines.filter(|line| !line.block.contains("::{private}::"));
        let listing: String = lines.map(|line| format!("{}\n", line.text())).collect();
        snapshot_testing::assert_eq_or_update(listing, here.join(name).with_extension("txt"));
    }
}

struct Crate {
    api: PublicApi,
    /// For the path at which each type or trait is defined, the paths at which users find it.
    exports: HashMap<String, Vec<String>>,
}

/// A line of a listing, which sorts by public names alone.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    /// The path of `item`.
    subject: String,
    /// The line itself, or the last one before it that is no part of an `impl`.
    item: String,
    /// The `impl` that the line is, or lies in.
    block: String,
    member: String,
}

impl Line {
    fn text(&self) -> &str {
        [&self.member, &self.block].into_iter().find(|text| !text.is_empty()).unwrap_or(&self.item)
    }
}

fn is_impl(text: &str) -> bool {
    text.trim_start_matches("unsafe ").starts_with("impl")
}

fn subject_of(text: &str) -> String {
    PATH.find(text).unwrap_or_else(|| panic!("`{text}` names no item")).as_str().to_owned()
}

impl Crate {
    fn read(json: &Path) -> Self {
        let api =
            public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
        let raw: serde_json::Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
        let mut exports = HashMap::<_, Vec<_>>::new();
        for item in api.items() {
            let Some(path) = raw["paths"][item.id().0.to_string()]["path"].as_array() else {
                continue;
            };
            let definition =
                Vec::from_iter(path.iter().filter_map(|name| name.as_str())).join("::");
            if TYPE.find(&definition).is_some_and(|found| found.len() == definition.len()) {
                exports.entry(definition).or_default().push(subject_of(&item.to_string()));
            }
        }
        Self { api, exports }
    }

    fn lines(&self, paths: &HashMap<String, String>) -> BTreeSet<Line> {
        // A type that users cannot name, such as the trait that seals another, has no path.
        let public = |found: &Captures<'_>| match paths.get(&found[0]) {
            Some(path) => path.clone(),
            None => format!("{}::{{private}}::{}", &found[1], &found[2]),
        };
        let (mut line, mut blocks) = (Line::default(), HashSet::new());
        let lines = self.api.items().map(|item| {
            let raw = item.to_string();
            let is_member = item.parent_id().is_some_and(|parent| blocks.contains(&parent));
            let text = TYPE.replace_all(&raw, public).into_owned();
            if is_member {
                line.member = text;
            } else if is_impl(&text) {
                blocks.insert(item.id());
                (line.block, line.member) = (text, String::new());
            } else {
                let subject = TYPE.replace(&subject_of(&raw), public).into_owned();
                line = Line { subject, item: text, ..Line::default() };
            }
            line.clone()
        });
        lines.collect()
    }
}

/// The path to list for each path that rustdoc may give a type or a trait.
fn public_paths(crates: &[Crate]) -> HashMap<String, String> {
    let lines = crates.iter().flat_map(|krate| krate.api.items().map(ToString::to_string));
    let passed_on: HashSet<String> =
        lines.filter_map(|line| line.strip_prefix("pub use ").map(str::to_owned)).collect();
    let mut paths: HashMap<_, _> =
        passed_on.iter().map(|path| (path.clone(), path.clone())).collect();
    for (definition, exports) in crates.iter().flat_map(|krate| &krate.exports) {
        let shortest = exports.iter().min_by_key(|path| (path.len(), *path)).unwrap();
        let in_larder = shortest.strip_prefix(COLLECTIONS).map(|name| format!("larder::{name}"));
        let in_larder = in_larder.filter(|path| passed_on.contains(path));
        paths.insert(definition.clone(), in_larder.as_ref().unwrap_or(shortest).clone());
        for path in exports {
            paths.insert(path.clone(), in_larder.as_ref().unwrap_or(path).clone());
        }
    }
    paths
}
