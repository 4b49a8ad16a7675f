//! An annotation's outline: polygons, or the run lengths of a mask.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::numbers::{self, number};
use crate::sources::labelled::text::excerpt;

/// float32 holds every whole number up to this one.
const LONGEST_RUN: i64 = 1 << f32::MANTISSA_DIGITS;

#[derive(Deserialize)]
struct Mask<'a> {
    #[serde(borrow)]
    counts: &'a RawValue,
}

fn polygon(json: &[u8]) -> Result<Vec<f32>, String> {
    let corners =
        numbers::list(json, |json| Some(number::<f64>(json)? as f32).filter(|value| value.is_finite()));
    corners.ok_or_else(|| format!("{} is no list of numbers", excerpt(&String::from_utf8_lossy(json))))
}

/// Adds one list for each polygon in this JSON, or one list of run lengths.
pub(super) fn parse(json: &[u8], lists: &mut Vec<Vec<f32>>) -> Result<(), String> {
    let unknown = |_| "it has neither polygons nor counts";
    if let Some(inside) = json.strip_prefix(b"[") {
        // Some converters leave out the outer list of a single polygon.
        if !matches!(inside.trim_ascii_start(), [b'[' | b']', ..]) {
            return polygon(json).map(|only| lists.push(only));
        }
        for each in serde_json::from_slice::<Vec<&RawValue>>(json).map_err(unknown)? {
            lists.push(polygon(each.get().as_bytes())?);
        }
        return Ok(());
    }
    let counts = serde_json::from_slice::<Mask>(json).map_err(unknown)?.counts.get();
    let runs = if counts.starts_with('"') {
        serde_json::from_str::<String>(counts).ok().and_then(|packed| unpack(packed.as_bytes()))
    } else {
        numbers::list(counts.as_bytes(), |run| {
            Some(number(run).filter(|run: &f64| run.fract() == 0.0)? as i64)
        })
    };
    let runs: Vec<i64> = runs.ok_or("its counts are damaged")?;
    if let Some(run) = runs.iter().find(|run| !(0..=LONGEST_RUN).contains(run)) {
        return Err(format!("a run has {run} pixels, but float32 holds only 0 to {LONGEST_RUN} exactly"));
    }
    lists.push(runs.into_iter().map(|run| run as f32).collect());
    Ok(())
}

/// Run lengths from their string. Each is a signed number in digits of five bits, lowest first, where a sixth
/// bit announces another digit. From the fourth on, it is the difference from the run two places before.
fn unpack(packed: &[u8]) -> Option<Vec<i64>> {
    let (mut runs, mut number, mut bits) = (Vec::new(), 0i64, 0);
    for letter in packed {
        let digit = letter.checked_sub(b'0').filter(|&digit| digit < 64 && bits < 40)?;
        number |= i64::from(digit & 31) << bits;
        bits += 5;
        if digit & 32 == 0 {
            let signed = number << (64 - bits) >> (64 - bits);
            runs.push(if runs.len() > 2 { signed.checked_add(runs[runs.len() - 2])? } else { signed });
            (number, bits) = (0, 0);
        }
    }
    (bits == 0).then_some(runs)
}
