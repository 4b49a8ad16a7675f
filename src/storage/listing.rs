//! Listing folders in an order that is the same on every machine, without what systems leave lying in them.

use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, FileType};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Survey, is_url, remote};
use crate::error::{Error, ErrorKind, Result};

/// Entries that file managers, archivers and file systems add and hide, though no dot starts their names.
const SYSTEM_ENTRIES: [&str; 9] = [
    "__MACOSX",
    "Icon\r",
    "Thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "lost+found",
    "@eaDir",
    "$RECYCLE.BIN",
    "System Volume Information",
];

/// Streams that Windows attaches to a file. A copy into WSL makes each a file of its own.
const STREAM_ENDINGS: [&str; 2] = [":Zone.Identifier", ":encryptable"];

fn is_hidden(name: &OsStr) -> bool {
    name.as_bytes().starts_with(b".")
        || SYSTEM_ENTRIES.iter().any(|entry| name.eq_ignore_ascii_case(entry))
        || STREAM_ENDINGS.iter().any(|ending| name.as_bytes().ends_with(ending.as_bytes()))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Folder,
    Other,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match () {
            () if kind.is_file() => Self::File,
            () if kind.is_dir() => Self::Folder,
            () => Self::Other,
        }
    }
}

type Entries<'a> = Box<dyn Iterator<Item = Result<(OsString, Kind)>> + 'a>;

fn objects_in(folder: &Path) -> Result<impl Iterator<Item = (OsString, Kind)> + use<>> {
    let listed = remote::list(folder).map_err(|error| Error::io(folder, error))?;
    Ok(listed.into_iter().map(|(name, version)| (name, version.map_or(Kind::Folder, |_| Kind::File))))
}

/// Each visible entry of a folder with its type, which for a link is that of its target.
fn entries(folder: &Path) -> Result<Entries<'_>> {
    if is_url(folder) {
        return Ok(Box::new(objects_in(folder)?.filter(|(name, _)| !is_hidden(name)).map(Ok)));
    }
    let entries = std::fs::read_dir(folder).map_err(|error| Error::io(folder, error))?;
    Ok(Box::new(entries.filter_map(move |entry| {
        let typed = |entry: DirEntry| {
            let name = entry.file_name();
            let kind = (!is_hidden(&name)).then(|| match entry.file_type() {
                Ok(kind) if kind.is_symlink() => entry.path().metadata().map(|target| target.file_type()),
                kind => kind,
            });
            Some(kind?.map(|kind| (name, kind.into())).map_err(|error| Error::io(&entry.path(), error)))
        };
        entry.map_or_else(|error| Some(Err(Error::io(folder, error))), typed)
    })))
}

/// Gives `found` the relative name of each file at any depth. `above` has the folders that lead here.
fn walk(
    folder: &Path,
    prefix: &[u8],
    above: &mut Vec<Option<(u64, u64)>>,
    found: &mut impl FnMut(&[u8], &[u8]),
) -> Result<()> {
    let identity = (!is_url(folder)).then(|| folder.metadata().map(|own| (own.dev(), own.ino())));
    let identity = identity.transpose().map_err(|error| Error::io(folder, error))?;
    if identity.is_some() && above.contains(&identity) {
        return Err(Error::new(
            ErrorKind::Io,
            format_args!("{} leads back to a folder above it", folder.display()),
        ));
    }
    above.push(identity);
    for entry in entries(folder)? {
        match entry? {
            (name, Kind::File) => found(prefix, name.as_bytes()),
            (name, Kind::Folder) => {
                walk(&folder.join(&name), &[prefix, name.as_bytes(), b"/"].concat(), above, found)?
            }
            _ => {}
        }
    }
    above.pop();
    Ok(())
}

/// The visible folders in `folder`, sorted by their bytes.
pub(crate) fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let folders =
        entries(folder)?.filter(|entry| entry.as_ref().map_or(true, |(_, kind)| *kind == Kind::Folder));
    let mut folders =
        folders.map(|entry| entry.map(|(name, _)| folder.join(name))).collect::<Result<Vec<_>>>()?;
    folders.sort_unstable();
    Ok(folders)
}

