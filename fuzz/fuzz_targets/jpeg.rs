//! Decodes arbitrary bytes as JPEG. Every SIMD level must agree, and a window must agree with the whole.

#![no_main]

// The decoder's own files, so that the rest of the crate need not be built with the sanitiser.
#[allow(dead_code)]
#[path = "../../src/kernels"]
mod kernels {
    pub mod geometry;
    pub mod jpeg;
    mod row_sink;
}
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../src/simd.rs"]
mod simd;

use std::cell::RefCell;

use kernels::geometry::{Rect, Size};
use kernels::jpeg::{Check, Jpeg, Scratch};
use simd::Simd;

const MAX_PIXELS: usize = 1 << 20;

thread_local! {
    /// Kept between inputs, as a worker keeps it between images.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// A window that changes with any byte of the file.
fn window(file: &[u8], size: Size) -> Rect {
    let hash = file.iter().fold(0_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23)
    });
    let part = |index: u32, limit: usize| usize::from((hash >> (16 * index)) as u16) % limit;
    let (top, left) = (part(0, size.height), part(1, size.width));
    Rect { top, left, height: 1 + part(2, size.height - top), width: 1 + part(3, size.width - left) }
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(jpeg) = Jpeg::open(file) else { return };
    let size = jpeg.size();
    if size.height * size.width > MAX_PIXELS {
        return;
    }
    let decode = |window: Rect, check: Check, simd: Simd| {
        let mut rgb = vec![0; window.height * window.width * 3];
        SCRATCH
            .with_borrow_mut(|scratch| jpeg.decode_into(window, check, simd, scratch, &mut rgb))
            .map(|()| rgb)
    };
    let window = window(file, size);
    let expected = decode(Rect::whole(size), Check::Window, Simd::detect()).map(|rgb| {
        let rows = rgb.chunks(3 * size.width).skip(window.top).take(window.height);
        rows.map(|row| &row[3 * window.left..3 * window.right()]).collect::<Vec<_>>().concat()
    });
    let lenient = decode(window, Check::Window, Simd::detect());
    assert!(expected.is_err() || lenient == expected, "{window:?} differs from the whole image");
    for simd in Simd::available() {
        assert!(
            decode(window, Check::WholeScan, simd) == expected,
            "{window:?} of the whole scan at {simd:?}"
        );
        if simd != Simd::detect() {
            assert!(decode(window, Check::Window, simd) == lenient, "{window:?} at {simd:?}");
        }
    }
});
