//! Which subscriptions a name reaches. Publishers read this without a lock.

use crate::Blob;
use crossbeam_skiplist::SkipMap;
use larder_collections::glob::Glob;
use std::ops::Bound::Included;

/// What a subscription asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Name(Blob),
    Pattern(Blob),
}

/// Routes to a `T` for each topic of each subscription, which has a number.
pub(crate) struct Routes<T> {
    names: SkipMap<(Blob, u64), T>,
    /// By the pattern's literal prefix, so that a name meets only patterns that it could match.
    patterns: SkipMap<(Blob, u64, Blob), (Glob, T)>,
}

impl<T> Default for Routes<T> {
    fn default() -> Self {
        Self { names: SkipMap::new(), patterns: SkipMap::new() }
    }
}

impl<T: Send + 'static> Routes<T> {
    pub(crate) fn add(&self, topic: &Topic, subscription: u64, target: T) {
        match topic {
            Topic::Name(name) => _ = self.names.insert((name.clone(), subscription), target),
            Topic::Pattern(pattern) => {
                let glob = Glob::new(pattern);
                self.patterns.insert(
                    (glob.literal_prefix().into(), subscription, pattern.clone()),
                    (glob, target),
                );
            }
        }
    }

    pub(crate) fn remove(&self, topic: &Topic, subscription: u64) {
        match topic {
            Topic::Name(name) => _ = self.names.remove(&(name.clone(), subscription)),
            Topic::Pattern(pattern) => {
                self.patterns.remove(&(
                    Glob::new(pattern).literal_prefix().into(),
                    subscription,
                    pattern.clone(),
                ));
            }
        }
    }

    pub(crate) fn for_each_named(&self, name: &[u8], mut visit: impl FnMut(&T)) {
        if !self.names.is_empty() {
            let name = Blob::from(name);
            self.names
                .range((name.clone(), 0)..=(name, u64::MAX))
                .for_each(|route| visit(route.value()));
        }
    }

    /// Visits each route whose pattern matches `name`, with that pattern.
    pub(crate) fn for_each_matching(&self, name: &[u8], mut visit: impl FnMut(&T, &Blob)) {
        if self.patterns.is_empty() {
            return;
        }
        let last_up_to = |prefix: &[u8]| {
            self.patterns.upper_bound(Included(&(prefix.into(), u64::MAX, Blob::default())))
        };
        let mut next = last_up_to(name);
        while let Some(route) = next {
            let ((prefix, _, pattern), (glob, target)) = (route.key(), route.value());
            let common = prefix.iter().zip(name).take_while(|(a, b)| a == b).count();
            if common < prefix.len() {
                // Any earlier prefix of the name is also one of what these two have in common.
                next = last_up_to(&name[..common]);
                continue;
            }
            if glob.matches(name) {
                visit(target, pattern);
            }
            next = route.prev();
        }
    }

    pub(super) fn for_each_pattern(&self, mut visit: impl FnMut(&T)) {
        self.patterns.iter().for_each(|route| visit(&route.value().1));
    }

    /// Each name that has a route, in ascending order, as often as it has one.
    pub(crate) fn names(&self) -> impl Iterator<Item = Blob> {
        self.names.iter().map(|route| route.key().0.clone())
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = Blob> {
        self.patterns.iter().map(|route| route.key().2.clone())
    }
}
