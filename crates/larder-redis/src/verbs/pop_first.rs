//! Popping from the first of several lists or sorted sets that has anything.

use super::words;
use crate::remote::{Feature, seconds};
use crate::timer::Timer;
use crate::wait::WaitLimit;
use crate::{Command, Remote, Reply, Result, Script, Wait};
use larder::Blob;

static POP_FIRST: Script = script!("verbs/pop_first");

/// The words for one end of one type.
#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The command for one key, and the one for several with its name for the end.
    pub(super) single: &'static str,
    pub(super) multiple: [&'static str; 2],
}

/// A pop of up to `count` elements, which `decode` reads.
#[derive(Clone)]
pub(super) struct PopFirst<T> {
    pub(super) remote: Remote,
    pub(super) keys: Vec<Blob>,
    pub(super) side: Side,
    pub(super) count: usize,
    pub(super) decode: fn(Reply) -> Result<Vec<T>>,
}

impl<T: Clone + Send + Sync + 'static> PopFirst<T> {
    pub(super) async fn now(self) -> Result<Option<(Blob, Vec<T>)>> {
        if self.count == 0 {
            return Ok(None);
        }
        self.finish(self.remote.run(self.at_once().await?).await?)
    }

    pub(super) fn next(self) -> Wait<(Blob, Vec<T>)> {
        Wait::new(Timer::of(&self.remote), self, Self::wait)
    }

    async fn wait(self, patience: WaitLimit) -> Result<Option<(Blob, Vec<T>)>> {
        let blocking = |name| Command::new(&format!("B{name}"));
        if self.is_native().await? {
            let command =
                |millis| self.on_keys(blocking(self.side.multiple[0]).arg(seconds(millis)));
            return self.finish(self.remote.run(patience.blocking(command)).await?);
        }
        if let Some(found) = self.finish(self.remote.run(self.at_once().await?).await?)? {
            return Ok(Some(found));
        }
        // This wakes with one element, which follows the key in the reply.
        let command = |millis| blocking(self.side.single).keys(&self.keys).arg(seconds(millis));
        let mut reply =
            self.remote.run::<Vec<Reply>>(patience.blocking(command)).await?.into_iter();
        let key = reply.next().map(Reply::decode).transpose()?;
        self.finish(key.map(|key| (key, Reply::Array(reply.collect()))))
    }

    async fn is_native(&self) -> Result<bool> {
        self.remote.supports(&self.keys[0], Feature::Redis7).await
    }

    async fn at_once(&self) -> Result<Command> {
        if self.is_native().await? {
            return Ok(self.on_keys(Command::new(self.side.multiple[0])));
        }
        Ok(POP_FIRST.call().keys(&self.keys).arg(self.side.single).arg(self.count()).popping())
    }

    fn on_keys(&self, pop: Command) -> Command {
        let pop = pop.arg(self.keys.len()).keys(&self.keys);
        pop.arg(self.side.multiple[1]).arg("COUNT").arg(self.count())
    }

    fn count(&self) -> u32 {
        words::count(self.count).max(1)
    }

    fn finish(&self, found: Option<(Blob, Reply)>) -> Result<Option<(Blob, Vec<T>)>> {
        found.map(|(key, taken)| Ok((key, (self.decode)(taken)?))).transpose()
    }
}
