//! Settings that tune how Redis lays out and frees its data.
//!
//! They change no reply, and Larder has its own ways. Tools and test suites set them all the same, so
//! a value is checked, kept and given back.

use crate::number::parse_integer;

pub(super) struct Tuning {
    /// Its name, and then any older one.
    pub(super) names: &'static [&'static str],
    /// As in Redis. It also shows whether the value is a number or a word.
    pub(super) default: &'static str,
}

const fn tuning(names: &'static [&'static str], default: &'static str) -> Tuning {
    Tuning { names, default }
}

pub(super) const TUNINGS: &[Tuning] = &[
    tuning(&["hash-max-listpack-entries", "hash-max-ziplist-entries"], "512"),
    tuning(&["hash-max-listpack-value", "hash-max-ziplist-value"], "64"),
    tuning(&["list-max-listpack-size", "list-max-ziplist-size"], "-2"),
    tuning(&["list-compress-depth"], "0"),
    tuning(&["set-max-intset-entries"], "512"),
    tuning(&["set-max-listpack-entries"], "128"),
    tuning(&["set-max-listpack-value"], "64"),
    tuning(&["zset-max-listpack-entries", "zset-max-ziplist-entries"], "128"),
    tuning(&["zset-max-listpack-value", "zset-max-ziplist-value"], "64"),
    tuning(&["stream-node-max-entries"], "100"),
    tuning(&["stream-node-max-bytes"], "4096"),
    tuning(&["hll-sparse-max-bytes"], "3000"),
    tuning(&["hz"], "10"),
    tuning(&["dynamic-hz"], "yes"),
    tuning(&["activerehashing"], "yes"),
    tuning(&["lazyfree-lazy-eviction"], "no"),
    tuning(&["lazyfree-lazy-expire"], "no"),
    tuning(&["lazyfree-lazy-server-del"], "no"),
    tuning(&["lazyfree-lazy-user-del"], "no"),
    tuning(&["lazyfree-lazy-user-flush"], "no"),
];

impl Tuning {
    pub(super) fn parse(&self, text: &[u8]) -> Result<String, &'static str> {
        if parse_integer(self.default.as_bytes()).is_some() {
            let number = parse_integer(text).ok_or("argument couldn't be parsed into an integer");
            return number.map(|number| number.to_string());
        }
        let word =
            ["yes", "no"].into_iter().find(|word| text.eq_ignore_ascii_case(word.as_bytes()));
        word.map(String::from).ok_or("argument must be 'yes' or 'no'")
    }
}
