//! Reading the headers of CSV files, and telling a header from a title, a row or a wrong delimiter.

use std::collections::{HashMap, HashSet};

use super::DELIMITERS;
use super::split::Fields;
use crate::error::{Error, Result};
use crate::sources::records::faults::{excerpt, fatal, no_rows};
use crate::sources::records::lines::{Dialect, Texts, first_line};
use crate::sources::records::stream;
use crate::storage;

const TITLE_HINT: &str = "if there is a title above the header, pass over it with skip_lines";

/// pandas writes its index under an empty name, and reads it back under this one.
pub(super) const UNNAMED: &str = "Unnamed: 0";

/// How much below a header is looked at to judge it.
const SAMPLE_BYTES: usize = 8 << 10;

type Row = Vec<String>;

/// How one file arranges the columns.
#[derive(Clone, Default)]
pub(super) struct Layout {
    /// Where it has each of the first file's fields, if its header is in another order.
    order: Option<Vec<usize>>,
    /// How many empty fields may follow the last column, as they do in its header.
    pub spare_fields: usize,
}

impl Layout {
    /// Where this file has a field of the first.
    #[inline]
    pub fn position(&self, field: usize) -> usize {
        self.order.as_ref().map_or(field, |order| order[field])
    }
}

/// Whether the first header has a space after each delimiter.
pub(super) fn first_is_spaced(texts: &Texts, delimiter: u8) -> Result<bool> {
    let mut spaced = false;
    stream::survey(texts.files().iter(), &texts.sequences(true), |header, file| {
        spaced = texts.encodings.decode(header.record(), file).is_ok_and(|text| is_spaced(&text, delimiter));
        Ok(false)
    })?;
    Ok(spaced)
}

fn is_spaced(header: &str, delimiter: u8) -> bool {
    let outside_quotes: String =
        first_line(header).split('"').step_by(2).flat_map(|part| [part, "\""]).collect();
    let mut later =
        outside_quotes.trim_end_matches([delimiter as char, '"']).split(delimiter as char).skip(1).peekable();
    later.peek().is_some() && later.all(|field| field.starts_with(' '))
}

/// The names in the first header, and each file's layout.
pub(super) fn read_headers(texts: &Texts, dialect: Dialect) -> Result<(Row, Vec<Layout>)> {
    let (files, open) = (texts.files(), texts.sequences(true));
    let headers = storage::for_each_file(files.len(), |file| {
        let mut records = open(&files[file], file)?;
        if !records.advance()? {
            return Ok(None);
        }
        let place = records.place();
        let at_header = |error| fatal(error, &place);
        let header = texts.encodings.decode(records.record(), file).map_err(at_header)?;
        if !dialect.is_spaced && is_spaced(&header, dialect.delimiter) {
            return Err(at_header(Error::pipeline(
                "it has spaces after its delimiters, unlike the first file",
            )));
        }
        let mut names: Row =
            split(&header, dialect).map_err(at_header)?.iter().map(|name| name.trim().into()).collect();
        // A bad row says so when it is read.
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while bytes < SAMPLE_BYTES && records.advance()? {
            bytes += records.record().len();
            let row = texts.encodings.decode(records.record(), file).and_then(|text| split(&text, dialect));
            rows.extend(row.ok().filter(|row| filled_width(row) > 0));
        }
        // A title that a spreadsheet has padded with delimiters is told by the row below it.
        let width = filled_width(&names).max(rows.first().map_or(1, filled_width)).min(names.len());
        let spare_fields = names.drain(width..).len();
        check_delimiter(&names, &rows, dialect.delimiter as char)
            .and_then(|()| check_is_header(&names, &rows))
            .and_then(|()| check_names(&mut names))
            .map_err(at_header)?;
        Ok(Some((names, spare_fields, place)))
    })?;
    let (first, ..) = headers.iter().flatten().next().ok_or_else(|| no_rows(files.iter()))?;
    let layouts = headers.iter().map(|header| {
        let Some((names, spare_fields, place)) = header else { return Ok(Layout::default()) };
        let order = order_of(first, names).map_err(|error| error.at_record(place))?;
        Ok(Layout { order, spare_fields: *spare_fields })
    });
    Ok((first.clone(), layouts.collect::<Result<_>>()?))
}

