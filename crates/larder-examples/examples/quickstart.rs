//! A first look at Larder: `cargo run --example quickstart`.
use larder::{Result, Store};
use std::time::Duration;

fn main() -> Result<()> {
    // One store for the whole process. Its clones share the data, on any thread.
    let store = Store::new();

    // A login that expires by itself.
    store.string(("session", "ann")).set_with("token", Duration::from_secs(1800))?;

    // A leaderboard.
    let board = store.board("arena");
    for (player, points) in [("ann", 30), ("bo", 50), ("ann", 40)] {
        board.incr(player, points)?;
    }
    for row in board.top(10)? {
        println!("{}. {} has {} points", row.place, row.member, row.score);
    }

    // A purchase that happens whole or not at all.
    store.counter(("gold", "ann")).set(100)?;
    store.transact(|tx| {
        tx.counter(("gold", "ann")).take(60)?;
        tx.list(("bag", "ann")).push_back("sword")
    })?;
    println!("ann has {} gold left", store.counter(("gold", "ann")).get()?);
    Ok(())
}
