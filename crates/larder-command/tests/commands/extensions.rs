//! Bloom filters and boards, of which a plain Redis has no recording.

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
         BOARD.TOP race 2 => [[:1 b :59 :0] [:2 a :61 :1]]",
    );
}
