//! The folder that a target works in.

use std::fs;
use std::path::Path;

use serde_json::Value;

/// Makes a new folder the working one. It lies some levels deep, so that the name `..` is still scratch.
pub fn enter() {
    let root = std::env::temp_dir().join(format!("forebay-fuzz-{}", std::process::id()));
    _ = fs::remove_dir_all(&root);
    let folder = root.join("a/b/data");
    fs::create_dir_all(&folder).and_then(|()| std::env::set_current_dir(&folder)).unwrap();
    for variable in ["FOREBAY_CACHE_DIR", "FOREBAY_RUNTIME_DIR"] {
        // SAFETY: the only other thread is libFuzzer's, which does not read the environment.
        unsafe { std::env::set_var(variable, &root) };
    }
}

pub fn write(name: &str, bytes: &[u8]) {
    fs::write(name, bytes)
        .or_else(|_| {
            fs::create_dir_all(Path::new(name).parent().unwrap()).and_then(|()| fs::write(name, bytes))
        })
        .unwrap();
}

/// Writes up to three files, and returns the list of their names.
pub fn write_all(files: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Value {
    let written = |(name, bytes): (&'static str, _)| {
        write(name, AsRef::as_ref(&bytes));
        name
    };
    ["first", "second", "third"].into_iter().zip(files).map(written).collect()
}

/// Writes each part under its name, and removes the files for which there is no part.
pub fn replace(names: &[&str], parts: &[impl AsRef<[u8]>]) {
    for (nth, name) in names.iter().enumerate() {
        match parts.get(nth) {
            Some(part) => write(name, part.as_ref()),
            None => _ = fs::remove_file(name),
        }
    }
}

/// Copies the files that `python -m seeds` has made for pipelines to read.
pub fn copy_fixtures() {
    fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
        if from.is_file() {
            return fs::copy(from, to).map(drop);
        }
        fs::create_dir_all(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        })
    }
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"), Path::new("./"))
        .expect("make the seeds first");
}
