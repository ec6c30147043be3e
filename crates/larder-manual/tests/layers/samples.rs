//! The check itself, on small crates.

use crate::graph::Graph;

fn graph(files: &[(&str, &str)], parent: &[&str]) -> Graph {
    let read = |name: &str| files.iter().find(|file| file.0 == name).map(|file| file.1.to_owned());
    Graph::new(&read, parent)
}

/// What is said of `low.rs`, in a crate whose `high` is a later layer.
fn offences(low: &str) -> Vec<String> {
    let root = "mod low; mod high; pub use high::{High, deep::Deep as Renamed, Passed};
                pub use self::high::starred::*; pub use std::vec::Vec; pub struct Root;";
    let high = "pub struct High; pub use crate::low::Passed; macro_rules! shout { () => {} }
                pub mod deep { pub struct Deep; } pub mod starred { pub fn star() {} }";
    let low = format!("pub struct Passed; {low}");
    graph(&[("lib.rs", root), ("low.rs", &low), ("high/mod.rs", high)], &[])
        .against(&["low", "high"])
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    for (low, path) in [
        ("use crate::high::High;", "crate::high::High"),
        ("use crate::{Root, high::{self as h}};", "crate::high"),
        ("use super::high::*;", "super::high::*"),
        ("use crate::High; fn f() { High::new() }", "crate::High"),
        ("use crate::Renamed;", "crate::Renamed"),
        ("use crate::*;", "crate::*"),
        ("fn f() { crate::star() }", "crate::star"),
        ("fn f() { use crate::High; }", "crate::High"),
        ("fn f(_: Option<crate::High>) {}", "crate::High"),
        ("mod inner { impl super::super::High {} }", "super::super::High"),
        ("use crate as root; type T = root::High;", "root::High"),
        ("fn f() { println!(\"{}\", [crate::High::new()]) }", "crate::High::new"),
        ("macro_rules! m { () => { $crate::high::High } }", "crate::high::High"),
        ("m! { use crate::{Root, High}; }", "crate::High"),
        ("fn f() { shout!() }", "shout!"),
        ("#[cfg(not(test))] use crate::High;", "crate::High"),
        ("#[cfg(any(test, unix))] use crate::High;", "crate::High"),
    ] {
        assert_eq!(offences(low), [format!("low.rs: {path} (low -> high)")], "{low}");
    }
}

#[test]
fn tests_comments_and_other_crates_are_left_out() {
    for low in [
        "#[cfg(test)] use crate::High;",
        "#[cfg(test)] mod tests;",
        "#[cfg(all(unix, test))] mod tests { use crate::High; }",
        "impl Passed { #[cfg(test)] fn f(_: crate::High) {} }",
        "fn f() { #[cfg(test)] let _ = crate::High; }",
        "struct S { #[cfg(test)] field: crate::High }",
        "/// See [`crate::High`].\nfn f() { let _ = \"crate::High\"; }",
        "use crate::{Passed as Own, Root, Vec}; use other::high::High;",
        "macro_rules! shout { () => {} } fn f() { shout!() }",
    ] {
        assert_eq!(offences(low), [""; 0], "{low}");
    }
}

#[test]
fn only_the_imports_on_a_cycle_are_listed() {
    let files = [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use c::C;"),
        ("a.rs", "use crate::{b, d};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "use crate::C;"),
        ("c.rs", "pub struct C(crate::a::A);"),
        ("d.rs", ""),
    ];
    let wanted =
        ["a.rs: crate::b (a -> b)", "b/inner.rs: crate::C (b -> c)", "c.rs: crate::a::A (c -> a)"];
    assert_eq!(graph(&files, &[]).cycles(), wanted);
}

#[test]
fn modules_inside_another_are_followed_through_both_re_exports() {
    let files = [
        ("lib.rs", "mod outer; mod other { use crate::A; } pub use outer::A;"),
        ("outer/mod.rs", "mod a; mod b; pub use a::A; use b::B;"),
        ("outer/a.rs", "use super::B; use crate::other; pub struct A;"),
        ("outer/b.rs", "use crate::A; pub struct B;"),
    ];
    let wanted = ["outer/a.rs: super::B (a -> b)", "outer/b.rs: crate::A (b -> a)"];
    assert_eq!(graph(&files, &["outer"]).cycles(), wanted);
}

#[test]
fn a_module_must_be_one_of_the_layers() {
    let files = [("lib.rs", "mod low {} mod high { use crate::low; } mod stray {}")];
    assert_eq!(graph(&files, &[]).against(&["low", "high"]), ["`stray` is in no layer"]);
}
