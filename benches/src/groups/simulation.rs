use super::Group;

pub const GROUP: Group =
    Group { name: "simulation", about: "the test kit", run: |_| Ok(()), jobs: &[] };
