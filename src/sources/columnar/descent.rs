//! Finding a column's values below its structs, dictionaries and lists.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch};
use arrow_schema::{DataType, Fields};

use super::fields::Leaf;
use super::file::corrupt;
use crate::error::Result;
use crate::limits::{Limit, check_decompression};

/// Which elements of an array are meant, in order.
pub(super) enum Picks {
    Run(Range<usize>),
    /// `None` stands for a null.
    Each(Vec<Option<usize>>),
}

impl Picks {
    fn len(&self) -> usize {
        match self {
            Self::Run(run) => run.len(),
            Self::Each(picks) => picks.len(),
        }
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<usize> {
        match self {
            Self::Run(run) => Some(run.start + position),
            Self::Each(picks) => picks[position],
        }
    }

    fn iter(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.len()).map(|position| self.get(position))
    }

    fn with_nulls_of(self, array: &dyn Array) -> Self {
        match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => {
                Self::Each(self.iter().map(|pick| pick.filter(|&at| nulls.is_valid(at))).collect())
            }
            None => self,
        }
    }

    /// The items of the picked lists, each of which has `len`.
    pub fn times(&self, len: usize) -> Self {
        match self {
            Self::Run(run) => Self::Run(run.start * len..run.end * len),
            Self::Each(_) => Self::Each(
                self.iter().flat_map(|pick| (0..len).map(move |item| Some(pick? * len + item))).collect(),
            ),
        }
    }

    /// The elements of each picked tensor in the order of these axes, which are lengths and strides.
    pub fn permuted(self, axes: &[(usize, usize)]) -> Self {
        let len: usize = axes.iter().map(|(len, _)| len).product();
        if axes.is_empty() || self.len() == 0 {
            return self;
        }
        let order = axes.iter().fold(vec![0], |starts, &(len, stride)| {
            starts.into_iter().flat_map(|start| (0..len).map(move |nth| start + nth * stride)).collect()
        });
        let positions = (0..self.len()).step_by(len).flat_map(|first| order.iter().map(move |at| first + at));
        Self::Each(positions.map(|position| self.get(position)).collect())
    }

    /// Where each picked list starts among the items of all, and those items. A null is an empty list.
    fn lists(&self, stored: usize, items_of: impl Fn(usize) -> Range<usize>) -> Result<(Vec<usize>, Self)> {
        let lists = || self.iter().flatten().map(&items_of).filter(|items| !items.is_empty());
        let (mut offsets, mut end) = (Vec::with_capacity(self.len() + 1), 0);
        offsets.push(0);
        offsets.extend(self.iter().map(|pick| {
            end += pick.map_or(0, |list| items_of(list).len());
            end
        }));
        // Views and dictionaries may pick each of the `stored` items any number of times.
        if end > stored {
            let bytes = (end as u64).saturating_mul(size_of::<Option<usize>>() as u64);
            Limit::RecordBytes
                .check(bytes, format_args!("lists that share their items need {bytes} bytes"))?;
            check_decompression((stored + self.len()) as u64, bytes)?;
        }
        let start = lists().next().map_or(0, |items| items.start);
        let items = match lists().try_fold(start, |end, items| (items.start == end).then_some(items.end)) {
            Some(end) => Self::Run(start..end),
            None => Self::Each(lists().flatten().map(Some).collect()),
        };
        Ok((offsets, items))
    }
}

pub(super) enum Axis {
    Fixed(usize),
    Offsets(Vec<usize>),
}

/// The arrays of a record batch by name. Arrow's own search would take the square of a wide struct's fields.
pub(super) struct Members<'a> {
    batch: &'a RecordBatch,
    /// For each list of arrays, which is known by its address.
    by_name: HashMap<*const ArrayRef, HashMap<&'a String, &'a ArrayRef>>,
}

impl<'a> Members<'a> {
    pub fn of(batch: &'a RecordBatch) -> Self {
        Self { batch, by_name: HashMap::new() }
    }

    fn find(&mut self, fields: &'a Fields, arrays: &'a [ArrayRef], name: &String) -> Option<&'a ArrayRef> {
        let named = || fields.iter().map(|field| field.name()).zip(arrays).collect();
        self.by_name.entry(arrays.as_ptr()).or_insert_with(named).get(name).copied()
    }
}

