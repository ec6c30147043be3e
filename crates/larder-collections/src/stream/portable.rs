//! A stream's stored form: its entries, its history and its groups.

use super::{
    Activity, Cursor, Delivery, Fields, FieldsBuilder, Group, History, Misfit, OwnedFields, Span,
    Stream, StreamId,
};
use crate::blob::Blob;
use crate::portable::{Malformed, Portable, Sink, Source};
use crate::portable_fields;

portable_fields!(History { last_id, max_deleted_id, entries_added });
portable_fields!(Cursor { last_delivered, entries_read });
portable_fields!(Activity { seen_millis, active_millis });
portable_fields!(Delivery { consumer, at_millis, count });

impl From<Misfit> for Malformed {
    fn from(misfit: Misfit) -> Self {
        Self(match misfit {
            Misfit::IdOutOfOrder => "a stream's ids are out of order",
            Misfit::NoFields => "a stream's entry has no fields",
            Misfit::NoEntry => "a stream lacks the entry that is named",
            Misfit::NoGroup => "a stream lacks the group that is named",
            Misfit::NoConsumer => "a group lacks the consumer that is named",
            Misfit::ConsumerHasPending => "a consumer is removed with entries pending",
        })
    }
}

/// Writes ascending ids, each with its time as the distance from the one before.
#[derive(Default)]
struct Ids {
    millis: u64,
}

impl Ids {
    fn put(&mut self, id: StreamId, out: &mut impl Sink) {
        out.number(id.millis() - std::mem::replace(&mut self.millis, id.millis()));
        out.number(id.sequence());
    }

    fn get(&mut self, input: &mut Source<'_>) -> Result<StreamId, Malformed> {
        self.millis = self.millis.checked_add(input.get()?).ok_or(Misfit::IdOutOfOrder)?;
        Ok(StreamId::new(self.millis, input.get()?))
    }
}

impl Portable for StreamId {
    fn encode(&self, out: &mut impl Sink) {
        Ids::default().put(*self, out);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        Ids::default().get(input)
    }
}

fn put_fields(fields: Fields<'_>, out: &mut impl Sink) {
    out.put(&fields.count());
    for (name, value) in fields {
        out.text(name);
        out.text(value);
    }
}

fn get_fields(input: &mut Source<'_>) -> Result<FieldsBuilder, Malformed> {
    let mut fields = FieldsBuilder::default();
    for _ in 0..input.get::<u64>()? {
        fields.push(&input.get::<Blob>()?, &input.get::<Blob>()?);
    }
    Ok(fields)
}

impl Portable for OwnedFields {
    fn encode(&self, out: &mut impl Sink) {
        put_fields(self.fields(), out);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        Ok(get_fields(input)?.fields().into())
    }
}

impl Portable for Group {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.cursor());
        out.put(&self.consumer_count());
        for (name, consumer) in self.consumers() {
            out.put(name);
            out.put(&consumer.activity());
        }
        out.put(&self.pending_len());
        let mut ids = Ids::default();
        for (id, delivery) in self.pending(Span::ALL) {
            ids.put(id, out);
            out.put(delivery);
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut group = Self::new(input.get()?);
        for _ in 0..input.get::<u64>()? {
            group.set_consumer(&input.get::<Blob>()?, Some(input.get()?))?;
        }
        let mut ids = Ids::default();
        for _ in 0..input.get::<u64>()? {
            let id = std::iter::once(ids.get(input)?);
            group.deliver(id, &input.get()?, &Stream::EMPTY.log, |_, _| {})?;
        }
        Ok(group)
    }
}

impl Portable for Stream {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len());
        let mut ids = Ids::default();
        for (id, fields) in self.range(Span::ALL) {
            ids.put(id, out);
            put_fields(fields, out);
        }
        out.put(&self.history());
        out.put(&self.group_count());
        for (name, group) in self.groups() {
            out.put(name);
            out.put(group);
        }
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let (mut stream, mut ids) = (Self::new(), Ids::default());
        for _ in 0..input.get::<u64>()? {
            stream.append(ids.get(input)?, get_fields(input)?.fields())?;
        }
        stream.set_history(input.get()?)?;
        for _ in 0..input.get::<u64>()? {
            stream.set_group(&input.get::<Blob>()?, Some(input.get()?));
        }
        Ok(stream)
    }
}
