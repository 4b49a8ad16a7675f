//! The classes that one field's values make.

use std::collections::HashMap;

use super::decode::Decoder;
use super::reading::{Buffers, Stretch};
use super::set::Set;
use crate::contract::{Classes, Workspace};
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor};

pub(super) struct ClassTable {
    /// Each class's name and label. An integer is its own label; other values are numbered in sorted order.
    classes: Vec<(String, i64)>,
    /// Each row's position in `classes`.
    rows: Vec<u32>,
}

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Class {
    Integer(i64),
    Other(String),
}

impl Class {
    fn of(value: &Tensor) -> Result<Self> {
        Ok(match value.dtype() {
            DType::Text => Self::Other(value.texts()?.collect()),
            DType::F64 => Self::Other(format!("{:?}", value.item::<f64>()?)),
            _ => Self::Integer(value.cast(DType::I64)?.item()?),
        })
    }
}

impl ClassTable {
    pub fn read(set: &Set, field: &str) -> Result<Self> {
        if set.layout.fields.get(field)?.is_blob() {
            return Err(Error::pipeline(format_args!(
                "a class is a scalar or a string, unlike field '{field}'"
            )));
        }
        let mut decoder = Decoder::new(&set.layout.fields, &[field])?;
        decoder.widen_floats();
        let (mut workspace, mut buffers, mut values) = (Workspace::default(), Buffers::default(), Vec::new());
        let (mut seen, mut rows) = (HashMap::new(), Vec::new());
        let mut read_stretch = |rows: &mut Vec<u32>| {
            let first = rows.len() as u64;
            let mut stretch = Stretch::new(set, &decoder, first)?;
            let more = (first + 1..).take_while(|&index| stretch.extend(index)).count() as u64;
            (first..=first + more).try_for_each(|index| {
                values.clear();
                stretch.read(
                    index,
                    &mut buffers,
                    &mut workspace.prepare(Default::default(), &mut values, None).0,
                )?;
                let next =
                    u32::try_from(seen.len()).map_err(|_| Error::pipeline("there are too many classes"))?;
                rows.push(*seen.entry(Class::of(&values[0])?).or_insert(next));
                Ok(())
            })
        };
        while (rows.len() as u64) < set.rows {
            read_stretch(&mut rows).map_err(|error: Error| error.at_record(set.locate(rows.len() as u64)))?;
        }
        let mut sorted: Vec<_> = seen.into_iter().collect();
        sorted.sort_unstable();
        let mut positions = vec![0; sorted.len()];
        (0..).zip(&sorted).for_each(|(position, (_, first_seen))| positions[*first_seen as usize] = position);
        rows.iter_mut().for_each(|class| *class = positions[*class as usize]);
        let classes = (0..).zip(sorted).map(|(position, (class, _))| match class {
            Class::Integer(value) => (value.to_string(), value),
            Class::Other(name) => (name, position),
        });
        Ok(Self { classes: classes.collect(), rows })
    }
}

impl Classes for ClassTable {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.classes.clone()
    }

    fn label(&self, index: u64) -> i64 {
        self.classes[self.rows[index as usize] as usize].1
    }
}
