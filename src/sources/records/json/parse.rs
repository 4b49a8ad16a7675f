//! Parsing one line of JSON into a flat list of nodes.
//!
//! serde_json refuses the `NaN` and `Infinity` that Python writes, and turns large integers into floats.
//! Here a number stays text until its column's type is known, and only the strings that are used are unescaped.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::limits::{self, Limit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Null,
    Bool,
    Integer,
    Float,
    Text,
    List,
    Object,
}

/// A value. Its items follow it; those of an object are keys and values in turn.
#[derive(Clone)]
pub(super) struct Node {
    kind: Kind,
    span: Range<usize>,
    /// How many nodes it takes, with its items.
    size: usize,
}

/// A parsed value.
#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    text: &'a str,
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    /// Parses a text that is one value. `nodes` is scratch.
    pub fn parse(text: &'a str, nodes: &'a mut Vec<Node>) -> Result<Self> {
        nodes.clear();
        let mut parser = Parser { bytes: text.as_bytes(), at: 0, nodes, deepest: limits::max_nesting() };
        match parser.value(0) {
            Ok(()) if parser.peek().is_none() => Ok(Self { text, nodes }),
            Err(TOO_DEEP) => Err(Limit::Nesting.refusal(&"the JSON is nested too deeply")),
            outcome => {
                let column = text.char_indices().take_while(|(at, _)| *at < parser.at).count() + 1;
                let expected = outcome.err().unwrap_or("the end of the line");
                Err(Error::sample(format_args!(
                    "it is not one JSON value on one line: expected {expected} at character {column}"
                )))
            }
        }
    }

    pub fn kind(self) -> Kind {
        self.nodes[0].kind
    }

    /// The value as it was written.
    pub fn source(self) -> &'a str {
        &self.text[self.nodes[0].span.clone()]
    }

    /// What a [`Kind::Text`] says.
    pub fn unescaped(self) -> Result<Cow<'a, str>> {
        let source = self.source();
        if memchr::memchr(b'\\', source.as_bytes()).is_none() {
            return Ok(Cow::Borrowed(&source[1..source.len() - 1]));
        }
        let invalid = |error| Error::sample(format_args!("a string is not valid: {error} of the string"));
        serde_json::from_str(source).map(Cow::Owned).map_err(invalid)
    }

    /// The items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.nodes[1..];
        std::iter::from_fn(move || {
            let nodes = rest.split_off(..rest.first()?.size)?;
            Some(Self { nodes, ..self })
        })
    }

    /// The keys and values of an object. Other values have none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = self.items().take_while(move |_| self.kind() == Kind::Object);
        std::iter::from_fn(move || items.next().zip(items.next()))
    }

    /// The member of this name, or else the one that a path such as `meta.id` leads to.
    pub fn get(self, path: &str) -> Option<Self> {
        let member = |name: &str| {
            let named = self.members().filter(|(key, _)| key.unescaped().is_ok_and(|key| key == name));
            // As in Python, the last of two equal keys counts.
            named.last().map(|(_, value)| value)
        };
        member(path).or_else(|| path.split_once('.').and_then(|(first, rest)| member(first)?.get(rest)))
    }
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<Node>,
    deepest: u64,
}

/// An error says what was expected.
type Parsed<T = ()> = Result<T, &'static str>;

const TOO_DEEP: &str = "less nesting";

impl Parser<'_> {
    /// Passes over spaces.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.bytes.get(self.at) {
            self.at += 1;
        }
        self.bytes.get(self.at).copied()
    }

    fn take(&mut self, word: &[u8]) -> bool {
        let found = self.bytes[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn take_after_spaces(&mut self, byte: u8) -> bool {
        self.peek().is_some() && self.take(&[byte])
    }

    fn value(&mut self, depth: u64) -> Parsed {
        let first = self.peek().ok_or("a value")?;
        let (node, start) = (self.nodes.len(), self.at);
        self.nodes.push(Node { kind: Kind::Null, span: 0..0, size: 0 });
        let kind = match first {
            b'"' => self.string()?,
            b'[' | b'{' if depth == self.deepest => return Err(TOO_DEEP),
            b'[' => self.items(Kind::List, b']', depth + 1)?,
            b'{' => self.items(Kind::Object, b'}', depth + 1)?,
            b'0'..=b'9' => self.number()?,
            _ if self.take(b"null") => Kind::Null,
            _ if self.take(b"true") || self.take(b"false") => Kind::Bool,
            _ if self.take(b"NaN") || self.take(b"Infinity") || self.take(b"-Infinity") => Kind::Float,
            _ if self.take(b"-") => self.number()?,
            _ => return Err("a value"),
        };
        self.nodes[node] = Node { kind, span: start..self.at, size: self.nodes.len() - node };
        Ok(())
    }

    fn items(&mut self, kind: Kind, close: u8, depth: u64) -> Parsed<Kind> {
        self.at += 1;
        if self.take_after_spaces(close) {
            return Ok(kind);
        }
        loop {
            if kind == Kind::Object {
                self.peek().filter(|&byte| byte == b'"').ok_or("a key in double quotes")?;
                self.value(depth)?;
                self.take_after_spaces(b':').then_some(()).ok_or("a colon")?;
            }
            self.value(depth)?;
            if !self.take_after_spaces(b',') {
                return self.take_after_spaces(close).then_some(kind).ok_or("a comma or a closing bracket");
            }
        }
    }

    fn string(&mut self) -> Parsed<Kind> {
        let mut at = self.at + 1;
        loop {
            at += self
                .bytes
                .get(at..)
                .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                .ok_or("a closing quote for the string")?;
            if self.bytes[at] == b'"' {
                self.at = at + 1;
                return Ok(Kind::Text);
            }
            at += 2;
        }
    }

    fn number(&mut self) -> Parsed<Kind> {
        let mut kind = Kind::Integer;
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            kind = Kind::Float;
            self.digits()?;
        }
        if self.take(b"e") || self.take(b"E") {
            kind = Kind::Float;
            self.at += usize::from(matches!(self.bytes.get(self.at), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(kind)
    }

    fn digits(&mut self) -> Parsed {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count > 0 { Ok(()) } else { Err("a digit") }
    }
}
