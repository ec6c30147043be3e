//! `CONFIG`.

use super::tuning::TUNINGS;
use crate::commands::{help, matcher};
use crate::databases::Db;
use crate::failure::{Failure, Outcome, SYNTAX};
use crate::notifications;
use crate::number::{clamped, parse_integer};
use crate::service::Shared;
use crate::table::Args;
use crate::{Command, Reply, Session};
use larder::{Eviction, Limits};
use std::collections::BTreeMap;
use std::time::Duration;

pub(super) const ROWS: &[Command] = commands! { "server":
    "CONFIG" -2 [] None, container(CONFIG) "subcommand" "Reads and changes settings." "";
};

const CONFIG: &[Command] = commands! { sub "server":
    "CONFIG GET" -3 [] None, session(get) "pattern [pattern ...]" "Gives the settings whose names match." "Store::limits Store::slow_threshold" "Has only the settings in Larder's manual.";
    "CONFIG SET" -4 [Admin] None, session(set) "name value [name value ...]" "Changes settings, all or none." "Store::set_limits Store::set_slow_threshold" "Has only the settings in Larder's manual.";
    "CONFIG RESETSTAT" 2 [Admin] None, session(reset_counts) "" "Starts the counts of INFO from zero." "";
    "CONFIG HELP" 2 [] None, direct(help, CONFIG) "" "Lists the subcommands." "";
};

/// The first name of each policy is the one that is reported.
const POLICIES: [(&str, Eviction); 11] = [
    ("marked", Eviction::Marked),
    ("noeviction", Eviction::Refuse),
    ("allkeys-lru", Eviction::AnyKey),
    ("allkeys-lfu", Eviction::AnyKey),
    ("allkeys-lrm", Eviction::AnyKey),
    ("allkeys-random", Eviction::AnyKey),
    ("volatile-lru", Eviction::Expiring),
    ("volatile-lfu", Eviction::Expiring),
    ("volatile-lrm", Eviction::Expiring),
    ("volatile-random", Eviction::Expiring),
    ("volatile-ttl", Eviction::Expiring),
];

pub(super) fn policy_name(eviction: Eviction) -> &'static str {
    POLICIES.iter().find(|policy| policy.1 == eviction).map_or("unknown", |policy| policy.0)
}

/// The values of all settings, so that a change of several is checked before any is made.
struct Settings {
    limits: Limits,
    slow_threshold: Option<Duration>,
    slow_log_len: usize,
    notifications: String,
    tunings: BTreeMap<&'static str, String>,
}

type Show = fn(&Settings) -> String;
type Parse = fn(&mut Settings, &[u8]) -> Result<(), &'static str>;

/// Each setting's name, how it is shown and how it is changed. A fixed one accepts the value it has.
const SETTINGS: [(&str, Show, Option<Parse>); 11] = [
    ("maxmemory", |now| now.limits.max_memory.unwrap_or(0).to_string(), Some(max_memory)),
    ("maxmemory-policy", |now| policy_name(now.limits.eviction).into(), Some(policy)),
    (
        "slowlog-log-slower-than",
        |now| now.slow_threshold.map_or("-1".into(), |time| time.as_micros().to_string()),
        Some(slow_threshold),
    ),
    ("slowlog-max-len", |now| now.slow_log_len.to_string(), Some(slow_log_len)),
    ("notify-keyspace-events", |now| notifications::abbreviate(&now.notifications), Some(events)),
    // Tools read these when they connect.
    ("databases", |_| Db::COUNT.to_string(), None),
    ("timeout", |_| "0".into(), None),
    ("cluster-enabled", |_| "no".into(), None),
    ("proto-max-bulk-len", |_| larder::MAX_VALUE_BYTES.to_string(), None),
    ("save", |_| String::new(), None),
    ("appendonly", |_| "no".into(), None),
];

const NO_INTEGER: &str = "argument couldn't be parsed into an integer";

fn max_memory(settings: &mut Settings, text: &[u8]) -> Result<(), &'static str> {
    const UNITS: [(&str, usize); 8] = [
        ("", 1),
        ("b", 1),
        ("k", 1_000),
        ("kb", 1 << 10),
        ("m", 1_000_000),
        ("mb", 1 << 20),
        ("g", 1_000_000_000),
        ("gb", 1 << 30),
    ];
    let (digits, unit) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let unit = UNITS.iter().find(|known| unit.eq_ignore_ascii_case(known.0.as_bytes()));
    let bytes = unit
        .zip(parse_integer(digits))
        .and_then(|(unit, count)| clamped(count).checked_mul(unit.1));
    settings.limits.max_memory =
        Some(bytes.ok_or("argument must be a memory value")?).filter(|&bytes| bytes > 0);
    Ok(())
}

