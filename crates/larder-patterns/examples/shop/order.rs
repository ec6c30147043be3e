//! An order, and its form as the fields of a hash or of a stream entry.

use crate::database::Sku;
use larder::{Blob, Error, ErrorKind, FromBytes, Result, ToBytes, fields};

pub(crate) type OrderId = i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    #[default]
    Placed,
    Paid,
    Cancelled,
}

#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) sku: Sku,
    pub(crate) quantity: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Order {
    pub(crate) id: OrderId,
    pub(crate) buyer: String,
    pub(crate) status: Status,
    pub(crate) cents: i64,
    pub(crate) lines: Vec<Line>,
}

impl Status {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Placed => "placed",
            Self::Paid => "paid",
            Self::Cancelled => "cancelled",
        }
    }
}

impl FromBytes for Status {
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        [Self::Placed, Self::Paid, Self::Cancelled]
            .into_iter()
            .find(|status| status.as_str().as_bytes() == bytes)
            .ok_or_else(|| Error::new(ErrorKind::Parse, "the order has an unknown status"))
    }
}

impl Line {
    pub(crate) fn parse(sku: &[u8], quantity: &[u8]) -> Result<Self> {
        Ok(Self { sku: Sku::from_bytes(sku)?, quantity: u32::from_bytes(quantity)? })
    }
}

impl Order {
    /// Four named fields, and then a product's number and a quantity for each line.
    pub(crate) fn to_fields(&self) -> impl Iterator<Item = (Blob, Blob)> {
        let head = fields! {
            "id" => self.id,
            "buyer" => self.buyer,
            "status" => self.status.as_str(),
            "cents" => self.cents,
        };
        let lines = self.lines.iter().map(|line| (line.sku.to_blob(), line.quantity.to_blob()));
        head.into_iter().chain(lines)
    }

    pub(crate) fn from_fields<'a>(
        fields: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    ) -> Result<Self> {
        let mut order = Self::default();
        for (name, value) in fields {
            match name {
                b"id" => order.id = FromBytes::from_bytes(value)?,
                b"buyer" => order.buyer = FromBytes::from_bytes(value)?,
                b"status" => order.status = FromBytes::from_bytes(value)?,
                b"cents" => order.cents = FromBytes::from_bytes(value)?,
                sku => order.lines.push(Line::parse(sku, value)?),
            }
        }
        Ok(order)
    }
}
