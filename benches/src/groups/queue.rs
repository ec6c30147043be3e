use super::Group;

pub const GROUP: Group = Group { name: "queue", about: "delayed jobs", run: |_| Ok(()), jobs: &[] };
