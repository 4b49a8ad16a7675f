//! Several files as one table: their common columns, and their rows cut into blocks.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
use serde_json::Value;

use super::cells::Cells;
use super::descent::Members;
use super::fields::{Leaf, Role, leaves};
use super::file::{Input, check_unpacked, corrupt};
use super::fill::Fill;
use crate::contract::Blocks;
use crate::error::{Error, ErrorKind, Result, require, suggestion};
use crate::storage::{self, DataFile};
use crate::tensor::{DType, Schema, Spec};

/// More blocks in a window mix better, and fewer waste less on the pages that two of them share.
const BLOCKS_IN_A_WINDOW: u64 = 32;
pub(super) const MOST_PARTS: usize = 4;
/// Keeps a size that the metadata merely claims from filling memory with blocks.
const MOST_BLOCKS_IN_A_GROUP: u64 = 1 << 16;
/// The same for a file of many groups. One value in every row, the best that writers pack, stays below this.
const MOST_DECODED_PER_BYTE: u64 = 1 << 23;

/// A row group or record batch.
pub(super) struct Group {
    pub rows: u64,
    /// About what it takes when it is decoded.
    pub bytes: u64,
    /// Whether some of its rows can be decoded without holding the others.
    pub divisible: bool,
}

/// A decoder that has stopped after a block, and can go on with the next of its group.
pub(super) type Paused = Box<dyn Any + Send>;

/// One file's metadata, in either format.
pub(super) trait Format: Send + Sync + 'static {
    fn open(input: &Input) -> Result<Self>
    where
        Self: Sized;

    fn fields(&self) -> &Fields;

    /// The groups, with the sizes of these columns.
    fn groups(&self, input: &Input, leaves: &[Leaf]) -> Result<Vec<Group>>;

    /// Whether a block costs less when it follows the one before it in its group.
    fn pauses(&self) -> bool;

    /// Decodes a block. `paused` is what the block before it left there, or else `None`.
    fn decode(
        &self,
        file: &Shard,
        block: &Block,
        leaves: &[&Leaf],
        paused: &mut Option<Paused>,
    ) -> Result<RecordBatch>;
}

pub(super) struct Request<'a> {
    pub paths: Vec<PathBuf>,
    pub columns: Option<&'a [String]>,
    pub fill_values: BTreeMap<String, Value>,
    pub window_bytes: u64,
}

pub(super) struct Shard {
    pub file: Arc<DataFile>,
    format: Box<dyn Format>,
    /// One for each of the table's columns.
    pub leaves: Vec<Leaf>,
    groups: Vec<Group>,
    pub first_row: u64,
}

pub(super) struct Block {
    pub shard: usize,
    pub group: usize,
    /// Its rows within its group.
    pub rows: Range<usize>,
    pub bytes: u64,
}

pub(super) struct Table {
    pub schema: Schema,
    columns: Vec<(DType, Option<Fill>)>,
    pub shards: Vec<Shard>,
    pub blocks: Vec<Block>,
    pub layout: Blocks,
    pub window_bytes: u64,
}

/// A file that is broken at opening is no bad sample, which a pipeline could skip.
fn at_opening(path: &Path, error: Error) -> Error {
    let error = if error.kind() == ErrorKind::Sample { Error::pipeline(error) } else { error };
    error.at_record(path.display())
}

/// The columns that `names` asks for, or all.
fn choose(all: Vec<Leaf>, names: Option<&[String]>) -> Result<Vec<Leaf>> {
    let shown = || all.iter().filter(|leaf| leaf.role != Role::FilePath);
    let Some(names) = names else { return Ok(shown().cloned().collect()) };
    let (mut columns, mut structs) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    all.iter().for_each(|leaf| columns.entry(&leaf.name).or_default().push(leaf));
    for leaf in shown() {
        (1..leaf.path.len())
            .for_each(|depth| structs.entry(leaf.path[..depth].join(".")).or_default().push(leaf));
    }
    let mut chosen = Vec::new();
    for name in names {
        let leaves = columns.get(name).or_else(|| structs.get(name)).ok_or_else(|| {
            let known: Vec<_> = shown().map(|leaf| leaf.name.as_str()).collect();
            let hint = suggestion(name, known.iter().copied());
            Error::pipeline(format_args!("there is no column '{name}' among {known:?}{hint}"))
        })?;
        chosen.extend(leaves.iter().copied().cloned());
    }
    Ok(chosen)
}

