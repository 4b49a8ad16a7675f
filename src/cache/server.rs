//! Talking to a running server.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use serde::de::DeserializeOwned;

use super::address::{RuntimeFolder, check_peer};
use super::protocol::{self, LONGEST_REPLY, Reply, Request, ServerInfo, SessionInfo};
use crate::error::{Error, ErrorKind, Result, require};

const DEFAULT_PORT: u16 = 50052;

/// A server that takes longer to answer counts as gone.
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_FOR_STOP: Duration = Duration::from_secs(60);

/// One of this user's cache servers, whether it runs or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    port: u16,
}

impl Server {
    /// The only host that there is.
    pub const HOSTNAME: &str = "127.0.0.1";

    /// By default the server of `MS_CACHE_HOST` and `MS_CACHE_PORT`, or else that of port 50052.
    pub fn at(hostname: Option<&str>, port: Option<u16>) -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        if let Some(hostname) = hostname.map(str::to_owned).or_else(|| variable("MS_CACHE_HOST")) {
            let only = Self::HOSTNAME;
            if hostname.trim() != only {
                return Err(Error::pipeline(format_args!(
                    "a cache server serves its own machine, so the hostname must be {only}, not '{hostname}'"
                )));
            }
        }
        let given = port.map(|port| port.to_string()).or_else(|| variable("MS_CACHE_PORT"));
        let port = given.as_ref().map_or(DEFAULT_PORT, |port| port.trim().parse().unwrap_or(0));
        require!(port > 1024, "the port must be from 1025 to 65535, not {}", given.unwrap_or_default());
        Ok(Self { port })
    }

    /// What tells it from the user's other servers. No TCP port is opened.
    pub fn port(self) -> u16 {
        self.port
    }

    /// How it was started.
    pub fn info(self) -> Result<ServerInfo> {
        self.ask(&Request::Info)
    }

    /// Makes a session, and returns its id.
    pub fn create_session(self) -> Result<u32> {
        self.ask(&Request::CreateSession)
    }

    /// Drops a session and its caches. Jobs that use it go on without.
    pub fn destroy_session(self, id: u32) -> Result<()> {
        self.ask(&Request::DestroySession(id))
    }

    /// Its sessions, by id.
    pub fn sessions(self) -> Result<Vec<SessionInfo>> {
        self.ask(&Request::ListSessions)
    }

    /// Stops it, and waits until it is gone.
    pub fn stop(self) -> Result<()> {
        let connection = self.connect()?;
        connection.ask::<()>(&Request::Stop)?;
        let (stream, patience) = (&connection.stream, Some(PATIENCE_FOR_STOP));
        let await_close = || protocol::despite_signals(patience, || rustix::io::read(stream, &mut [0u8]));
        let closed = stream.set_read_timeout(patience).and_then(|()| await_close());
        closed.map(drop).map_err(|cause| self.fault(connection.process, cause))
    }

    fn ask<T: DeserializeOwned>(self, request: &Request) -> Result<T> {
        Ok(self.connect()?.ask(request)?.0)
    }

    pub(super) fn connect(self) -> Result<Connection> {
        let connect = || {
            let folder = RuntimeFolder::open()?;
            let socket =
                rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None);
            let (stream, address) =
                (UnixStream::from(socket?), SocketAddrUnix::new(folder.socket(self.port))?);
            // This also bounds the wait for a server that accepts nobody.
            stream.set_write_timeout(Some(PATIENCE))?;
            stream.set_read_timeout(Some(PATIENCE))?;
            protocol::despite_signals(Some(PATIENCE), || rustix::net::connect(&stream, &address))?;
            Ok(Connection { process: check_peer(&stream)?, stream, server: self })
        };
        connect().map_err(|cause| self.fault(0, cause))
    }

    /// `process` is 0 where it is not known.
    fn fault(self, process: i32, cause: io::Error) -> Error {
        use io::ErrorKind::*;
        let server = format!("the cache server on port {}", self.port);
        let process = if process > 0 { format!(" (process {process})") } else { String::new() };
        let message = match cause.kind() {
            NotFound | ConnectionRefused => format!("{server} is not running"),
            UnexpectedEof | BrokenPipe | ConnectionReset => format!("{server} has hung up"),
            WouldBlock | TimedOut => format!("{server}{process} does not answer"),
            _ => format!("{server}{process} cannot be used: {cause}"),
        };
        Error::new(ErrorKind::Io, message)
    }
}

pub(super) struct Connection {
    pub stream: UnixStream,
    server: Server,
    process: i32,
}

impl Connection {
    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<(T, Vec<File>)> {
        // A server that hangs up at once has left its reason to be read.
        let sent = protocol::send(&self.stream, request, &[]);
        match protocol::receive::<Reply<T>>(&self.stream, LONGEST_REPLY) {
            Ok((Ok(reply), files)) => Ok((reply, files)),
            Ok((Err(reason), _)) => Err(Error::pipeline(reason)),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Err(self.server.fault(self.process, cause))
            }
            Err(cause) => Err(self.server.fault(self.process, sent.err().unwrap_or(cause))),
        }
    }
}
