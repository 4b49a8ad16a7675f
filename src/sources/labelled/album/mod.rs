//! Albums: a folder of small JSON files, one for each row, whose values may name other files.

mod record;
mod schema;
mod values;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::record::AlbumRecord;
use super::paths;
use super::table::{self, Table};
use super::text::{self, broken, excerpt};
use crate::contract::{Context, OpenSource, Opened, Outputs};
use crate::error::{Error, Result, require};
use crate::storage::{self, Files};
use crate::tensor::{DType, Spec};

/// Reads an album: the files `0.json`, `1.json` and so on, each with one JSON object, sorted by number.
///
/// The column `id` is the number in the file's name. A value or a list becomes a tensor of its column's type,
/// and a key that is absent an empty one. A string in a column of numbers names a file, whose bytes are read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AlbumDataset")]
pub struct AlbumOptions {
    /// The folder of the records, or their files.
    pub dataset_dir: Files,
    /// The columns. By default they are `id` and the keys of the first record, sorted by name, where `image` is a
    /// file.
    #[serde(default)]
    pub columns: Option<Vec<AlbumColumn>>,
    /// The folder that relative paths in the records start from. By default it is the working folder, or else the
    /// records' folder or its parent, if the first record's file lies there.
    #[serde(default)]
    pub base_dir: Option<PathBuf>,
}

/// A column of an album.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AlbumColumn {
    /// Its key in the records.
    pub name: String,
    /// Its type: `str`, `bool`, an integer type, `float32` or `float64`.
    pub dtype: DType,
}

impl AlbumColumn {
    fn is_id(&self) -> bool {
        self.name == "id"
    }
}

impl OpenSource for AlbumOptions {
    fn open(&self) -> Result<Opened> {
        table::open(self, Album::load)
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        self.dataset_dir.relocate(base, data);
        paths::relocate_base(&mut self.base_dir, base, data);
    }
}

type Record = Map<String, Value>;

/// The number in a record's name.
pub(super) fn id_of(path: &Path) -> Option<i64> {
    path.extension().filter(|ending| ending.eq_ignore_ascii_case("json"))?;
    path.file_stem()?.to_str()?.parse().ok()
}

/// The records with their ids, sorted. It makes the paths absolute.
pub(super) fn find_records(files: &mut Files) -> Result<Vec<(i64, PathBuf)>> {
    let given = match files {
        Files::One(path) => std::slice::from_mut(path),
        Files::Several(paths) => paths,
    };
    let found = match given {
        [folder] if storage::is_folder(folder)? => {
            paths::settle_folder(folder)?;
            let all = paths::files_in(folder)?.into_iter().filter(|(name, _)| name.ends_with(".json"));
            let (found, others): (Vec<_>, Vec<_>) =
                all.map(|(_, path)| path).partition(|path| id_of(path).is_some());
            if found.is_empty() {
                return Err(broken(folder, "there are no records, such as 0.json"));
            }
            if let Some(first) = others.first() {
                log::warn!(
                    "{} JSON files are not named by a number and are left out, such as {}",
                    others.len(),
                    first.display()
                );
            }
            found
        }
        _ => {
            let found = files.resolve()?;
            *files = found.iter().collect();
            found
        }
    };
    let numbered = found.into_iter().map(|path| match id_of(&path) {
        Some(id) => Ok((id, path)),
        None => Err(broken(&path, "a record must be named by its number, such as 0.json")),
    });
    let mut records = numbered.collect::<Result<Vec<_>>>()?;
    records.sort_by_key(|(id, _)| *id);
    Ok(records)
}

fn read_record(contents: &storage::WholeFiles, path: &Path, buffer: &mut Vec<u8>) -> Result<Record> {
    contents.read(path, |len| {
        text::check_document(len)?;
        buffer.resize(len, 0);
        Ok(&mut buffer[..])
    })?;
    serde_json::from_str(&text::decode(buffer)?)
        .map_err(|error| Error::sample(format_args!("line {}: {}", error.line(), text::json_problem(&error))))
}

fn infer_columns(record: &Record) -> Result<Vec<AlbumColumn>> {
    let mut columns = vec![AlbumColumn { name: "id".into(), dtype: DType::I64 }];
    for (name, value) in record.iter().filter(|(name, _)| *name != "id") {
        let dtype = if name == "image" && value.is_string() { Some(DType::U8) } else { values::infer(value) };
        let unknown = || Error::sample(format_args!("the type of '{name}' cannot be told; give a schema"));
        let dtype = dtype.ok_or_else(unknown)?;
        columns.push(AlbumColumn { name: name.clone(), dtype });
    }
    columns.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(columns)
}

struct Album {
    contents: storage::WholeFiles,
    records: Vec<(i64, PathBuf)>,
    columns: Vec<AlbumColumn>,
    base: PathBuf,
}

