//! The commands that work on data files: inspect, index and convert.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::{HumanCount, ProgressBar, ProgressIterator};
use serde_json::{Map, Value};

use crate::catalog;
use crate::dataset::{Batch, Dataset};
use crate::engine::order::ENDLESS;
use crate::error::{Error, Result, require};
use crate::sources::{self, Files};

#[derive(Args)]
pub(super) struct Input {
    /// A data set's folder, its files, or a pattern for them; or a pipeline's JSON file
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Sets a parameter of the source, as in --set encoding=latin1; --set op=NAME chooses the source
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, Value)>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    #[cfg(feature = "mindrecord")]
    Mindrecord,
    Tfrecord,
    #[cfg(feature = "arrow")]
    Parquet,
}

fn parameter(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

impl Input {
    /// The step that reads the paths.
    fn step(&self) -> Result<Map<String, Value>> {
        let paths = match &self.paths[..] {
            [folder] if crate::storage::is_folder(folder)? => self.paths.clone(),
            patterns => patterns.iter().collect::<Files>().resolve()?,
        };
        let chosen = self.parameters.iter().rev().find(|(name, _)| name == "op").map(|(_, op)| op);
        let recognised =
            catalog::recognise(&paths[0]).filter(|step| chosen.is_none_or(|op| step["op"] == *op));
        let mut step = match (recognised, chosen.and_then(Value::as_str)) {
            (Some(step), _) => step,
            (None, Some(op)) => catalog::step_for(op, &paths[0])?,
            (None, None) => {
                let path = paths[0].display();
                return Err(Error::value(format_args!(
                    "the format of {path} is not known; name it with --set op=NAME"
                )));
            }
        };
        if paths.len() > 1 {
            require!(
                step.contains_key("dataset_files"),
                "{} reads one path, not {}",
                step["op"],
                paths.len()
            );
            step["dataset_files"] = serde_json::to_value(paths).map_err(Error::value)?;
        }
        step.extend(self.parameters.iter().cloned());
        Ok(step)
    }

    fn open(&self) -> Result<Dataset> {
        match &self.paths[..] {
            [path] if is_pipeline(path) => {
                require!(self.parameters.is_empty(), "--set does not apply to a pipeline file");
                Dataset::from_json_file(path, None)
            }
            _ => Dataset::from_step(self.step()?),
        }
    }
}

fn is_pipeline(path: &Path) -> bool {
    // An annotation file may be JSON too, and far larger.
    let is_small_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
        && path.metadata().is_ok_and(|file| file.len() < 16 << 20);
    let parse = |bytes: Vec<u8>| serde_json::from_str::<Value>(&encoding_rs::UTF_8.decode(&bytes).0).ok();
    is_small_json && std::fs::read(path).ok().and_then(parse).is_some_and(|json| json["pipeline"].is_array())
}

pub(super) fn inspect(input: &Input, rows: usize) -> Result<String> {
    let dataset = input.open()?;
    let count = match dataset.count()? {
        ENDLESS => "endless".to_owned(),
        count => HumanCount(count).to_string(),
    };
    let mut report = format!("{}Rows: {count}\nColumns:\n", dataset.plan());
    for column in dataset.schema().columns() {
        _ = writeln!(report, "  {}: {}", column.name.escape_debug(), column.spec);
    }
    if let Some(classes) = dataset.classes() {
        _ = writeln!(report, "Classes: {}", classes.len());
    }
    for (nth, row) in dataset.peek()?.take(rows).enumerate() {
        _ = writeln!(report, "Row {nth}:");
        for (name, tensor) in row?.columns() {
            let shown = format!("{tensor:?}");
            let cut = shown.floor_char_boundary(200);
            _ = writeln!(
                report,
                "  {}: {}{}",
                name.escape_debug(),
                &shown[..cut],
                if cut < shown.len() { "..." } else { "" }
            );
        }
    }
    Ok(report)
}

pub(super) fn index(input: &Input, index_dir: Option<&Path>) -> Result<String> {
    let mut step = input.step()?;
    let op = step["op"].as_str().unwrap_or_default().to_owned();
    require!(catalog::has_parameter(&op, "index_dir")?, "{op} needs no offset table");
    if let Some(folder) = index_dir {
        // A source only warns if it cannot store its tables, but here they are all that is wanted.
        let writable = if crate::storage::is_url(&crate::storage::absolute(folder)?) {
            crate::storage::put(
                &folder.join("README"),
                b"forebay's offset tables, which can be built again.\n".into(),
            )
        } else {
            std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder).map(drop))
        };
        writable.map_err(|error| Error::io(folder, error))?;
        step.insert("index_dir".to_owned(), serde_json::to_value(folder).map_err(Error::value)?);
    }
    let dataset = Dataset::from_step(step)?;
    require!(dataset.plan().indexed, "compressed files are read as a stream, and have no offset table");
    let place =
        index_dir.map_or_else(|| "the cache folder".to_owned(), |folder| folder.display().to_string());
    Ok(format!("Indexed {} rows of {op} in {place}", HumanCount(dataset.count()?)))
}

/// Tells a writer how many rows are to come.
struct Counted<I>(I, Option<usize>);

impl<I: Iterator> Iterator for Counted<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.1 = self.1.map(|left| left.saturating_sub(1));
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1.unwrap_or(0), self.1)
    }
}

pub(super) fn convert(input: &Input, output: &Path, format: Option<Format>, shards: usize) -> Result<String> {
    let by_ending = || Format::from_str(output.extension()?.to_str()?, true).ok();
    let unknown =
        || Error::value(format_args!("the ending of {} names no format; give --format", output.display()));
    let format = format.or_else(by_ending).ok_or_else(unknown)?;
    let dataset = input.open()?;
    let count = dataset.known_count()?.filter(|_| dataset.plan().indexed);
    require!(dataset.known_count()? != Some(ENDLESS), "the pipeline never ends");
    let bar = count.map_or_else(ProgressBar::new_spinner, ProgressBar::new);
    let rows = dataset.epochs(1).flatten().map(|row| row.map(Batch::into_tensors)).progress_with(bar.clone());
    let rows = Counted(rows, count.and_then(|count| count.try_into().ok()));
    let written = match format {
        #[cfg(feature = "mindrecord")]
        Format::Mindrecord => sources::mindrecord::write_mindrecord(output, shards, dataset.schema(), rows),
        _ if shards != 1 => Err(Error::value("--shards is for MindRecord alone")),
        Format::Tfrecord => sources::records::write_tfrecord(output, dataset.schema(), rows),
        #[cfg(feature = "arrow")]
        Format::Parquet => sources::columnar::write_parquet(output, dataset.schema(), rows),
    };
    bar.finish_and_clear();
    Ok(format!("Wrote {} rows to {}", HumanCount(written?), output.display()))
}
