//! `INFO` and `TIME`.

use super::config::policy_name;
use crate::clients::Activity;
use crate::counts::Totals;
use crate::databases::Db;
use crate::failure::Outcome;
use crate::service::Shared;
use crate::table::Args;
use crate::{Command, Reply, Session};
use larder::{Blob, Scope, Stats};
use std::cell::OnceCell;
use std::sync::atomic::Ordering::Relaxed;

pub(super) const ROWS: &[Command] = commands! { "server":
    "INFO" -1 [] None, session(info) "[section ...]" "Reports on the server, its memory and its keys." "Store::stats" "Has only the fields in Larder's manual.";
    "TIME" 1 [] None, direct(time) "" "Gives the time, in seconds and microseconds." "Store::now" "Counts whole milliseconds.";
};

/// The version whose commands these are. Clients choose what to send by it.
pub(super) const REDIS_VERSION: &str = "8.8.0";

type Fields = Vec<(String, String)>;

macro_rules! fields {
    ($($name:ident: $value:expr),* $(,)?) => {
        vec![$((stringify!($name).to_owned(), $value.to_string())),*]
    };
}

/// Bytes as Redis shows them to people, such as `1.50M`.
fn human(bytes: usize) -> String {
    let units = [(40, 'T'), (30, 'G'), (20, 'M'), (10, 'K')];
    match units.into_iter().find(|(bits, _)| bytes as u64 >> bits > 0) {
        Some((bits, unit)) => format!("{:.2}{unit}", bytes as f64 / (1_u64 << bits) as f64),
        None => format!("{bytes}B"),
    }
}

/// What several sections draw on. Each is worked out once, and only if it is needed.
struct Report<'a> {
    service: &'a Shared,
    stats: OnceCell<Stats>,
    databases: OnceCell<Vec<(Db, Stats)>>,
}

type Section = fn(&Report<'_>) -> Fields;

const SECTIONS: [(&str, Section); 11] = [
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", |_| fields! { loading: 0, async_loading: 0 }),
    ("Stats", counts),
    ("Replication", |_| fields! { role: "master", connected_slaves: 0 }),
    ("Modules", |_| Vec::new()),
    (ONLY_ON_REQUEST, command_counts),
    ("Errorstats", error_counts),
    ("Cluster", |_| fields! { cluster_enabled: 0 }),
    ("Keyspace", keyspace),
];

const ONLY_ON_REQUEST: &str = "Commandstats";

impl Report<'_> {
    fn stats(&self) -> &Stats {
        self.stats.get_or_init(|| self.service.store.stats())
    }

    fn databases(&self) -> &[(Db, Stats)] {
        let stats_of = |db| {
            if db == Db::ROOT { *self.stats() } else { self.service.databases.stats(db) }
        };
        self.databases.get_or_init(|| Db::all().map(|db| (db, stats_of(db))).collect())
    }
}

fn server(&Report { service, .. }: &Report<'_>) -> Fields {
    let uptime = service.store.steady_now().duration_since(service.started).as_secs();
    fields! {
        redis_version: REDIS_VERSION,
        larder_version: env!("CARGO_PKG_VERSION"),
        redis_mode: "standalone",
        os: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        arch_bits: usize::BITS,
        process_id: std::process::id(),
        run_id: service.history.lock().run_id,
        tcp_port: service.port.lock().map_or(0, |(number, _)| number),
        server_time_usec: service.store.now().as_unix_millis().saturating_mul(1_000),
        uptime_in_seconds: uptime,
        uptime_in_days: uptime / 86_400,
    }
}

fn clients(&Report { service, .. }: &Report<'_>) -> Fields {
    let clients = &service.clients;
    let mut fields = fields! {
        connected_clients: clients.count(|_| true),
        blocked_clients: clients.count(|client| client.is_blocked.load(Relaxed)),
        tracking_clients: 0,
        pubsub_clients: clients.count(Activity::is_subscribed),
        watching_clients: clients.count(|client| client.watches.load(Relaxed) > 0),
    };
    fields.extend(service.port.lock().iter().flat_map(|(_, most)| fields! { maxclients: most }));
    fields
}

fn memory(report: &Report<'_>) -> Fields {
    let (service, used) = (report.service, report.stats().memory_bytes);
    let (limits, mut history) = (service.store.limits(), service.history.lock());
    history.peak_memory_bytes = history.peak_memory_bytes.max(used);
    let (peak, most) = (history.peak_memory_bytes, limits.max_memory.unwrap_or(0));
    drop(history);
    #[cfg(feature = "lua")]
    let scripts = service.scripts.count();
    #[cfg(not(feature = "lua"))]
    let scripts = 0;
    fields! {
        used_memory: used,
        used_memory_human: human(used),
        used_memory_peak: peak,
        used_memory_peak_human: human(peak),
        mem_clients_normal: service.client_memory.used(),
        number_of_cached_scripts: scripts,
        maxmemory: most,
        maxmemory_human: human(most),
        maxmemory_policy: policy_name(limits.eviction),
    }
}

