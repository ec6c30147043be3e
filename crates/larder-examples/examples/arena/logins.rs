//! Logins that expire: a string with a deadline for each session.

use crate::crowd::Crowd;
use crate::players::{HOURS, Player};
use anyhow::{Result, ensure};
use indicatif::HumanCount;
use larder::{ManualClock, Store};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3_600);
const SESSION_HOURS: u8 = 3;

pub(crate) fn play(
    store: &Store,
    clock: &ManualClock,
    players: &[Player],
    crowd: &mut Crowd,
) -> Result<()> {
    println!("\nLogins");
    for hour in 0..HOURS {
        let arriving: Vec<_> = players.iter().filter(|player| player.login_hour == hour).collect();
        crowd.each("log in", &arriving, |player| {
            store.string(("session", player.id)).set_with(hour, HOUR * SESSION_HOURS.into())
        })?;
        clock.advance(HOUR);
    }

    let sessions = crowd.each("look up a session", players, |player| {
        store.string(("session", player.id)).get_as::<u8>()
    })?;
    for (player, &session) in players.iter().zip(&sessions) {
        let expected = (player.login_hour + SESSION_HOURS > HOURS).then_some(player.login_hour);
        ensure!(session == expected, "player {} has the session {session:?}", player.id);
    }
    let online = store.scan("session:*").count();
    ensure!(online == sessions.iter().flatten().count(), "a scan found {online} sessions");
    println!(
        "  Sessions last {SESSION_HOURS} hours. At midnight {} are open and {} have expired.",
        HumanCount(online as u64),
        HumanCount((players.len() - online) as u64),
    );
    Ok(())
}
