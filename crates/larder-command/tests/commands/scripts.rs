//! Lua's sandbox and limits. The recorded cases cover its conversions.

use crate::support::{Lines, service, show};
use larder::Store;
use larder_command::{Service, ServiceBuilder, Session};
use std::time::Duration;

fn eval(session: &mut Session, script: &str) -> String {
    show(&session.run(&["EVAL", script, "0"]))
}

/// Each of `scripts` follows a write, and must end at the limit with that write undone.
fn assert_stopped(limited: fn(ServiceBuilder) -> ServiceBuilder, limit: &str, scripts: &[&str]) {
    let mut session = limited(Service::builder(&Store::new())).build().session();
    for script in scripts {
        let reply = eval(&mut session, &format!("redis.call('SET', 'k', 1) {script}"));
        assert!(reply.contains(limit) && reply.ends_with("rolled back"), "{script}: {reply:.200}");
        assert_eq!(session.ask("EXISTS k"), ":0", "{script}");
    }
}

#[test]
fn nothing_outlasts_the_time_limit() {
    let scripts = [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "xpcall(function() while true do end end, function() while true do end end)",
        "xpcall(error, function() while true do end end)",
        "while true do redis.pcall('INCR', 'k') end",
        "while true do string.rep('', 2^31) end",
        "string.find(('a'):rep(40), ('a*'):rep(40) .. 'b')",
        "pcall(string.gsub, ('('):rep(1e6), '%b()', '')",
        "table.sort({2, 1}, function() while true do end end)",
        "loadstring('while true do end')()",
        "load(function() while true do end end)",
        "table.foreach(math, function() while true do end end)",
        "coroutine.resume(coroutine.create(function() while true do end end))",
        "pcall(coroutine.wrap(function() while true do end end))",
        "local function f(n) for i = 1, n do coroutine.wrap(f)(n - 1) end end f(30)",
        "local t = {} for i = 1, 60 do t = {t, t} end pcall(cjson.encode, t)",
        "local t = {} for i = 1, 9 do t[i] = t end pcall(cmsgpack.pack, t)",
        "cjson.encode_sparse_array(false, 0) pcall(cjson.encode, {[2^31 - 1] = 1})",
        "local s = (' '):rep(1e7) while true do pcall(cjson.decode, s) end",
        r"pcall(cmsgpack.unpack, '\221\1\0\0\0' .. ('\192'):rep(2^24))",
        "pcall(struct.size, ('b'):rep(1e8))",
    ];
    assert_stopped(
        |builder| builder.max_script_time(Duration::from_millis(20)),
        "time limit",
        &scripts,
    );
}

#[test]
fn nothing_outgrows_the_memory_limit() {
    let shared = "local t = {} for i = 1, 60 do t = {t, t} end";
    let scripts = [
        "local t = {} while true do t[#t + 1] = {} end",
        "local t = {} while true do table.insert(t, 1) end",
        "pcall(function() local s = 'x' while true do s = s .. s end end)",
        "pcall(string.rep, 'x', 2^40)",
        "string.gsub(('x'):rep(1e4), '.', ('y'):rep(1e4))",
        "local s = ('x'):rep(1e5) local t = {} for i = 1, 99 do t[i] = s end redis.call('DEL', unpack(t))",
        "redis.call('SETRANGE', 'k', 3e6, 'x') redis.pcall('GET', 'k')",
        &format!("{shared} return t"),
        &format!("{shared} cjson.encode(t)"),
        "local t = {('x'):rep(999)} t[2], t[3] = t, t pcall(cmsgpack.pack, t)",
        r"pcall(cmsgpack.unpack, '\221\0\1\0\0' .. ('\144'):rep(2^16))",
        "pcall(cjson.decode, '[' .. ('[],'):rep(1e5) .. '1]')",
        "local s = ('x'):rep(2e5) pcall(struct.pack, 'ssssss', s, s, s, s, s, s)",
        "local s = ('-'):rep(1e5) load(function() return s end)",
        "pcall(coroutine.wrap(function() local s = 'x' while true do s = s .. s end end))",
    ];
    // However slow the machine, the time limit must not come first.
    let limited =
        |builder: ServiceBuilder| builder.max_script_memory(1 << 20).max_script_time(Duration::MAX);
    assert_stopped(limited, "memory limit", &scripts);
}

