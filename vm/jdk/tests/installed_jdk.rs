//! Reads the installed JDK, and damaged copies of it.

use std::cell::Cell;
use std::fs;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use rjava_jdk::{ClassPathEntry, Image, Jdk};

fn installed() -> Jdk {
    Jdk::find(None).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn finds_classes_and_packages() {
    let jdk = installed();
    assert_eq!((jdk.release().feature, jdk.release().newest_class_major), (17, 61));
    assert!(jdk.library_path("java").is_file());

    let image = jdk.image().unwrap();
    let object = image.find_class(b"java.base", b"java/lang/Object").unwrap();
    assert_eq!(object[..4], [0xca, 0xfe, 0xba, 0xbe]);
    assert_eq!(image.find(b"java.base", b"java/lang/Object.class"), Some(object));
    assert!(image.find_class(b"java.sql", b"module-info").is_some());
    assert_eq!(image.find_class(b"java.sql", b"java/lang/Object"), None);
    assert!((0..1000).all(|n| image.find_class(b"java.base", format!("java/lang/Object{n}").as_bytes()).is_none()));

    assert_eq!(image.module_of_package(b"java/lang"), Some(&b"java.base"[..]));
    assert_eq!(image.module_of_package(b"java/awt"), Some(&b"java.desktop"[..]));
    assert_eq!(image.module_of_package(b"java"), None);
    assert_eq!(image.module_of_package(b""), None);
}

#[test]
fn tells_the_release_of_a_home_without_a_release_file() {
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(installed().home().join("lib"), home.path().join("lib")).unwrap();
    assert_eq!(Jdk::find(Some(home.path())).unwrap().release().feature, 17);
}

#[test]
fn says_what_is_wrong_with_a_home() {
    let home = tempfile::tempdir().unwrap();
    let expect = |cause: &str| {
        let message = Jdk::find(Some(home.path())).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("openjdk-17-jdk"), "{message}");
    };
    expect("is not a JDK");
    fs::write(home.path().join("release"), "JAVA_VERSION=\"1.8.0_452\"\n").unwrap();
    expect("it has no lib/rt.jar");
    fs::write(home.path().join("release"), "JAVA_VERSION=\"19.0.2\"\n").unwrap();
    expect("is JDK 19.0.2, which is not supported; rjava needs JDK 8, 11, 17, 21, 25");
    fs::write(home.path().join("release"), "JAVA_VERSION=\"17\"\n").unwrap();
    expect("No such file");

    let mut start = Vec::new();
    fs::File::open(installed().home().join("lib/modules")).unwrap().take(4 << 20).read_to_end(&mut start).unwrap();
    fs::create_dir(home.path().join("lib")).unwrap();
    for (bytes, cause) in [
        (&start[..0], "no header"),
        (&start[1..], "magic number"),
        (&start[..1000], "index is cut short"),
        (&start[..], "it is cut short"),
    ] {
        fs::write(home.path().join("lib/modules"), bytes).unwrap();
        expect(cause);
    }
}

/// Damages the header and the index of a copy in place, and mends them after each case.
#[test]
fn a_damaged_image_is_refused_or_read_within_bounds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("modules");
    let original = fs::read(installed().home().join("lib/modules")).unwrap();
    fs::write(&path, &original).unwrap();
    let file = fs::File::options().write(true).open(&path).unwrap();
    let word = |number: usize| u32::from_ne_bytes(original[4 * number..][..4].try_into().unwrap()) as usize;
    let index_end = 28 + 8 * word(4) + word(5) + word(6);
    let names = ["lang/Object", "lang/String", "util/List", "util/Map", "io/File", "nio/Buffer", "time/Year", "Absent"];

    let in_header = (0..28_usize, vec(any::<u8>(), 1..3));
    let in_index = (28..index_end, vec(any::<u8>(), 1..64), 1..4000_usize);
    let damage = prop_oneof![in_header, in_index.prop_map(|(at, bytes, times)| (at, bytes.repeat(times)))];
    let config = Config { failure_persistence: None, ..Config::with_cases(5000) };
    let (refused, lost) = (Cell::new(0), Cell::new(0));
    let outcome = TestRunner::new(config).run(&damage, |(at, bytes)| {
        file.write_all_at(&bytes, at as u64).unwrap();
        match Image::open(&path) {
            Err(_) => refused.set(refused.get() + 1),
            Ok(image) => {
                let found = names.map(|name| image.find_class(b"java.base", format!("java/{name}").as_bytes()));
                lost.set(lost.get() + u32::from(found.iter().flatten().count() < names.len() - 1));
                image.module_of_package(b"java/sql");
            }
        }
        file.write_all_at(&original[at..][..bytes.len()], at as u64).unwrap();
        Ok(())
    });
    outcome.unwrap();
    assert!(refused.get() > 500 && lost.get() > 100, "the damage missed: {refused:?} refused, {lost:?} lost a class");
}

#[test]
fn reads_folders_and_jars() {
    let folder = tempfile::tempdir().unwrap();
    let content = "compressible ".repeat(100);
    fs::create_dir(folder.path().join("p")).unwrap();
    fs::write(folder.path().join("p/A.class"), &content).unwrap();
    let jar = installed().home().join("bin/jar");
    assert!(Command::new(jar).args(["cf", "a.jar", "p"]).current_dir(&folder).status().unwrap().success());

    for path in [folder.path(), &folder.path().join("a.jar")] {
        let entry = ClassPathEntry::open(path).unwrap();
        assert_eq!(entry.read("p/A.class").unwrap(), content.as_bytes());
        assert_eq!(entry.read("p/B.class"), None);
        assert_eq!(entry.read(folder.path().join("p/A.class").to_str().unwrap()), None);
    }
    assert!(ClassPathEntry::open(folder.path().join("p/A.class")).is_err());
    assert!(ClassPathEntry::open(Path::new("no-such.jar")).is_err());
}
