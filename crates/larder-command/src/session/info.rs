//! `INFO` and `TIME`.

use super::config::policy_name;
use crate::failure::Outcome;
use crate::service::Shared;
use crate::table::Args;
use crate::{Command, Reply, Session};
use larder::Scope;

pub(super) const ROWS: &[Command] = commands! { "server":
    "INFO" -1 [] None, session(info) "[section ...]" "Reports on the server, its memory and its keys." "Store::stats" "Has fewer sections and fields.";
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

fn builtin_sections(service: &Shared) -> Vec<(&'static str, Fields)> {
    let uptime = service.store.steady_now().duration_since(service.started).as_secs();
    let (stats, limits) = (service.store.stats(), service.store.limits());
    let server = fields! {
        redis_version: REDIS_VERSION,
        larder_version: env!("CARGO_PKG_VERSION"),
        redis_mode: "standalone",
        arch_bits: usize::BITS,
        process_id: std::process::id(),
        uptime_in_seconds: uptime,
        uptime_in_days: uptime / 86_400,
    };
    let memory = fields! {
        used_memory: stats.memory_bytes,
        mem_clients_normal: service.client_memory.used(),
        maxmemory: limits.max_memory.unwrap_or(0),
        maxmemory_policy: policy_name(limits.eviction),
    };
    let counts = fields! {
        total_connections_received: service.clients.count_joined(),
        expired_keys: stats.expired,
        expired_subkeys: stats.expired_members,
        evicted_keys: stats.evicted,
        keyspace_hits: stats.hits,
        keyspace_misses: stats.misses,
        keys_in_namespaces: stats.keys - stats.own_keys,
        lock_waits: stats.lock_waits,
        transaction_reruns: stats.transaction_reruns,
    };
    let database = format!("keys={},expires={}", stats.own_keys, stats.own_keys_with_deadlines);
    vec![
        ("Server", server),
        ("Clients", fields! { connected_clients: service.clients.count_present() }),
        ("Memory", memory),
        ("Persistence", fields! { loading: 0 }),
        ("Stats", counts),
        ("Replication", fields! { role: "master", connected_slaves: 0 }),
        ("Cluster", fields! { cluster_enabled: 0 }),
        (
            "Keyspace",
            if stats.own_keys == 0 {
                Vec::new()
            } else {
                fields! { db0: database }
            },
        ),
    ]
}

fn info(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let asked = args.rest();
    let is_asked =
        |title: &str| asked.iter().any(|name| name.eq_ignore_ascii_case(title.as_bytes()));
    let all = asked.is_empty() || ["default", "all", "everything"].into_iter().any(is_asked);

    let mut sections = builtin_sections(&session.service.0);
    for (title, fields) in &session.service.0.info_sections {
        if !all && !is_asked(title) {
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
    let texts =
        sections.iter().filter(|(title, _)| all || is_asked(title)).map(|(title, fields)| {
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
