//! Whether a reply agrees with a recorded one, whose format `tests/cases/README.md` gives.

use larder_command::Reply;
use serde_json::{Value, json};

pub(crate) fn to_json(reply: Reply) -> Value {
    let text = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
    match reply.into_resp2() {
        Reply::Nil | Reply::NilArray => Value::Null,
        Reply::Integer(number) => number.into(),
        Reply::Bulk(bytes) => text(&bytes).into(),
        Reply::Status(bytes) => json!({ "status": text(&bytes) }),
        Reply::Error(bytes) => json!({ "error": text(&bytes) }),
        Reply::Array(items) => items.into_iter().map(to_json).collect(),
        other => panic!("{other:?} is not one RESP2 reply"),
    }
}

pub(crate) fn agrees(recorded: &str, mut actual: Value) -> bool {
    if recorded == "*" {
        return actual.get("error").is_none();
    }
    let (mark, rest) = match recorded.split_once(' ') {
        Some((mark, rest)) if mark.starts_with('~') || mark == "fields" => (mark, rest),
        _ => ("", recorded),
    };
    let (tolerance, rest) =
        rest.strip_prefix("+-").and_then(|rest| rest.split_once(' ')).unwrap_or(("0", rest));
    let mut wanted: Value = serde_json::from_str(rest).unwrap();
    if mark == "fields" {
        keep_fields(&mut actual, &wanted);
    } else if let Some(order) = mark.strip_prefix('~') {
        for reply in [&mut wanted, &mut actual] {
            let unordered = if order.starts_with("scan") { reply.get_mut(1) } else { Some(reply) };
            if let Some(Value::Array(items)) = unordered {
                let mut groups: Vec<_> =
                    items.chunks(if order.ends_with('2') { 2 } else { 1 }).collect();
                groups.sort_by_key(|group| format!("{group:?}"));
                *items = groups.concat();
            }
        }
    }
    is_close(&wanted, &actual, tolerance.parse().unwrap())
}

fn keep_fields(actual: &mut Value, wanted: &Value) {
    let (Value::Array(items), Value::Array(wanted)) = (actual, wanted) else { return };
    if let Some(row @ Value::Array(_)) = wanted.first() {
        items.iter_mut().for_each(|item| keep_fields(item, row));
    } else {
        let is_listed = |pair: &&[Value]| wanted.iter().step_by(2).any(|name| *name == pair[0]);
        *items = items.chunks(2).filter(is_listed).flatten().cloned().collect();
    }
}

fn is_close(wanted: &Value, actual: &Value, tolerance: f64) -> bool {
    let near = |left: Option<f64>, right: Option<f64>| {
        tolerance > 0.0
            && left.zip(right).is_some_and(|(left, right)| (left - right).abs() <= tolerance)
    };
    match (wanted, actual) {
        _ if wanted == actual => true,
        _ if wanted.get("any").is_some() => actual.get("error").is_none(),
        (Value::Array(wanted), Value::Array(actual)) => {
            wanted.len() == actual.len()
                && wanted.iter().zip(actual).all(|(left, right)| is_close(left, right, tolerance))
        }
        (Value::String(left), Value::String(right)) => near(left.parse().ok(), right.parse().ok()),
        _ => near(wanted.as_u64().map(|n| n as f64), actual.as_u64().map(|n| n as f64)),
    }
}

#[test]
fn a_mark_loosens_only_what_it_names() {
    assert!(agrees(r#"~2 ["a", "1", "b", "2"]"#, json!(["b", "2", "a", "1"])));
    assert!(!agrees(r#"~2 ["a", "1", "b", "2"]"#, json!(["b", "1", "a", "2"])));
    assert!(!agrees(r#"["a", "b"]"#, json!(["b", "a"])));
    assert!(!agrees("+-2 -1", json!(-2)));
    assert!(!agrees(r#""1.0""#, json!("1")));
    assert!(!agrees("*", json!({ "error": "ERR" })));
}
