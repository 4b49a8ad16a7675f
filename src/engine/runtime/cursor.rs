//! Where a pass over an op is. A cursor is a small tree of counts that follows the tree of ops.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};

/// Each reader takes [`Cursor::Start`] as the zero of its own form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Cursor {
    #[default]
    Start,
    /// This many rows of an indexed op are done.
    Index(u64),
    /// A count of the op's own, and its input's cursor.
    Counted(u64, Arc<Cursor>),
    Several(Arc<[Cursor]>),
    /// This many rows of a stream source are done. The checkpoint was taken after the rows that it is paired with.
    Stream {
        rows: u64,
        checkpoint: Option<(u64, Arc<Value>)>,
    },
}

impl Cursor {
    pub fn counted(count: u64, input: Cursor) -> Self {
        if count == 0 && input == Self::Start { input } else { Self::Counted(count, Arc::new(input)) }
    }

    pub fn check(fits: bool) -> Result<()> {
        if fits { Ok(()) } else { Err(Self::misfit()) }
    }

    fn misfit() -> Error {
        Error::value("the state's cursor does not fit this pipeline")
    }

    pub fn as_index(&self) -> Result<u64> {
        match self {
            Self::Start => Ok(0),
            Self::Index(index) => Ok(*index),
            _ => Err(Self::misfit()),
        }
    }

    pub fn as_counted(&self) -> Result<(u64, &Cursor)> {
        match self {
            Self::Start => Ok((0, self)),
            Self::Counted(count, input) => Ok((*count, input)),
            _ => Err(Self::misfit()),
        }
    }

    /// One of `branches` inputs, and its cursor.
    pub fn as_branch(&self, branches: usize) -> Result<(usize, &Cursor)> {
        let (branch, input) = self.as_counted()?;
        Self::check(branch < branches as u64).map(|()| (branch as usize, input))
    }

    pub fn as_several(&self, count: usize) -> Result<std::vec::IntoIter<Cursor>> {
        match self {
            Self::Start => Ok(vec![Self::Start; count].into_iter()),
            Self::Several(cursors) if cursors.len() == count => Ok(Vec::from(&cursors[..]).into_iter()),
            _ => Err(Self::misfit()),
        }
    }

    #[expect(clippy::type_complexity)]
    pub fn as_stream(&self) -> Result<(u64, Option<(u64, Arc<Value>)>)> {
        match self {
            Self::Start => Ok((0, None)),
            Self::Stream { rows, checkpoint } if checkpoint.iter().all(|(before, _)| before <= rows) => {
                Ok((*rows, checkpoint.clone()))
            }
            _ => Err(Self::misfit()),
        }
    }
}