fn counts(report: &Report<'_>) -> Fields {
    let (service, stats) = (report.service, report.stats());
    let (earlier, earlier_connections) = service.history.lock().baseline;
    let since = |count: fn(&Stats) -> u64| count(stats).saturating_sub(count(&earlier));
    let commands =
        (0..service.numbered_commands().count()).map(|number| service.counts.totals(number).calls);
    let keys_in_databases: usize = report.databases().iter().map(|(_, stats)| stats.own_keys).sum();
    fields! {
        total_connections_received: service.clients.count_joined() - earlier_connections,
        total_commands_processed: commands.sum::<u64>(),
        total_error_replies: service.counts.errors().total,
        expired_keys: since(|stats| stats.expired),
        expired_subkeys: since(|stats| stats.expired_members),
        evicted_keys: since(|stats| stats.evicted),
        keyspace_hits: since(|stats| stats.hits),
        keyspace_misses: since(|stats| stats.misses),
        pubsub_channels: service.store.subscribed_channels("*").len(),
        pubsub_patterns: service.store.subscribed_patterns().len(),
        pubsubshard_channels: service.shard_channels.subscribed_channels("*").len(),
        keys_in_namespaces: stats.keys.saturating_sub(keys_in_databases),
        lock_waits: since(|stats| stats.lock_waits),
        transaction_reruns: since(|stats| stats.transaction_reruns),
    }
}

fn command_counts(&Report { service, .. }: &Report<'_>) -> Fields {
    let describe = |(number, command): (usize, &Command)| {
        let Totals { calls, rejected, failed, micros_a_call } = service.counts.totals(number);
        let micros = micros_a_call * calls as f64;
        let counts = format!(
            "calls={calls},usec={micros:.0},usec_per_call={micros_a_call:.2},\
             rejected_calls={rejected},failed_calls={failed}"
        );
        (calls + rejected + failed > 0)
            .then(|| (format!("cmdstat_{}", command.lower_name()), counts))
    };
    service.numbered_commands().enumerate().filter_map(describe).collect()
}

fn error_counts(report: &Report<'_>) -> Fields {
    let describe = |(code, count): (Blob, u64)| {
        // A script chooses its own codes, which must not break the line.
        let code = String::from_utf8_lossy(&code).replace([':', '#'], "_");
        (format!("errorstat_{code}"), format!("count={count}"))
    };
    report.service.counts.errors().by_code.into_iter().map(describe).collect()
}

fn keyspace(report: &Report<'_>) -> Fields {
    // Redis too gives an `avg_ttl` of 0 while it has no estimate, and some tools need the field.
    let describe = |(db, stats): &(Db, Stats)| {
        let (keys, timed) = (stats.own_keys, stats.own_keys_with_deadlines);
        (keys > 0).then(|| (format!("db{db}"), format!("keys={keys},expires={timed},avg_ttl=0")))
    };
    report.databases().iter().filter_map(describe).collect()
}

fn info(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let asked = args.rest();
    let is_named =
        |title: &str| asked.iter().any(|name| name.eq_ignore_ascii_case(title.as_bytes()));
    let is_asked = |title: &str| {
        let is_default = title != ONLY_ON_REQUEST && (asked.is_empty() || is_named("default"));
        is_default || [title, "all", "everything"].into_iter().any(is_named)
    };

    let report =
        Report { service: &session.service.0, stats: OnceCell::new(), databases: OnceCell::new() };
    let wanted = SECTIONS.iter().filter(|(title, _)| is_asked(title));
    let mut sections: Vec<_> = wanted.map(|(title, fields)| (*title, fields(&report))).collect();
    for (title, fields) in &session.service.0.info_sections {
        if !is_asked(title) {
            continue;
        }
        let added = fields();
        match sections.iter_mut().find(|section| section.0.eq_ignore_ascii_case(title)) {
            Some((_, known)) => {
                known.retain(|field| added.iter().all(|new| new.0 != field.0));
                known.extend(added);
            }
            None => sections.push((title, added)),
        }
    }
    let texts = sections.iter().map(|(title, fields)| {
        let lines = fields
            .iter()
            .map(|(name, value)| format!("{name}:{value}").replace(['\r', '\n'], " ") + "\r\n");
        format!("# {title}\r\n{}", lines.collect::<String>())
    });
    Ok(Reply::Text(texts.collect::<Vec<_>>().join("\r\n").into()))
}

fn time(db: &impl Scope, _: Args<'_>) -> Outcome {
    let millis = db.now().as_unix_millis();
    Ok((Reply::bulk(millis / 1_000), Reply::bulk(millis % 1_000 * 1_000)).into())
}
