//! An input is a list of parts. In most targets the first is a step of pipeline JSON, and the others are files.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Map, Value};

pub const SEPARATOR: &[u8] = b"\n-8<-\n";

pub type Step = Map<String, Value>;

fn find(bytes: &[u8], word: &[u8]) -> Option<usize> {
    bytes.windows(word.len()).position(|window| window[0] == word[0] && window == word)
}

pub fn contains(bytes: &[u8], word: &str) -> bool {
    find(bytes, word.as_bytes()).is_some()
}

/// There is at least one.
pub fn parts(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = find(input, SEPARATOR) {
        parts.push(&input[..end]);
        input = &input[end + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// Whether this text, however it is decoded, can name nothing outside the scratch folder, and no URL.
pub fn stays_inside(text: &[u8]) -> bool {
    !text.contains(&b'/') && !text.contains(&b'\\') && !contains(text, "..")
}

/// A step that is one of `ops`, or any if there are none.
pub fn step(json: &[u8], ops: &[&str]) -> Option<Step> {
    let step: Step = serde_json::from_slice(json).ok()?;
    let op = step.get("op")?.as_str()?;
    let is_fit = stays_inside(json) && !contains(json, "index_dir") && !contains(json, "session_id");
    (is_fit && (ops.is_empty() || ops.contains(&op))).then_some(step)
}

/// Removes a flag that is meant for the target, and not for forebay.
pub fn take_flag(step: &mut Step, name: &str) -> bool {
    step.shift_remove(name).is_some_and(|flag| flag == true)
}

pub fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
}

pub fn zlib(plain: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
}
