//! Makes each page of the manual a doctest. No published crate can, since its package lacks them.

macro_rules! pages {
    ($($name:ident $path:literal)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme "README.md"
    contributing "CONTRIBUTING.md"
    architecture_page "docs/architecture.md"
    commands_page "docs/commands.md"
    dependencies_page "docs/dependencies.md"
    format_page "docs/format.md"
    from_redis_page "docs/from-redis.md"
    guide_page "docs/guide.md"
    patterns_page "docs/patterns.md"
    performance_page "docs/performance.md"
    persistence_page "docs/persistence.md"
    planes_page "docs/planes.md"
    program_page "docs/program.md"
    redis_page "docs/redis.md"
    rooms_page "docs/rooms.md"
    services_page "docs/services.md"
    store_page "docs/store.md"
    streams_page "docs/streams.md"
    testing_page "docs/testing.md"
    values_page "docs/values.md"
}

#[test]
fn no_page_is_left_out() -> std::io::Result<()> {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs"))? {
        let path = format!("docs/{}", file?.file_name().display());
        assert!(!path.ends_with(".md") || PAGES.contains(&&*path), "{path} is not compiled");
    }
    Ok(())
}