impl Album {
    fn load(options: &mut AlbumOptions) -> Result<Self> {
        let records = find_records(&mut options.dataset_dir)?;
        let path = &records[0].1;
        let contents = storage::WholeFiles::default();
        let first = read_record(&contents, path, &mut Vec::new());
        let columns = match &options.columns {
            Some(columns) => columns.clone(),
            None => {
                let inferred = first.as_ref().map_err(Error::clone).and_then(infer_columns);
                inferred.map_err(|error| text::at_opening(path, error))?
            }
        };
        require!(!columns.is_empty(), "the list of columns is empty");
        for AlbumColumn { name, dtype } in &columns {
            let is_refused =
                matches!(dtype, DType::F16 | DType::C64 | DType::C128 | DType::Bytes | DType::Object);
            require!(!is_refused, "the column '{name}' is of {dtype}, which an album cannot hold");
        }
        // With a schema, a broken first record is just a bad sample.
        let first = first.unwrap_or_default();
        let example = columns.iter().filter(|column| column.dtype != DType::Text && !column.is_id());
        let example = example.filter_map(|column| first.get(&column.name)?.as_str()).map(paths::portable);
        let example = example.map(PathBuf::from).find(|file| file.is_relative());
        let folders: Vec<_> = path.ancestors().skip(1).take(2).collect();
        let base = paths::settle_base(&mut options.base_dir, example.as_deref(), &folders)?;
        Ok(Self { records, columns, base, contents })
    }

    fn write(&self, column: &AlbumColumn, id: i64, record: &Record, outputs: &mut Outputs) -> Result<()> {
        let dtype = column.dtype;
        if column.is_id() {
            let id = if dtype == DType::Text { format!("/{id}.json").into() } else { id.into() };
            return values::write(dtype, &id, outputs);
        }
        match record.get(&column.name) {
            Some(Value::String(name)) if !matches!(dtype, DType::Text | DType::Bool) => {
                self.write_file(dtype, name, outputs)
            }
            Some(value) => values::write(dtype, value, outputs),
            None => match record.keys().find(|key| self.is_misspelling(key, column)) {
                Some(key) => Err(Error::sample(format_args!("the record spells it '{key}'"))),
                None => values::write(dtype, &Value::Null, outputs),
            },
        }
    }

    /// An absent key gives an empty tensor, which would hide such a slip.
    fn is_misspelling(&self, key: &str, column: &AlbumColumn) -> bool {
        key.trim().eq_ignore_ascii_case(&column.name) && self.columns.iter().all(|other| other.name != key)
    }

    fn place_of(&self, name: &str) -> PathBuf {
        storage::join(&self.base, paths::portable(name).as_ref()).into()
    }

    fn write_file(&self, dtype: DType, name: &str, outputs: &mut Outputs) -> Result<()> {
        if name.is_empty() {
            return outputs.alloc_raw(dtype, &[0]).map(drop);
        }
        let (path, size) = (self.place_of(name), dtype.size().unwrap_or(1));
        storage::refuse_secrets(&path)?;
        let read = self.contents.read(&path, |len| match len % size {
            0 => outputs.alloc_raw(dtype, &[len / size]),
            _ => Err(Error::sample(format_args!("its {len} bytes are no whole number of {dtype}"))),
        });
        if read.is_err() && name.trim().parse::<f64>().is_ok() && !storage::is_file(&path)? {
            let problem = "in quotes names a file, and there is none; write a number without quotes";
            return Err(Error::sample(format_args!("\"{}\" {problem}", excerpt(name))));
        }
        read.map_err(|error| error.at_record(path.display()))
    }
}

impl Table for Album {
    fn columns(&self) -> Vec<(&str, Spec)> {
        let spec =
            |column: &AlbumColumn| Spec { dtype: Some(column.dtype), shape: column.is_id().then(Vec::new) };
        self.columns.iter().map(|column| (column.name.as_str(), spec(column))).collect()
    }

    fn rows(&self) -> usize {
        self.records.len()
    }

    fn read(
        &self,
        row: usize,
        columns: &[usize],
        outputs: &mut Outputs,
        context: &mut Context,
    ) -> Result<()> {
        let (id, path) = &self.records[row];
        let record = read_record(&self.contents, path, context.scratch())?;
        for column in columns.iter().map(|&column| &self.columns[column]) {
            self.write(column, *id, &record, outputs).map_err(|error| {
                Error::new(error.kind(), format_args!("column '{}': {error}", column.name))
            })?;
        }
        Ok(())
    }

    fn locate(&self, row: usize) -> String {
        self.records[row].1.display().to_string()
    }

    fn identity(&self) -> Result<Value> {
        // Any string of a record may name a file. A broken record names none, and fails when it is read.
        let with_named = |buffer: &mut Vec<u8>, (_, path): &(i64, PathBuf)| {
            let record = read_record(&self.contents, path, buffer).unwrap_or_default();
            let columns = self.columns.iter().filter(|column| column.dtype != DType::Text);
            let names = columns.filter_map(|column| record.get(&column.name)?.as_str());
            names.map(|name| self.place_of(name)).chain([path.clone()]).collect::<Vec<_>>()
        };
        let files: Vec<_> = storage::in_parallel(|| {
            Ok(self.records.par_iter().map_init(Vec::new, with_named).flatten_iter().collect())
        })?;
        Ok(storage::identify_files(files.len(), |nth, path| path.clone_from(&files[nth]))?.into())
    }

    fn digest(&self) -> Result<u64> {
        let survey = storage::Survey::of(self.records.len());
        let of_record = |(id, path): &(i64, PathBuf)| {
            let size = survey.size(path)?;
            Ok(xxh3_64_with_seed(&id.to_le_bytes(), size))
        };
        storage::in_parallel(|| {
            self.records.par_iter().map(of_record).try_reduce(|| 0, |a, b| Ok(a.wrapping_add(b)))
        })
    }
}