impl Shard {
    fn open<F: Format>(input: Input, columns: Option<&[String]>) -> Result<Self> {
        input.guard(|| {
            let format = F::open(&input)?;
            let leaves = choose(leaves(format.fields()), columns)?;
            let mut names: Vec<_> = format.fields().iter().map(|field| field.name()).collect();
            names.sort_unstable();
            for Leaf { path, .. } in &leaves {
                let first = names.partition_point(|name| **name < path[0]);
                if names.get(first + 1) == Some(&&path[0]) {
                    return Err(Error::pipeline(format_args!("two columns are named '{}'", path[0])));
                }
            }
            if let Some(Leaf { name, values, .. }) = leaves.iter().find(|leaf| leaf.spec().is_none()) {
                return Err(Error::pipeline(format_args!(
                    "no tensor can hold column '{name}', of type {values}; leave it out of columns_list"
                )));
            }
            let groups = format.groups(&input, &leaves)?;
            let claimed: u128 = groups.iter().map(|group| u128::from(group.bytes)).sum();
            if claimed > u128::from(input.size) * u128::from(MOST_DECODED_PER_BYTE) {
                return Err(corrupt(format_args!(
                    "it has {} bytes, but claims to hold {claimed}",
                    input.size
                )));
            }
            Ok(Self { file: input.file.clone(), format: Box::new(format), leaves, groups, first_row: 0 })
        })
    }

    /// Puts its columns into the order of the first file's, and widens `specs` to cover them.
    fn align(&mut self, first: &Self, specs: &mut [Spec]) -> Result<()> {
        let other = first.file.path.display();
        let mut own: BTreeMap<_, _> = self.leaves.drain(..).map(|leaf| (leaf.name.clone(), leaf)).collect();
        let advice = "name the columns that all files share in columns_list";
        for (model, spec) in first.leaves.iter().zip(specs) {
            let name = &model.name;
            let leaf = own.remove(name).ok_or_else(|| {
                Error::pipeline(format_args!("it lacks column '{name}' of {other}; {advice}"))
            })?;
            *spec = spec.or(&leaf.spec().unwrap_or_default());
            if spec.dtype.is_none()
                || spec.shape.is_none()
                || (leaf.unit(), leaf.is_blob()) != (model.unit(), model.is_blob())
            {
                let [here, there] = [&leaf, model]
                    .map(|leaf| format!("{} ({})", leaf.spec().unwrap_or_default(), leaf.values));
                return Err(Error::pipeline(format_args!(
                    "column '{name}' is {here}, but {there} in {other}"
                )));
            }
            self.leaves.push(leaf);
        }
        match own.keys().next() {
            Some(name) => {
                Err(Error::pipeline(format_args!("it has column '{name}', which {other} lacks; {advice}")))
            }
            None => Ok(()),
        }
    }
}

impl Table {
    pub fn open<F: Format>(request: &Request) -> Result<Self> {
        let Request { paths, columns, fill_values, window_bytes } = request;
        require!(*window_bytes > 0, "window_bytes must be at least 1");
        require!(columns.is_none_or(|names| !names.is_empty()), "columns_list must not be empty");
        let mut shards = storage::for_each_file(paths.len(), |nth| {
            Shard::open::<F>(Input::open(&paths[nth])?, *columns)
                .map_err(|error| at_opening(&paths[nth], error))
        })?;

        let (first, others) =
            shards.split_first_mut().ok_or_else(|| Error::value("the list of files is empty"))?;
        let mut specs: Vec<_> = first.leaves.iter().filter_map(Leaf::spec).collect();
        for shard in others {
            shard.align(first, &mut specs).map_err(|error| at_opening(&shard.file.path, error))?;
        }
        let dtypes: Vec<_> = specs.iter().filter_map(|spec| spec.dtype).collect();
        let schema = Schema::new(first.leaves.iter().map(|leaf| &leaf.name).zip(specs))
            .map_err(|error| at_opening(&first.file.path, error))?;
        let mut columns: Vec<_> = dtypes.into_iter().map(|dtype| (dtype, None)).collect();
        for (name, value) in fill_values {
            let position = schema
                .position(name)
                .map_err(|error| Error::value(format_args!("in fill_values, {error}")))?;
            columns[position].1 = Some(Fill::new(&first.leaves[position], columns[position].0, value)?);
        }

        let (blocks, ends) = cut(&mut shards, *window_bytes)?;
        if blocks.is_empty() || columns.is_empty() {
            let others = if shards.len() > 1 { ", nor have the other files" } else { "" };
            return Err(Error::pipeline(format_args!(
                "{} has no rows{others}",
                shards[0].file.path.display()
            )));
        }
        let layout = Blocks { ends: ends.into(), window: window(&blocks, *window_bytes) };
        Ok(Self { schema, columns, shards, blocks, layout, window_bytes: *window_bytes })
    }

