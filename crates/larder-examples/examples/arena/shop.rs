//! A sale that never oversells: everyone races for too few swords, each in one transaction.

use crate::crowd::Crowd;
use crate::players::Player;
use anyhow::{Result, ensure};
use indicatif::HumanCount;
use larder::{ErrorKind, Store};

const PRICE: i64 = 50;

pub(crate) fn play(store: &Store, players: &[Player], crowd: &mut Crowd) -> Result<()> {
    println!("\nPurchases");
    let swords = players.len().div_ceil(4);
    let is_resumed = store.key("swords").exists()?;
    if !is_resumed {
        crowd.each("pay out gold", players, |player| {
            store.counter(("gold", player.id)).set(player.gold)
        })?;
        store.counter("swords").set(swords as i64)?;
    }
    let bought = crowd.each("try to buy", players, |player| {
        Ok(is_resumed && store.set("armed").contains(player.id)? || buy(store, player.id)?)
    })?;

    let accounts = crowd.each("audit a player", players, |player| {
        Ok((store.counter(("gold", player.id)).get()?, store.set("armed").contains(player.id)?))
    })?;
    for ((player, &bought), account) in players.iter().zip(&bought).zip(accounts) {
        let right = (player.gold - if bought { PRICE } else { 0 }, bought);
        ensure!(account == right && account.0 >= 0, "player {} has {account:?}", player.id);
    }
    let sold = bought.iter().filter(|&&bought| bought).count();
    let able = players.iter().filter(|player| player.gold >= PRICE).count();
    let left = store.counter("swords").get()?;
    ensure!(sold == swords.min(able), "{sold} of {swords} swords went to {able} who could pay");
    ensure!(
        left == (swords - sold) as i64,
        "{left} of {swords} swords are left after {sold} sales"
    );
    println!(
        "  {} players could pay for {} swords. {} were sold, {left} are left, and no one else paid.",
        HumanCount(able as u64),
        HumanCount(swords as u64),
        HumanCount(sold as u64),
    );
    Ok(())
}

/// Whether the player got a sword.
fn buy(store: &Store, id: u64) -> larder::Result<bool> {
    let purchase = store.transact(|tx| {
        tx.counter(("gold", id)).take(PRICE.unsigned_abs())?;
        // If the swords are sold out, this error gives the gold back.
        tx.counter("swords").take(1)?;
        tx.set("armed").add(id)
    });
    match purchase {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::Insufficient => Ok(false),
        Err(error) => Err(error),
    }
}
