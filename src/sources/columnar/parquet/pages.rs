//! Starting in the middle of a row group.
//!
//! The header of a version 1 page of lists does not say how many rows it has, so the library decompresses every
//! page that it skips, and a shuffle would take time in the square of a row group's size. Here each page's rows
//! are counted once. Later readers pass over pages by their headers, and show the library one stand-in page for
//! all of those.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::super::file::Input;
use super::checked_pages::CheckedPages;
use super::levels::Levels;
use crate::sync::lock;

/// By row group and column.
pub(super) type PageIndexes = Mutex<HashMap<(usize, usize), Arc<Mutex<PageIndex>>>>;

/// The first data pages of one column of a row group.
#[derive(Default)]
pub(super) struct PageIndex {
    /// For each page, how many rows begin before it, and whether the last of those reaches into it.
    pages: Vec<(usize, bool)>,
    rows: usize,
}

impl PageIndex {
    /// Counts pages up to the one in which `row` begins, or to the first that cannot be counted.
    fn extend_to(&mut self, row: usize, mut pages: CheckedPages, max_level: i16) -> Result<()> {
        if self.rows > row {
            return Ok(());
        }
        let has_dictionary = pages.peek_next_page()?.is_some_and(|page| page.is_dict);
        (0..usize::from(has_dictionary) + self.pages.len()).try_for_each(|_| pages.skip_next_page())?;
        // The header of a version 2 page has the count, and the library uses it.
        while self.rows <= row && pages.peek_next_page()?.is_some_and(|page| page.num_rows.is_none()) {
            let counts = pages.get_next_page()?.and_then(|page| Levels::of(&page, max_level)?.count_rows());
            let Some((rows, starts_within_row)) = counts else { break };
            self.pages.push((self.rows, starts_within_row));
            self.rows += rows;
        }
        Ok(())
    }

    /// How many pages may be passed over on the way to `row`, and how many rows end in them.
    fn before(&self, row: usize) -> (usize, usize) {
        let page = self.pages.partition_point(|&(begun, _)| begun <= row).saturating_sub(1);
        let ended = self.pages.get(page).and_then(|&(begun, is_open)| begun.checked_sub(is_open.into()));
        ended.filter(|&rows| rows > 0).map_or((0, 0), |rows| (page, rows))
    }
}

/// One row group, for a reader that first skips to the row `start`.
pub(super) struct GroupPages<'a> {
    pub input: &'a Input,
    pub metadata: &'a ParquetMetaData,
    pub group: usize,
    pub start: usize,
    pub indexes: &'a PageIndexes,
}

impl RowGroups for GroupPages<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.group).num_rows() as usize
    }

    fn column_chunks(&self, column: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.metadata.row_group(self.group).column(column);
        let open = || CheckedPages::new(self.input, chunk, self.num_rows());
        let (mut pages, max_level) = (open()?, chunk.column_descr().max_rep_level());
        let (mut passed, mut rows) = (0, 0);
        if self.start > 0 && max_level > 0 {
            let index = lock(self.indexes).entry((self.group, column)).or_default().clone();
            let mut index = lock(&index);
            index.extend_to(self.start, open()?, max_level)?;
            (passed, rows) = index.before(self.start);
        }
        if passed == 0 {
            return Ok(Box::new(Single(Some(Box::new(pages)))));
        }
        let has_dictionary = pages.peek_next_page()?.is_some_and(|page| page.is_dict);
        let dictionary = if has_dictionary { pages.get_next_page()? } else { None };
        (0..passed).try_for_each(|_| pages.skip_next_page())?;
        Ok(Box::new(Single(Some(Box::new(Shortened { dictionary, stand_in: Some(rows), pages })))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata.row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct Single(Option<Box<dyn PageReader>>);

impl Iterator for Single {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for Single {}

/// A column's dictionary, then a page of so many rows that can only be skipped, then the rest of its pages.
struct Shortened {
    dictionary: Option<Page>,
    stand_in: Option<usize>,
    pages: CheckedPages,
}

impl Iterator for Shortened {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Shortened {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match (self.dictionary.take(), self.stand_in) {
            (Some(dictionary), _) => Ok(Some(dictionary)),
            (None, Some(_)) => Err(ParquetError::General("a page that was passed over is needed".into())),
            (None, None) => self.pages.get_next_page(),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        match (&self.dictionary, self.stand_in) {
            (Some(_), _) => Ok(Some(PageMetadata { num_rows: None, num_levels: None, is_dict: true })),
            (None, Some(rows)) => {
                Ok(Some(PageMetadata { num_rows: Some(rows), num_levels: None, is_dict: false }))
            }
            (None, None) => self.pages.peek_next_page(),
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        if self.dictionary.take().is_some() || self.stand_in.take().is_some() {
            Ok(())
        } else {
            self.pages.skip_next_page()
        }
    }
}