fn policy(settings: &mut Settings, text: &[u8]) -> Result<(), &'static str> {
    let policy = POLICIES.iter().find(|policy| text.eq_ignore_ascii_case(policy.0.as_bytes()));
    let refusal =
        "argument(s) must be one of the following: marked, volatile-lru, allkeys-lru, noeviction";
    settings.limits.eviction = policy.ok_or(refusal)?.1;
    Ok(())
}

fn slow_threshold(settings: &mut Settings, text: &[u8]) -> Result<(), &'static str> {
    settings.slow_threshold = match parse_integer(text).ok_or(NO_INTEGER)? {
        ..-1 => return Err("argument must be between -1 and 9223372036854775807 inclusive"),
        micros => micros.try_into().ok().map(Duration::from_micros),
    };
    Ok(())
}

fn slow_log_len(settings: &mut Settings, text: &[u8]) -> Result<(), &'static str> {
    let len = parse_integer(text).ok_or(NO_INTEGER)?.try_into();
    settings.slow_log_len =
        len.or(Err("argument must be between 0 and 9223372036854775807 inclusive"))?;
    Ok(())
}

fn events(settings: &mut Settings, text: &[u8]) -> Result<(), &'static str> {
    notifications::parse(text).map(|letters| settings.notifications = letters)
}

impl Settings {
    fn of(service: &Shared, tunings: &BTreeMap<&'static str, String>) -> Self {
        Self {
            limits: service.store.limits(),
            slow_threshold: service.store.slow_threshold(),
            slow_log_len: service.store.slow_log_len(),
            notifications: service.notifications.letters(),
            tunings: tunings.clone(),
        }
    }

    fn all(&self) -> impl Iterator<Item = (&'static str, String)> {
        let tunings = TUNINGS.iter().flat_map(|tuning| {
            let value = self.tunings.get(tuning.names[0]).map_or(tuning.default, String::as_str);
            tuning.names.iter().map(move |&name| (name, value.to_owned()))
        });
        SETTINGS.iter().map(|(name, show, _)| (*name, show(self))).chain(tunings)
    }

    /// The setting's own name and whether it took `value`, if there is one called `name`.
    fn change(
        &mut self,
        name: &[u8],
        value: &[u8],
    ) -> Option<(&'static str, Result<(), &'static str>)> {
        let is_named = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if let Some(&(name, show, parse)) = SETTINGS.iter().find(|setting| is_named(setting.0)) {
            let changed = match parse {
                Some(parse) => parse(self, value),
                None if value.eq_ignore_ascii_case(show(self).as_bytes()) => Ok(()),
                None => Err("can't set immutable config"),
            };
            return Some((name, changed));
        }
        let tuning =
            TUNINGS.iter().find(|tuning| tuning.names.iter().any(|name| is_named(name)))?;
        Some((
            tuning.names[0],
            tuning.parse(value).map(|value| _ = self.tunings.insert(tuning.names[0], value)),
        ))
    }
}

fn get(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let now = Settings::of(&session.service.0, &session.service.0.tunings.lock());
    let mut unasked: Vec<_> = now.all().map(|(name, _)| name).collect();
    for pattern in args.rest() {
        let matches = matcher(&pattern.to_ascii_lowercase())?;
        unasked.retain(|name| !matches(name.as_bytes()));
    }
    Ok(Reply::map(now.all().filter(|(name, _)| !unasked.contains(name))))
}

fn set(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let service = &session.service.0;
    // Held throughout, so that two changes do not undo each other.
    let mut tunings = service.tunings.lock();
    let (mut settings, mut seen) = (Settings::of(service, &tunings), Vec::new());
    for (name, value) in args.pairs().or(Err(SYNTAX))? {
        let lead = "ERR Unknown option or number of arguments for CONFIG SET - '";
        let (name, changed) =
            settings.change(name, value).ok_or_else(|| Failure::quoting(lead, name, "'"))?;
        let changed = if seen.contains(&name) { Err("duplicate parameter") } else { changed };
        changed.map_err(|cause| {
            format!("ERR CONFIG SET failed (possibly related to argument '{name}') - {cause}")
        })?;
        seen.push(name);
    }
    *tunings = settings.tunings;
    service.notifications.set(&service.databases, settings.notifications);
    service.store.set_limits(settings.limits);
    service.store.set_slow_threshold(settings.slow_threshold);
    service.store.set_slow_log_len(settings.slow_log_len);
    Ok(Reply::ok())
}

fn reset_counts(session: &mut Session, _: Args<'_>) -> Outcome {
    let service = &session.service.0;
    let baseline = (service.store.stats(), service.clients.count_joined());
    let mut history = service.history.lock();
    (history.baseline, history.peak_memory_bytes) = (baseline, 0);
    service.counts.reset();
    Ok(Reply::ok())
}
