//! Encrypted files. Encryption wraps a finished file: chunks of AES-GCM or the output of a user's function,
//! then a trailer that names the mode.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use super::cipher::{self, Cipher, Nonce, Tag};
use super::medium::Medium;
use crate::error::{Error, Result};
use crate::sync::{read_lock, write_lock};

/// Holds the key for reading where no code sets one, as in the `forebay` command.
const KEY_VARIABLE: &str = "FOREBAY_MINDRECORD_KEY";

const MARK: &[u8] = b"ENCRYPT";
const BUILT_IN_TRAILER: &[u8; 18] = b"\0\0\0\0AES-GCMENCRYPT";
const CUSTOM_TRAILER: &[u8; 18] = b"\0\0\0\0UDF-ENCENCRYPT";
const TRAILER_LEN: u64 = BUILT_IN_TRAILER.len() as u64;

const CHUNK_BYTES: u64 = 64 << 20;
const CHUNK_MAGIC: [u8; 4] = [0xd8, 0x5e, 0x3a, 0x7f];
const CHUNK_HEAD: usize = 52;

/// A function from a key and a whole file to another whole file.
pub type WholeFile = Arc<dyn Fn(&[u8], &[u8]) -> Result<Vec<u8>> + Send + Sync>;

/// How files are encrypted or decrypted.
#[derive(Clone, Default)]
pub enum Mode {
    /// AES-GCM, in chunks.
    #[default]
    AesGcm,
    /// A user's function. To decrypt, it gets the file with its trailer.
    Custom(WholeFile),
}

/// The process's key and modes. They are no parameters of a source, so no plan or state ever holds the key.
#[derive(Clone, Default)]
pub struct Encryption {
    /// 16, 24 or 32 bytes. With a key, new files are encrypted.
    pub key: Option<Vec<u8>>,
    /// For new files.
    pub encrypt: Mode,
    /// For files that a user's function encrypted.
    pub decrypt: Mode,
}

static CURRENT: RwLock<Encryption> =
    RwLock::new(Encryption { key: None, encrypt: Mode::AesGcm, decrypt: Mode::AesGcm });

impl Encryption {
    /// What holds now.
    pub fn current() -> Self {
        read_lock(&CURRENT).clone()
    }

    /// Makes this hold for the files that are opened or begun from now on.
    pub fn install(self) -> Result<()> {
        self.key.as_deref().map(cipher::with_key).transpose()?;
        *write_lock(&CURRENT) = self;
        Ok(())
    }

    /// The file's plain bytes. They are never written anywhere.
    pub(super) fn unwrap(&self, file: Medium) -> Result<Medium> {
        let Some(trailer) = trailer_of(&file)? else { return Ok(file) };
        let from_environment = || Some(std::env::var_os(KEY_VARIABLE)?.into_encoded_bytes());
        let key = self.key.clone().or_else(from_environment).ok_or_else(|| {
            file.broken(format_args!("it is encrypted; give its key to set_enc_key, or in {KEY_VARIABLE}"))
        })?;
        match (&trailer, &self.decrypt) {
            (BUILT_IN_TRAILER, _) => Ok(Medium::Sealed(Box::new(Sealed::open(file, &key)?))),
            (CUSTOM_TRAILER, Mode::Custom(decrypt)) => {
                let plain = decrypt(&key, &file.read_all()?)
                    .map_err(|error| error.at_record(file.path().display()))?;
                Ok(Medium::Memory(file.path().to_owned(), plain))
            }
            (CUSTOM_TRAILER, Mode::AesGcm) => {
                Err(file.broken("a user's function encrypted it; give the inverse to set_dec_mode"))
            }
            _ => Err(file.broken(format_args!(
                "it is encrypted with {}, and only AES-GCM is supported",
                trailer[4..11].escape_ascii()
            ))),
        }
    }

    /// Writes `plain`, encrypted, to a new file.
    pub(super) fn wrap(&self, key: &[u8], plain: &Medium, path: &Path) -> Result<()> {
        let io = |error| Error::io(path, error);
        let mut file = std::fs::File::create_new(path).map_err(io)?;
        if let Mode::Custom(encrypt) = &self.encrypt {
            file.write_all(&encrypt(key, &plain.read_all()?)?).map_err(io)?;
            return file.write_all(CUSTOM_TRAILER).map_err(io);
        }
        let (cipher, mut chunk) = (cipher::with_key(key)?, Vec::new());
        for start in (0..plain.len()).step_by(CHUNK_BYTES as usize) {
            chunk.resize(CHUNK_BYTES.min(plain.len() - start) as usize, 0);
            plain.read_at(start, &mut chunk)?;
            let nonce = cipher::random()?;
            let tag = cipher.seal(nonce, &mut chunk)?;
            file.write_all(&chunk_head(chunk.len() as u32, tag, nonce, [0; 4])).map_err(io)?;
            file.write_all(&chunk).map_err(io)?;
        }
        file.write_all(BUILT_IN_TRAILER).map_err(io)
    }
}

