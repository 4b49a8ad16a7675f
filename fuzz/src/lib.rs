//! What the targets share. `README.md` describes their inputs.

#![cfg(feature = "whole-crate")]

pub mod alarms;
pub mod input;
pub mod mutator;
pub mod reading;
pub mod scratch;

/// Defines a target from a function of an input's parts. It gives `None` for an input that it cannot use.
#[macro_export]
macro_rules! target {
    ($run:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            // Not sooner: with `-fork`, the parent must stay in its folder to start its children.
            static PREPARED: std::sync::Once = std::sync::Once::new();
            PREPARED.call_once($crate::prepare);
            let _: Option<()> = $run(&$crate::input::parts(input)[..]);
        });
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutator::mutate(buffer, size, most, seed)
        });
        libfuzzer_sys::fuzz_crossover!(|first: &[u8], second: &[u8], child: &mut [u8], seed: u32| {
            $crate::mutator::cross(first, second, child, seed)
        });
    };
}

/// Readies the process. The limits are low, so that a large allocation is one that no limit has stopped.
pub fn prepare() {
    alarms::watch_panics();
    scratch::enter();
    forebay::limits::set_max_image_pixels(1 << 16);
    forebay::limits::set_max_record_bytes(1 << 20);
    forebay::limits::set_max_line_bytes(1 << 20);
    forebay::config::set_seed(1);
    forebay::config::update_settings(|settings| {
        settings.threads = std::num::NonZeroUsize::MIN;
        settings.memory_budget = 1 << 16;
    });
}
