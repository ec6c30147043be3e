//! Redis as a peer, measured by its own accounts so that the network does not count against it.

use crate::runner::Sample;
use anyhow::{Context, Result};
use larder_test_servers::Server;
use larder_test_servers::redis::{
    Cmd, Connection, ConnectionLike, FromRedisValue, InfoDict, Pipeline, Value, cmd,
};
use std::time::Duration;

/// A private Redis, and a connection to it.
pub struct Redis {
    connection: Connection,
    _server: Server,
}

impl Redis {
    pub fn start() -> Self {
        let server = Server::redis();
        Self { connection: server.connect(), _server: server }
    }

    /// Sends `commands` in pipelines, and discards the replies.
    pub fn load(&mut self, commands: impl Iterator<Item = Cmd>) -> Result<()> {
        let mut commands = commands.peekable();
        while commands.peek().is_some() {
            let mut pipeline = Pipeline::new();
            for command in commands.by_ref().take(1_000) {
                pipeline.add_command(command).ignore();
            }
            pipeline.exec(&mut self.connection)?;
        }
        Ok(())
    }

    pub fn query<T: FromRedisValue>(&mut self, command: &Cmd) -> Result<T> {
        Ok(command.query(&mut self.connection)?)
    }

    pub fn send_encoded(&mut self, commands: &[u8], count: usize) -> Result<Vec<Value>> {
        Ok(self.connection.req_packed_commands(commands, 0, count)?)
    }

    /// Runs `commands`, which must all be `name`. The cost is Redis's own time per command, and
    /// the answer the sum of the replies' checksums.
    pub fn time<T: FromRedisValue>(
        &mut self,
        name: &str,
        commands: impl Iterator<Item = Cmd>,
        checksum: impl Fn(T) -> u64,
    ) -> Result<Sample> {
        self.query::<()>(cmd("CONFIG").arg("RESETSTAT"))?;
        let mut answer = 0_u64;
        for command in commands {
            answer = answer.wrapping_add(checksum(self.query(&command)?));
        }
        let stats = self.info("commandstats", &format!("cmdstat_{}", name.to_lowercase()))?;
        let micros = stats.split(',').find_map(|field| field.strip_prefix("usec_per_call="));
        let micros: f64 =
            micros.with_context(|| format!("no time per call in {stats}"))?.parse()?;
        Ok(Sample { cost: micros * 1e3, answer })
    }

    /// The server's resident size, once its allocator has returned what it can.
    pub fn resident_bytes(&mut self) -> Result<u64> {
        self.query::<()>(cmd("MEMORY").arg("PURGE"))?;
        // Redis samples this figure ten times a second.
        std::thread::sleep(Duration::from_millis(250));
        Ok(self.info("memory", "used_memory_rss")?.parse()?)
    }

    pub fn info(&mut self, section: &str, field: &str) -> Result<String> {
        let info: InfoDict = self.query(cmd("INFO").arg(section))?;
        info.get(field).with_context(|| format!("INFO {section} has no {field}"))
    }
}
