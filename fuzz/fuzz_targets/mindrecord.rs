//! MindRecord's header, pages and records, and the chunks of an encrypted file.
//!
//! After the header, the parts are raw and blob records by turns. A header without `page` gets the table that fits
//! them. With `raw` the parts are the file.

#![no_main]

use std::sync::Once;

use forebay::sources::mindrecord::Encryption;
use forebay_fuzz::{input, reading, scratch};
use serde_json::{Value, json};

const HEADER_SIZE: usize = 16 << 10;
const PAGE_SIZE: usize = 32 << 10;

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_le_bytes(), bytes].concat()
}

fn assemble(header: &[u8], records: &[&[u8]]) -> Option<Vec<u8>> {
    let mut header: input::Step =
        serde_json::from_slice(header).ok().filter(|_| input::stays_inside(header))?;
    let pages = [0, 1]
        .map(|kind| records.chunks_exact(2).map(|row| with_length(row[kind])).collect::<Vec<_>>().concat());
    let page = |id: usize, kind: &str, rows: usize, groups: Value| {
        json!({
            "page_id": id, "page_type": kind, "page_type_id": 0, "page_size": pages[id].len(), "shard_id": 0,
            "start_row_id": 0, "end_row_id": rows, "row_group_ids": groups,
        })
    };
    header.entry("page").or_insert_with(|| {
        let raw = page(0, "RAW_DATA", 0, json!([{"id": 0, "offset": 0}]));
        json!([raw, page(1, "BLOB_DATA", records.len() / 2, Value::Null)])
    });
    let mut file = with_length(&serde_json::to_vec(&header).ok()?);
    for (page, start) in pages.iter().zip([HEADER_SIZE, HEADER_SIZE + PAGE_SIZE]) {
        file.extend_from_slice(&vec![0; start.checked_sub(file.len())?]);
        file.extend_from_slice(page);
    }
    Some(file)
}

fn run(parts: &[&[u8]]) -> Option<()> {
    static KEY: Once = Once::new();
    KEY.call_once(|| Encryption { key: Some(vec![b'k'; 16]), ..Encryption::default() }.install().unwrap());
    let mut step = input::step(parts[0], &["MindDataset"])?;
    // Only a lone name makes the reader look for the shards that the header names.
    let files = match input::take_flag(&mut step, "raw") {
        true => scratch::write_all([parts[1..].concat()]),
        false => scratch::write_all([assemble(parts.get(1)?, &parts[2..])?])[0].take(),
    };
    step.insert("dataset_files".into(), files);
    reading::source(step)
}

forebay_fuzz::target!(run);