#[test]
fn a_stopped_script_undoes_only_itself_in_a_transaction() {
    let service = Service::builder(&Store::new()).max_script_memory(0).build();
    service.session().expect(
        r#"MULTI => +OK
        SET before 1 => +QUEUED
        EVAL "redis.call('DEL', 'before') return ('x'):rep(1e9)" 0 => +QUEUED
        EVAL "return redis.call('INCR', 'undeclared')" 0 => +QUEUED
        EXEC => [+OK -ERR The script reached its memory limit of 1048576 bytes, and was rolled back :1]
        GET before => 1"#,
    );
}

#[test]
fn no_file_process_module_or_bytecode_is_in_reach() {
    let mut session = service().session();
    let names = "io require package module dofile loadfile debug getfenv setfenv newproxy print";
    for name in names.split(' ') {
        for script in [format!("return {name}"), format!("return loadstring('return {name}')()")] {
            assert!(eval(&mut session, &script).contains("nonexistent global"), "{script}");
        }
    }
    assert_eq!(eval(&mut session, "return next(os) .. type(next(os, 'clock'))"), "clocknil");
    let dumped = "local code = {string.dump(function() end)}";
    for load in ["loadstring(code[1])", "load(function() return table.remove(code) end)"] {
        let script = format!("{dumped} return select(2, {load})");
        assert!(eval(&mut session, &script).contains("binary"), "{load}");
    }
    assert!(eval(&mut session, "\x1bLuaQ").contains("binary"));
    assert!(eval(&mut session, r"return select(2, loadstring('\27LuaQ'))").contains("binary"));
}

#[test]
fn a_script_leaves_nothing_for_the_next() {
    let mut session = service().session();
    for script in [
        "redis.call = nil",
        "string.len = nil",
        "_G.tostring = nil",
        "rawset(_G, 'x', 1)",
        "rawset(cjson, 'encode', 1)",
        "table.insert(math, 1)",
        "setmetatable(_G, nil)",
        "getmetatable('').__index.len = nil",
        "collectgarbage('stop')",
    ] {
        assert!(eval(&mut session, script).starts_with("-ERR"), "{script}");
    }
}

