//! Limits on input, which keep one bad file from exhausting memory. They hold for the whole process.
//!
//! Each has a function that reads it and one that sets it. Until it is set, an environment variable of its name,
//! such as `FOREBAY_MAX_LINE_BYTES`, may replace its default.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

/// How deeply transforms may be nested in each other.
pub const MAX_TRANSFORM_DEPTH: usize = 24;

/// The highest [`max_nesting`]. Readers recurse, and this many levels fit on a thread's stack.
pub const HIGHEST_NESTING: u64 = 1000;

/// Up to this size, [`max_decompression_ratio`] does not apply: masks and padding may well be all zeros.
pub const FREELY_UNPACKED_BYTES: u64 = 256 << 20;

macro_rules! limits {
    ($($(#[$doc:meta])* $variant:ident, $get:ident, $set:ident = $default:expr;)*) => {
        /// One of the limits, for code that enforces or lists them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Limit {
            $($(#[$doc])* $variant,)*
        }

        impl Limit {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of the function that reads it.
            pub fn name(self) -> &'static str {
                [$(stringify!($get)),*][self as usize]
            }

            fn default(self) -> u64 {
                [$($default),*][self as usize]
            }
        }

        $(
            $(#[$doc])*
            #[inline]
            pub fn $get() -> u64 {
                Limit::$variant.get()
            }

            #[doc = concat!("Changes [`", stringify!($get), "`].")]
            pub fn $set(limit: u64) {
                Limit::$variant.set(limit);
            }
        )*
    };
}

limits! {
    /// The most pixels that a decoded or resized image may have. The default is above a 200-megapixel photograph.
    ImagePixels, max_image_pixels, set_max_image_pixels = 1 << 28;
    /// The most bytes of one file, record or block that is read whole. Its size is known before it is read.
    RecordBytes, max_record_bytes, set_max_record_bytes = 1 << 31;
    /// The most bytes of a line, or of other text whose size shows only at its end. The default is above the text8
    /// corpus, which is one line.
    LineBytes, max_line_bytes, set_max_line_bytes = 128 << 20;
    /// The most levels of lists and objects in a data file. It cannot be raised above [`HIGHEST_NESTING`].
    Nesting, max_nesting, set_max_nesting = 100;
    /// How many times its stored size a record or block may have, if it is above [`FREELY_UNPACKED_BYTES`].
    DecompressionRatio, max_decompression_ratio, set_max_decompression_ratio = 1000;
}

/// 0 until a limit is first read or set.
static VALUES: [AtomicU64; Limit::ALL.len()] = [const { AtomicU64::new(0) }; _];

impl Limit {
    /// Its present value.
    #[inline]
    pub fn get(self) -> u64 {
        match VALUES[self as usize].load(Ordering::Relaxed) {
            0 => self.initialise(),
            value => value,
        }
    }

    /// Changes it to the nearest value that it can have.
    pub fn set(self, value: u64) {
        VALUES[self as usize].store(value.clamp(1, self.highest()), Ordering::Relaxed);
    }

    /// The most that it can be raised to.
    pub fn highest(self) -> u64 {
        if self == Self::Nesting { HIGHEST_NESTING } else { u64::MAX }
    }

    /// Fails with [`Limit::refusal`] if an amount is past the limit.
    #[inline]
    pub fn check(self, amount: u64, problem: impl Display) -> Result<()> {
        if amount <= self.get() { Ok(()) } else { Err(self.refusal(&problem)) }
    }

    /// The bad sample for a problem such as "the file has 9 bytes". It names the limit, and says how to raise it.
    #[cold]
    pub fn refusal(self, problem: &dyn Display) -> Error {
        let (name, value, variable) = (self.name(), self.get(), self.variable());
        Error::sample(if value == self.highest() {
            format!("{problem}; {name} is {value}, the most that it can be")
        } else {
            format!("{problem}; raise {name}, now {value}, with set_{name} or {variable}")
        })
    }

    fn variable(self) -> String {
        format!("FOREBAY_{}", self.name().to_ascii_uppercase())
    }

    #[cold]
    fn initialise(self) -> u64 {
        let variable = self.variable();
        let given = count_in(&variable).map(|count| count.get() as u64);
        #[cfg(feature = "engine")]
        if given.is_none() && std::env::var_os(&variable).is_some_and(|text| !text.is_empty()) {
            log::warn!("{variable} is not a whole number above 0, so the default holds");
        }
        let value = given.unwrap_or(self.default()).min(self.highest());
        let raced = VALUES[self as usize].compare_exchange(0, value, Ordering::Relaxed, Ordering::Relaxed);
        raced.err().unwrap_or(value)
    }
}

/// Fails if `unpacked` bytes that are held at once come from too few `stored` ones.
pub fn check_decompression(stored: u64, unpacked: u64) -> Result<()> {
    if unpacked <= FREELY_UNPACKED_BYTES {
        return Ok(());
    }
    Limit::DecompressionRatio.check(
        unpacked.div_ceil(stored.max(1)),
        format_args!("{stored} compressed bytes unpack to {unpacked} or more"),
    )
}

/// A count that an environment variable gives.
pub(crate) fn count_in(variable: &str) -> Option<NonZeroUsize> {
    std::env::var(variable).ok()?.trim().parse().ok()
}

/// How many ranks share this machine's cores and memory.
pub(crate) fn local_ranks() -> NonZeroUsize {
    count_in("LOCAL_WORLD_SIZE").unwrap_or(NonZeroUsize::MIN)
}
