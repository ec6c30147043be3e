//! Reading and writing several strings in one step.

use super::Condition;
use crate::base::{check_len, checked_blob};
use crate::engine::{Slot, View};
use crate::keyspace::KeyName;
use crate::scope::{Access, KeyNames, RESERVED_KEYS};
use crate::value::Text;
use crate::{Blob, Kind, Result, SetOptions, ToBytes};

pub(crate) fn get_many(scope: &impl Access, keys: &[KeyName]) -> Result<Vec<Option<Blob>>> {
    scope.peek_many(keys, |views| {
        check_written_out(views)?;
        let mut strings = Vec::with_capacity(views.len());
        for entry in views.iter().map(|view| view.entry()) {
            let string = entry.filter(|entry| entry.kind() == Kind::String);
            strings.push(
                string
                    .map(|entry| entry.blob().map_err(|error| error.on_key(entry.key())))
                    .transpose()?,
            );
        }
        Ok(strings)
    })
}

/// A plain string is shared with the result. Any other is written out, each time that it is named.
fn check_written_out(views: &[View<'_>]) -> Result<()> {
    let mut bytes = 0_u64;
    for entry in views.iter().filter_map(|view| view.entry()) {
        if entry.kind() == Kind::String
            && let Ok(text @ (Text::Bitmap(_) | Text::Hll(_))) = entry.text()
        {
            bytes = bytes.saturating_add(text.len());
            check_len("result", bytes).map_err(|error| error.on_key(entry.key()))?;
        }
    }
    Ok(())
}

pub(crate) fn set_many_if(
    scope: &impl Access,
    pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    condition: &Condition,
    options: SetOptions,
) -> Result<bool> {
    let pairs = pairs.into_iter();
    let room = pairs.size_hint().0.min(RESERVED_KEYS);
    let (mut keys, mut values) = (KeyNames::with_capacity(room), Vec::with_capacity(room));
    for (key, value) in pairs {
        let key = scope.name(key);
        values.push(checked_blob("value", value).map_err(|error| error.on_key(key.bytes()))?);
        keys.push(key);
    }
    put_all_if(scope, &keys, &values, condition, options)
}

fn put_all_if(
    scope: &impl Access,
    keys: &[KeyName],
    values: &[Blob],
    condition: &Condition,
    options: SetOptions,
) -> Result<bool> {
    let put = |number: usize, slot: &mut Slot<'_>| {
        slot.put_text(&values[number], options);
        slot.stand_for_set(options.expiry);
        1
    };
    if *condition == Condition::ALWAYS {
        return scope.write_each(keys, put).map(|_| true);
    }
    scope.write_many(keys, |tx| {
        for key in keys {
            if !tx.read(key, |view| condition.holds(view))? {
                return Ok(false);
            }
        }
        tx.write_each(keys, put).map(|_| true)
    })
}
