//! Files that real servers write, compared with what real servers load from them.

mod compare;
mod data;

use compare::{DATABASES, assert_same_as_loaded, load_into, snapshot_of};
use larder::Store;
use larder_rdb::{ErrorKind, Import, load};
use larder_test_servers::{Engine, Release, Server};

fn start(release: Release, options: &[&str]) -> Server {
    let databases = DATABASES.to_string();
    Server::start(Engine::Exactly(release), &[&["--databases", &databases], options].concat())
}

fn save(server: &Server) -> Vec<u8> {
    server.run::<()>(&["SAVE"]);
    std::fs::read(snapshot_of(server)).unwrap()
}

/// The newest Redis loads the files of the earlier ones, and unlike them can be asked about all.
fn compare_a_file_of(release: Release, options: &[&str]) {
    let writer = start(release, options);
    data::write(&writer);
    let file = save(&writer);
    let loader = if release < Release::Redis8_8 { start(Release::Redis8_8, &[]) } else { writer };
    load_into(&loader, &file).unwrap();
    assert!(assert_same_as_loaded(&file, &loader) > 125);
}

#[test]
fn a_file_of_the_oldest_redis_is_imported_as_it_is_loaded() {
    compare_a_file_of(Release::Redis6_2, &["--maxmemory-policy", "allkeys-lru"]);
}

#[test]
fn a_file_of_the_newest_redis_is_imported_as_it_is_loaded() {
    compare_a_file_of(Release::Redis8_8, &["--maxmemory-policy", "allkeys-lfu"]);
}

#[test]
fn a_file_of_valkey_is_imported_as_it_is_loaded() {
    compare_a_file_of(Release::Valkey9_1, &[]);
}

#[test]
#[ignore = "it installs every supported release"]
fn a_file_of_any_release_is_imported_as_it_is_loaded() {
    let plain = ["--rdbcompression", "no", "--rdbchecksum", "no", "--list-max-ziplist-size", "3"];
    for release in Release::ALL {
        println!("{}", release.name());
        compare_a_file_of(release, &["--list-compress-depth", "1"]);
        compare_a_file_of(release, &plain);
    }
}

#[test]
#[ignore = "it needs a directory of RDB files, in LARDER_RDB_FILES"]
fn each_file_in_a_directory_is_imported_as_it_is_loaded() {
    let dir = std::env::var_os("LARDER_RDB_FILES").expect("LARDER_RDB_FILES names a directory");
    let paths = std::fs::read_dir(dir).unwrap().map(|file| file.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension() == Some("rdb".as_ref())).collect();
    paths.sort();
    let mut compared = 0;
    for path in paths {
        print!("{}: ", path.display());
        let file = std::fs::read(path).unwrap();
        let release =
            if file.starts_with(b"VALKEY") { Release::Valkey9_1 } else { Release::Redis8_8 };
        let server = start(release, &[]);
        if load_into(&server, &file).is_ok() {
            println!("{} keys", assert_same_as_loaded(&file, &server));
            compared += 1;
        } else {
            let ours = load(&Store::new(), &file[..]).map(|summary| summary.keys());
            println!("the server refuses it, and an import gives {ours:?}");
        }
    }
    assert!(compared > 0, "there was no file to compare");
}

#[test]
fn what_larder_lacks_is_refused_or_counted() {
    let server = start(Release::Redis8_8, &[]);
    let run = |line: &str| server.run::<()>(&Vec::from_iter(line.split(' ')));
    let library = "#!lua name=library\nredis.register_function('f', function() return 1 end)";
    server.run::<()>(&["FUNCTION", "LOAD", library]);
    run("XADD stream IDMP producer first * a 1");
    run("VADD vectors VALUES 2 1 2 member");
    run("ARSET array 0 short 1 3.5 a-text-that-is-not-short");
    run("ARINSERT ring first");
    let (file, store) = (save(&server), Store::new());

    let module = Import::new().skip_arrays().load(&store, &file[..]).unwrap_err();
    assert!(module.kind() == ErrorKind::Module && module.to_string().contains("vectorset"));
    let array = Import::new().skip_modules().load(&store, &file[..]).unwrap_err();
    assert_eq!((array.kind(), store.len()), (ErrorKind::Array, 0));
    let summary = Import::new().skip_modules().skip_arrays().load(&store, &file[..]).unwrap();
    assert_eq!(summary.skipped_modules, [("vectorset".into(), 1)].into());
    let others =
        [summary.skipped_functions, summary.skipped_arrays, summary.skipped_idempotent_ids];
    assert_eq!((others, store.len()), ([1, 2, 1], 1));
}

#[test]
fn a_replicas_file_has_scripts_and_an_append_only_file_is_refused() {
    let server = start(Release::Redis6_2, &["--appendonly", "yes"]);
    server.run::<()>(&["SET", "early", "1"]);
    server.run::<()>(&["SCRIPT", "LOAD", "return 1"]);
    let mut cli = larder_test_servers::tool("redis-cli", server.port());
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("dump.rdb");
    assert!(cli.arg("--rdb").arg(&path).output().unwrap().status.success());
    let summary = load(&Store::new(), std::fs::File::open(path).unwrap()).unwrap();
    assert_eq!((summary.keys(), summary.skipped_scripts), (1, 1));

    let log = std::fs::read(snapshot_of(&server).with_file_name("appendonly.aof")).unwrap();
    assert_eq!(load(&Store::new(), &log[..]).unwrap_err().kind(), ErrorKind::AppendOnly);
}
