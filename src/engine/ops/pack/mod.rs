//! Packing documents into rows of one length.
//!
//! Documents are read into a window until it has enough tokens, and are then arranged in rows. A cursor holds
//! no tokens: it is the window's start, which may lie within a document, and the rows given since.

mod arrange;
mod window;

use std::sync::Arc;

use super::stream::pull;
use super::{Next, Op, Stream, StreamContext};
use crate::engine::order::Lap;
use crate::engine::plan::{PackMode, Packing};
use crate::engine::runtime::Cursor;
use crate::error::{ErrorKind, Result};
use arrange::Segment;
use window::Window;

pub(super) struct Packed {
    op: Arc<Op>,
    packing: Arc<Packing>,
    input: Box<dyn Stream>,
    window: Window,
    /// How many tokens of the window's first document lie before it, and the input's cursor before that document.
    start: Cursor,
    /// The same for the next window, once this one is arranged.
    next_start: Option<Cursor>,
    before_next_document: Cursor,
    rows: std::vec::IntoIter<Vec<Segment>>,
    has_ended: bool,
    /// The rows of this window so far, failed ones too, and how many were given before the pass was resumed.
    made: u64,
    replayed: u64,
}

impl Packed {
    pub fn open(
        op: &Arc<Op>,
        packing: &Arc<Packing>,
        lap: Lap,
        cursor: &Cursor,
        context: &StreamContext,
    ) -> Result<Self> {
        let (replayed, start) = cursor.as_counted()?;
        let (offset, before) = start.as_counted()?;
        Ok(Self {
            op: op.clone(),
            packing: packing.clone(),
            input: context.open(op.input(), lap, before)?,
            window: Window::new(packing.clone(), offset as usize),
            start: start.clone(),
            next_start: None,
            before_next_document: before.clone(),
            rows: Vec::new().into_iter(),
            has_ended: false,
            made: 0,
            replayed,
        })
    }

    /// Counts a row, and says whether it is still to be given.
    fn is_new_row(&mut self) -> bool {
        self.made += 1;
        self.made > self.replayed
    }

    fn arrange(&mut self, before_last_document: Cursor) {
        let (documents, length) = (self.window.documents(), self.packing.length);
        let mut rows = match self.packing.mode {
            PackMode::Split => arrange::end_to_end(documents, length),
            PackMode::BestFit => arrange::best_fit(documents, length),
        };
        let holds_back =
            self.packing.mode == PackMode::Split && (!self.has_ended || self.packing.drop_remainder);
        let is_short = |row: &mut Vec<Segment>| row.iter().map(|segment| segment.len).sum::<usize>() < length;
        // The last document filled the window, so what is left over is its end.
        let rest = rows.pop_if(|row| holds_back && is_short(row)).map(|row| row[0]);
        self.next_start = Some(match rest {
            Some(rest) => Cursor::counted(rest.offset as u64, before_last_document),
            None => Cursor::counted(0, self.input.cursor()),
        });
        self.window.keep(rest);
        self.rows = rows.into_iter();
    }
}

impl Stream for Packed {
    fn poll(&mut self) -> Result<Next> {
        loop {
            while let Some(segments) = self.rows.next() {
                if self.is_new_row() {
                    return self.window.row(&segments).map(Next::Row);
                }
            }
            if self.has_ended {
                return Ok(Next::End);
            }
            if let Some(start) = self.next_start.take() {
                (self.start, self.made, self.replayed) = (start, 0, 0);
                self.window.advance();
            }
            let Some(mut row) = pull!(self.input) else {
                self.has_ended = true;
                self.arrange(Cursor::Start);
                continue;
            };
            // Only a document that is split is ever returned to.
            let after =
                if self.packing.mode == PackMode::Split { self.input.cursor() } else { Cursor::Start };
            let before = std::mem::replace(&mut self.before_next_document, after);
            row.check_fault()?;
            if row.error.is_none()
                && let Err(error) = self.window.add(&row)
            {
                let error = error.in_operator("pack").at_record(self.op.locate(row.key));
                if error.kind() != ErrorKind::Sample {
                    return Err(error);
                }
                row.error = Some(error);
            }
            if row.error.is_some() && self.is_new_row() {
                return Ok(Next::Row(row));
            }
            if self.window.tokens() >= self.packing.window_tokens() {
                self.arrange(before);
            }
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor::counted(self.made.max(self.replayed), self.start.clone())
    }
}
