//! Bloom filters.

mod chunks;
mod options;

pub use options::{BloomInfo, BloomOptions};

use crate::base::{Action, check_len, checked_blob};
use crate::engine::Slot;
use crate::value::Stored;
use crate::{Blob, Error, ErrorKind, Result, Scope, SetOptions, ToBytes};
use larder_collections::bloom::Bloom as Filter;
use options::refused;

handle! {
    /// A set that takes a few bits an item. It never denies an item that was added, and claims
    /// one that was not no more often than its error rate, however far it grows.
    ///
    /// Each time that it is full it adds a layer, and a call takes a step for each layer, so
    /// [`create`](Self::create) it with about the capacity that it will need. Memory is taken as
    /// items arrive, not in advance.
    ///
    /// # Examples
    /// ```
    /// let store = larder::Store::new();
    /// let seen = store.bloom("seen");
    /// seen.create(larder::BloomOptions::new().capacity(1_000_000).error_rate(0.001))?;
    /// assert!(seen.add("ann@example.com")?);
    /// assert!(seen.contains("ann@example.com")?);
    /// assert!(!seen.contains("bo@example.com")?);
    /// # Ok::<(), larder::Error>(())
    /// ```
    Bloom
}

impl<S: Scope> Bloom<'_, S> {
    /// Creates an empty filter.
    ///
    /// # Errors
    /// [`ErrorKind::AlreadyExists`] if there is one, [`ErrorKind::WrongType`] if the key holds
    /// another type, and [`ErrorKind::OutOfRange`] if one of `options` is.
    #[doc(alias = "BF.RESERVE")]
    pub fn create(&self, options: BloomOptions) -> Result<()> {
        let filter = self.key.about(options.build())?;
        self.key.write(|slot| {
            slot.stand_for(Action::BfReserve);
            create(slot, filter.clone())
        })
    }

    /// Adds `item`, creating a filter with the default [`BloomOptions`] if there is none. Returns
    /// whether it is new, which at the error rate is wrongly `false`.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type, and [`ErrorKind::TooLarge`] if
    /// `item` is, or if the filter is full and cannot grow.
    #[doc(alias = "BF.ADD")]
    pub fn add(&self, item: impl ToBytes) -> Result<bool> {
        item.with_bytes(|item| self.key.write(|slot| add(slot, item)))
    }

    /// Adds all of `items` or none, and returns whether each is new.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    #[doc(alias = "BF.MADD")]
    pub fn add_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<Vec<bool>> {
        self.add_many_with(items, BloomOptions::new())
    }

    /// [`add_many`](Self::add_many), creating the filter with `options` if there is none.
    ///
    /// # Errors
    /// As for [`add`](Self::add), and [`ErrorKind::OutOfRange`] if one of `options` is.
    #[doc(alias = "BF.INSERT")]
    pub fn add_many_with(
        &self,
        items: impl IntoIterator<Item: ToBytes>,
        options: BloomOptions,
    ) -> Result<Vec<bool>> {
        let items = self.collect(items)?;
        self.key.write(|slot| add_many(slot, &items, options))
    }

    /// [`add_many`](Self::add_many) if the filter exists, and otherwise `None`.
    ///
    /// # Errors
    /// As for [`add`](Self::add).
    #[doc(alias = "NOCREATE")]
    pub fn add_many_if_present(
        &self,
        items: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Option<Vec<bool>>> {
        let items = self.collect(items)?;
        self.key.write(|slot| add_if_present(slot, &items))
    }

    /// Whether `item` may have been added.
    ///
    /// # Errors
    /// [`ErrorKind::WrongType`] if the key holds another type.
    #[doc(alias = "BF.EXISTS")]
    pub fn contains(&self, item: impl ToBytes) -> Result<bool> {
        item.with_bytes(|item| self.key.read(|view| Ok(contains(view.get()?, item))))
    }

    /// Whether each of `items` may have been added.
    ///
    /// # Errors
    /// As for [`contains`](Self::contains), and [`ErrorKind::TooLarge`] if an item is.
    #[doc(alias = "BF.MEXISTS")]
    pub fn contains_many(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<Vec<bool>> {
        let items = self.collect(items)?;
        self.key.read(|view| {
            let filter = view.get()?;
            Ok(items.iter().map(|item| contains(filter, item)).collect())
        })
    }

    /// How many items were new when they were added. Takes O(1) time.
    ///
    /// # Errors
    /// As for [`contains`](Self::contains).
    #[doc(alias = "BF.CARD")]
    pub fn len(&self) -> Result<u64> {
        Ok(self.info()?.map_or(0, |info| info.len))
    }

    /// Whether the filter is empty or missing.
    ///
    /// # Errors
    /// As for [`contains`](Self::contains).
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The filter's size and settings. Takes O(1) time.
    ///
    /// # Errors
    /// As for [`contains`](Self::contains).
    #[doc(alias = "BF.INFO")]
    pub fn info(&self) -> Result<Option<BloomInfo>> {
        self.key.read(|view| Ok(view.get()?.map(BloomInfo::of)))
    }

    fn collect(&self, items: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        self.key.about(items.into_iter().map(|item| checked_blob("member", item)).collect())
    }
}

fn contains(filter: Option<&Filter>, item: &[u8]) -> bool {
    filter.is_some_and(|filter| filter.contains(item))
}

fn create(slot: &mut Slot<'_>, filter: Filter) -> Result<()> {
    if slot.view().get::<Filter>()?.is_some() {
        return Err(Error::new(ErrorKind::AlreadyExists, "the filter exists already"));
    }
    slot.put_value(filter.into_value(), SetOptions::new());
    Ok(())
}

fn add(slot: &mut Slot<'_>, item: &[u8]) -> Result<bool> {
    slot.stand_for(Action::BfAdd);
    check_len("member", item.len() as u64)?;
    let default = |_| BloomOptions::new().build().expect("the defaults are in range");
    slot.edit_or_create(default)?.add(item).map_err(refused)
}

fn add_if_present(slot: &mut Slot<'_>, items: &[Blob]) -> Result<Option<Vec<bool>>> {
    slot.stand_for(Action::BfAdd);
    slot.edit::<Filter>()?.map(|mut filter| filter.add_all(items).map_err(refused)).transpose()
}

fn add_many(slot: &mut Slot<'_>, items: &[Blob], options: BloomOptions) -> Result<Vec<bool>> {
    options.check()?;
    if let Some(added) = add_if_present(slot, items)? {
        return Ok(added);
    }
    // Filled before it is stored, so that a refusal leaves no key behind.
    let mut filter = options.build()?;
    let additions = filter.add_all(items).map_err(refused)?;
    create(slot, filter)?;
    Ok(additions.iter().map(Option::is_some).collect())
}