fn split(record: &str, dialect: Dialect) -> Result<Row> {
    let mut fields = Fields::default();
    fields.split(record, 0, dialect)?;
    Ok((0..fields.spans.len()).map(|nth| fields.get(record, nth).to_owned()).collect())
}

/// How many fields there are up to the last with content.
fn filled_width(row: &Row) -> usize {
    row.iter().rposition(|field| !field.trim().is_empty()).map_or(0, |last| last + 1)
}

fn is_number(field: &str) -> bool {
    field.parse().is_ok_and(f64::is_finite)
}

/// Whether a row with just these values must be a header. One word, or numbers alone, may be data.
pub(super) fn is_unlike_a_row(names: &[String]) -> bool {
    names.len() > 1 && !names.iter().all(|name| is_number(name))
}

fn check_delimiter(names: &Row, rows: &[Row], delimiter: char) -> Result<()> {
    let separates = |&other: &char| {
        let count = |row: &Row| row.iter().map(|field| field.matches(other).count()).sum::<usize>();
        let in_header = count(names);
        // Commas split a file of another kind too, if it has them in its names and numbers.
        let is_regular =
            || delimiter == ',' && !rows.is_empty() && rows.iter().all(|row| count(row) == in_header);
        other != delimiter && in_header > 0 && (names.len() == 1 || (other != '|' && is_regular()))
    };
    DELIMITERS.into_iter().find(separates).map_or(Ok(()), |other| {
        Err(Error::pipeline(format_args!(
            "the header is {:?}; if {other:?} separates the fields, give it as field_delim; {TITLE_HINT}",
            excerpt(&names.join(&delimiter.to_string()))
        )))
    })
}

fn check_is_header(names: &Row, rows: &[Row]) -> Result<()> {
    let is_wider = |row: &Row| filled_width(row) > names.len();
    if 2 * rows.iter().filter(|row| is_wider(row)).count() > rows.len()
        || (names.len() == 1 && rows.first().is_some_and(is_wider))
    {
        return Err(Error::pipeline(format_args!(
            "the header starts with {:?} and has fewer fields than the rows below it; {TITLE_HINT}",
            excerpt(&names[0])
        )));
    }
    // pandas numbers the columns that have no names, and later columns may be years.
    let numbers: Vec<_> = names.iter().enumerate().filter(|(_, name)| is_number(name)).collect();
    let is_numbered = numbers.iter().enumerate().all(|(nth, (_, name))| **name == nth.to_string())
        && (numbers.len() > 1 || names.iter().all(|name| name.is_empty() || name == "0"));
    let is_value = |&&(field, name): &&(usize, &String)| {
        field == 0 || rows.iter().any(|row| row.get(field).is_some_and(|cell| cell.trim() == name))
    };
    match numbers.iter().find(is_value).filter(|_| !is_numbered) {
        Some((_, name)) => Err(Error::pipeline(format_args!(
            "the first line looks like a row, with the number {name}; give column_names, \
             and also skip_lines=1 if it is a header"
        ))),
        None => Ok(()),
    }
}

fn check_names(names: &mut Row) -> Result<()> {
    if let Some(first) = names.first_mut().filter(|name| name.is_empty()) {
        UNNAMED.clone_into(first);
    }
    let mut seen = HashSet::new();
    match names.iter().position(|name| name.is_empty() || !seen.insert(name)) {
        Some(field) => Err(Error::pipeline(format_args!(
            "field {} of the header has no name of its own; {TITLE_HINT}, \
             or else replace the header by column_names and skip_lines",
            field + 1
        ))),
        None => Ok(()),
    }
}

fn order_of(expected: &[String], names: &[String]) -> Result<Option<Vec<usize>>> {
    if names == expected {
        return Ok(None);
    }
    let positions: HashMap<_, _> = names.iter().zip(0..).collect();
    let order: Vec<_> = expected.iter().filter_map(|name| positions.get(name).copied()).collect();
    if order.len() != names.len() || order.len() != expected.len() {
        return Err(Error::pipeline(format_args!(
            "the header is {names:?}, but the first file's is {expected:?}"
        )));
    }
    Ok(Some(order))
}
