//! The examples of `CONTRIBUTING.md`. Only the tests' catalog has them.

mod clip;
mod samples;

use super::{Entry, source, transform};

pub(super) const ENTRIES: &[Entry] =
    &[transform::<clip::Clip>("transforms"), source::<samples::SamplesOptions>()];

#[test]
fn the_page_shows_them_whole() {
    let page = std::fs::read_to_string("CONTRIBUTING.md").unwrap();
    for file in [include_str!("clip.rs"), include_str!("samples.rs")] {
        assert!(page.contains(&format!("```rust\n{file}```")), "CONTRIBUTING.md should have:\n{file}");
    }
}
