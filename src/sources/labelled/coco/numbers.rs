//! Numbers as converters write them: `1`, `1.0` or `"1"`.

use std::str::FromStr;

use serde_json::value::RawValue;

/// A finite number, which may stand in quotes.
pub(super) fn number<T: FromStr + Into<f64> + Copy>(json: &RawValue) -> Option<T> {
    json.get().trim_matches('"').trim().parse().ok().filter(|&number: &T| number.into().is_finite())
}

/// A list of numbers, each as `convert` takes it.
pub(super) fn list<T>(json: &[u8], convert: impl Fn(&RawValue) -> Option<T>) -> Option<Vec<T>> {
    serde_json::from_slice::<Vec<&RawValue>>(json).ok()?.into_iter().map(convert).collect()
}

/// A uint32, which may also be written as `true` or `false`.
pub(super) fn whole(json: &RawValue) -> Option<u32> {
    match json.get().trim_matches('"') {
        "false" => Some(0),
        "true" => Some(1),
        _ => number(json).filter(|&float: &f64| float == f64::from(float as u32)).map(|float| float as u32),
    }
}
