//! Finding the column that a member of a record belongs to.

/// Distinct names with their positions. They are sorted by length first, so that most comparisons need not look at
/// their bytes.
#[derive(Clone)]
pub(super) struct NameIndex(Vec<(Box<[u8]>, usize)>);

impl NameIndex {
    pub fn new<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        let mut sorted: Vec<(Box<[u8]>, _)> = names.map(|name| name.as_bytes().into()).zip(0..).collect();
        sorted.sort_by(|(a, _), (b, _)| by_length(a).cmp(&by_length(b)));
        Self(sorted)
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        let found = self.0.binary_search_by(|(known, _)| by_length(known).cmp(&by_length(name)));
        found.ok().map(|nth| self.0[nth].1)
    }
}

#[inline]
fn by_length(name: &[u8]) -> (usize, &[u8]) {
    (name.len(), name)
}
