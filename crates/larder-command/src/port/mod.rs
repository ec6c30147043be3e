//! A TCP port on loopback that speaks RESP2 and RESP3.

mod connection;
mod input;
mod output;
mod reader;
mod request;

pub use reader::RequestReader;
pub use request::ProtocolError;

use crate::Service;
use connection::Connection;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, oneshot};

/// Serves a store to Redis clients on 127.0.0.1, until it is dropped.
///
/// It runs on threads of its own, so the program needs no async runtime, and may have any. Dropping
/// it lets running commands finish and closes every connection.
///
/// # Examples
/// ```
/// use larder_command::{Port, Service};
///
/// let store = larder::Store::new();
/// let port = Port::open(&store, 0)?;
/// println!("redis-cli -p {}", port.address().port());
///
/// let guarded = Port::open(Service::builder(&store).read_only().password("sesame").build(), 0)?;
/// assert!(guarded.address().ip().is_loopback());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the port closes when this is dropped"]
pub struct Port {
    address: SocketAddr,
    /// Dropping the sender tells the thread to end.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// Settings for a [`Port`].
#[derive(Debug)]
#[must_use]
pub struct PortBuilder {
    service: Service,
    threads: NonZeroUsize,
    max_connections: usize,
}

impl Port {
    /// Listens on port `number`, or on a free one if that is 0, for a `&Store` or a [`Service`].
    ///
    /// # Errors
    /// If the port is taken or forbidden.
    pub fn open(service: impl Into<Service>, number: u16) -> io::Result<Self> {
        Self::builder(service).open(number)
    }

    /// Settings for a port to a `&Store` or a [`Service`].
    pub fn builder(service: impl Into<Service>) -> PortBuilder {
        PortBuilder { service: service.into(), threads: NonZeroUsize::MIN, max_connections: 10_000 }
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl PortBuilder {
    /// Runs commands on this many threads, instead of one.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Refuses connections beyond this many, instead of 10,000.
    ///
    /// Each takes a file descriptor, so the process's limit on those applies too.
    pub fn max_connections(self, max_connections: usize) -> Self {
        Self { max_connections: max_connections.min(Semaphore::MAX_PERMITS), ..self }
    }

    /// Listens on port `number`, or on a free one if that is 0.
    ///
    /// # Errors
    /// If the port is taken or forbidden.
    pub fn open(self, number: u16) -> io::Result<Port> {
        const BACKLOG: u32 = 4_096;
        let socket = TcpSocket::new_v4()?;
        // On Windows this would let a second program take the port over.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind((Ipv4Addr::LOCALHOST, number).into())?;
        let address = socket.local_addr()?;
        *self.service.0.port.lock() = Some((address.port(), self.max_connections));

        // The runtime lives on a thread of its own, since one cannot be dropped inside another.
        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        let start = move || {
            // This one serves clients in the order in which their commands came, as Redis does.
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            if self.threads.get() > 1 {
                runtime = tokio::runtime::Builder::new_multi_thread();
                runtime.worker_threads(self.threads.get()).thread_name("larder-port");
            }
            let runtime = runtime.enable_all().build()?;
            let listener = runtime.block_on(async { socket.listen(BACKLOG) })?;
            runtime.spawn(self.accept(listener));
            io::Result::Ok(runtime)
        };
        let thread = thread::Builder::new().name("larder-port".into()).spawn(move || {
            match start() {
                Ok(runtime) => drop((report.send(Ok(())), runtime.block_on(stopped))),
                Err(error) => drop(report.send(Err(error))),
            };
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Port { address, running: Some((stop, thread)) })
    }

    async fn accept(self, listener: TcpListener) {
        let permits = Arc::new(Semaphore::new(self.max_connections));
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                // Most likely there is no file descriptor left, until a connection ends.
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let Ok(permit) = Arc::clone(&permits).try_acquire_owned() else {
                let refusal = b"-ERR max number of clients reached\r\n";
                let _ = stream.into_std().and_then(|mut stream| stream.write_all(refusal));
                continue;
            };
            let mut session = self.service.session();
            session.set_address(peer);
            stream.local_addr().into_iter().for_each(|local| session.set_local_address(local));
            tokio::spawn(async move {
                // A failed socket concerns only its own client, who can no longer be told.
                let _ = Connection::serve(stream, session).await;
                drop(permit);
            });
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
