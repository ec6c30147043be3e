//! One client: its commands run in order, and their replies leave in batches.
//!
//! Reading never stops, even while commands cannot run. So a client may send a whole pipeline
//! before it reads a reply, and one that leaves while it is blocked is noticed.

use super::input::Input;
use super::output::Output;
use super::request::{Allowance, Parser, Violation};
use crate::{Blocked, Reply, Session, Step};
use socket2::SockRef;
use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// The most that a client may have sent and not yet had run.
const MAX_UNREAD_BYTES: usize = 1 << 30;

pub(super) struct Connection {
    stream: TcpStream,
    session: Session,
    input: Input,
    parser: Parser,
    output: Output,
    blocked: Option<Blocked>,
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
            session,
            input: Input::default(),
            parser: Parser::default(),
            output: Output::default(),
            blocked: None,
            input_ended: false,
            closing: false,
        };
        std::future::poll_fn(|context| connection.poll(context)).await
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            let received = self.receive(context)?;
            self.run(context)?;
            let was_full = self.output.is_full();
            let all_sent = self.send(context)?;
            if all_sent && self.closing {
                return Poll::Ready(Ok(()));
            }
            if !(received || was_full && all_sent) {
                return Poll::Pending;
            }
        }
    }

    /// Reads once, and tells whether there may be more.
    fn receive(&mut self, context: &mut Context<'_>) -> io::Result<bool> {
        if self.input_ended {
            return Ok(false);
        }
        let mut room = ReadBuf::new(self.input.room());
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
        } else if self.input.unread().len() > MAX_UNREAD_BYTES {
            self.refuse(Violation::Malformed("more than 1 GiB of commands is waiting".into()));
        }
    }

    /// Asks the socket itself, since the runtime may not have heard yet.
    fn client_has_left(&mut self) -> io::Result<bool> {
        while !self.input_ended && !self.closing {
            match (&*SockRef::from(&self.stream)).read(self.input.room()) {
                Ok(count) => self.note_received(count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Runs commands and takes messages until there are no more, or the output is full.
    fn run(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        while !self.closing {
            // A blocked command takes its item when it is polled, so someone must be there for it.
            if self.blocked.is_some() && self.client_has_left()? {
                self.close();
            } else if let Some(blocked) = &mut self.blocked {
                let Poll::Ready(reply) = Pin::new(blocked).poll(context) else { break };
                self.blocked = None;
                self.reply(&reply);
            } else if self.output.is_full() || !self.run_next() {
                break;
            }
        }
        while !self.closing
            && !self.output.is_full()
            && let Poll::Ready(message) = self.session.poll_message(context)
        {
            self.reply(&message);
        }
        Ok(())
    }

    /// Runs the next command, if all of it is here.
    #[inline]
    fn run_next(&mut self) -> bool {
        let allowance =
            if self.session.is_authenticated() { Allowance::FULL } else { Allowance::STRANGER };
        let started = self.parser.parse(self.input.unread(), allowance).map(|request| {
            let request = request?;
            let step = (!request.words.is_empty()).then(|| self.session.start(&request.words));
            Some((step, request.bytes))
        });
        match started {
            Ok(Some((step, bytes))) => {
                self.input.consume(bytes);
                match step {
                    Some(Step::Done(reply)) => self.reply(&reply),
                    Some(Step::Blocked(blocked)) => self.blocked = Some(blocked),
                    None => {}
                }
                return true;
            }
            Ok(None) if self.input_ended => self.close(),
            Ok(None) => {}
            Err(violation) => self.refuse(violation),
        }
        false
    }

    #[inline]
    fn reply(&mut self, reply: &Reply) {
        self.output.push(reply, self.session.protocol());
        if self.session.has_quit() {
            self.close();
        }
    }

    #[cold]
    fn refuse(&mut self, violation: Violation) {
        if let Violation::Malformed(cause) = violation {
            self.reply(&Reply::error(format!("ERR Protocol error: {cause}")));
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