/// The last bytes of a file, if they say that it is encrypted.
pub(super) fn trailer_of(file: &Medium) -> Result<Option<[u8; 18]>> {
    let Some(start) = file.len().checked_sub(TRAILER_LEN) else { return Ok(None) };
    let (mut first, mut trailer) = ([0; 18], [0; 18]);
    file.read_at(start, &mut trailer)?;
    if trailer.ends_with(MARK) {
        // A plain file ends with a row, which may hold any bytes.
        file.read_at(0, &mut first)?;
        return Ok((first[4..10] != *b"\0\0\0\0{\"").then_some(trailer));
    }
    Ok(None)
}

/// The format has room for a nonce of 16 bytes, of which the last 4 are unused.
fn chunk_head(len: u32, tag: Tag, nonce: Nonce, unused: [u8; 4]) -> Vec<u8> {
    let (whole, rest) = ((len + 48).to_be_bytes(), (len + 24).to_le_bytes());
    [&whole[..], &CHUNK_MAGIC, &tag, &rest, &16u32.to_le_bytes(), &nonce, &unused, &len.to_le_bytes()]
        .concat()
}

/// A file of AES-GCM chunks. A chunk's tag is checked before the first read from it; after that, any part of it
/// is decrypted alone.
pub(super) struct Sealed {
    pub file: Medium,
    pub len: u64,
    cipher: Box<dyn Cipher>,
    chunks: Vec<SealedChunk>,
}

struct SealedChunk {
    plain_start: u64,
    file_start: u64,
    len: u64,
    nonce: Nonce,
    tag: Tag,
    /// One of the constants below, or the id of the process in which a thread is checking the tag. A lock would
    /// stay locked in a forked child.
    state: AtomicU32,
}

const UNCHECKED: u32 = 0;
const GOOD: u32 = u32::MAX;
const BAD: u32 = u32::MAX - 1;

impl Sealed {
    fn open(file: Medium, key: &[u8]) -> Result<Self> {
        let (mut chunks, mut at, mut plain_start) = (Vec::new(), 0, 0);
        let end = file.len() - TRAILER_LEN;
        while at < end {
            let damaged = || file.broken(format_args!("the encrypted chunk at byte {at} is damaged"));
            let mut head = [0; CHUNK_HEAD];
            let file_start =
                Some(at + CHUNK_HEAD as u64).filter(|&start| start <= end).ok_or_else(damaged)?;
            file.read_at(at, &mut head)?;
            let (tag, nonce) = (part(&head, 8), part(&head, 32));
            let len = u64::from(u32::from_le_bytes(part(&head, 48)));
            if !(1..=CHUNK_BYTES.min(end - file_start)).contains(&len)
                || chunk_head(len as u32, tag, nonce, part(&head, 44)) != head
            {
                return Err(damaged());
            }
            chunks.push(SealedChunk { plain_start, file_start, len, nonce, tag, state: UNCHECKED.into() });
            (at, plain_start) = (file_start + len, plain_start + len);
        }
        Ok(Self { cipher: cipher::with_key(key)?, file, len: plain_start, chunks })
    }

    pub fn read_at(&self, mut offset: u64, mut bytes: &mut [u8]) -> Result<()> {
        let first = self.chunks.partition_point(|chunk| chunk.plain_start + chunk.len <= offset);
        for chunk in &self.chunks[first..] {
            if bytes.is_empty() {
                break;
            }
            self.authenticate(chunk)?;
            let within = offset - chunk.plain_start;
            let (now, later) = bytes.split_at_mut(bytes.len().min((chunk.len - within) as usize));
            self.file.read_at(chunk.file_start + within, now)?;
            self.cipher.apply_key_stream(chunk.nonce, within, now);
            (offset, bytes) = (offset + now.len() as u64, later);
        }
        Ok(())
    }

    fn authenticate(&self, chunk: &SealedChunk) -> Result<()> {
        loop {
            match chunk.state.load(Ordering::Acquire) {
                GOOD => return Ok(()),
                BAD => {
                    return Err(self.file.broken(format_args!(
                        "the key is wrong, or the encrypted chunk at byte {} is damaged",
                        chunk.file_start - CHUNK_HEAD as u64
                    )));
                }
                busy if busy == std::process::id() => std::thread::sleep(Duration::from_millis(1)),
                idle => {
                    let claim = chunk.state.compare_exchange(
                        idle,
                        std::process::id(),
                        Ordering::AcqRel,
                        Ordering::Acquire,
                    );
                    if claim.is_ok() {
                        let verdict = self.check_tag(chunk);
                        chunk.state.store(*verdict.as_ref().unwrap_or(&UNCHECKED), Ordering::Release);
                        verdict?;
                    }
                }
            }
        }
    }

    fn check_tag(&self, chunk: &SealedChunk) -> Result<u32> {
        let mut message = vec![0; chunk.len as usize];
        self.file.read_at(chunk.file_start, &mut message)?;
        Ok(if self.cipher.verify(chunk.nonce, &mut message, chunk.tag) { GOOD } else { BAD })
    }
}

fn part<const N: usize>(head: &[u8; CHUNK_HEAD], start: usize) -> [u8; N] {
    std::array::from_fn(|nth| head[start + nth])
}
