//! Finding the columns of JSON Lines and their types from the first rows.

use std::collections::HashMap;

use super::fields::{Form, object};
use super::parse::{Json, Kind};
use crate::error::Result;
use crate::sources::records::faults::fatal;
use crate::sources::records::lines::Texts;
use crate::sources::records::stream;
use crate::tensor::DType;

const MOST_ROWS: u64 = 1000;
const MOST_BYTES: usize = 16 << 20;

/// NumPy 1 has no arrays with more axes, of which a batch takes one.
const MOST_AXES: usize = 31;

/// What the values of one field have shown so far. Of two that contradict each other the first counts,
/// and the second is an error when its row is read.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    dtype: Option<DType>,
    /// Final once the type is known; empty lists give only a least depth.
    rank: usize,
    /// It has objects, or lists that are no arrays.
    irregular: bool,
}

impl Evidence {
    fn note(&mut self, value: Json) {
        let mut own = Self::default();
        own.look(value, 0);
        match (self.dtype, own.dtype) {
            (None, _) => {
                *self =
                    Self { rank: self.rank.max(own.rank), irregular: self.irregular || own.irregular, ..own }
            }
            (Some(known), Some(new)) if self.rank == own.rank => {
                self.dtype = widened(known, new).or(self.dtype);
                self.irregular |= own.irregular;
            }
            (Some(_), _) => {}
        }
    }

    fn look(&mut self, value: Json, depth: usize) {
        let dtype = match value.kind() {
            Kind::Null => return,
            Kind::List if depth < MOST_AXES => {
                self.rank = self.rank.max(depth + 1);
                let mut lengths = value.items().map(|item| item.items().count());
                self.irregular |= lengths.next().is_some_and(|first| lengths.any(|len| len != first));
                return value.items().for_each(|item| self.look(item, depth + 1));
            }
            Kind::List | Kind::Object => {
                self.irregular = true;
                return;
            }
            Kind::Bool => DType::Bool,
            Kind::Integer if value.source().parse::<u64>().is_ok_and(|value| value > i64::MAX as u64) => {
                DType::U64
            }
            Kind::Integer => DType::I64,
            Kind::Float => DType::F64,
            Kind::Text => DType::Text,
        };
        let common = widened(self.dtype.unwrap_or(dtype), dtype);
        self.irregular |= common.is_none() || depth != self.rank;
        self.dtype = common.or(self.dtype);
    }

    /// `chosen` is the user's type, if any.
    pub fn form(self, chosen: Option<DType>) -> Form {
        match chosen.or(self.dtype) {
            Some(dtype) if !self.irregular || (chosen.is_some() && dtype != DType::Text) => {
                Form::Array(dtype, self.rank)
            }
            // There were only empty lists. This type holds the most numbers, as in NumPy.
            None if !self.irregular && self.rank > 0 => Form::Array(DType::F64, self.rank),
            None if !self.irregular => Form::Array(DType::Text, 0),
            _ => Form::Source,
        }
    }

    /// Notes the fill value, if no row has shown a type.
    pub fn note_fill(&mut self, fill: Json) {
        if self.dtype.is_none() {
            self.note(fill);
        }
    }
}

/// The type for values of both.
fn widened(a: DType, b: DType) -> Option<DType> {
    let width = |dtype| [DType::I64, DType::U64, DType::F64].iter().position(|&number| number == dtype);
    if a == b { Some(a) } else { Some(if width(a)? > width(b)? { a } else { b }) }
}

/// The keys of the first rows in the order of their appearance, and then those of `paths` that lead deeper.
pub(super) fn survey(texts: &Texts, paths: &[String]) -> Result<Vec<(String, Evidence)>> {
    let (mut found, mut positions) = (Vec::<(String, Evidence)>::new(), HashMap::new());
    let mut note = |name: &str, value: Json| {
        let position = *positions.entry(name.to_owned()).or_insert(found.len());
        if position == found.len() {
            found.push((name.to_owned(), Evidence::default()));
        }
        found[position].1.note(value);
    };
    let (mut nodes, mut bytes_read) = (Vec::new(), 0);
    let (mut first_error, mut good_rows, mut bad_rows) = (None, 0, 0);
    stream::survey(texts.files().iter(), &texts.sequences(false), |lines, file| {
        bytes_read += lines.record().len();
        let outcome = texts.encodings.decode(lines.record(), file).and_then(|text| {
            let record = object(&text, &mut nodes)?;
            for (key, value) in record.members() {
                note(&key.unescaped()?, value);
            }
            for path in paths.iter().filter(|path| path.contains('.')) {
                record.get(path).into_iter().for_each(|value| note(path, value));
            }
            Ok(())
        });
        match outcome {
            Ok(()) => good_rows += 1,
            // A bad row fails when it is read, where it can be skipped.
            Err(error) => {
                bad_rows += 1;
                first_error.get_or_insert_with(|| fatal(error, lines.place()));
            }
        }
        Ok(good_rows + bad_rows < MOST_ROWS && bytes_read <= MOST_BYTES)
    })?;
    // A file with mostly bad rows is in another format, such as one JSON array over many lines.
    first_error.filter(|_| bad_rows > 2 * good_rows).map_or(Ok(found), Err)
}
