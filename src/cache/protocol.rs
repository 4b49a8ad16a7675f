//! What a job and the server say to each other.
//!
//! A message is [`MAGIC`], [`VERSION`] and a length, both 32 bits and little-endian, and that many bytes of JSON.
//! This header never changes, so that any two releases can tell each other their versions.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shared::Region;

const MAGIC: [u8; 8] = *b"forebay\0";

/// Raise it when a message, the table or the records change.
const VERSION: u32 = 1;

pub(super) const LONGEST_REQUEST: u32 = 4 << 10;
pub(super) const LONGEST_REPLY: u32 = 64 << 20;

/// One for each [`Region`].
const FILES_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

/// A connection carries one request, or else an `Attach` and any number of `Grow`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Info,
    CreateSession,
    DestroySession(u32),
    ListSessions,
    Stop,
    /// The reply is an [`Attached`], with the cache's files. The server hangs up when the cache is gone.
    Attach {
        session: u32,
        key: u128,
        limit: Option<u64>,
        spilling: bool,
    },
    /// Asks that a region have this many bytes. The reply says whether it has.
    Grow(Region, u64),
}

/// The reply to any request, or why it was refused.
pub(super) type Reply<T> = Result<T, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Attached {
    /// The most bytes that the memory of any cache can grow to.
    pub capacity: u64,
    pub has_spill_dir: bool,
}

/// How a server was started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerInfo {
    /// What `--workers` came to.
    pub workers: usize,
    /// From 0 for every request to 4 for nothing.
    pub log_level: u8,
    /// Where rows past a memory limit may go.
    pub spill_dir: Option<PathBuf>,
}

/// One session of a server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionInfo {
    /// What jobs name it by.
    pub id: u32,
    /// The key of each of its caches, and what that holds.
    pub caches: Vec<(u128, CacheStat)>,
}

/// What one cache holds, or several together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CacheStat {
    /// The rows in memory.
    pub num_mem_cached: u64,
    /// The rows on disk.
    pub num_disk_cached: u64,
    /// The bytes of all those rows.
    pub bytes: u64,
}

impl CacheStat {
    /// The bytes of an average row.
    pub fn avg_cache_sz(&self) -> u64 {
        self.bytes.checked_div(self.num_mem_cached.saturating_add(self.num_disk_cached)).unwrap_or(0)
    }
}

impl std::iter::Sum for CacheStat {
    fn sum<I: Iterator<Item = Self>>(stats: I) -> Self {
        stats.fold(Self::default(), |sum, stat| Self {
            num_mem_cached: sum.num_mem_cached.saturating_add(stat.num_mem_cached),
            num_disk_cached: sum.num_disk_cached.saturating_add(stat.num_disk_cached),
            bytes: sum.bytes.saturating_add(stat.bytes),
        })
    }
}

/// Repeats a call that a signal has cut short. That starts the socket's timeout anew, so under a profiler or a
/// timer it would never run out.
pub(super) fn despite_signals<T>(
    timeout: Option<Duration>,
    mut call: impl FnMut() -> Result<T, Errno>,
) -> io::Result<T> {
    let start = Instant::now();
    loop {
        // Asked before the call, so that a process that was suspended still finds its reply.
        let is_late = timeout.is_some_and(|timeout| start.elapsed() > timeout);
        match call() {
            Err(Errno::INTR) if is_late => return Err(io::ErrorKind::TimedOut.into()),
            Err(Errno::INTR) => {}
            outcome => return Ok(outcome?),
        }
    }
}

pub(super) fn send(stream: &UnixStream, message: &impl Serialize, files: &[BorrowedFd]) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let frame = [&MAGIC[..], &VERSION.to_le_bytes(), &(json.len() as u32).to_le_bytes(), &json].concat();
    let mut space = [MaybeUninit::uninit(); FILES_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(files));
    }
    let mut rest = &frame[..];
    while !rest.is_empty() {
        let send = || rustix::net::sendmsg(stream, &[IoSlice::new(rest)], &mut control, SendFlags::NOSIGNAL);
        rest = &rest[despite_signals(stream.write_timeout()?, send)?..];
        control.clear();
    }
    Ok(())
}

/// A message of at most `longest` bytes, and the files that came with it. A bad one is `InvalidData`.
pub(super) fn receive<T: DeserializeOwned>(stream: &UnixStream, longest: u32) -> io::Result<(T, Vec<File>)> {
    let invalid = |message: String| Err(io::Error::new(io::ErrorKind::InvalidData, message));
    let (mut header, mut files) = ([0u32; 4], Vec::new());
    fill(stream, bytemuck::bytes_of_mut(&mut header), &mut files)?;
    let [_, _, version, len] = header.map(u32::from_le);
    if !bytemuck::bytes_of(&header).starts_with(&MAGIC) {
        return invalid("the message is not in forebay's protocol".into());
    }
    if version != VERSION {
        return invalid(format!(
            "protocol version {version} was sent to a release that speaks version {VERSION}; run the server and its \
             jobs from one release of forebay"
        ));
    }
    if len > longest {
        return invalid(format!("the message has {len} bytes, and may have {longest}"));
    }
    let mut json = vec![0; len as usize];
    fill(stream, &mut json, &mut files)?;
    match serde_json::from_slice(&json) {
        Ok(message) => Ok((message, files)),
        Err(error) => invalid(format!("the message is malformed: {error}")),
    }
}

fn fill(stream: &UnixStream, mut rest: &mut [u8], files: &mut Vec<File>) -> io::Result<()> {
    while !rest.is_empty() {
        let mut space = [MaybeUninit::uninit(); FILES_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let receive = || {
            rustix::net::recvmsg(stream, &mut [IoSliceMut::new(rest)], &mut control, RecvFlags::CMSG_CLOEXEC)
        };
        let received = despite_signals(stream.read_timeout()?, receive)?.bytes;
        if received == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for message in control.drain() {
            // Only the first lot is kept, so that a peer cannot use up this process's descriptors.
            if let (RecvAncillaryMessage::ScmRights(sent), true) = (message, files.is_empty()) {
                files.extend(sent.map(File::from));
            }
        }
        rest = &mut rest[received..];
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_from_a_damaged_table_do_not_overflow() {
        let most = CacheStat { num_mem_cached: u64::MAX, num_disk_cached: u64::MAX, bytes: u64::MAX };
        assert_eq!([most, most].into_iter().sum::<CacheStat>(), most);
        assert_eq!(most.avg_cache_sz(), 1);
    }

    #[test]
    fn signals_neither_fail_a_call_nor_keep_it_from_timing_out() {
        let mut outcomes = [Err(Errno::INTR), Err(Errno::INTR), Ok(7)].into_iter();
        assert_eq!(despite_signals(None, || outcomes.next().unwrap()).unwrap(), 7);
        let endless = despite_signals::<()>(Some(Duration::from_millis(1)), || Err(Errno::INTR));
        assert_eq!(endless.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
