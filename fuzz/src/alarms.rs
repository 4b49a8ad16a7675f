//! Ends the process on a panic or an oversized allocation, also where forebay would recover from it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::backtrace::Backtrace;
use std::process::abort;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const LARGEST_ALLOCATION: usize = 128 << 20;

/// libFuzzer's `-malloc_limit_mb` works only under a sanitiser.
struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

static REFUSES: AtomicBool = AtomicBool::new(false);

/// For inputs that may rightly ask for much memory. It is then refused, and only failing to cope is a finding.
pub fn refuse_large_allocations() {
    REFUSES.store(true, Relaxed);
}

fn if_allowed(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    if size <= LARGEST_ALLOCATION {
        return allocate();
    }
    if !REFUSES.load(Relaxed) {
        eprintln!("oversized allocation of {size} bytes\n{}", Backtrace::force_capture());
        abort();
    }
    std::ptr::null_mut()
}

// SAFETY: each call fails, or is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if_allowed(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if_allowed(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if_allowed(size, || unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

/// forebay turns the panics of other crates' decoders into bad samples. One that it lets through still shows: it
/// unwinds into the fuzzer, or becomes an internal error.
pub fn watch_panics() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        if panic.location().is_none_or(|place| !place.file().contains("/registry/")) {
            eprintln!("{}", Backtrace::force_capture());
            abort();
        }
    }));
}
