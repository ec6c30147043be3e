//! Imports go one way. Test code is left out, and a path through a re-export of the crate's root
//! counts as an import of the module that defines the item.

mod graph;
mod samples;
mod source;

use graph::Graph;

/// The imports among the modules directly inside `parent`, in the crate `name`.
fn graph_of(name: &str, parent: &[&str]) -> Graph {
    let sources = format!("{}/../{name}/src", env!("CARGO_MANIFEST_DIR"));
    Graph::new(&|file| std::fs::read_to_string(format!("{sources}/{file}")).ok(), parent)
}

#[track_caller]
fn assert_none(offences: &[String]) {
    assert!(offences.is_empty(), "these imports go the wrong way:\n{}", offences.join("\n"));
}

#[test]
fn the_command_layer_has_no_cycle() {
    assert_none(&graph_of("larder-command", &[]).cycles());
}

#[test]
fn the_link_to_redis_has_no_cycle() {
    assert_none(&graph_of("larder-redis", &["remote"]).cycles());
}

#[test]
fn no_layer_of_the_core_imports_from_a_later_one() {
    let layers = ["base", "value", "keyspace", "notify", "engine", "scope", "types", "admin"];
    assert_none(&graph_of("larder", &[]).against(&layers));
}
