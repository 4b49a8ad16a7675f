//! What Python cannot reach: the writer and [`recognise`].

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::json;

use super::*;
use crate::contract::{Occasion, OpenSource, Opened, Workspace};
use crate::error::{Error, Result};
use crate::tensor::{Schema, Spec, Tensor};

fn rows_of(options: &impl OpenSource) -> Result<Vec<Vec<Tensor>>> {
    let Opened::Indexed(source) = options.open()? else { panic!("it is a stream") };
    let read = |index| {
        let (mut workspace, mut row) = (Workspace::default(), Vec::new());
        let (mut outputs, mut context) = workspace.prepare(Occasion::default(), &mut row, None);
        source.read(index, &mut outputs, &mut context)?;
        Ok(row)
    };
    (0..source.rows()).map(read).collect()
}

fn write_rows(path: &Path, rows: Vec<Result<Vec<Tensor>>>) -> Result<u64> {
    let columns = rows[0].as_ref().unwrap().iter().enumerate();
    let schema = Schema::new(columns.map(|(nth, tensor)| (format!("c{nth}"), Spec::of(tensor))))?;
    write_tfrecord(path, &schema, rows.into_iter())
}

fn varied_row() -> Vec<Tensor> {
    let ids: Vec<i64> = (-100..100).map(|value| value * 1000).collect();
    vec![
        Tensor::new(&ids, &[2, 100]).unwrap(),
        Tensor::scalar(u64::MAX),
        Tensor::scalar(true),
        Tensor::scalar(200u8),
        Tensor::new(&[7u8; 300], &[300]).unwrap(),
        Tensor::new(&[0.5f32, f32::NAN], &[2]).unwrap(),
        Tensor::scalar(half::f16::from_f32(0.1)),
        Tensor::new::<i32>(&[], &[0]).unwrap(),
        Tensor::from_texts(&["é", ""], &[2]).unwrap(),
    ]
}

#[test]
fn written_rows_are_read_back_with_their_schema() {
    let folder = tempfile::tempdir().unwrap();
    let (path, row) = (folder.path().join("rows"), varied_row());
    assert_eq!(write_rows(&path, vec![Ok(row.clone()); 3]).unwrap(), 3);
    let column = |(nth, tensor): (usize, &Tensor)| TfRecordColumn {
        name: format!("c{nth}"),
        dtype: tensor.dtype(),
        shape: tensor.shape().iter().copied().map(Some).collect(),
    };
    let schema = Some(row.iter().enumerate().map(column).collect());
    let options = TfRecordOptions { dataset_files: path.into(), schema, ..TfRecordOptions::default() };
    assert_eq!(rows_of(&options).unwrap(), vec![row; 3]);
}

#[test]
fn a_failed_write_spares_the_older_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows");
    fs::write(&path, "older").unwrap();
    write_rows(&path, vec![Ok(varied_row()), Err(Error::sample("bad"))]).unwrap_err();
    assert_eq!(fs::read(&path).unwrap(), b"older");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn any_damaged_byte_is_an_error_and_never_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows");
    write_rows(&path, vec![Ok(varied_row())]).unwrap();
    let whole = fs::read(&path).unwrap();
    for position in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[position] ^= 1 << (position % 8);
        fs::write(&path, damaged).unwrap();
        let options = TfRecordOptions { dataset_files: (&path).into(), ..TfRecordOptions::default() };
        assert!(rows_of(&options).is_err(), "byte {position}");
        drop(rows_of(&TfRecordOptions { verify_checksums: false, ..options }));
    }
}

