use super::Group;

pub const GROUP: Group =
    Group { name: "limiter", about: "the rate limiter", run: |_| Ok(()), jobs: &[] };
