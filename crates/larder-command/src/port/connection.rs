//! One client: its commands run in order, and their replies leave in batches.
//!
//! Reading never stops, even while commands cannot run. So a client may send a whole pipeline
//! before it reads a reply, and one that leaves while it is blocked is noticed.
//!
//! Its buffers count against the memory of all connections. Input reserves before it grows. A reply
//! is counted afterwards, since the session has checked that it fits.

use super::input::Input;
use super::output::Output;
use super::request::{Parser, ProtocolError, RequestLimits};
use crate::client_memory::{ClientMemory, Reservation};
use crate::{Blocked, Reply, Session, Step};
use socket2::SockRef;
use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// What each word of a blocked command counts for besides its bytes, since it may be a key to wait on.
const WAITER_BYTES: usize = 384;

/// How much a client may publish before the subscribers get a turn. It is half of the least that a
/// store holds for them.
const UNREAD_BYTES_A_TURN: usize = 2 << 20;

/// Why a connection has stopped running commands and taking messages.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    NothingLeft,
    OutputFull,
    TurnOver,
}

pub(super) struct Connection {
    stream: TcpStream,
    session: Session,
    input: Input,
    parser: Parser,
    output: Output,
    blocked: Option<(Blocked, Reservation)>,
    /// For the input, the parser and the output.
    buffers: Reservation,
    /// The client has sent its last byte.
    input_ended: bool,
    /// Nothing more will run, and the connection ends with its output.
    closing: bool,
}

impl Connection {
    pub(super) async fn serve(stream: TcpStream, session: Session) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut connection = Self {
            stream,
            buffers: Reservation::new(&session.service().0.client_memory),
            session,
            input: Input::default(),
            parser: Parser::default(),
            output: Output::default(),
            blocked: None,
            input_ended: false,
            closing: false,
        };
        let waker = std::future::poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        connection.session.wake_when_killed(waker);
        std::future::poll_fn(|context| connection.poll(context)).await
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let most_unread_bytes = self.unread_bytes() + UNREAD_BYTES_A_TURN;
        loop {
            if self.session.is_killed() {
                return Poll::Ready(Ok(()));
            }
            let received = self.receive(context)?;
            if received {
                self.session.note_input();
            }
            let stop = self.run(context, most_unread_bytes)?;
            let all_sent = self.send(context)?;
            if all_sent && self.closing {
                return Poll::Ready(Ok(()));
            }
            if stop == Stop::TurnOver {
                self.count_buffers();
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            if !(received || stop == Stop::OutputFull && all_sent) {
                self.parser.shrink();
                if self.memory().is_scarce() {
                    self.input.shrink();
                    self.output.shrink();
                }
                self.count_buffers();
                return Poll::Pending;
            }
            self.count_buffers();
        }
    }

    #[inline]
    fn memory(&self) -> &Arc<ClientMemory> {
        &self.session.service().0.client_memory
    }

    #[inline]
    fn unread_bytes(&self) -> usize {
        let service = self.session.service();
        service.store().unread_bytes() + service.0.shard_channels.unread_bytes()
    }

    fn count_buffers(&mut self) {
        self.buffers.set(
            self.input.memory_bytes() + self.parser.memory_bytes() + self.output.memory_bytes(),
        );
    }

    /// Whether more commands should wait until the replies so far have gone.
    #[inline]
    fn must_send(&self) -> bool {
        self.output.is_full() || self.memory().is_full() && !self.output.is_empty()
    }

    /// Makes room for input. A client that there is no memory for is closed, and its input dropped.
    fn make_room(&mut self) {
        let mut reserved = Ok(());
        let room = self.input.room(|bytes| {
            reserved = self.buffers.grow(bytes);
            reserved.is_ok()
        });
        if let (true, Err(failure)) = (room.is_empty(), reserved) {
            self.reply(&failure.into());
            self.close();
            self.input.room(|_| true);
        }
    }

    /// Reads once, and tells whether there may be more.
    fn receive(&mut self, context: &mut Context<'_>) -> io::Result<bool> {
        if self.input_ended {
            return Ok(false);
        }
        self.make_room();
        let mut room = ReadBuf::new(self.input.room(|_| false));
        if Pin::new(&mut self.stream).poll_read(context, &mut room)?.is_pending() {
            return Ok(false);
        }
        let count = room.filled().len();
        self.note_received(count);
        Ok(!self.input_ended)
    }