#[test]
fn settings_and_seeds_last_for_one_script() {
    let mut session = service().session();
    let seeded = "math.randomseed(1) cjson.encode_number_precision(1)";
    assert_eq!(eval(&mut session, &format!("{seeded} return cjson.encode(0.75)")), "0.8");
    assert_eq!(eval(&mut session, "return cjson.encode(0.75)"), "0.75");
    let draws = [(); 2].map(|()| {
        eval(&mut session, seeded);
        eval(&mut session, "return {math.random(1e9), math.random(1e9)}")
    });
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn depth_and_extreme_positions_are_errors() {
    let mut session = service().session();
    for script in [
        "local t = {} t[1] = t return t",
        "local t = {} t.t = t return cjson.encode(t)",
        "return cjson.decode(('['):rep(1e5))",
        "return string.find(('a'):rep(1e5), ('a?'):rep(1e5))",
        "local function f() return 1 + f() end return f()",
        "local function f() string.gsub('a', '.', f) end f()",
        "local function f() assert(pcall(f)) end f()",
        "local function f() assert(xpcall(error, f)) end f()",
        "local function f() table.sort({2, 1}, f) end f()",
        "local function f() pcall(cjson.decode, ('['):rep(999)) string.gsub('a', '.', f) end f()",
        "return unpack({}, -2^31, 2^31 - 1)",
        "table.insert({}, -2^31, 1)",
        "cjson.decode_max_depth(1e9) return cjson.decode(('['):rep(1e5) .. (']'):rep(1e5))",
        "cjson.encode_max_depth(1e9) local t = {} t.t = t return cjson.encode(t)",
        r"return cmsgpack.unpack(('\145'):rep(1e5) .. '\1')",
        r"return cmsgpack.unpack(('\129'):rep(1e5))",
        r"return cmsgpack.unpack(('\161a'):rep(7999))",
        "return struct.unpack(('c'):rep(7999), ('a'):rep(7999))",
        "local function f() coroutine.wrap(f)() end f()",
        "local function f() assert(load(f)) end f()",
        "local function f() table.foreach(os, f) end f()",
        "local t = {} string.gsub('a', '.', setmetatable(t, {__index = function() ('a'):gsub('.', t) end}))",
        // The outer call holds nearly all of mlua's references.
        "local t, held = {}, {} t[1] = setmetatable(t, {}) for i = 1, 7500 do held[i] = 'x' end
         string.gsub('a', '.', function() cjson.encode(t) end, 1, unpack(held))",
    ] {
        assert!(eval(&mut session, script).starts_with("-ERR"), "{script}");
    }
}

#[test]
fn a_call_takes_thousands_of_arguments() {
    let script = "local t = {} for i = 1, 7900 do t[i] = 'm' .. i end
                  pcall(redis.call, 'SADD', 's', unpack(t, 1, 3900))
                  return redis.call('SADD', 's', unpack(t))";
    assert_eq!(eval(&mut service().session(), script), ":4000");
}

#[test]
fn a_function_gives_any_number_of_results() {
    let mut session = service().session();
    for (script, reply) in [
        ("return unpack({7}, 1, 300)", ":7"),
        ("return select('#', pcall(unpack, {}, 1, 300))", ":301"),
        ("return select('#', pcall(string.byte, ('a'):rep(300), 1, -1))", ":301"),
        ("return select('#', pcall(cmsgpack.unpack, ('a'):rep(300)))", ":301"),
        ("return select('#', xpcall(function() return unpack({}, 1, 300) end, error))", ":301"),
        ("return #string.gsub('a', '.', function() return unpack({'bc'}, 1, 300) end)", ":2"),
    ] {
        assert_eq!(eval(&mut session, script), reply, "{script}");
    }
}

#[test]
fn an_error_names_no_place_outside_the_script() {
    service().session().expect(
        r#"EVAL "return (select(2, pcall(error, 'plain')))" 0 => plain
        EVAL "return (select(2, pcall(function() error('plain', 2) end)))" 0 => plain
        EVAL "error('plain', 2)" 0 => -ERR plain script.."#,
    );
}

#[test]
fn a_read_only_service_refuses_a_scripts_writes() {
    Service::builder(&Store::new()).read_only().build().session().expect(
        r#"EVAL "return redis.call('EXISTS', 'k')" 0 => :0
        EVAL "return {redis.acl_check_cmd('GET', 'k'), redis.acl_check_cmd('DEL', 'k')}" 0 => [:1 nil]
        EVAL "return redis.call('SET', 'k', 1)" 0 => -READONLY.."#,
    );
}

#[test]
fn only_loaded_scripts_outlast_a_flood_of_others() {
    let mut session = service().session();
    let loaded = session.ask("SCRIPT LOAD 'return 0'");
    let sha_of_first = eval(&mut session, "return redis.sha1hex('return 1')");
    for number in 1..1_200 {
        assert_eq!(eval(&mut session, &format!("return {number}")), format!(":{number}"));
    }
    assert_eq!(session.ask(&format!("SCRIPT EXISTS {loaded} {sha_of_first}")), "[:1 :0]");
    assert_eq!(session.ask(&format!("EVALSHA {loaded} 0")), ":0");
}

#[test]
fn a_script_that_is_in_use_stays_cached() {
    let mut session = service().session();
    let scripts = ["return 'by source'", "return 'by sha'", "return 'unused'"];
    let [by_source, by_sha, unused] = scripts.map(|script| {
        eval(&mut session, script);
        eval(&mut session, &format!("return redis.sha1hex([[{script}]])"))
    });
    for number in 0..500 {
        if number == 250 {
            eval(&mut session, scripts[0]);
            session.ask(&format!("EVALSHA {by_sha} 0"));
        }
        eval(&mut session, &format!("return {number}"));
    }
    assert_eq!(session.ask(&format!("SCRIPT EXISTS {by_source} {by_sha} {unused}")), "[:1 :1 :0]");
}

#[test]
fn scripts_on_several_threads_are_atomic() {
    let service = service();
    let script = "return redis.call('SET', 'n', (redis.call('GET', 'n') or 0) + 1)";
    std::thread::scope(|scope| {
        for mut session in [(); 4].map(|()| service.session()) {
            scope.spawn(move || {
                (0..200).for_each(|_| assert_eq!(eval(&mut session, script), "+OK"))
            });
        }
    });
    assert_eq!(service.session().ask("GET n"), "800");
}

#[test]
fn the_flag_allow_oom_lets_a_script_pass_the_limit() {
    service().session().expect(
        r##"CONFIG SET maxmemory 1 => +OK
        EVAL "#!lua\nreturn redis.call('SET', 'k', 1)" 0 => -OOM..
        EVAL "#!lua flags=allow-oom\nreturn redis.call('SET', 'k', 1)" 0 => +OK"##,
    );
}
