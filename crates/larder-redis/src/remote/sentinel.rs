//! Finding the primary through sentinels, and the sentinels through each other.

use super::link::{Link, within};
use super::node::{Node, Role};
use super::target::{Address, sibling};
use crate::{Error, ErrorKind, Reply, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a sentinel is asked for the others.
const DISCOVERY_PERIOD: Duration = Duration::from_secs(1);
/// How long a discovered sentinel is kept once it is neither listed nor of use.
const LINGER: Duration = Duration::from_secs(60);
const MOST_SENTINELS: usize = 64;

/// What is done with the sentinels' news.
pub(super) trait Follower: Sync {
    fn set_primary(&self, address: Address);

    /// Whether the primary so far cannot be used.
    fn is_stranded(&self) -> bool;

    /// Keeps a connection to `sentinel` for as long as it is [known](Sentinels::knows).
    fn start(&self, sentinel: &Arc<Node>);
}

pub(super) struct Sentinels {
    service: String,
    patience: Duration,
    state: Mutex<State>,
}

struct State {
    members: Vec<Member>,
    /// The epoch of the report that was followed last. Each failover has a higher one than the last.
    epoch: Option<u64>,
}

struct Member {
    sentinel: Arc<Sentinel>,
    is_seed: bool,
    run_id: Option<String>,
    /// When it last named a primary, or was listed by another.
    seen: Instant,
    report: Option<Report>,
    status: Status,
    /// Whether its last answer was that it does not know the service.
    has_forgotten: bool,
}

struct Sentinel {
    node: Arc<Node>,
    /// When it was last asked for the others. Holding this keeps its answers in order.
    listed_others: tokio::sync::Mutex<Option<Instant>>,
}

#[derive(Clone, PartialEq)]
struct Report {
    epoch: u64,
    primary: Address,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Usual,
    /// It was set up anew, so its epochs count from zero again.
    Reset,
    /// Most others were set up anew, so the epoch of its present report means nothing.
    Outvoted,
}

impl Member {
    fn new(address: Address) -> Self {
        let node = Node::new(address, Role::Sentinel);
        Self {
            sentinel: Arc::new(Sentinel { node, listed_others: None.into() }),
            is_seed: false,
            run_id: None,
            seen: Instant::now(),
            report: None,
            status: Status::Usual,
            has_forgotten: false,
        }
    }

    fn is(&self, node: &Node) -> bool {
        std::ptr::eq(&*self.sentinel.node, node)
    }

    fn vote(&self) -> Option<&Address> {
        let counts = self.sentinel.node.is_up() && !self.has_forgotten;
        self.report.as_ref().filter(|_| counts).map(|report| &report.primary)
    }
}

impl Sentinels {
    pub(super) fn new(service: &str, seeds: &[Address], patience: Duration) -> Self {
        let seed = |address: &Address| Member { is_seed: true, ..Member::new(address.clone()) };
        let state = State { members: seeds.iter().map(seed).collect(), epoch: None };
        Self { service: service.to_owned(), patience, state: state.into() }
    }

    pub(super) fn start(&self, follower: &impl Follower) {
        self.all().iter().for_each(|sentinel| follower.start(&sentinel.node));
    }

    pub(super) fn knows(&self, node: &Node) -> bool {
        self.state.lock().members.iter().any(|member| member.is(node))
    }

    fn all(&self) -> Vec<Arc<Sentinel>> {
        self.state.lock().members.iter().map(|member| member.sentinel.clone()).collect()
    }

    /// Asks them all, since only the one that leads a failover knows of it at once. After the first
    /// answer the others have `grace`, so that a silent one holds up nothing for long.
    pub(super) async fn follow(&self, follower: &impl Follower, grace: Duration) -> Result<()> {
        let sentinels = self.all();
        let mut answers: FuturesUnordered<_> =
            sentinels.iter().map(|sentinel| self.ask(follower, sentinel)).collect();
        let mut failure = Error::unavailable("there is no sentinel to ask");
        loop {
            match answers.next().await {
                Some(Ok(())) => break,
                Some(Err(error)) if failure.is_outage() => failure = error,
                Some(Err(_)) => {}
                None => return Err(failure),
            }
        }
        within(grace, answers.count()).await;
        Ok(())
    }

    async fn ask(&self, follower: &impl Follower, sentinel: &Sentinel) -> Result<()> {
        let (node, service) = (&*sentinel.node, self.service.as_str());
        let link = node.link().await?;
        let mut listed_others = sentinel.listed_others.lock().await;
        // The epoch comes first, so that a new one is never paired with the old address.
        let questions =
            [&["SENTINEL", "MASTER", service], &["SENTINEL", "GET-MASTER-ADDR-BY-NAME", service]];
        let questions = questions.map(|words| &words[..]);
        let [facts, primary] = link.ask_each(&node.address, self.patience, questions).await?;
        let facts = facts.map_err(|error| self.explain(node, error))?.into_pairs()?;
        let epoch = fact(&facts, "config-epoch").decode::<Option<u64>>()?.unwrap_or(0);
        let (host, port): (String, u16) = primary?.decode()?;
        self.heed(follower, node, Report { epoch, primary: sibling(&node.address, &host, port) });
        if listed_others.is_none_or(|then| then.elapsed() > DISCOVERY_PERIOD) {
            *listed_others = Some(Instant::now());
            // A user who may not list the sentinels still has those of the URL.
            _ = self.discover(follower, node, &link).await;
        }
        Ok(())
    }

    fn heed(&self, follower: &impl Follower, teller: &Node, report: Report) {
        let State { members, epoch } = &mut *self.state.lock();
        let Some(member) = members.iter_mut().find(|member| member.is(teller)) else { return };
        (member.seen, member.has_forgotten) = (Instant::now(), false);
        match member.report.replace(report.clone()) {
            Some(last) if last == report => {}
            Some(last) if report.epoch <= last.epoch => member.status = Status::Reset,
            _ if member.status == Status::Outvoted => member.status = Status::Usual,
            _ => {}
        }
        let status = member.status;
        let is_newer = status != Status::Outvoted && Some(report.epoch) > *epoch;
        // One sentinel alone may just have restarted with an old configuration.
        let votes = || members.iter().filter_map(Member::vote);
        let is_set_up_anew = status == Status::Reset
            && 2 * votes().filter(|&vote| *vote == report.primary).count() > votes().count();
        if !(is_newer || is_set_up_anew || follower.is_stranded()) {
            return;
        }
        for member in members {
            let differs = member.report.as_ref().is_some_and(|own| own.primary != report.primary);
            if differs && is_set_up_anew && !is_newer {
                member.status = Status::Outvoted;
            } else if !differs || member.status == Status::Reset {
                member.status = Status::Usual;
            }
        }
        *epoch = Some(report.epoch);
        follower.set_primary(report.primary);
    }

    async fn discover(&self, follower: &impl Follower, teller: &Node, link: &Link) -> Result<()> {
        let questions = [&["SENTINEL", "MYID"][..], &["SENTINEL", "SENTINELS", &self.service]];
        let [run_id, others] = link.ask_each(&teller.address, self.patience, questions).await?;
        let run_id: Option<String> = run_id.and_then(Reply::decode).ok();
        let members = &mut self.state.lock().members;
        if let Some(member) = members.iter_mut().find(|member| member.is(teller)) {
            member.run_id.clone_from(&run_id);
            // The URL may give a name for a sentinel that the others list by its number.
            let is_seed = member.is_seed;
            let is_twin = |other: &Member| is_seed && run_id.is_some() && other.run_id == run_id;
            members
                .retain(|other| other.is_seed || other.seen.elapsed() < LINGER && !is_twin(other));
        }
        for facts in others?.decode::<Vec<Reply>>()? {
            let facts = facts.into_pairs()?;
            if fact(&facts, "flags").decode::<String>()?.contains("s_down") {
                continue;
            }
            let host: String = fact(&facts, "ip").decode()?;
            let address = sibling(&teller.address, &host, fact(&facts, "port").decode()?);
            let run_id = Some(fact(&facts, "runid").decode()?);
            let is_same = |member: &&mut Member| {
                member.sentinel.node.address == address || member.is_seed && member.run_id == run_id
            };
            if let Some(member) = members.iter_mut().find(is_same) {
                member.seen = Instant::now();
            } else if members.len() < MOST_SENTINELS {
                let member = Member { run_id, ..Member::new(address) };
                follower.start(&member.sentinel.node);
                members.push(member);
            }
        }
        Ok(())
    }

    fn explain(&self, node: &Node, error: Error) -> Error {
        if error.code() != Some("ERR") {
            return error;
        }
        if let Some(member) = self.state.lock().members.iter_mut().find(|member| member.is(node)) {
            member.has_forgotten = true;
        }
        let (address, service) = (&node.address, &self.service);
        Error::new(
            ErrorKind::NotFound,
            format!("{address} is no sentinel of {service:?} ({error})"),
        )
    }
}

fn fact(facts: &[(String, Reply)], wanted: &str) -> Reply {
    facts.iter().find(|(name, _)| name == wanted).map_or(Reply::Nil, |(_, value)| value.clone())
}
