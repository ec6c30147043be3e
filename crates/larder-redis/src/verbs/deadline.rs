//! Deadlines of keys and of hashes' fields.

use super::{Key, words};
use crate::remote::Feature;
use crate::{Command, Result, Script};
use larder::{Blob, Expiry, Timestamp, Ttl, When};
use std::time::Duration;

static DEADLINE: Script = script!("verbs/deadline");

/// An [`Expiry`] in Redis's terms.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    Never,
    Keep,
    InMillis(u64),
    AtMillis(u64),
}

impl Deadline {
    pub(super) fn of(expiry: impl Into<Expiry>) -> Result<Self> {
        // Redis takes no later time for a field. It is in the year 10,889.
        const LATEST: u64 = (1 << 48) - 1;
        let millis = |ttl| (Timestamp::EPOCH + ttl).as_unix_millis().min(LATEST / 2);
        // It refuses a zero too, so a deadline that has come is given as the earliest time.
        let after = |millis| if millis == 0 { Self::AtMillis(1) } else { Self::InMillis(millis) };
        Ok(match expiry.into() {
            Expiry::Never => Self::Never,
            Expiry::Keep => Self::Keep,
            Expiry::After(ttl) => after(millis(ttl)),
            Expiry::Between(one, other) => {
                after(fastrand::u64(millis(one.min(other))..=millis(one.max(other))))
            }
            Expiry::At(time) => Self::AtMillis(time.as_unix_millis().clamp(1, LATEST)),
            Expiry::Until(_) => {
                return Err(words::unsupported("a deadline in a store's steady time"));
            }
            _ => return Err(words::unsupported("this expiry")),
        })
    }

    /// The options of `SET` and `HSETEX`.
    pub(super) fn on_set(self, command: Command) -> Command {
        match self {
            Self::Never => command,
            Self::Keep => command.arg("KEEPTTL"),
            Self::InMillis(millis) => command.arg("PX").arg(millis),
            Self::AtMillis(millis) => command.arg("PXAT").arg(millis),
        }
    }

    /// The options of `GETEX` and `HGETEX`.
    pub(super) fn on_get(self, command: Command) -> Command {
        match self {
            Self::Never => command.arg("PERSIST"),
            Self::Keep => command,
            timed => timed.on_set(command),
        }
    }
}

/// A key, or one field of its hash.
pub(super) struct Expirable<'a> {
    pub(super) key: &'a Key<'a>,
    pub(super) field: Option<Blob>,
}

impl Expirable<'_> {
    pub(super) async fn ttl(&self) -> Result<Ttl> {
        Ok(match self.ask("PTTL").await? {
            -1 => Ttl::Never,
            ..0 => Ttl::Missing,
            millis => Ttl::In(Duration::from_millis(millis.unsigned_abs())),
        })
    }

    pub(super) async fn deadline(&self) -> Result<Option<Timestamp>> {
        let millis = if self.has_only_scripts().await? {
            self.key.ask(self.key.call(&DEADLINE)).await?
        } else {
            self.ask("PEXPIRETIME").await?
        };
        Ok(millis.try_into().ok().map(Timestamp::from_unix_millis))
    }

    pub(super) async fn expire(&self, deadline: Deadline, when: When) -> Result<bool> {
        let (name, millis) = match deadline {
            Deadline::InMillis(millis) => ("PEXPIRE", millis),
            Deadline::AtMillis(millis) => ("PEXPIREAT", millis),
            Deadline::Never => return self.persist(when).await,
            Deadline::Keep => return self.keep(when).await,
        };
        let flags = match when {
            // Having no deadline counts as having the latest.
            When::PresentAndGreater => &["GT"],
            When::PresentAndLess if self.field.is_some() => {
                return Err(words::unsupported("`PresentAndLess` for a field's deadline"));
            }
            _ => words::flags(when)?,
        };
        if self.field.is_some() {
            self.key.require(Feature::FieldDeadlines).await?;
        }
        let command = if self.has_only_scripts().await? && !flags.is_empty() {
            self.key.call(&DEADLINE).arg(name)
        } else {
            self.command(name)
        };
        Ok(self.number(command.arg(millis).args(flags)).await? > 0)
    }

    async fn persist(&self, when: When) -> Result<bool> {
        match when {
            _ if self.is_immortal().await? => self.keep(when).await,
            When::Always if self.field.is_none() => {
                let commands = [self.command("PERSIST"), self.command("EXISTS")];
                self.key.atomic(commands).await.map(|((), exists)| exists)
            }
            When::Always => Ok(self.number(self.command("PERSIST")).await? != -2),
            When::Present | When::Greater | When::PresentAndGreater => {
                Ok(self.number(self.command("PERSIST")).await? > 0)
            }
            _ => self.keep(when).await,
        }
    }

    /// Whether `when` lets the deadline be replaced by itself.
    async fn keep(&self, when: When) -> Result<bool> {
        Ok(matches!(
            (when, self.ttl().await?),
            (When::Always | When::Absent, Ttl::Never) | (When::Always | When::Present, Ttl::In(_))
        ))
    }

    /// Before Redis 7.0 no command gives a key's deadline, or sets it on a condition.
    async fn has_only_scripts(&self) -> Result<bool> {
        Ok(self.field.is_none() && !self.key.supports(Feature::Redis7).await?)
    }

    /// Whether it is a field on a server where fields have no deadlines.
    async fn is_immortal(&self) -> Result<bool> {
        Ok(self.field.is_some() && !self.key.supports(Feature::FieldDeadlines).await?)
    }

    /// As Redis has it, -1 is no deadline and -2 is missing.
    async fn ask(&self, name: &str) -> Result<i64> {
        if self.is_immortal().await? {
            let exists = self.key.ask(self.key.command("HEXISTS").args(&self.field)).await?;
            return Ok(if exists { -1 } else { -2 });
        }
        self.number(self.command(name).read_only()).await
    }

    fn command(&self, name: &str) -> Command {
        match self.field {
            Some(_) => self.key.command(&format!("H{name}")),
            None => self.key.command(name),
        }
    }

    async fn number(&self, command: Command) -> Result<i64> {
        let Some(field) = &self.field else { return self.key.run(command).await };
        self.key.run(command.arg("FIELDS").arg(1).arg(field)).await.map(|(number,)| number)
    }
}
