//! Each layer of the source imports only from those below it. The layers are the table in `docs/architecture.md`.

use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use walkdir::WalkDir;

/// The crate's top modules, line by line from the highest.
fn layers() -> Vec<Vec<String>> {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let modules = |cell: &str| {
        let paths = cell.split('`').filter_map(|path| path.strip_prefix("src/"));
        paths.map(|path| path.trim_end_matches(".rs").trim_end_matches('/').to_owned()).collect()
    };
    section.lines().filter_map(|line| line.split('|').nth(1)).map(modules).collect()
}

/// The names that code takes from the crate's root, when it lies `depth` modules below that. Links in its
/// documentation count too. A glob or an alias of the root gives `*` or `as`, which are in no layer.
fn imports(code: TokenStream, depth: usize, found: &mut Vec<String>) {
    let tokens = Vec::from_iter(code);
    let is =
        |token: &TokenTree, word: &str| !matches!(token, TokenTree::Group(_)) && token.to_string() == word;
    let mut rest = &tokens[..];
    while let [token, after @ ..] = rest {
        rest = match (token, after) {
            (_, [_, TokenTree::Group(body), after @ ..]) if is(token, "mod") => {
                imports(body.stream(), depth + 1, found);
                after
            }
            // A visibility imports nothing.
            (_, [TokenTree::Group(_), after @ ..]) if is(token, "pub") => after,
            (_, [_, TokenTree::Literal(doc), after @ ..]) if is(token, "doc") => {
                let links = doc.to_string().replace("[`crate::", "(crate::");
                let names = links.split("(crate::").skip(1);
                found.extend(names.map(|link| link.split([':', ')', '`']).next().unwrap().to_owned()));
                after
            }
            _ if is(token, "crate") || is(token, "super") => follow(rest, depth, found),
            (TokenTree::Group(group), _) => {
                imports(group.stream(), depth, found);
                after
            }
            _ => after,
        };
    }
}

/// Follows a path from a module at `depth`, as far as it may still lead through the root. Returns what is left.
fn follow<'a>(path: &'a [TokenTree], depth: usize, found: &mut Vec<String>) -> &'a [TokenTree] {
    let [first, rest @ ..] = path else { return path };
    match (first, first.to_string().as_str()) {
        (TokenTree::Group(group), _) => {
            let tokens = Vec::from_iter(group.stream());
            tokens.split(|token| token.to_string() == ",").for_each(|path| _ = follow(path, depth, found));
        }
        (_, ":" | "self") => return follow(rest, depth, found),
        (_, "crate") => return follow(rest, 0, found),
        (_, "super") => return follow(rest, depth - 1, found),
        (_, name) if depth == 0 => found.push(name.to_owned()),
        _ => {}
    }
    rest
}

/// The top module of a file in `src`, and what it takes from the root.
fn imports_of(file: &Path, code: &str) -> (String, Vec<String>) {
    let path = file.with_extension("");
    let modules: Vec<_> = path.iter().skip(1).filter(|&name| name != "mod").collect();
    let mut found = Vec::new();
    imports(code.parse().unwrap(), modules.len(), &mut found);
    (modules[0].to_str().unwrap().to_owned(), found)
}

#[test]
fn no_module_imports_from_its_own_layer_or_above() {
    let layers = layers();
    let layer = |module: &String| layers.iter().position(|layer| layer.contains(module));
    let (mut faults, mut crossings) = (Vec::new(), 0);
    for file in WalkDir::new("src").into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension() != Some("rs".as_ref())
            || ["src/lib.rs", "src/main.rs"].map(Path::new).contains(&&*file)
        {
            continue;
        }
        let code = std::fs::read_to_string(&file).unwrap();
        assert!(!code.contains("#[path"), "{} hides where a module lies", file.display());
        let (module, imports) = imports_of(&file, &code);
        assert!(layer(&module).is_some(), "{module} is in no layer");
        for import in imports.iter().filter(|&import| *import != module) {
            crossings += 1;
            if layer(import) <= layer(&module) {
                faults.push(format!("{} imports crate::{import}", file.display()));
            }
        }
    }
    assert!(faults.is_empty() && crossings > 100, "{faults:#?}");
}

#[test]
fn every_way_to_the_root_is_seen() {
    for (file, code, expected) in [
        ("src/a/b.rs", "use crate::x::Y; fn f() { g(crate::z::h()) }", "x z"),
        ("src/a/b.rs", "use {crate::{x::{P, Q}, y}, std::z};", "x y"),
        ("src/a/b.rs", "use super::own; use super::super::x; use super::{own, super::y};", "x y"),
        ("src/a/mod.rs", "use super::x; mod tests { use super::*; use super::super::y; }", "x y"),
        ("src/a.rs", "use super::*; use crate as root; use crate::Dataset;", "* as Dataset"),
        ("src/a/b.rs", "macro_rules! m { () => { $crate::x::f() } } pub(in super::super) struct S;", "x"),
        ("src/a.rs", "/// [`crate::x`] and [y](crate::y::Y)\npub(crate) fn f() {} // crate::z", "x y"),
    ] {
        assert_eq!(imports_of(Path::new(file), code).1.join(" "), expected, "{code}");
    }
}
