//! Reading and writing several strings in one step.

use super::Condition;
use crate::keyspace::KeyName;
use crate::limits::checked_blob;
use crate::scope::{Access, KeyNames};
use crate::{Blob, Kind, Result, SetOptions, ToBytes};

pub(crate) fn get_many(scope: &impl Access, keys: &[KeyName]) -> Result<Vec<Option<Blob>>> {
    scope.read_many(keys, |views| {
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

pub(crate) fn set_many_if(
    scope: &impl Access,
    pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    condition: &Condition,
    options: SetOptions,
) -> Result<bool> {
    let (mut keys, mut values) = (KeyNames::new(), Vec::new());
    for (key, value) in pairs {
        let key = scope.name(key);
        values.push(checked_blob("value", value).map_err(|error| error.on_key(key.bytes()))?);
        keys.push(key);
    }
    scope.write_many(&keys, |tx| {
        if *condition != Condition::ALWAYS {
            for key in &keys {
                if !tx.read(key, |view| condition.holds(view))? {
                    return Ok(false);
                }
            }
        }
        for (key, value) in keys.iter().zip(&values) {
            tx.write(key, |slot| {
                slot.put_text(value, options);
                Ok(())
            })?;
        }
        Ok(true)
    })
}
