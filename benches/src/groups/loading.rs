use super::Group;

pub const GROUP: Group =
    Group { name: "loading", about: "hits of the loading cache", run: |_| Ok(()), jobs: &[] };
