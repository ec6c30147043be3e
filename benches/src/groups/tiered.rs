use super::Group;

pub const GROUP: Group =
    Group { name: "tiered", about: "an L1 under Redis", run: |_| Ok(()), jobs: &[] };
