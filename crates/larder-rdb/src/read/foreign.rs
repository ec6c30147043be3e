//! Data that Larder has no type for, which is refused or read past.

use super::input::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::summary::Summary;
use std::io::Read;

const MODULE_ALPHABET: &[u8; 64] =
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const METADATA_ALPHABET: &[u8; 64] =
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Treatment {
    #[default]
    Refuse,
    Skip,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Foreign {
    pub(crate) modules: Treatment,
    pub(crate) arrays: Treatment,
}

/// The name that is in the low bits of `bits`, six for each of its `letters`.
fn name(bits: u64, letters: u32, alphabet: &[u8; 64]) -> String {
    (0..letters).rev().map(|nth| char::from(alphabet[(bits >> (6 * nth)) as usize % 64])).collect()
}

/// A module's id is the name of its type, and ten bits of version.
fn module_name(input: &mut Input<impl Read>) -> Result<String> {
    Ok(name(input.length()? >> 10, 9, MODULE_ALPHABET))
}

impl Foreign {
    /// The value of a module's key, or a record that belongs to no key.
    pub(super) fn module(self, input: &mut Input<impl Read>, summary: &mut Summary) -> Result<()> {
        self.module_data(module_name(input)?, input, summary)
    }

    /// What modules have attached to the next key.
    pub(super) fn key_metadata(
        self,
        input: &mut Input<impl Read>,
        summary: &mut Summary,
    ) -> Result<()> {
        (0..input.length()?).try_for_each(|_| {
            let class = u32::from_le_bytes(input.array()?);
            let name = name((class >> 8).into(), 4, METADATA_ALPHABET);
            self.module_data(format!("META-{name}"), input, summary)
        })
    }

    fn module_data(
        self,
        module: String,
        input: &mut Input<impl Read>,
        summary: &mut Summary,
    ) -> Result<()> {
        if self.modules == Treatment::Refuse {
            let cause = format_args!("the data of the module {module} cannot be imported");
            return Err(Error::new(ErrorKind::Module, cause));
        }
        *summary.skipped_modules.entry(module).or_default() += 1;
        // Each part says what it is: an integer with or without a sign, a float, a double or a string.
        loop {
            match input.length()? {
                0 => return Ok(()),
                1 | 2 => input.skip_lengths(1)?,
                3 => _ = input.array::<4>()?,
                4 => _ = input.array::<8>()?,
                5 => input.skip_string()?,
                _ => return Err(Error::damaged("a module's data has an unknown part")),
            }
        }
    }

    pub(super) fn array(self, input: &mut Input<impl Read>, summary: &mut Summary) -> Result<()> {
        if self.arrays == Treatment::Refuse {
            return Err(Error::new(ErrorKind::Array, "it is an array, a type that Larder lacks"));
        }
        summary.skipped_arrays += 1;
        let (count, has_cursor) = (input.length()?, input.length()? != 0);
        input.skip_lengths(has_cursor.into())?;
        // Each element has its index and its form: a string, an integer, a double or a short string.
        (0..count).try_for_each(|_| {
            input.skip_lengths(1)?;
            match input.length()? {
                0 | 3 => input.skip_string(),
                1 | 2 => input.array::<8>().map(drop),
                _ => Err(Error::damaged("an array's element has an unknown form")),
            }
        })
    }
}

/// The first form of a module's value has no marks between its parts, so nothing can read past it.
pub(super) fn early_module(input: &mut Input<impl Read>) -> Result<()> {
    let module = module_name(input)?;
    let cause = "in the form of Redis 4.0's previews, which can be neither imported nor skipped";
    Err(Error::new(ErrorKind::Unsupported, format_args!("the module {module} wrote it {cause}")))
}