/// All in a folder that is no folder itself, in any order.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<OsString>> {
    if is_url(folder) {
        return Ok(objects_in(folder)?
            .filter(|(_, kind)| *kind == Kind::File)
            .map(|(name, _)| name)
            .collect());
    }
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(|error| Error::io(folder, error))? {
        let entry = entry.map_err(|error| Error::io(folder, error))?;
        if entry.file_type().is_ok_and(|kind| kind.is_file()) || !entry.path().is_dir() {
            files.push(entry.file_name());
        }
    }
    Ok(files)
}

/// The objects that a pattern matches, sorted. Only folders that can lead to one are listed.
pub(super) fn matching_objects(pattern: &Path, options: glob::MatchOptions) -> Result<Vec<PathBuf>> {
    let is_plain = |path: &&Path| !path.as_os_str().as_bytes().iter().any(|byte| b"*?[".contains(byte));
    let Some(root) = pattern.ancestors().find(is_plain).filter(|root| *root != pattern && is_url(root))
    else {
        return Ok(Vec::new());
    };
    let parts =
        pattern.iter().skip(root.iter().count()).map(|part| glob::Pattern::new(&part.to_string_lossy()));
    let Ok(parts) = parts.collect::<Result<Vec<_>, _>>() else { return Ok(Vec::new()) };
    let (mut found, mut pending) = (Vec::new(), vec![(root.to_owned(), &parts[..])]);
    while let Some((folder, [part, rest @ ..])) = pending.pop() {
        let is_any_depth = part.as_str() == "**";
        if is_any_depth && !rest.is_empty() {
            pending.push((folder.clone(), rest));
        }
        for (name, kind) in
            objects_in(&folder)?.filter(|(name, _)| part.matches_with(&name.to_string_lossy(), options))
        {
            match kind {
                Kind::Folder if is_any_depth => {
                    pending.push((folder.join(name), &parts[parts.len() - rest.len() - 1..]))
                }
                Kind::Folder if !rest.is_empty() => pending.push((folder.join(name), rest)),
                Kind::File if rest.is_empty() && !is_any_depth => found.push(folder.join(name)),
                _ => {}
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

/// The files below one folder, sorted by their bytes. The names lie end to end, as there may be millions.
pub(crate) struct FileList {
    folder: PathBuf,
    names: Box<[u8]>,
    ends: Box<[usize]>,
}

impl FileList {
    /// The visible files at any depth whose names `accept` takes.
    pub fn new(folder: PathBuf, accept: impl Fn(&[u8]) -> bool) -> Result<Self> {
        let (mut found, mut spans) = (Vec::new(), Vec::new());
        walk(&folder, &[], &mut Vec::new(), &mut |prefix, name| {
            if accept(name) {
                let start = found.len();
                found.extend_from_slice(prefix);
                found.extend_from_slice(name);
                spans.push(start..found.len());
            }
        })?;
        spans.sort_unstable_by_key(|span| &found[span.clone()]);
        let mut names = Vec::with_capacity(found.len());
        let ends = spans.into_iter().map(|span| {
            names.extend_from_slice(&found[span]);
            names.len()
        });
        Ok(Self { ends: ends.collect(), names: names.into(), folder })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    fn name(&self, index: usize) -> &[u8] {
        &self.names[index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    /// Makes `path` that of a file, in the memory that it has.
    pub fn write_path(&self, index: usize, path: &mut PathBuf) {
        path.clear();
        path.push(&self.folder);
        path.push(OsStr::from_bytes(self.name(index)));
    }

    /// A hash of the files' relative names and sizes. Call it within [`super::in_parallel`].
    pub fn digest(&self) -> Result<u64> {
        let survey = Survey::of(usize::MAX);
        let of_file = |path: &mut PathBuf, index: usize| {
            self.write_path(index, path);
            Ok(xxh3_64_with_seed(self.name(index), survey.size(path)?))
        };
        (0..self.len())
            .into_par_iter()
            .map_init(PathBuf::new, of_file)
            .try_reduce(|| 0, |a, b| Ok(a.wrapping_add(b)))
    }
}