/// The way down from a top-level array to its values.
pub(super) struct Descent<'a> {
    pub array: &'a ArrayRef,
    pub picks: Picks,
    pub axes: Vec<Axis>,
    pub null_rows: Vec<usize>,
}

impl<'a> Descent<'a> {
    fn note_nulls(&mut self) {
        let Picks::Each(picks) = &self.picks else { return };
        let up = |position: usize, axis: &Axis| match axis {
            Axis::Fixed(len) => position / len,
            Axis::Offsets(offsets) => offsets.partition_point(|&start| start <= position) - 1,
        };
        let nulls = picks.iter().enumerate().filter(|(_, pick)| pick.is_none());
        self.null_rows.extend(nulls.map(|(position, _)| self.axes.iter().rev().fold(position, up)));
    }

    fn enter(&mut self, items: &'a ArrayRef, items_of: impl Fn(usize) -> Range<usize>) -> Result<()> {
        self.note_nulls();
        let (offsets, picks) = self.picks.lists(items.len(), items_of)?;
        self.axes.push(Axis::Offsets(offsets));
        (self.array, self.picks) = (items, picks);
        Ok(())
    }

    fn enter_list<O: OffsetSizeTrait>(&mut self) -> Result<()> {
        let lists = self.array.as_list::<O>();
        let offsets = lists.value_offsets();
        self.enter(lists.values(), |list| offsets[list].as_usize()..offsets[list + 1].as_usize())
    }

    fn enter_view<O: OffsetSizeTrait>(&mut self) -> Result<()> {
        let lists = self.array.as_list_view::<O>();
        let (starts, sizes) = (lists.value_offsets(), lists.value_sizes());
        self.enter(lists.values(), |list| {
            starts[list].as_usize()..starts[list].as_usize() + sizes[list].as_usize()
        })
    }

    pub fn to_values(members: &mut Members<'a>, leaf: &Leaf) -> Result<Self> {
        let (batch, mut path) = (members.batch, leaf.path.iter());
        let lost = || corrupt(format_args!("column '{}' does not match the schema", leaf.name));
        let mut member =
            |fields, arrays| path.next().and_then(|name| members.find(fields, arrays, name)).ok_or_else(lost);
        let array = member(batch.schema_ref().fields(), batch.columns())?;
        let mut descent =
            Self { array, picks: Picks::Run(0..array.len()), axes: Vec::new(), null_rows: Vec::new() };
        loop {
            let array = descent.array;
            descent.picks = descent.picks.with_nulls_of(array);
            match array.data_type() {
                DataType::Struct(fields) => descent.array = member(fields, array.as_struct().columns())?,
                DataType::Dictionary(..) => {
                    let dictionary = array.as_any_dictionary();
                    // An empty dictionary has only nulls for keys.
                    let keys = if dictionary.values().is_empty() {
                        Vec::new()
                    } else {
                        dictionary.normalized_keys()
                    };
                    descent.picks =
                        Picks::Each(descent.picks.iter().map(|pick| keys.get(pick?).copied()).collect());
                    descent.array = dictionary.values();
                }
                DataType::List(_) => descent.enter_list::<i32>()?,
                DataType::LargeList(_) => descent.enter_list::<i64>()?,
                DataType::ListView(_) => descent.enter_view::<i32>()?,
                DataType::LargeListView(_) => descent.enter_view::<i64>()?,
                DataType::Map(..) => {
                    let (map, offsets) = (array.as_map(), array.as_map().value_offsets());
                    let items = member(map.entries().fields(), map.entries().columns())?;
                    descent.enter(items, |row| offsets[row] as usize..offsets[row + 1] as usize)?;
                }
                DataType::FixedSizeList(_, len) => {
                    descent.note_nulls();
                    descent.picks = descent.picks.times(*len as usize);
                    descent.axes.push(Axis::Fixed(*len as usize));
                    descent.array = array.as_fixed_size_list().values();
                }
                _ => {
                    descent.note_nulls();
                    return Ok(descent);
                }
            }
        }
    }
}
