//! `--dir`, and the commands that come with it.

use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use larder::{Store, StoreBuilder, Timestamp};
use larder_command::{Arity, Flag, Reply, ServiceBuilder};
use larder_persist::{Durability, Durable, DurableBuilder, Progress};
use parking_lot::RwLock;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Args)]
#[group(id = "directory")]
pub(crate) struct Options {
    /// Keep the store in this directory, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// How much a crash may lose
    #[arg(long, value_name = "LEVEL", default_value = "every-second", requires = "dir")]
    durability: Level,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    /// Nothing: each write waits for the disk
    EveryWrite,
    /// About a second
    EverySecond,
    /// All since the last snapshot: one a minute, at SAVE and at exit
    Snapshots,
}

/// Settings that show the reading of a directory on a terminal.
pub(crate) fn with_progress_bar() -> Result<DurableBuilder> {
    let style = ProgressStyle::with_template("Reading {wide_bar} {bytes} of {total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(Durable::builder().on_progress(move |Progress { done_bytes, total_bytes, .. }| {
        bar.update(|state| {
            state.set_len(total_bytes);
            state.set_pos(done_bytes);
        });
    }))
}

impl Options {
    pub(crate) fn open(&self, settings: StoreBuilder) -> Result<(Store, Arc<Files>)> {
        let Some(dir) = &self.dir else {
            let store = settings.build();
            return Ok((store.clone(), Files::new(None, store.now())));
        };
        let durability = match self.durability {
            Level::EveryWrite => Durability::EveryWrite,
            Level::EverySecond => Durability::EverySecond,
            Level::Snapshots => Durability::Snapshots,
        };
        let db = with_progress_bar()?.durability(durability).store(settings).open(dir)?;
        if let Some(tail) = &db.recovery().torn_tail {
            eprintln!("larder: cut what a crash left unfinished: {tail}");
        }
        let store = db.store().clone();
        Ok((store.clone(), Files::new(Some(db), store.now())))
    }
}

/// The store's directory, if it has one.
pub(crate) struct Files {
    /// Closing takes the write lock, and so waits for a save that is under way.
    db: RwLock<Option<Durable>>,
    opened: Timestamp,
    is_saving: AtomicBool,
}

fn no_directory() -> Reply {
    Reply::error("ERR the store has no directory; start larder with --dir")
}

impl Files {
    fn new(db: Option<Durable>, opened: Timestamp) -> Arc<Self> {
        Arc::new(Self { db: RwLock::new(db), opened, is_saving: AtomicBool::new(false) })
    }

    pub(crate) fn close(&self) -> Result<()> {
        Ok(self.db.write().take().map_or(Ok(()), Durable::close)?)
    }

    pub(crate) fn add_commands(self: &Arc<Self>, service: ServiceBuilder) -> ServiceBuilder {
        const SAVES: &[Flag] = &[Flag::Admin, Flag::NoMulti];
        let [save, background, last, info] = [(); 4].map(|()| self.clone());
        service
            .command("SAVE", Arity::Exactly(0), SAVES, "Takes a snapshot.", move |_| save.save())
            .command(
                "BGSAVE [SCHEDULE]",
                Arity::AtLeast(0),
                SAVES,
                "Starts a snapshot.",
                move |args| match args {
                    [] => background.start_saving(),
                    [word] if word.eq_ignore_ascii_case(b"SCHEDULE") => background.start_saving(),
                    _ => Reply::error("ERR syntax error"),
                },
            )
            .command(
                "LASTSAVE",
                Arity::Exactly(0),
                &[],
                "Gives the time of the last snapshot.",
                move |_| Reply::Integer(last.last_save_seconds().cast_signed()),
            )
            .info_section("Persistence", move || info.info())
    }

    pub(crate) fn save(&self) -> Reply {
        match self.db.read().as_ref().map(Durable::snapshot) {
            None => no_directory(),
            Some(Ok(())) => Reply::ok(),
            Some(Err(error)) => Reply::error(format!("ERR {error}")),
        }
    }

    fn start_saving(self: &Arc<Self>) -> Reply {
        if self.db.read().is_none() {
            return no_directory();
        }
        if self.is_saving.swap(true, Ordering::AcqRel) {
            return Reply::error("ERR Background save already in progress");
        }
        let files = self.clone();
        // A failure shows in INFO.
        let thread = std::thread::Builder::new().spawn(move || {
            files.save();
            files.is_saving.store(false, Ordering::Release);
        });
        let Err(error) = thread else { return Reply::status("Background saving started") };
        self.is_saving.store(false, Ordering::Release);
        Reply::error(format!("ERR cannot start a thread: {error}"))
    }

    /// As in Redis, it is the time of starting until there is a snapshot.
    fn last_save_seconds(&self) -> u64 {
        let last = self.db.read().as_ref().and_then(|db| db.health().last_snapshot);
        last.unwrap_or(self.opened).as_unix_millis() / 1_000
    }

    fn info(&self) -> Vec<(String, String)> {
        let Some(health) = self.db.read().as_ref().map(Durable::health) else { return Vec::new() };
        let status = |has_failed| if has_failed { "err" } else { "ok" }.to_owned();
        let fields = [
            (
                "rdb_bgsave_in_progress",
                u8::from(self.is_saving.load(Ordering::Acquire)).to_string(),
            ),
            ("rdb_last_save_time", self.last_save_seconds().to_string()),
            ("rdb_last_bgsave_status", status(health.last_error.is_some())),
            ("aof_last_write_status", status(health.refuses_writes)),
            ("log_bytes", health.log_bytes.to_string()),
            ("snapshot_bytes", health.snapshot_bytes.to_string()),
            ("unsynced_bytes", health.unsynced_bytes.to_string()),
            ("last_error", health.last_error.map(|error| error.to_string()).unwrap_or_default()),
        ];
        fields.map(|(name, value)| (name.to_owned(), value)).into()
    }
}
