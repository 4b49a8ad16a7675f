//! Vocabularies, vectors, SentencePiece models, Jieba's dictionaries, and patterns with their templates.
//!
//! The parts are a transform, a text for it, and the file `model`; or for a pattern, that and the second string.

#![no_main]

use forebay::Tensor;
use forebay::catalog::make_transform;
use forebay::contract::Workspace;
use forebay_fuzz::reading::outcome;
use forebay_fuzz::{input, scratch};

fn run(parts: &[&[u8]]) -> Option<()> {
    let [step, text, rest @ ..] = parts else { return None };
    let mut step = input::step(step, &[])?;
    let op = step.shift_remove("op")?;
    let op = op.as_str()?;
    let strings: &[&str] = match op {
        "RegexReplace" => &["pattern", "replace"],
        "RegexTokenizer" => &["delim_pattern", "keep_delim_pattern"],
        _ => &[],
    };
    for (&name, string) in strings.iter().zip(rest) {
        step.insert(name.into(), str::from_utf8(string).ok()?.into());
    }
    scratch::replace(&["model"], rest);
    let transform = outcome(make_transform(op, step.into()))?;
    let text = String::from_utf8_lossy(text);
    let words: Vec<_> = text.split(' ').collect();
    let mut workspace = Workspace::default();
    for input in [Tensor::from_texts(&[&text], &[]), Tensor::from_texts(&words, &[words.len()])] {
        outcome(workspace.apply(&*transform, &[input.unwrap()], 0));
    }
    Some(())
}

forebay_fuzz::target!(run);
