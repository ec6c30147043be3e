//! The parts of Lua's library that are Larder's own, against real Redis.

use crate::support::Served;
use larder_test_servers::Server;
use larder_test_servers::redis::{Connection, Value, cmd};

/// The reply, or the code of the error.
fn eval(
    connection: &mut Connection,
    script: &str,
    arguments: &[String],
) -> Result<Value, Option<String>> {
    let reply = cmd("EVAL").arg(script).arg(0).arg(arguments).query(connection);
    reply.map_err(|error| error.code().map(String::from))
}

#[test]
fn libraries_and_conversions_agree() {
    let scripts = r#"return {{double = 3.5}, {map = {a = 1}}, {set = {a = true}}, 1e30, 0/0, type}
        return redis.error_reply('oops')
        error({err = 'CODE text'})
        return {pcall(redis.call, 'NOPE')}
        return {xpcall(function() error('x', 0) end, function(e) return e .. '!' end)}
        redis.call('RPUSH', 'l', 0.1, 1e15, 1e20, 1/0, 2^53) return redis.call('LRANGE', 'l', 0, -1)
        redis.setresp(3) redis.call('ZADD', 'z', 1.5, 'a') return {redis.call('ZSCORE', 'z', 'a'), true, false}
        redis.setresp(3) redis.call('HSET', 'h', 'f', 'v') return {redis.call('HGETALL', 'h').map.f, redis.call('GET', 'no')}
        return cjson.encode({{}, '/\n\127\255"', cjson.null, 1e15, 0.1, 1/3, {[1] = 1, [4] = 2}, {[0] = 1}})
        return cjson.encode({[40] = 1})
        return cjson.encode(0/0)
        return cjson.encode(cjson.decode(' [1e2, -0.5, null, {"a": [true]}, "\\ud83d\\ude00\\u00e9\\/\255"] '))
        return cjson.decode('[1,]')
        return cjson.decode('"\\ud83d"')
        return cjson.decode('1 2')
        return {bit.band(12, 10, -1), bit.bxor(2^32 + 1, 3), bit.rshift(-1, 28), bit.rol(5, 31), bit.tohex(255, -4)}
        local t = {1, 2} table.insert(t, 3) table.insert(t, 1, 0) return {unpack(t, 2)}
        return {('ab'):rep(2), ('ab'):rep(-1), ('a.b'):find('.', 1, true), ('abc'):find('', 10), ('abc'):match('.', -1)}
        return {(('a b'):gsub('%a', {a = 1})), ('abc'):gsub('.', string.upper, 2)}
        #!lua flags=no-writes;return redis.call('SET', 'k', 1)
        #!js;return 1"#;
    let (redis, larder) = (Server::redis(), Served::start(&[]));
    let (mut redis, mut larder) = (redis.connect(), larder.connect(2));
    for script in scripts.lines().map(|line| line.trim().replace(';', "\n")) {
        assert_eq!(eval(&mut larder, &script, &[]), eval(&mut redis, &script, &[]), "{script}");
    }
}

#[test]
fn random_patterns_agree() {
    const SCRIPT: &str = "local s, p = ARGV[1], ARGV[2]
        local all = {} for a, b in s:gmatch(p) do all[#all + 1] = {a, b} end
        return {{s:find(p)}, {s:match(p, 2)}, {s:gsub(p, '<%1%0%%>')}, all}";
    let pieces: Vec<_> =
        "a b . %a %D %s [ab] [^a] [a-c] []%d] [a-] * + - ? ( ) () (.) (a*) %1 ^ $ %b() %f[%w] % ["
            .split(' ')
            .collect();
    let (redis, larder) = (Server::redis(), Served::start(&[]));
    let (mut redis, mut larder) = (redis.connect(), larder.connect(2));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = |pieces: &[&str], most| {
        (0..rng.usize(..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    };
    for _ in 0..5_000 {
        let arguments = [text(&["a", "a", "b", "1", " ", "(", ")", "-", "]"], 9), text(&pieces, 6)];
        assert_eq!(
            eval(&mut larder, SCRIPT, &arguments),
            eval(&mut redis, SCRIPT, &arguments),
            "{arguments:?}"
        );
    }
}

/// Runs `script` on texts that are made of random `pieces`, one for each argument.
fn agree_on_random_texts(script: &str, pieces: &[&[&[u8]]]) {
    // What an error says is compared too.
    let script = format!("return {{pcall(function() {script} end)}}");
    let (redis, larder) = (Server::redis(), Served::start(&[]));
    let (mut redis, mut larder) = (redis.connect(), larder.connect(2));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..700 {
        let text = |pieces: &&[&[u8]]| {
            (0..rng.usize(1..9)).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect()
        };
        let texts: Vec<Vec<u8>> = pieces.iter().map(text).collect();
        let mut eval = cmd("EVAL");
        eval.arg(&script).arg(0).arg(&texts);
        let [ours, theirs]: [Value; 2] =
            [&mut larder, &mut redis].map(|to| eval.query(to).unwrap());
        assert_eq!(ours, theirs, "{texts:x?}");
    }
}

fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'|').collect()
}

#[test]
fn random_json_agrees() {
    let pieces =
        words(br#"[|[|]|]|{"a":|{|}|,|:| |"|"b"|\|\u00e9|\ud83d|0|1|25|-|.|e|0x|+|inf|null|true"#);
    let script = "return cjson.encode(cjson.decode(ARGV[1]))";
    agree_on_random_texts(script, &[&pieces]);
}

#[test]
fn random_message_pack_agrees() {
    let pieces = words(b"\0|\x01|\x02|\x80|\x81|\x91|\x92|\x93|\xa1|\xc0|\xc3|\xc4|\xca|\xcc|\xcd|\xd0|\xd1|\xd2|\xd9|\xdc\0|\xff");
    agree_on_random_texts("return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))", &[&pieces]);
}

#[test]
fn random_structures_agree() {
    let formats = words(b"b|B|h|H|i|I3|i3|l|d|x|c|c2|Bc0|s|<|>|!|!2| ");
    let script = "local values = {struct.unpack(ARGV[1], ARGV[2]:rep(9))}
        return table.concat(values, ' '), select(2, pcall(struct.size, ARGV[1])),
            struct.pack(ARGV[1], 2, '-34', 500, '1234', 2^40, 66, 77, 88, 99)";
    agree_on_random_texts(script, &[&formats, &words(b"\0|\x01|\x02|a|\x80|\xfe")]);
}
