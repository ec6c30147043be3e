//! What Redis 8.8 answers to arguments that few would send.

use crate::support::{Lines, service};

#[test]
fn sort_reads_numbers_strictly_and_a_missing_weight_as_zero() {
    for item in ["\"\"", "\" 1\"", "1e400", "1e-400"] {
        service().session().expect(&format!(
            "RPUSH l {item} => :1
             SORT l => -ERR One or more scores can't be converted into double"
        ));
    }
    service().session().expect(
        "RPUSH l a b c => :3
         MSET wa 1 wc -1 => +OK
         SORT l BY w* => [c b a]",
    );
}

#[test]
fn errors_repeat_a_word_as_typed_up_to_a_zero_byte() {
    service().session().expect(
        r#"EXPIRE k 1 "a\x00b" extra => -ERR Unsupported option a
           XPENDING "k\x00ey" "g\x00roup" => -NOGROUP No such key 'k' or consumer group 'g'
           XGROUP Create k g 0 what => -ERR unknown subcommand or wrong number of arguments for 'Create'. Try XGROUP HELP."#,
    );
}

#[test]
fn numbers_out_of_range_get_the_error_of_their_place() {
    service().session().expect(
        "BLPOP k 1e400 => -ERR timeout is out of range
         BLPOP k -1e400 => -ERR timeout is negative
         COPY a b DB 2147483648 => -ERR value is out of range, value must between -2147483648 and 2147483647
         HGETEX k FIELDS 2147483648 a => -ERR invalid number of fields
         HEXPIRE k 1 FIELDS 2147483648 a => -ERR Parameter `numFields` should be greater than 0
         HSETEX k EX 6 FIELDS 2 => -ERR wrong number of arguments
         SCAN -0 => [0 []]",
    );
}

#[test]
fn a_geo_search_looks_up_its_member_before_it_reads_on() {
    service().session().expect(
        "GEORADIUSBYMEMBER k ann far away => []
         GEORADIUSBYMEMBER k ann far away COUNT 0 => -ERR COUNT must be > 0
         GEOADD k 13 38 ann => :1
         GEORADIUSBYMEMBER k ann far away => -ERR need numeric radius
         GEOSEARCH k FROMMEMBER bob FROMMEMBER ann BYRADIUS 1 m => -ERR could not decode requested zset member",
    );
}

#[test]
fn a_group_takes_few_options_and_reads_new_entries_after_the_greatest_id() {
    service().session().expect(
        "XGROUP CREATE k g 0 MKSTREAM ENTRIESREAD 1 MKSTREAM => -ERR unknown subcommand..
         XGROUP CREATE k g 0 MKSTREAM => +OK
         XGROUP SETID k g 0 ENTRIESREAD 1 ENTRIESREAD 2 => -ERR unknown subcommand..
         XADD k 1-1 a b => 1-1
         XREADGROUP GROUP g c STREAMS k 18446744073709551615-18446744073709551615 => [[k [[1-1 [a b]]]]]",
    );
}

/// Redis says the same only if all the entries lie in one of its nodes.
#[test]
fn a_trim_of_acknowledged_entries_passes_pending_ones_of_any_size() {
    service().session().expect(&format!(
        "XADD x 1-1 job a => 1-1
         XGROUP CREATE x g 0 => +OK
         XREADGROUP GROUP g ann STREAMS x > => [..
         XADD x 2-1 job {} => 2-1
         XGROUP SETID x g $ => +OK
         XTRIM x MAXLEN 1 ACKED => :1
         XRANGE x - + => [[1-1 [job a]]]",
        "b".repeat(5_000)
    ));
}
