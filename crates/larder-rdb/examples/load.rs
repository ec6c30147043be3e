//! Loads an RDB file into a store in memory, and says how long that took.

use std::error::Error;
use std::fs::File;
use std::time::Instant;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: load FILE")?;
    let (start, store) = (Instant::now(), larder::Store::new());
    let summary = larder_rdb::load(&store, File::open(path)?)?;
    println!("Loaded {} keys in {:.3} seconds", summary.keys(), start.elapsed().as_secs_f64());
    // The end of the process frees it far sooner.
    std::mem::forget(store);
    Ok(())
}
