//! Bloom filters, boards and planes, of which a plain Redis has no recording.

use crate::support::{Lines, service};
use larder_command::Reply;

#[test]
fn a_bloom_filter_remembers_its_items_and_settings() {
    service().session().expect(
        "BF.RESERVE f 0.001 1000 EXPANSION 4 => +OK
         BF.RESERVE f 0.001 1000 => -ERR item exists
         BF.ADD f a => #true
         BF.MADD f a b => [#false #true]
         BF.MEXISTS f b c => [#true #false]
         BF.CARD f => :2
         BF.INFO f EXPANSION => [:4]
         BF.INFO f => %[+Capacity=:1000..
         BF.INSERT g NOCREATE ITEMS a => -ERR not found
         BF.INSERT g CAPACITY 1 NONSCALING ITEMS a => [#true]
         BF.ADD g b => -ERR..
         BF.EXISTS none a => #false",
    );
}

#[test]
fn a_bloom_filter_moves_in_chunks() {
    let mut session = service().session();
    session.expect("BF.INSERT f CAPACITY 500000 ITEMS a b => [#true #true]");
    let mut iterator = "0".to_owned();
    loop {
        let Reply::Array(step) = session.run(&["BF.SCANDUMP", "f", &iterator]) else {
            panic!("no dump")
        };
        let [Reply::Integer(next @ 1..), Reply::Bulk(chunk)] = &step[..] else { break };
        iterator = next.to_string();
        assert_eq!(
            session.run(&[&b"BF.LOADCHUNK"[..], b"copy", iterator.as_bytes(), chunk]),
            Reply::ok()
        );
    }
    session.expect("BF.MEXISTS copy a b c => [#true #true #false]");
}

#[test]
fn a_plane_finds_who_is_near() {
    service().session().expect(
        "PLANE.SET map 1 0 0 2 30 40 18446744073709551615 -9e4 0.1 => :3
         PLANE.SET map 1 0 0 => :0
         PLANE.CARD map => :3
         PLANE.POS map 18446744073709551615 => [,-90000 ,0.1]
         PLANE.POS map 3 => nil
         PLANE.WITHIN map 0 0 50 => [1 2]
         PLANE.INBOX map 0 1 -1e5 0.1 => [18446744073709551615]
         PLANE.NEAREST map 0 0 2 => [[1 ,0] [2 ,50]]
         TYPE map => +plane
         SCAN 0 TYPE plane => [0 [map]]
         COPY map copy => :1
         PLANE.REM map 1 2 3 => :2
         PLANE.CARD copy => :3
         GET map => -WRONGTYPE..
         PLANE.NEAREST none 0 0 9223372036854775807 => []",
    );
}

#[test]
fn an_id_on_a_plane_can_have_a_deadline() {
    service().session().expect(
        "PLANE.SET map EX 2 1 0 0 2 5 5 => :2
         PLANE.SET map KEEPTTL 1 1 1 => :0
         PLANE.SET map 2 6 6 => :0
         PLANE.PTTL map 1 => :2000
         PLANE.PTTL map 2 => :-1
         PLANE.PTTL map 3 => :-2
         PLANE.SET map PXAT 1 1 0 0 => :0
         PLANE.CARD map => :1",
    );
}

#[test]
fn a_plane_refuses_bad_arguments_whole() {
    service().session().expect(
        "PLANE.SET map 1 0 0 2 0 => -ERR wrong number of arguments..
         PLANE.SET map KEEPTTL 1 0 => -ERR wrong number of arguments..
         PLANE.SET map PX 0 1 0 0 => -ERR invalid expire time..
         PLANE.SET map 1 0 0 -2 0 0 => -ERR id is not an unsigned 64-bit integer
         PLANE.SET map 1 0 0 2 east 0 => -ERR value is not a valid float
         PLANE.SET map 1 0 0 2 1e39 0 => -ERR..
         PLANE.SET map 1 0 0 2 nan 0 => -ERR..
         PLANE.WITHIN map 0 0 -1 => -ERR..
         PLANE.NEAREST map 0 0 -1 => -ERR value is out of range, must be positive
         EXISTS map => :0",
    );
}

#[test]
fn a_board_keeps_ties_in_order_of_arrival() {
    service().session().expect(
        "BOARD.SET b zoe 10 => :1
         BOARD.INCRBY b ann 10 => :10
         BOARD.SUBMIT b bo 5 => :1
         BOARD.SUBMIT b bo 4 => :0
         BOARD.TOP b 5 => [[:1 zoe :10] [:1 ann :10] [:3 bo :5]]
         BOARD.TOP b 1 2 => [[:3 bo :5]]
         BOARD.AROUND b zoe 1 => [[:1 zoe :10] [:1 ann :10]]
         BOARD.STANDING b bo => %[score=:5 subscore=nil rank=:2 place=:3 total=:3..
         BOARD.REM b bo => :1
         BOARD.CARD b => :2
         BOARD.SCORE b bo => nil
         BOARD.SET race a 61 LOWESTFIRST SUBSCORE 1 => :1
         BOARD.SET race b 59 => :1
         BOARD.TOP race 2 => [[:1 b :59 :0] [:2 a :61 :1]]
         BOARD.REM race a b => :2
         BOARD.SUBMIT race a 61 => :1
         BOARD.SUBMIT race a 99 => :0",
    );
}

#[test]
fn a_board_gives_dense_places_and_ranges_of_scores() {
    service().session().expect(
        "BOARD.SET b zoe 10 => :1
         BOARD.SET b ann 10 => :1
         BOARD.SET b bo 5 => :1
         BOARD.SET b cy -9223372036854775808 => :1
         BOARD.TOP b 3 DENSE => [[:1 zoe :10] [:1 ann :10] [:2 bo :5]]
         BOARD.TOP b 1 2 dense => [[:2 bo :5]]
         BOARD.TOP b 1 DENSE 2 => -ERR syntax error
         BOARD.AROUND b bo 0 DENSE => [[:2 bo :5]]
         BOARD.STANDING b bo DENSE => %[score=:5 subscore=nil rank=:2 place=:2 total=:4..
         BOARD.STANDING b bo SPARSE => -ERR syntax error
         BOARD.COUNT b 5 10 => :3
         BOARD.COUNT b (5 +inf => :2
         BOARD.COUNT b -inf (10 => :2
         BOARD.COUNT b -inf -inf => :0
         BOARD.COUNT b +inf +inf => :0
         BOARD.COUNT b 10 5 => :0
         BOARD.COUNT b 1.5 9 => -ERR min or max is not an integer
         BOARD.COUNT none -inf +inf => :0
         BOARD.RANGEBYSCORE b 0 10 1 => [[:1 zoe :10]]
         BOARD.RANGEBYSCORE b 0 (10 9 => [[:3 bo :5]]
         BOARD.RANGEBYSCORE b 0 (10 9 DENSE => [[:2 bo :5]]",
    );
}