#[test]
fn a_stored_table_that_no_scan_makes_is_built_again() {
    let folder = tempfile::tempdir().unwrap();
    let (path, index_dir) = (folder.path().join("a.tar"), Some(folder.path().join("tables")));
    let (mut archive, mut header) = (::tar::Builder::new(Vec::new()), ::tar::Header::new_ustar());
    header.set_size(1);
    archive.append_data(&mut header, "a.bin", &[7][..]).unwrap();
    fs::write(&path, archive.into_inner().unwrap()).unwrap();
    let file = crate::storage::DataFile::open(&path).unwrap();
    let store = table::Store { index_dir: index_dir.clone(), format: "tar".into() };
    let options = TarOptions { dataset_files: path.into(), index_dir, ..TarOptions::default() };
    let expected = [[Tensor::new(&[7u8], &[1]).unwrap()]];
    assert_eq!(rows_of(&options).unwrap(), expected);
    let right = store.load(&file).unwrap();
    for (marks, notes) in [(vec![], &*right.notes), (vec![u64::MAX], &right.notes), (vec![1024], b"-1")] {
        store.keep(&file, &[&table::Table { marks, notes: notes.to_vec(), ..right.clone() }]);
        assert_eq!(rows_of(&options).unwrap(), expected);
        assert_eq!(store.load(&file).as_ref(), Some(&right));
    }
}

#[test]
fn formats_are_recognised() {
    let folder = tempfile::tempdir().unwrap();
    let recognised = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        let mut step = recognise(&path)?;
        assert_eq!(step.as_object_mut()?.remove("dataset_files"), Some(json!(path)));
        Some(step)
    };
    write_rows(&folder.path().join("rows"), vec![Ok(varied_row())]).unwrap();
    let plain = fs::read(folder.path().join("rows")).unwrap();
    let gzip = |plain: &[u8]| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(plain).and_then(|()| gzip.finish()).unwrap()
    };
    let mut archive = ::tar::Builder::new(Vec::new());
    archive.append_data(&mut ::tar::Header::new_ustar(), "a.jpg", &[][..]).unwrap();

    assert_eq!(recognised("a", &plain), Some(json!({"op": "TFRecordDataset"})));
    assert_eq!(
        recognised("b", &gzip(&plain)),
        Some(json!({"op": "TFRecordDataset", "compression_type": "GZIP"}))
    );
    let archive = archive.into_inner().unwrap();
    assert_eq!(recognised("c", &archive), Some(json!({"op": "TarDataset"})));
    assert_eq!(recognised("c", &gzip(&archive)), Some(json!({"op": "TarDataset"})));
    assert_eq!(recognised("c.csv.gz", &gzip(b"a|b")), Some(json!({"op": "CSVDataset", "field_delim": "|"})));
    assert_eq!(recognised("d.CSV", b"a;b\n1,5;2"), Some(json!({"op": "CSVDataset", "field_delim": ";"})));
    assert_eq!(recognised("e.csv", b"a\n1"), Some(json!({"op": "CSVDataset", "field_delim": ","})));
    assert_eq!(recognised("f.json", b"{\"a\": 1}\n{\"a\": 2}"), Some(json!({"op": "JsonLinesDataset"})));
    assert_eq!(recognised("g.json", b"{\n\"images\": []\n}"), None);
    assert_eq!(recognised("h.txt", b"words"), Some(json!({"op": "TextFileDataset"})));
    assert_eq!(recognised("i.jpg", b"\xff\xd8"), None);
}

#[test]
fn a_tar_table_whose_notes_make_no_sense_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let (path, tables) = (folder.path().join("rows.tar"), folder.path().join("tables"));
    let (mut archive, mut header) = (::tar::Builder::new(Vec::new()), ::tar::Header::new_ustar());
    header.set_size(2);
    archive.append_data(&mut header, "a.bin", &b"ab"[..]).unwrap();
    fs::write(&path, archive.into_inner().unwrap()).unwrap();
    let options: TarOptions =
        serde_json::from_value(json!({"dataset_files": path, "index_dir": tables})).unwrap();
    let rows = rows_of(&options).unwrap();

    // After the head of nine words lie the starts, the marks, the notes and their checksum.
    let table = fs::read_dir(tables).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&table).unwrap();
    let (head, mut parts) = (&whole[..72], whole[72..whole.len() - 8].to_vec());
    *parts.last_mut().unwrap() = b'!';
    fs::write(&table, [head, &parts, &xxhash_rust::xxh3::xxh3_64(&parts).to_le_bytes()].concat()).unwrap();
    assert_eq!(rows_of(&options).unwrap(), rows);
    assert_eq!(fs::read(&table).unwrap(), whole);
}
