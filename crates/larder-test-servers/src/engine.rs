//! Which program a server runs.

/// The servers that Larder supports. The order is that of their commands: each has those of the ones
/// before it, but for a few that Valkey lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// Redis 6.2.6.
    Redis6_2,
    /// Redis 7.0.
    Redis7_0,
    /// Redis 7.2.
    Redis7_2,
    /// Redis 7.4.
    Redis7_4,
    /// Redis 8.8 or later.
    Redis8_8,
    /// Valkey 9.1 or later.
    Valkey9_1,
}

impl Release {
    /// All of them, in order.
    pub const ALL: [Self; 6] = [
        Self::Redis6_2,
        Self::Redis7_0,
        Self::Redis7_2,
        Self::Redis7_4,
        Self::Redis8_8,
        Self::Valkey9_1,
    ];

    /// Its name in `LARDER_SERVER`, such as `redis-7.0`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Redis6_2 => "redis-6.2.6",
            Self::Redis7_0 => "redis-7.0",
            Self::Redis7_2 => "redis-7.2",
            Self::Redis7_4 => "redis-7.4",
            Self::Redis8_8 => "redis-8.8",
            Self::Valkey9_1 => "valkey-9.1",
        }
    }

    fn chosen() -> Option<Self> {
        let name = std::env::var("LARDER_SERVER").ok()?;
        let found = Self::ALL.into_iter().find(|release| release.name() == name);
        let names = Self::ALL.map(Self::name);
        Some(found.unwrap_or_else(|| panic!("LARDER_SERVER is {name:?}, and none of {names:?}")))
    }
}

/// What a test asks for. `LARDER_SERVER=redis-7.0` runs the same tests on another [`Release`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The newest Redis, unless `LARDER_SERVER` names a release.
    Redis,
    /// The newest Valkey, unless `LARDER_SERVER` names a release.
    Valkey,
    /// This release, whatever `LARDER_SERVER` says.
    Exactly(Release),
}

impl Engine {
    /// The newest Redis and the newest Valkey, or else the one release that `LARDER_SERVER` names.
    pub fn each() -> Vec<Self> {
        Release::chosen().map_or(vec![Self::Redis, Self::Valkey], |one| vec![Self::Exactly(one)])
    }

    /// The release that is started.
    ///
    /// # Panics
    /// If `LARDER_SERVER` is set, and is no [`Release::name`].
    pub fn release(self) -> Release {
        match self {
            Self::Redis => Release::chosen().unwrap_or(Release::Redis8_8),
            Self::Valkey => Release::chosen().unwrap_or(Release::Valkey9_1),
            Self::Exactly(release) => release,
        }
    }

    /// For a test of something that came with `oldest`: that release, in place of any before it.
    pub fn at_least(self, oldest: Release) -> Self {
        Self::Exactly(self.release().max(oldest))
    }
}
