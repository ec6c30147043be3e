//! Items from one thread to another that waits for them.

use super::Group;
use anyhow::Result;
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_benches::workload::{Value, checksum, value};
use std::time::Instant;

pub const GROUP: Group = Group {
    name: "handoff",
    about: "500,000 items through a list to a thread that waits for them",
    run,
    jobs: &[],
};

const ITEMS: u64 = 500_000;

fn run(bench: &mut Bench) -> Result<()> {
    let store = Store::new();
    let list = store.list("jobs");
    bench
        .row("hand-off between two threads", |_| {
            Ok(hand_off(
                |item| _ = list.push_back(item).unwrap(),
                || checksum(&list.next_front().wait().unwrap()),
            ))
        })
        .peer("crossbeam-channel", 0.5, |_| Ok(through_channel(|item| item.to_vec())))
        .peer("crossbeam-channel of arrays", 0.5, |_| Ok(through_channel(|item| item)))
        .run(9)
}

fn through_channel<T: AsRef<[u8]> + Send>(message: impl Fn(Value) -> T + Sync) -> Sample {
    let (sender, receiver) = crossbeam_channel::unbounded();
    hand_off(
        |item| sender.send(message(item)).unwrap(),
        || checksum(receiver.recv().unwrap().as_ref()),
    )
}

/// The answer depends on the order in which the items arrive.
fn hand_off(send: impl Fn(Value) + Send, receive: impl Fn() -> u64) -> Sample {
    let start = Instant::now();
    let answer = std::thread::scope(|threads| {
        threads.spawn(move || (0..ITEMS).map(value).for_each(send));
        (0..ITEMS).fold(0_u64, |sum, _| sum.wrapping_mul(31).wrapping_add(receive()))
    });
    Sample { cost: start.elapsed().as_nanos() as f64 / ITEMS as f64, answer }
}
