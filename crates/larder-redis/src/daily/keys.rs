//! One key in Redis for each day or week, which expires a while after that ends.

use crate::{Remote, Result, Script};
use larder::{Blob, Timestamp, ToBytes};
use larder_patterns::Day;
use larder_patterns::backend::Days;
use larder_patterns::calendar::{LONGEST_SPAN, Unit};
use std::time::SystemTime;

static OPEN: Script = script!("daily/open", "clock");
static WRITE: Script = script!("daily/write", "whole", "clock");

#[derive(Clone, Debug)]
pub(super) struct DailyKeys {
    pub(super) remote: Remote,
    pub(super) days: Days,
}

/// A step of the script, the periods whose keys it changes, and its arguments.
pub(super) struct Write<'a> {
    pub(super) step: &'static str,
    pub(super) units: &'static [Unit],
    pub(super) args: &'a [Blob],
}

impl DailyKeys {
    pub(super) async fn today(&self) -> Result<Day> {
        let call = OPEN.call().key(self.days.settings().key()).read_only();
        let (now, stored): (u64, Option<Blob>) = self.remote.run(call).await?;
        self.days.settings().compare(stored.as_ref())?;
        Ok(self.days.at(Timestamp::from_unix_millis(now))?)
    }

    /// Makes `write` on `chosen`, or else today, and returns whether that day has changed.
    ///
    /// A script knows no time zones. So it is sent the keys of the likely day, and if its clock
    /// disagrees it changes nothing and answers with the time.
    pub(super) async fn write(&self, chosen: Option<Day>, write: Write<'_>) -> Result<bool> {
        let Self { remote, days } = self;
        let mut now = remote.local_store().map_or_else(|| SystemTime::now().into(), |it| it.now());
        loop {
            let day = chosen.map_or_else(|| days.at(now), Ok)?;
            let span = days.span(Unit::Day, day)?;
            let end = if chosen.is_some() { days.deadline(Unit::Day, day)? } else { span.end };
            let mut call = WRITE.call().key(days.settings().key()).arg(write.step);
            call = call.arg(days.settings().text());
            call = call.args([span.start, end].map(Timestamp::as_unix_millis));
            for &unit in write.units {
                // Redis refuses a deadline that overflows its clock.
                let deadline =
                    Some(days.deadline(unit, day)?).filter(|&it| it < span.end + LONGEST_SPAN);
                let millis =
                    deadline.map_or_else(Blob::default, |it| it.as_unix_millis().to_blob());
                call = call.key(days.key(unit, day)?).arg(millis);
            }
            let (answer, millis, stored): (Option<bool>, u64, Option<Blob>) =
                remote.run(call.args(write.args)).await?;
            if let Some(has_changed) = answer {
                return Ok(has_changed);
            }
            now = Timestamp::from_unix_millis(millis);
            days.settings().compare(stored.as_ref())?;
            chosen.map_or(Ok(()), |day| days.check_is_kept(day, now))?;
        }
    }
}
