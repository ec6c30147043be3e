//! Telling a wait's owner when it is passed in its line.

use super::{Lines, WaiterId};
use crate::base::sync::Mutex;
use std::sync::Arc;

pub(crate) type WaitLines = Lines<Option<Arc<Listener>>>;

/// What has become of a wait in line, as told to [`Wait::on_activity`](crate::Wait::on_activity).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitActivity {
    /// It was woken and has not been polled, so those behind it go first.
    SetAside,
    /// It is being polled again, and has its old place.
    Resumed,
    /// It has timed out or failed, and left its lines.
    GaveUp,
}

type Report = Box<dyn Fn(WaitActivity) + Send + Sync>;

pub(crate) struct Listener {
    /// Locked during a report, so that those of a timer and of a poll cannot cross.
    reported: Mutex<WaitActivity>,
    report: Report,
}

impl Listener {
    pub(crate) fn new(report: Report) -> Self {
        Self { reported: Mutex::new(WaitActivity::Resumed), report }
    }

    /// The waiter has left its lines, so no other report can follow.
    pub(crate) fn give_up(&self) {
        let _in_order = self.reported.lock();
        (self.report)(WaitActivity::GaveUp);
    }

    /// Reports how the waiter stands, if that is news.
    pub(crate) fn update(&self, lines: &WaitLines, id: WaiterId) {
        let mut reported = self.reported.lock();
        let Some(is_skipped) = lines.is_skipped(id) else { return };
        let activity = if is_skipped { WaitActivity::SetAside } else { WaitActivity::Resumed };
        if std::mem::replace(&mut *reported, activity) != activity {
            (self.report)(activity);
        }
    }
}
