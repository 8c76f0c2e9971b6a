//! Text that is not UTF-8, or not in the locale's encoding, on each JDK.

use crate::support::{EACH_JDK, command, jdk, repository, rjava, run, succeed};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;

/// `word` goes wherever the user can give text. `seen` is how it is to arrive in Java.
fn assert_like_java(locale: &str, word: &[u8], seen: &str) {
    let folder = tempfile::tempdir().unwrap();
    let with_word =
        |pattern: &str| OsString::from_vec(pattern.split('W').map(str::as_bytes).collect::<Vec<_>>().join(word));
    let path = |pattern| folder.path().join(with_word(pattern));
    if let Some((language, charset)) = locale.split_once('.').filter(|_| !locale.starts_with("C.")) {
        succeed(command("localedef".as_ref()).args(["-i", language, "-f", charset]).arg(folder.path().join(locale)));
    }
    let source = repository("tests/launcher/fixtures/Encodings.java");
    succeed(jdk("javac").args(["-source", "8", "-target", "8", "-d"]).arg(folder.path()).arg(source));
    fs::create_dir(path("W")).unwrap();
    fs::rename(path("Encodings$Booted.class"), path("W/Encodings$Booted.class")).unwrap();
    ["W/W.jar", "W/libempty.so"].into_iter().for_each(|file| fs::write(path(file), "").unwrap());
    fs::write(path("W/options"), with_word("-Dfiled=W").as_bytes()).unwrap();

    for (release, home) in EACH_JDK.iter() {
        let outcome_of = |mut vm: Command| {
            vm.current_dir(&folder).env("JAVA_HOME", home).env("LOCPATH", folder.path()).env("LC_ALL", locale);
            vm.env("LD_LIBRARY_PATH", OsStr::from_bytes(word)).env("JAVA_TOOL_OPTIONS", with_word("-Dtool=W"));
            vm.args((*release > 8).then(|| with_word("-XX:VMOptionsFile=W/options")));
            run(vm.args("-Dgiven=W -DkeyW=1 -Xbootclasspath/a:W -cp .:W/* Encodings W".split(' ').map(with_word)))
        };
        let (theirs, ours) = (outcome_of(command(&home.join("bin/java"))), outcome_of(rjava()));
        assert!(ours.stdout.contains(&format!("\ngiven: {seen}\n")), "{release}: {ours}");
        assert_eq!((ours.status, ours.stdout), (theirs.status, theirs.stdout), "{release}");
        let text_lines = |stderr: &str| -> Vec<String> {
            stderr
                .lines()
                .filter(|it| it.starts_with("Picked up") || it.starts_with("Exception"))
                .map(String::from)
                .collect()
        };
        assert_eq!(text_lines(&ours.stderr), text_lines(&theirs.stderr), "{release}");
    }
}

#[test]
fn ascii() {
    assert_like_java("C", "café".as_bytes(), "caf<fffd><fffd>");
}

#[test]
fn latin_1() {
    assert_like_java("en_US.ISO-8859-1", b"caf\xe9", "caf<e9>");
}

#[test]
fn japanese() {
    assert_like_java("ja_JP.EUC-JP", b"\xc6\xfc\xcb\xdc", "<65e5><672c>");
}

#[test]
fn utf_8() {
    assert_like_java("C.UTF-8", "é日".as_bytes(), "<e9><65e5>");
}
