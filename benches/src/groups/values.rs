//! Typed values, beside what a program would write by hand.

use super::Group;
use anyhow::Result;
use larder::Store;
use larder::codec::UnverifiedJson;
use larder_benches::runner::{Bench, time};
use serde::{Deserialize, Serialize};

pub const GROUP: Group = Group {
    name: "values",
    about: "A struct that is kept as JSON under each of 1,000 keys",
    run,
    jobs: &[],
};

const KEYS: usize = 1_000;
const CALLS: usize = 200_000;
const BY_HAND: &str = "serde_json and a string";
/// A call may take a fifth longer.
const TARGET: f64 = 1.0 / 1.2;

#[derive(Serialize, Deserialize)]
struct Player {
    name: String,
    gold: u64,
    position: [f32; 2],
    guild: Option<u32>,
    bag: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
enum Item {
    Key,
    Potion(u8),
    Sword { name: String, damage: u32 },
}

fn player(id: usize, items: usize) -> Player {
    let item = |place: usize| match (id + place) % 3 {
        0 => Item::Key,
        1 => Item::Potion(place as u8),
        _ => Item::Sword { name: format!("sword {place}"), damage: id as u32 },
    };
    Player {
        name: format!("player {id}"),
        gold: 37 * id as u64,
        position: [id as f32 / 7.0, id as f32 * -1.3],
        guild: id.is_multiple_of(2).then_some(id as u32),
        bag: (0..items).map(item).collect(),
    }
}

fn run(bench: &mut Bench) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let ids: Vec<usize> = (0..CALLS).map(|_| random.usize(..KEYS)).collect();
    for items in [2, 50] {
        let (store, players) =
            (Store::new(), Vec::from_iter((0..KEYS).map(|id| player(id, items))));
        for (id, player) in players.iter().enumerate() {
            store.value(id).set(player)?;
        }
        let by_hand = |&id: &usize| {
            store.string(id).set(serde_json::to_vec(&players[id]).unwrap()).is_ok().into()
        };
        bench
            .row(format!("set a player with {items} items"), |_| {
                Ok(time(&ids, |&id| store.value(id).set(&players[id]).is_ok().into()))
            })
            .baseline(BY_HAND, TARGET, |_| Ok(time(&ids, by_hand)))
            .run(5)?;
        bench
            .row(format!("set a player with {items} items, as UnverifiedJson"), |_| {
                Ok(time(&ids, |&id| {
                    store.value(id).codec(UnverifiedJson).set(&players[id]).is_ok().into()
                }))
            })
            .baseline(BY_HAND, TARGET, |_| Ok(time(&ids, by_hand)))
            .run(5)?;
        bench
            .row(format!("get a player with {items} items"), |_| {
                Ok(time(&ids, |&id| store.value::<Player>(id).get().unwrap().unwrap().gold))
            })
            .baseline(BY_HAND, TARGET, |_| {
                Ok(time(&ids, |&id| {
                    let json = store.string(id).get().unwrap().unwrap();
                    serde_json::from_slice::<Player>(&json).unwrap().gold
                }))
            })
            .run(5)?;
    }
    Ok(())
}