    pub fn block_of(&self, row: u64) -> usize {
        self.layout.ends.partition_point(|&end| end <= row)
    }

    /// A block's rows within the table.
    pub fn rows_of(&self, block: usize) -> Range<u64> {
        let end = self.layout.ends[block];
        end - self.blocks[block].rows.len() as u64..end
    }

    /// Whether a block is best decoded by the decoder that the one before it has paused.
    pub fn continues(&self, block: usize) -> bool {
        self.blocks
            .get(block)
            .is_some_and(|block| block.rows.start > 0 && self.shards[block.shard].format.pauses())
    }

    /// Into how many parts of its columns a block is cut, which workers decode side by side. The blocks of one
    /// group must follow each other, so only this lets several workers share a large group.
    pub fn parts(&self, block: usize, columns: usize) -> usize {
        if self.continues(block) || self.continues(block + 1) { columns.clamp(1, MOST_PARTS) } else { 1 }
    }

    /// The cells of these columns in a block.
    pub fn decode(&self, block: usize, columns: &[usize], paused: &mut Option<Paused>) -> Result<Vec<Cells>> {
        let block = &self.blocks[block];
        let shard = &self.shards[block.shard];
        let leaves: Vec<_> = columns.iter().map(|&column| &shard.leaves[column]).collect();
        let batch = shard.format.decode(shard, block, &leaves, paused)?;
        if batch.num_rows() != block.rows.len() {
            return Err(corrupt(format_args!(
                "{} rows are there in place of {}",
                batch.num_rows(),
                block.rows.len()
            )));
        }
        let mut members = Members::of(&batch);
        let cells = |(&column, leaf): (&usize, &Leaf)| {
            let (dtype, fill) = &self.columns[column];
            Cells::new(&mut members, leaf, *dtype, fill.as_ref())
        };
        columns.iter().zip(leaves).map(cells).collect()
    }
}

/// Cuts each group into equal blocks, of which a window holds enough. Also gives the row after each block.
fn cut(shards: &mut [Shard], window_bytes: u64) -> Result<(Vec<Block>, Vec<u64>)> {
    let block_bytes = window_bytes.div_ceil(BLOCKS_IN_A_WINDOW);
    let (mut blocks, mut ends, mut first_row) = (Vec::new(), Vec::new(), 0u64);
    for (number, shard) in shards.iter_mut().enumerate() {
        shard.first_row = first_row;
        for (group, Group { rows, bytes, divisible }) in
            std::mem::take(&mut shard.groups).into_iter().enumerate()
        {
            let next_row = first_row.checked_add(rows).filter(|&row| isize::try_from(row).is_ok());
            let next_row =
                next_row.ok_or_else(|| at_opening(&shard.file.path, corrupt("it claims too many rows")))?;
            let count =
                if divisible { bytes.div_ceil(block_bytes).clamp(1, MOST_BLOCKS_IN_A_GROUP) } else { 1 };
            let len = rows.div_ceil(count).max(1);
            for start in (0..rows).step_by(len as usize) {
                let end = rows.min(start + len);
                let bytes = (u128::from(bytes) * u128::from(end - start) / u128::from(rows)) as u64;
                if bytes > window_bytes {
                    check_unpacked("a block of rows", shard.file.size(), bytes)
                        .map_err(|error| at_opening(&shard.file.path, error))?;
                }
                blocks.push(Block { shard: number, group, rows: start as usize..end as usize, bytes });
                ends.push(first_row + end);
            }
            first_row = next_row;
        }
    }
    Ok((blocks, ends))
}

/// How many blocks fit into `bytes`, whichever they are.
fn window(blocks: &[Block], bytes: u64) -> usize {
    /// What the cache needs for a block besides its values.
    const OVERHEAD: u64 = 1 << 10;
    let mut sizes: Vec<_> = blocks.iter().map(|block| block.bytes.max(OVERHEAD)).collect();
    sizes.sort_unstable();
    let left = sizes.iter().rev().scan(bytes, |left, &size| left.checked_sub(size).map(|rest| *left = rest));
    left.count().max(1)
}
