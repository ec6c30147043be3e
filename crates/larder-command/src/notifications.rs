//! The setting `notify-keyspace-events`, which has each database publish on Redis's channels.

use crate::databases::{Databases, Db};
use larder::{Blob, NotificationClass as Class, Notifier};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The classes that `A` stands for.
const ALL: &str = "g$lshzxetd";

/// Every letter, in the order that Redis gives them back. No key has the type that `a` is for.
const LETTERS: &str = "g$lshzxetdnocaKEm";

const CLASSES: [(char, Class); 13] = [
    ('g', Class::Generic),
    ('$', Class::String),
    ('l', Class::List),
    ('s', Class::Set),
    ('h', Class::Hash),
    ('z', Class::Zset),
    ('x', Class::Expired),
    ('e', Class::Evicted),
    ('t', Class::Stream),
    ('d', Class::Module),
    ('n', Class::New),
    ('o', Class::Overwritten),
    ('c', Class::TypeChanged),
];

#[derive(Default)]
pub(crate) struct Notifications {
    letters: Mutex<String>,
    /// One for each database, or none while nothing is published.
    notifiers: Mutex<Vec<Notifier>>,
    reports_misses: AtomicBool,
}

/// The letters that `setting` turns on, each once and in order.
pub(crate) fn parse(setting: &[u8]) -> Result<String, &'static str> {
    let setting = String::from_utf8_lossy(setting).replace('A', ALL);
    match setting.chars().find(|&letter| !LETTERS.contains(letter)) {
        None => Ok(LETTERS.chars().filter(|&letter| setting.contains(letter)).collect()),
        Some('S' | 'T' | 'I' | 'V') => {
            Err("Larder has no notifications for subkeys (S, T, I and V)")
        }
        Some(_) => Err("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'."),
    }
}

pub(crate) fn abbreviate(letters: &str) -> String {
    letters.replace(ALL, "A")
}

fn key_prefix(db: Db) -> String {
    format!("__keyspace@{db}__:")
}

fn name_prefix(db: Db) -> String {
    format!("__keyevent@{db}__:")
}

fn wanted(letters: &str, db: Db) -> larder::Notifications {
    let classes = CLASSES.iter().filter(|(letter, _)| letters.contains(*letter));
    let mut wanted = larder::Notifications::new(classes.map(|&(_, class)| class));
    if letters.contains('K') {
        wanted = wanted.by_key(key_prefix(db));
    }
    if letters.contains('E') {
        wanted = wanted.by_name(name_prefix(db));
    }
    wanted
}

impl Notifications {
    pub(crate) fn letters(&self) -> String {
        self.letters.lock().clone()
    }

    pub(crate) fn set(&self, databases: &Databases, letters: String) {
        let (mut notifiers, is_on) = (self.notifiers.lock(), letters.contains(['K', 'E']));
        if !is_on {
            notifiers.clear();
        } else if notifiers.is_empty() {
            notifiers.extend(Db::all().map(|db| databases.get(db).notify(wanted(&letters, db))));
        } else {
            notifiers.iter().zip(Db::all()).for_each(|(one, db)| one.set(wanted(&letters, db)));
        }
        self.reports_misses.store(is_on && letters.contains('m'), Relaxed);
        *self.letters.lock() = letters;
    }

    /// Whether a command that reads a missing key is to say so. The store's own reads never do.
    #[inline]
    pub(crate) fn reports_misses(&self) -> bool {
        self.reports_misses.load(Relaxed)
    }

    /// The channels and messages that tell of a read of the missing `key`.
    pub(crate) fn miss(&self, db: Db, key: &[u8]) -> impl Iterator<Item = (Blob, Blob)> + use<> {
        let (letters, name) = (self.letters.lock(), &b"keymiss"[..]);
        [('K', key_prefix(db), key, name), ('E', name_prefix(db), name, key)]
            .map(|(letter, prefix, subject, message)| {
                let channel = Blob::from([prefix.as_bytes(), subject].concat());
                let is_wanted = letters.contains(letter) && channel.len() <= larder::MAX_KEY_BYTES;
                is_wanted.then(|| (channel, message.into()))
            })
            .into_iter()
            .flatten()
    }
}