    fn note_received(&mut self, count: usize) {
        self.input_ended = count == 0;
        self.input.fill(count);
        if self.closing {
            self.input = Input::default();
        }
    }

    /// Asks the socket itself, since the runtime may not have heard yet.
    fn client_has_left(&mut self) -> io::Result<bool> {
        while !self.input_ended && !self.closing {
            self.make_room();
            match (&*SockRef::from(&self.stream)).read(self.input.room(|_| false)) {
                Ok(count) => self.note_received(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(self.closing),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Runs commands, and then takes messages.
    fn run(&mut self, context: &mut Context<'_>, most_unread_bytes: usize) -> io::Result<Stop> {
        let mut stop = Stop::NothingLeft;
        while !self.closing {
            // A blocked command takes its item when it is polled, so someone must be there for it.
            if self.blocked.is_some() && self.client_has_left()? {
                self.close();
            } else if self.blocked.is_some() && self.memory().is_full() {
                // One write can wake every client with a copy of it. Ending the wait takes nothing.
                self.blocked = None;
                self.reply(&self.memory().refusal().into());
            } else if let Some((blocked, _)) = &mut self.blocked {
                let Poll::Ready(reply) = Pin::new(blocked).poll(context) else { break };
                self.blocked = None;
                self.reply(&reply);
            } else if self.must_send() {
                return Ok(Stop::OutputFull);
            } else if !self.run_next() {
                break;
            } else if self.unread_bytes() > most_unread_bytes {
                stop = Stop::TurnOver;
                break;
            }
        }
        while !self.closing && self.session.is_subscribed() {
            if self.must_send() {
                return Ok(if stop == Stop::TurnOver { stop } else { Stop::OutputFull });
            }
            // Polling alone would yield after a few messages, and fall behind any fast publisher.
            let waiting = self.session.try_message();
            let message = waiting.map_or_else(|| self.session.poll_message(context), Poll::Ready);
            let Poll::Ready(message) = message else { break };
            self.reply(&message);
        }
        Ok(stop)
    }

    /// Runs the next command, if all of it is here.
    #[inline]
    fn run_next(&mut self) -> bool {
        let limits = if self.session.is_authenticated() {
            RequestLimits::AUTHENTICATED
        } else {
            RequestLimits::UNAUTHENTICATED
        };
        let started = self.parser.parse(self.input.unread(), limits).map(|request| {
            let request = request?;
            let step = (!request.words.is_empty()).then(|| self.session.start(&request.words));
            Some((step, request.bytes, request.words.len()))
        });
        match started {
            Ok(Some((step, bytes, words))) => {
                self.input.consume(bytes);
                match step {
                    Some(Step::Done(reply)) => self.reply(&reply),
                    Some(Step::Blocked(blocked)) => {
                        self.block(blocked, 2 * bytes + words * WAITER_BYTES)
                    }
                    None => {}
                }
                return true;
            }
            Ok(None) if self.input_ended => self.close(),
            Ok(None) => {}
            Err(error) => self.refuse(error),
        }
        false
    }

    /// Keeps `blocked` waiting, unless there are not `bytes` for it.
    fn block(&mut self, blocked: Blocked, bytes: usize) {
        let mut reservation = Reservation::new(self.memory());
        match reservation.grow(bytes) {
            Ok(()) => self.blocked = Some((blocked, reservation)),
            Err(failure) => self.reply(&failure.into()),
        }
    }

    #[inline]
    fn reply(&mut self, reply: &Reply) {
        self.output.push(reply, self.session.protocol());
        if self.session.has_quit() {
            self.close();
        }
    }

    #[cold]
    fn refuse(&mut self, error: ProtocolError) {
        if error != ProtocolError::Http {
            self.reply(&Reply::error(format!("ERR {error}")));
        }
        self.close();
    }

    fn close(&mut self) {
        self.closing = true;
        self.blocked = None;
        self.input = Input::default();
    }

    /// Sends what the socket will take, and tells whether that was everything.
    fn send(&mut self, context: &mut Context<'_>) -> io::Result<bool> {
        while let bytes @ [_, ..] = self.output.front() {
            match Pin::new(&mut self.stream).poll_write(context, bytes)? {
                Poll::Ready(0) => return Err(ErrorKind::WriteZero.into()),
                Poll::Ready(count) => self.output.advance(count),
                Poll::Pending => return Ok(false),
            }
        }
        Ok(true)
    }
}
