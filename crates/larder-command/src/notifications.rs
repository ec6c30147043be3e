//! Keyspace notifications: the store's events, published on Redis's channels.

use larder::{ErrorKind, Event, EventKind, Store, Subscription, WeakStore};
use std::sync::{Arc, Weak};

/// The classes that `A` stands for.
const ALL: &str = "g$lshzxetd";

/// Every letter of `notify-keyspace-events`, in the order that Redis gives them back.
const LETTERS: &str = "g$lshzxetdnocaKEmSTIV";

/// The setting `notify-keyspace-events`, and the thread that serves it. Dropping it ends that.
#[derive(Default)]
pub(crate) struct Notifications {
    pub(crate) letters: String,
    _events: Option<Arc<Subscription<Event>>>,
}

/// The letters that `setting` turns on, each once and in order.
pub(crate) fn parse(setting: &[u8]) -> Option<String> {
    let setting = str::from_utf8(setting).ok()?.replace('A', ALL);
    let known = setting.chars().all(|letter| LETTERS.contains(letter));
    known.then(|| LETTERS.chars().filter(|&letter| setting.contains(letter)).collect())
}

pub(crate) fn abbreviate(letters: &str) -> String {
    letters.replace(ALL, "A")
}

impl Notifications {
    pub(crate) fn start(store: &Store, letters: String) -> std::io::Result<Self> {
        if !letters.contains(['K', 'E']) {
            return Ok(Self { letters, _events: None });
        }
        let events = Arc::new(store.events("*").subscribe());
        let (store, source, wanted) = (store.downgrade(), Arc::downgrade(&events), letters.clone());
        let thread = std::thread::Builder::new().name("larder-notify".into());
        thread.spawn(move || relay(&store, &source, &wanted))?;
        Ok(Self { letters, _events: Some(events) })
    }
}

/// The name that `event` is published under, and the classes that ask for it.
fn classify(event: &Event) -> Option<(&'static str, &'static str)> {
    Some(match (event.kind, &event.member, &event.value) {
        (EventKind::Set, None, Some(_)) => ("set", "$"),
        (EventKind::Set, ..) | (_, Some(_), _) => ("changed", "lshztd"),
        (EventKind::Deleted, ..) => ("del", "g"),
        (EventKind::Expired, ..) => ("expired", "x"),
        (EventKind::Evicted, ..) => ("evicted", "e"),
        _ => return None,
    })
}

/// Holds neither the store nor the subscription while it waits, so that either can end it.
fn relay(store: &WeakStore, events: &Weak<Subscription<Event>>, letters: &str) {
    while let Some(next) = events.upgrade().map(|events| events.recv()) {
        let event = match next.wait() {
            Ok(event) => event,
            // As in Redis, a notification is not promised to arrive.
            Err(error) if error.kind() == ErrorKind::Lagged => continue,
            Err(_) => return,
        };
        let wanted = classify(&event)
            .filter(|(_, classes)| classes.contains(|class| letters.contains(class)));
        let (Some((name, _)), Some(store)) = (wanted, store.upgrade()) else { continue };
        let (name, key) = (name.as_bytes(), event.key.as_bytes());
        for (letter, prefix, subject, message) in
            [('K', "__keyspace@0__:", key, name), ('E', "__keyevent@0__:", name, key)]
        {
            if letters.contains(letter) {
                // It fails only for a key so long that no channel can be named after it.
                store.channel([prefix.as_bytes(), subject].concat()).publish(message).ok();
            }
        }
    }
}
