//! From records to typed values.

use std::ops::Range;

use super::header::{Layout, UNNAMED};
use super::split::Fields;
use crate::contract::{ColumnOutputs, Outputs};
use crate::error::{Error, Result};
use crate::sources::records::faults::excerpt;
use crate::sources::records::indexed::{Decoder, pick};
use crate::sources::records::lines::{Dialect, Encodings, text_start};
use crate::tensor::{DType, Tensor};

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub dtype: DType,
    /// Its position in the first file.
    pub field: usize,
}

impl Column {
    #[inline]
    fn integer(&self, cell: &str) -> Result<i32> {
        // pandas and spreadsheets write 12.0 for 12. In 12.000 the point may part thousands.
        let with_point = |_| cell.trim_ascii().strip_suffix(".0")?.parse().ok();
        cell.trim_ascii().parse().map_or_else(with_point, Some).ok_or_else(|| self.unfit(cell))
    }

    #[inline]
    fn float(&self, cell: &str) -> Result<f32> {
        // A finite number that rounds to infinity is not the number that was written.
        let is_faithful =
            |value: &f32| !value.is_infinite() || !cell.bytes().any(|byte| byte.is_ascii_digit());
        cell.trim_ascii().parse().ok().filter(is_faithful).ok_or_else(|| self.unfit(cell))
    }

    #[cold]
    fn unfit(&self, cell: &str) -> Error {
        let Self { name, dtype, .. } = self;
        Error::sample(format_args!("column '{name}' is {dtype}, which {:?} is not", excerpt(cell)))
    }
}

#[derive(Clone)]
pub(super) struct Rows {
    pub encodings: Encodings,
    pub dialect: Dialect,
    /// The names of all fields, unless a row may well be the same.
    pub header: Option<Vec<String>>,
    /// The fields of each record.
    pub width: usize,
    pub columns: Vec<Column>,
    /// One for each file.
    pub layouts: Vec<Layout>,
}

impl Rows {
    /// Adds the fields of the record at `start`, which must be one for each column.
    #[inline]
    fn split(&self, text: &str, start: usize, file: usize, fields: &mut Fields) -> Result<()> {
        let (before, layout, mark) = (fields.spans.len(), &self.layouts[file], text_start(&text[start..])?);
        if mark > 0 && text[start + mark..].starts_with('"') {
            return Err(Error::sample("it starts with a byte order mark, as if files had been joined"));
        }
        fields.split(text, start + mark, self.dialect)?;
        let found = fields.spans.len() - before;
        if found != self.width {
            let mut spare = before + self.width..fields.spans.len();
            let is_margin = (self.width..=self.width + layout.spare_fields).contains(&found)
                && spare.all(|nth| fields.get(text, nth).trim_ascii().is_empty());
            if !is_margin {
                return Err(Error::sample(format_args!(
                    "it has {found} fields between {:?}, but there are {} columns",
                    self.dialect.delimiter as char, self.width
                )));
            }
            fields.spans.truncate(before + self.width);
        }
        let is_name = |(field, name): (usize, &String)| {
            let cell = fields.get(text, before + layout.position(field)).trim_ascii();
            cell == name || (cell.is_empty() && name == UNNAMED)
        };
        if self.header.as_ref().is_some_and(|names| names.iter().enumerate().all(is_name)) {
            return Err(Error::sample(
                "it is a header; pass over one at the top with skip_lines, and give joined files one by one",
            ));
        }
        Ok(())
    }

    /// Each column, with its position in the records of a file.
    fn columns_in(&self, file: usize) -> impl Iterator<Item = (&Column, usize)> {
        self.columns.iter().map(move |column| (column, self.layouts[file].position(column.field)))
    }
}

impl Decoder for Rows {
    type Scratch = Fields;

    fn decode(&self, bytes: &[u8], file: usize, fields: &mut Fields, outputs: &mut Outputs) -> Result<()> {
        let text = self.encodings.decode(bytes, file)?;
        fields.clear();
        self.split(&text, 0, file, fields)?;
        for (column, field) in self.columns_in(file) {
            let cell = fields.get(&text, field);
            outputs.push(match column.dtype {
                DType::I32 => Tensor::scalar(column.integer(cell)?),
                DType::F32 => Tensor::scalar(column.float(cell)?),
                _ => Tensor::from_texts(&[cell], &[])?,
            });
        }
        Ok(())
    }

    const DECODES_RUNS: bool = true;

    fn decode_run(
        &self,
        bytes: &[u8],
        records: &mut [Range<usize>],
        file: usize,
        fields: &mut Fields,
        outputs: &mut ColumnOutputs,
    ) -> Result<()> {
        let text = &*self.encodings.decode_run(bytes, records, file)?;
        fields.clear();
        records.iter().try_for_each(|record| self.split(text, record.start, file, fields))?;
        let shape = [records.len()];
        for (position, (column, field)) in self.columns_in(file).enumerate() {
            let cells = (0..records.len()).map(|row| fields.get(text, row * self.width + field));
            match column.dtype {
                DType::I32 => {
                    parse_all(cells, outputs.alloc(position, &shape)?, |cell| column.integer(cell))?
                }
                DType::F32 => parse_all(cells, outputs.alloc(position, &shape)?, |cell| column.float(cell))?,
                _ => outputs.push(position, Tensor::collect_texts(cells, &shape)?)?,
            }
        }
        Ok(())
    }

    fn select(&self, columns: &[usize]) -> Self {
        Self { columns: pick(&self.columns, columns), ..self.clone() }
    }
}

fn parse_all<'a, T>(
    cells: impl Iterator<Item = &'a str>,
    values: &mut [T],
    parse: impl Fn(&str) -> Result<T>,
) -> Result<()> {
    values.iter_mut().zip(cells).try_for_each(|(value, cell)| parse(cell).map(|parsed| *value = parsed))
}
