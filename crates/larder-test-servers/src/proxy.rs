//! A TCP proxy that misbehaves on request.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::Server;

/// Stands between clients and one server, on a loopback port of its own.
///
/// It has its own threads, so it keeps working while a test blocks its async runtime.
#[derive(Debug)]
pub struct Proxy {
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
    port: u16,
    url: String,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    /// The port of the server to which new connections go.
    target: u16,
    faults: Faults,
    links: HashMap<u64, Arc<Link>>,
    accepted: u64,
    stopped: bool,
}

#[derive(Debug, Default)]
struct Faults {
    delay: Duration,
    refusing: bool,
    silent: bool,
    fatal_request: Option<Vec<u8>>,
}

/// A client's connection, and the one made to the server for it.
#[derive(Debug)]
struct Link {
    id: u64,
    client: TcpStream,
    server: TcpStream,
    /// The client gets no more replies.
    doomed: AtomicBool,
    /// Held while the fatal request is forwarded, so that the cut comes after it.
    forwarding: Mutex<()>,
}

impl Proxy {
    /// Starts a healthy proxy for `server`.
    pub fn to(server: &Server) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        let port = listener.local_addr().expect("the listener has an address").port();
        let shared = Arc::<Shared>::default();
        shared.state().target = server.port();
        let acceptor = thread::spawn({
            let shared = Arc::clone(&shared);
            move || shared.accept(&listener)
        });
        Self { shared, acceptor: Some(acceptor), port, url: format!("redis://127.0.0.1:{port}") }
    }

    /// The address for clients, as `redis://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The port for clients.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// How many times clients have connected, refused attempts included.
    pub fn connections(&self) -> u64 {
        self.shared.state().accepted
    }

    /// Leads new connections to `server` and leaves the open ones, as a name does when it is moved.
    pub fn redirect(&self, server: &Server) {
        self.change(|state| state.target = server.port());
    }

    /// Holds all traffic for at least `each_way`, in both directions.
    pub fn delay(&self, each_way: Duration) {
        self.change(|state| state.faults.delay = each_way);
    }

    /// Closes the open connections. Clients can connect again at once.
    pub fn disconnect(&self) {
        self.change(State::close_links);
    }

    /// Closes the open connections, and each new one until [`Proxy::heal`].
    pub fn cut(&self) {
        self.change(|state| {
            state.faults.refusing = true;
            state.close_links();
        });
    }

    /// Passes nothing on, not even a close, while connections stay open and new ones are accepted.
    ///
    /// As with TCP over a dead route, what was sent meanwhile arrives after [`Proxy::heal`], unless
    /// [`Proxy::disconnect`] comes first.
    pub fn black_hole(&self) {
        self.change(|state| state.faults.silent = true);
    }

    /// Lets the next request that contains `text`, such as `"INCRBY"`, reach the server, and closes
    /// its connection in place of the reply. It happens once.
    pub fn cut_before_reply_to(&self, text: &str) {
        assert!(!text.is_empty(), "the text of the request is empty");
        self.change(|state| state.faults.fatal_request = Some(text.into()));
    }

    /// Ends every fault.
    pub fn heal(&self) {
        self.change(|state| state.faults = Faults::default());
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state());
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.change(|state| {
            state.stopped = true;
            state.close_links();
        });
        // Only a connection wakes a thread that is in `accept`.
        if TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok() {
            let _ = self.acceptor.take().map(JoinHandle::join);
        }
    }
}

impl State {
    fn close_links(&mut self) {
        self.links.drain().for_each(|(_, link)| link.close());
    }
}

impl Link {
    fn close(&self) {
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for client in listener.incoming().flatten() {
            let mut state = self.state();
            if state.stopped {
                return;
            }
            state.accepted += 1;
            if state.faults.refusing {
                continue;
            }
            let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, state.target)) else {
                continue;
            };
            let _ = (client.set_nodelay(true), server.set_nodelay(true));
            let (id, doomed, forwarding) = (state.accepted, false.into(), Mutex::default());
            let link = Arc::new(Link { id, client, server, doomed, forwarding });
            state.links.insert(id, Arc::clone(&link));
            for pump in [Self::pump_requests, Self::pump_replies] {
                let (shared, link) = (Arc::clone(&self), Arc::clone(&link));
                thread::spawn(move || pump(&shared, &link));
            }
        }
    }

    fn pump_requests(&self, link: &Link) {
        // Keeps the end of earlier reads, since the fatal text may be split between two.
        let mut recent = Vec::new();
        self.pump(link, &link.client, |bytes| {
            let _forwarding = link.forwarding.lock();
            let fatal = self.state().faults.fatal_request.take_if(|text| {
                recent.drain(..recent.len().saturating_sub(text.len() - 1));
                recent.extend_from_slice(bytes);
                recent.windows(text.len()).any(|window| window == text)
            });
            link.doomed.fetch_or(fatal.is_some(), Ordering::SeqCst);
            (&link.server).write_all(bytes)
        });
        // The server runs what it has received and then closes, which ends the other pump.
        let _ = link.server.shutdown(Shutdown::Write);
    }

    fn pump_replies(&self, link: &Link) {
        self.pump(link, &link.server, |bytes| {
            if !link.doomed.load(Ordering::SeqCst) {
                return (&link.client).write_all(bytes);
            }
            // This may answer an earlier request. Once the server closes, it has run the fatal one.
            let _forwarding = link.forwarding.lock();
            let _ = link.server.shutdown(Shutdown::Write);
            Ok(())
        });
        self.state().links.remove(&link.id);
        link.close();
        self.changed.notify_all();
    }

    fn pump(
        &self,
        link: &Link,
        mut source: &TcpStream,
        mut forward: impl FnMut(&[u8]) -> io::Result<()>,
    ) {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = source.read(&mut buffer).unwrap_or(0);
            if !self.hold(link) || length == 0 || forward(&buffer[..length]).is_err() {
                return;
            }
        }
    }

    /// Waits for as long as the faults ask. Returns whether the link is still open.
    fn hold(&self, link: &Link) -> bool {
        let arrival = Instant::now();
        let mut state = self.state();
        while state.links.contains_key(&link.id) {
            let left = match state.faults {
                Faults { silent: true, .. } => Duration::MAX,
                Faults { delay, .. } => delay.saturating_sub(arrival.elapsed()),
            };
            if left.is_zero() {
                return true;
            }
            state =
                self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        false
    }
}
