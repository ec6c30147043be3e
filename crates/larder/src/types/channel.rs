//! Publishing to a channel.

use crate::base::checked_blob;
use crate::{Blob, Key, Result, Scope, Store, ToBytes};
use std::fmt;

/// A name to publish under. It is not a key, and stores nothing.
///
/// # Examples
/// ```
/// let store = larder::Store::new();
/// let chat = store.subscribe(("chat", 7));
/// assert_eq!(store.channel(("chat", 7)).publish("gg")?, 1);
/// assert_eq!(chat.recv().wait()?.payload, "gg");
/// # Ok::<(), larder::Error>(())
/// ```
#[must_use = "a handle does nothing until a method is called"]
pub struct Channel<'a, S: Scope = Store>(pub(crate) Key<'a, S>);

impl<S: Scope> Channel<'_, S> {
    /// Sends `payload` to each name and pattern that subscribes, and returns how many those are.
    ///
    /// In a transaction it leaves at the commit, or not at all. Takes O(log n) time for n
    /// subscriptions, plus a match against each pattern whose literal prefix fits.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the name or the payload is.
    #[doc(alias = "PUBLISH")]
    pub fn publish(&self, payload: impl ToBytes) -> Result<usize> {
        let (channel, payload) =
            (Blob::from(self.0.name.checked()?.bytes), checked_blob("message", payload)?);
        let (scope, mut deliveries) = (self.0.scope(), Vec::new());
        scope.shared().family.broker.address(&channel, &payload, &mut deliveries);
        let receivers = deliveries.len();
        scope.send(deliveries);
        Ok(receivers)
    }

    /// How many subscribe to this channel by name.
    #[doc(alias = "NUMSUB")]
    pub fn subscribers(&self) -> usize {
        let mut count = 0;
        self.0
            .scope()
            .shared()
            .family
            .broker
            .channels
            .for_each_named(self.0.name(), |_| count += 1);
        count
    }
}

impl Channel<'_> {
    /// A handle that borrows nothing, and keeps the store open.
    pub fn into_owned(self) -> Channel<'static> {
        Channel(self.0.into_owned())
    }
}

impl<S: Scope> Clone for Channel<'_, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Scope> fmt::Debug for Channel<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Channel").field(&self.0.name.to_blob()).finish()
    }
}
