//! SIGKILL under load. `LARDER_KILLS=200` sets the number of rounds.

use anyhow::{Context, Result};
use redis::{Commands, Connection};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;

const WRITERS: usize = 4;

/// Dropping it kills it.
struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(dir: &Path, options: &str) -> Result<Self> {
        let arguments =
            "serve --port 0 --threads 4 --dir d".split(' ').chain(options.split_whitespace());
        let process = super::larder(dir).args(arguments).stdout(Stdio::piped()).spawn()?;
        let mut server = Self { process, address: String::new() };
        let line = BufReader::new(server.process.stdout.take().unwrap()).lines().next();
        let line = line.context("the server did not start")??;
        server.address = line.trim_start_matches("Listening on ").into();
        Ok(server)
    }

    fn connect(&self) -> Result<Connection> {
        Ok(redis::Client::open(format!("redis://{}", self.address))?.get_connection()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// One transaction on four keys, one of them shared. Gives how many this writer has made.
fn pay(connection: &mut Connection, writer: usize) -> Option<i64> {
    let mut transaction = redis::pipe();
    transaction.atomic().incr(format!("paid:{writer}"), 1).decr("bank", 1).ignore();
    transaction.rpush(format!("receipts:{writer}"), "x".repeat(100)).ignore();
    transaction.zincr("spenders", writer, 1).ignore();
    transaction.query(connection).map(|(paid,)| paid).ok()
}

fn audit(connection: &mut Connection, acknowledged: &mut [i64; WRITERS]) -> Result<()> {
    for (writer, acknowledged) in acknowledged.iter_mut().enumerate() {
        let paid = connection.get::<_, Option<i64>>(format!("paid:{writer}"))?.unwrap_or(0);
        let receipts: i64 = connection.llen(format!("receipts:{writer}"))?;
        let score = connection.zscore::<_, _, Option<f64>>("spenders", writer)?.unwrap_or(0.0);
        assert_eq!((receipts, score as i64), (paid, paid), "a transaction is half there");
        // The last may have been made, and its reply lost.
        assert!(matches!(paid - *acknowledged, 0 | 1), "{paid} kept of {acknowledged}");
        *acknowledged = paid;
    }
    let bank = connection.get::<_, Option<i64>>("bank")?.unwrap_or(0);
    assert_eq!(-bank, acknowledged.iter().sum::<i64>(), "a transaction is half there");
    Ok(())
}

#[test]
fn no_acknowledged_write_is_lost_at_the_default_durability() -> Result<()> {
    kill_again_and_again("")
}

#[test]
fn no_acknowledged_write_is_lost_at_every_write() -> Result<()> {
    kill_again_and_again("--durability every-write")
}

fn kill_again_and_again(options: &str) -> Result<()> {
    let rounds = std::env::var("LARDER_KILLS").map_or(Ok(4), |rounds| rounds.parse())?;
    let (dir, mut acknowledged) = (tempfile::tempdir()?, [0; WRITERS]);
    for round in 0..rounds {
        let server = Server::start(dir.path(), options)?;
        audit(&mut server.connect()?, &mut acknowledged)?;
        let (replied, replies) = mpsc::channel();
        thread::scope(|threads| {
            for (writer, acknowledged) in acknowledged.iter_mut().enumerate() {
                let (mut connection, replied) = (server.connect()?, replied.clone());
                threads.spawn(move || {
                    while let Some(paid) = pay(&mut connection, writer) {
                        *acknowledged = paid;
                        _ = replied.send(());
                    }
                });
            }
            if round % 2 == 1 {
                let mut saver = server.connect()?;
                threads.spawn(move || while redis::cmd("SAVE").exec(&mut saver).is_ok() {});
            }
            drop(replied);
            let load = 1 + round * 61 % 300;
            assert_eq!(replies.iter().take(load).count(), load, "the writers were refused");
            drop(server);
            anyhow::Ok(())
        })?;
    }
    audit(&mut Server::start(dir.path(), options)?.connect()?, &mut acknowledged)?;
    println!("{rounds} kills, {} transactions", acknowledged.iter().sum::<i64>());
    Ok(())
}
