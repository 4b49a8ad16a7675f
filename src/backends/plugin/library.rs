//! Opening one plugin.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};
use xxhash_rust::xxh3::xxh3_128;

use super::abi;
use crate::backends::ffi::{loader_message, text};
use crate::contract::backend::{Claim, Refusal};
use crate::sync::lock;

/// A plugin that has passed the checks of loading. It stays loaded for the life of the process.
pub(super) struct Library {
    pub file: PathBuf,
    pub id: String,
    /// Of the file as it was loaded.
    pub digest: String,
    factory: unsafe extern "C" fn() -> *const abi::Backend,
    instance: OnceLock<Result<Instance, Refusal>>,
    _code: unix::Library,
}

/// What a plugin's factory gave.
pub(super) struct Instance {
    pub description: Option<String>,
    pub steps: Option<Steps>,
    pub claims: Vec<(glob::Pattern, Claim)>,
    pub functions: Vec<(String, abi::FunctionCall)>,
}

#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub supports: abi::Supports,
    pub compile: abi::Compile,
    pub apply: abi::Apply,
    pub release: Option<abi::Release>,
}

impl Library {
    /// The system gives the old code for a path that is loaded already, so that keeps its old digest too.
    pub fn open(file: PathBuf) -> Result<Arc<Self>, String> {
        static LOADED: Mutex<BTreeMap<PathBuf, Arc<Library>>> = Mutex::new(BTreeMap::new());
        let mut loaded = lock(&LOADED);
        if !loaded.contains_key(&file) {
            loaded.insert(file.clone(), Arc::new(Self::load(file.clone())?));
        }
        Ok(loaded[&file].clone())
    }

    fn load(file: PathBuf) -> Result<Self, String> {
        let content = std::fs::read(&file).map_err(|error| format!("it cannot be read: {error}"))?;
        if is_cut_short(&content) {
            return Err("the file is cut short".into());
        }
        // SAFETY: the user trusts the libraries in this folder. With lazy binding, a missing symbol would end the
        // process in the middle of a run.
        let code = unsafe { unix::Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL) }
            .map_err(|error| format!("it cannot be loaded: {}", loader_message(&error)))?;
        // SAFETY: these are the header's signatures, which no version changes.
        let (id, version, factory) = unsafe {
            (
                symbol::<unsafe extern "C" fn() -> *const c_char>(&code, "forebay_backend_id")?,
                symbol::<unsafe extern "C" fn(*mut u32, *mut u32)>(&code, "forebay_backend_version")?,
                symbol(&code, "forebay_backend_factory")?,
            )
        };
        let [mut major, mut minor] = [0; 2];
        // SAFETY: the id is null or a string, and the version is two numbers.
        let id =
            unsafe { text(id()).inspect(|_| version(&mut major, &mut minor)) }.ok_or("its id is null")?;
        if !is_compatible([major, minor], abi::VERSION) {
            let [own_major, own_minor] = abi::VERSION;
            return Err(format!(
                "it is for version {major}.{minor} of the interface, not {own_major}.{own_minor}"
            ));
        }
        let digest = format!("{:032x}", xxh3_128(&content));
        Ok(Self { file, id, digest, factory, instance: OnceLock::new(), _code: code })
    }

    pub fn instance(&self) -> Result<&Instance, Refusal> {
        // SAFETY: the version is compatible, so the factory gives null or a back end as the header describes it.
        let make =
            || unsafe { Instance::new((self.factory)().as_ref().ok_or("its factory gave no back end")?) };
        self.instance.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}

impl Instance {
    /// # Safety
    /// The pointers in `backend` are null, or as the header describes them.
    unsafe fn new(backend: &abi::Backend) -> Result<Self, Refusal> {
        let steps = match (backend.supports, backend.compile, backend.apply) {
            (Some(supports), Some(compile), Some(apply)) => {
                Some(Steps { supports, compile, apply, release: backend.release })
            }
            (None, None, None) => None,
            _ => return Err("it needs all of supports, compile and apply, or none".into()),
        };
        let claim = |&abi::Claim { cases, is_gap, max, mean }: &abi::Claim| {
            // SAFETY: the caller vouches for the pointer.
            let pattern = glob::Pattern::new(&unsafe { text(cases) }?).ok()?;
            Some((pattern, if is_gap != 0 { Claim::Gap } else { Claim::Within { max, mean } }))
        };
        // SAFETY: likewise.
        let function = |function: &abi::Function| unsafe { text(function.name) }.zip(function.call);
        // SAFETY: likewise.
        let (description, claims, functions) = unsafe {
            (
                text(backend.description),
                items(backend.claims, backend.claim_count),
                items(backend.functions, backend.function_count),
            )
        };
        Ok(Self {
            description,
            steps,
            claims: claims.iter().map(claim).collect::<Option<_>>().ok_or("a claim has no valid pattern")?,
            functions: functions.iter().map(function).collect::<Option<_>>().ok_or("a function is null")?,
        })
    }
}

/// # Safety
/// `F` is the type of the function, and the result does not outlive the library.
unsafe fn symbol<F: Copy>(code: &unix::Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type.
    unsafe { code.get::<F>(name) }.map(|symbol| *symbol).map_err(|_| format!("it has no C function {name}"))
}

/// # Safety
/// The pointer is null or leads to `count` items that live for `'a`.
unsafe fn items<'a, T>(pointer: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if pointer.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(pointer, count) } }
}

fn is_compatible([major, minor]: [u32; 2], [own_major, own_minor]: [u32; 2]) -> bool {
    major == own_major && minor <= own_minor
}

/// Whether a 64-bit ELF file ends before its section headers, which linkers put last. The loader would map the
/// missing part, and the process would die on touching it.
fn is_cut_short(file: &[u8]) -> bool {
    let Some(header) = file.get(..64).filter(|header| header.starts_with(b"\x7fELF\x02")) else {
        return false;
    };
    let start: u64 = bytemuck::pod_read_unaligned(&header[0x28..0x30]);
    let [size, count]: [u16; 2] = bytemuck::pod_read_unaligned(&header[0x3A..0x3E]);
    start.saturating_add(u64::from(size) * u64::from(count)) > file.len() as u64
}

#[cfg(test)]
mod tests {
    use super::is_compatible;

    #[test]
    fn a_plugin_needs_the_same_major_version_and_no_newer_minor_one() {
        assert!(is_compatible([2, 4], [2, 4]) && is_compatible([2, 1], [2, 4]));
        assert!(!is_compatible([2, 5], [2, 4]));
        assert!(!is_compatible([2, 0], [1, 0]) && !is_compatible([2, 0], [3, 0]));
    }
}
