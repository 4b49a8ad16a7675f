//! The cache's protocol from both ends, and the records that jobs share. The first part says which of the three.
//!
//! The server runs in this process, with its socket in the scratch folder.

#![no_main]

use std::fs::File;
use std::io::{IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;

use forebay::Tensor;
use forebay::cache::{CacheOptions, Daemon, DatasetCache, Server};
use forebay::contract::{Contents, RowStore, Shelf};
use forebay_fuzz::input;
use forebay_fuzz::reading::outcome;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

const REAL_PORT: u16 = 2001;
const MOCK_PORT: u16 = 2002;
const ROWS: u64 = 4;
const CONTENTS: Contents = Contents { key: 1, version: 0, rows: Some(ROWS), part: 0, parts: 1 };

/// Where the words of the rows start in a table. Before them lies what the server has granted, which jobs trust.
const SLOTS: u64 = 256;

/// How much of each file is replaced.
const REPLACED: usize = 4096;

/// Stands for the id of a session that exists.
const SESSION: &str = "4242";

struct Rig {
    server: Server,
    socket: PathBuf,
    mock: UnixListener,
    /// The session, the shelf and the files of a cache that lasts.
    session: u32,
    shelf: Arc<dyn Shelf>,
    files: Vec<File>,
    header: Vec<u8>,
}

fn open(port: u16, session_id: u32) -> Option<Arc<dyn Shelf>> {
    let options = CacheOptions { session_id, port: Some(port), spilling: true, ..CacheOptions::default() };
    outcome(DatasetCache::new(options).unwrap().open(&CONTENTS))
}

static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let (server, spill_dir) =
        (Server::at(Some(Server::HOSTNAME), Some(REAL_PORT)).unwrap(), std::env::current_dir().ok());
    let daemon = Daemon {
        server,
        workers: None,
        spill_dir,
        log_level: 4,
        logs_to_stderr: false,
        memory_cap_ratio: 0.002,
    };
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || daemon.run(|folder| sender.send(folder.to_owned()).unwrap()).unwrap());
    let folder: PathBuf = receiver.recv().unwrap();
    let socket = |port| folder.join(format!("cache-{port}.sock"));
    let mock = UnixListener::bind(socket(MOCK_PORT)).unwrap();
    let session = server.create_session().unwrap();
    let shelf = open(REAL_PORT, session).unwrap();
    assert!(shelf.put(0, vec![Tensor::new(&[0_u8; REPLACED], &[REPLACED]).unwrap()]));

    // The client shows what a message starts with in this release.
    let mut header = vec![0; 12];
    thread::scope(|scope| {
        scope.spawn(|| mock.accept().unwrap().0.read_exact(&mut header).unwrap());
        mock_server().info().unwrap_err();
    });
    let mut rig = Rig { server, socket: socket(REAL_PORT), mock, session, shelf, files: Vec::new(), header };
    rig.files = rig.files_of_cache();
    rig
});

fn mock_server() -> Server {
    Server::at(Some(Server::HOSTNAME), Some(MOCK_PORT)).unwrap()
}

impl Rig {
    /// A message gets its header, unless it starts like one.
    fn frame(&self, message: &[u8]) -> Vec<u8> {
        let head = [&self.header[..], &(message.len() as u32).to_le_bytes()].concat();
        [if message.starts_with(b"fo") { &[][..] } else { &head }, message].concat()
    }

    fn files_of_cache(&self) -> Vec<File> {
        let mut stream = UnixStream::connect(&self.socket).unwrap();
        let attach = serde_json::json!({"attach": {"session": self.session, "key": 1, "spilling": true}});
        stream.write_all(&self.frame(attach.to_string().as_bytes())).unwrap();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            &stream,
            &mut [IoSliceMut::new(&mut [0; 999])],
            &mut control,
            RecvFlags::empty(),
        )
        .unwrap();
        let Some(RecvAncillaryMessage::ScmRights(files)) = control.drain().next() else {
            panic!("no files came")
        };
        files.map(File::from).collect()
    }

    fn send_requests(&self, requests: &[&[u8]]) -> Option<()> {
        // The server would obey these: stop, or fill the disk.
        let is_too_much = |request: &&[u8]| {
            let has_large_number =
                request.split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() > 6);
            request.contains(&b'\\')
                || input::contains(request, "stop")
                || input::contains(request, "disk") && has_large_number
        };
        (!is_too_much(&&requests.concat()[..])).then_some(())?;
        let session = self.server.create_session().unwrap().to_string();
        let mut stream = UnixStream::connect(&self.socket).unwrap();
        for &request in requests.iter().take(8) {
            let named = str::from_utf8(request).map(|text| text.replace(SESSION, &session));
            _ = stream.write_all(&self.frame(named.as_ref().map_or(request, |text| text.as_bytes())));
        }
        _ = stream.shutdown(Shutdown::Write);
        _ = stream.read_to_end(&mut Vec::new());
        for session in self.server.sessions().unwrap().iter().filter(|session| session.id != self.session) {
            self.server.destroy_session(session.id).unwrap();
        }
        Some(())
    }

    /// Runs a client against a server that has these replies.
    fn reply(&self, replies: &[&[u8]], client: impl FnOnce()) {
        let bytes = replies.iter().map(|reply| self.frame(reply)).collect::<Vec<_>>().concat();
        let serve = || {
            let (mut stream, files) = (self.mock.accept().unwrap().0, self.files.iter().map(File::as_fd));
            let files: Vec<_> = files.collect();
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&files));
            _ = rustix::net::sendmsg(&stream, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL);
            _ = stream.shutdown(Shutdown::Write);
            _ = stream.read_to_end(&mut Vec::new());
        };
        thread::scope(|scope| {
            scope.spawn(serve);
            client();
        });
    }

    fn replace_files(&self, [slots, memory, spill]: [&[u8]; 3]) {
        let starts = [(SLOTS, 8 * ROWS as usize), (0, REPLACED), (0, REPLACED)];
        for ((file, bytes), (start, len)) in self.files.iter().zip([slots, memory, spill]).zip(starts) {
            let mut bytes = bytes.to_vec();
            bytes.resize(len, 0);
            file.write_all_at(&bytes, start).unwrap();
        }
    }
}

fn read_rows(shelf: &dyn Shelf) {
    for index in 0..ROWS {
        let mut cells = Vec::new();
        assert!(shelf.get(index, &mut cells) || cells.is_empty());
        // Comparing them looks at every byte.
        std::hint::black_box(cells == cells.clone());
    }
}

fn run(parts: &[&[u8]]) -> Option<()> {
    let rig = &*RIG;
    match (parts[0], &parts[1..]) {
        (b"requests", requests) => rig.send_requests(requests)?,
        (b"info", replies) => rig.reply(replies, || _ = outcome(mock_server().info())),
        (b"sessions", replies) => rig.reply(replies, || {
            let cache = DatasetCache::new(CacheOptions {
                session_id: 1,
                port: Some(MOCK_PORT),
                ..CacheOptions::default()
            });
            _ = outcome(cache.unwrap().stat()).map(|stat| stat.avg_cache_sz());
        }),
        (b"attach", replies) => rig.reply(replies, || _ = open(MOCK_PORT, 1).map(|shelf| read_rows(&*shelf))),
        (b"records", &[slots, memory, spill]) => {
            rig.replace_files([slots, memory, spill]);
            read_rows(&*rig.shelf);
        }
        _ => return None,
    }
    Some(())
}

forebay_fuzz::target!(run);
