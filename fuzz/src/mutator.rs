//! Mutates the parts of an input that are JSON as trees, so that they stay JSON. The rest is left to libFuzzer.

use forebay::rng::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

use crate::input::{SEPARATOR, parts};

fn pick(rng: &mut Rng, count: usize) -> usize {
    rng.below(count as u64) as usize
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

fn count(value: &mut Value) -> usize {
    1 + children(value).into_iter().map(count).sum::<usize>()
}

fn nth(value: &mut Value, position: usize) -> &mut Value {
    let Some(mut rest) = position.checked_sub(1) else { return value };
    for child in children(value) {
        match count(child) {
            nodes if rest < nodes => return nth(child, rest),
            nodes => rest -= nodes,
        }
    }
    unreachable!("the position is below the count")
}

fn any_node<'a>(tree: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let position = pick(rng, count(tree));
    nth(tree, position)
}

/// A node of the same type, if one turns up soon.
fn alike(node: &Value, tree: &mut Value, rng: &mut Rng) -> Value {
    let is_alike = |other: &Value| std::mem::discriminant(other) == std::mem::discriminant(node);
    (0..6).map(|_| any_node(tree, rng).clone()).find(is_alike).unwrap_or_default()
}

fn number(old: u64, rng: &mut Rng) -> Value {
    let edge = [1 << 8, 1 << 16, 1 << 31, 1 << 32, 1 << 61, 1 << 63, 0_u64][pick(rng, 7)];
    match pick(rng, 8) {
        0 | 1 => rng.below(9).into(),
        2 | 3 => old.wrapping_add(rng.below(9)).wrapping_sub(4).into(),
        4 | 5 => edge.wrapping_add(rng.below(3)).wrapping_sub(1).into(),
        6 => [-1, -3, i32::MIN.into(), i64::MIN][pick(rng, 4)].into(),
        _ => [0.0, 0.5, 1.0, -0.7, 1e-30, 1e30, -1e30, 1e300, 5e-324][pick(rng, 9)].into(),
    }
}

/// Changes one node, perhaps with a piece of `donor`.
fn change(tree: &mut Value, donor: &mut Value, rng: &mut Rng) {
    let node = any_node(tree, rng);
    match (pick(rng, 8), &mut *node) {
        (0, _) => {
            *node =
                [json!(null), json!([]), json!({}), json!(""), json!([node]), json!(1)][pick(rng, 6)].take()
        }
        (1, _) => *node = alike(node, donor, rng),
        (_, Value::Number(old)) => *node = number(old.as_u64().unwrap_or(0), rng),
        (_, Value::Bool(flag)) => *flag = !*flag,
        (_, Value::Null) => *node = number(0, rng),
        (2 | 3, Value::Array(items)) if !items.is_empty() => _ = items.remove(pick(rng, items.len())),
        (_, Value::Array(items)) => {
            let item = alike(items.first().unwrap_or(&json!(1)), donor, rng);
            items.insert(pick(rng, items.len() + 1), item);
        }
        (2 | 3, Value::Object(fields)) if !fields.is_empty() => {
            let key = fields.keys().nth(pick(rng, fields.len())).unwrap().clone();
            fields.shift_remove(&key);
        }
        (_, Value::Object(fields)) => {
            if let Value::Object(others) = alike(&json!({}), donor, rng) {
                let skipped = pick(rng, others.len() + 1);
                fields.extend(others.into_iter().skip(skipped).take(1));
            }
        }
        _ => *node = alike(node, donor, rng),
    }
}

/// `input` with one part changed as JSON, with pieces of the same part of `other`.
fn changed_as_json(input: &[u8], other: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut own = parts(input);
    let position = pick(rng, own.len());
    let mut tree: Value = serde_json::from_slice(own[position]).ok()?;
    let mut donor = serde_json::from_slice(parts(other).get(position)?).ok()?;
    change(&mut tree, &mut donor, rng);
    let json = tree.to_string();
    own[position] = json.as_bytes();
    Some(own.join(SEPARATOR))
}

fn deliver(input: &[u8], buffer: &mut [u8]) -> usize {
    let len = input.len().min(buffer.len());
    buffer[..len].copy_from_slice(&input[..len]);
    len
}

pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let (rng, input) = (&mut Rng::new(seed.into()), &buffer[..size]);
    match (pick(rng, 3) > 0).then(|| changed_as_json(input, input, rng)).flatten() {
        Some(changed) => deliver(&changed, &mut buffer[..most]),
        None => fuzzer_mutate(buffer, size, most),
    }
}

pub fn cross(first: &[u8], second: &[u8], child: &mut [u8], seed: u32) -> usize {
    let rng = &mut Rng::new(seed.into());
    let crossed = changed_as_json(first, second, rng).unwrap_or_else(|| {
        let (mut own, others) = (parts(first), parts(second));
        let (position, other) = (pick(rng, own.len()), others[pick(rng, others.len())]);
        let head = &own[position][..pick(rng, own[position].len() + 1)];
        let spliced = [head, &other[pick(rng, other.len() + 1)..]].concat();
        own[position] = if pick(rng, 2) == 0 { other } else { &spliced };
        own.join(SEPARATOR)
    });
    deliver(&crossed, child)
}
