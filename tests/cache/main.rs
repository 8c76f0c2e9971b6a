//! The start-up cache is only ever a cache. Each test spoils it in one way, and expects what `java` prints.

mod application;
#[allow(dead_code)]
#[path = "../support/mod.rs"]
mod support;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use support::{command, jdk, repository, rjava, run, succeed};
use tempfile::TempDir;

const MISSED: [&str; 2] = ["boot layer not used", "boot layer stored"];
const RESTORED: [&str; 1] = ["boot layer restored"];
const UNWRITABLE: [&str; 2] = ["boot layer not used", "boot layer not stored"];

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache-fixtures");
    succeed(jdk("javac").arg("-d").arg(&folder).arg(repository("tests/cache/Surroundings.java")));
    folder
});
static EXPECTED: LazyLock<String> = LazyLock::new(|| succeed(program(&mut jdk("java"))).stdout);

fn program(vm: &mut Command) -> &mut Command {
    vm.arg("-cp").arg(&*CLASSES).arg("Surroundings")
}

struct Cache(TempDir);

impl Cache {
    fn empty() -> Cache {
        Cache(tempfile::tempdir().unwrap())
    }

    fn filled() -> Cache {
        let cache = Cache::empty();
        assert_eq!(cache.start(), MISSED);
        cache
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("rjava")
    }

    fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.folder()).into_iter().flatten().map(|file| file.unwrap().path()).collect()
    }

    fn used_by<'c>(&self, vm: &'c mut Command) -> &'c mut Command {
        vm.env("XDG_CACHE_HOME", self.0.path())
    }

    fn start(&self) -> Vec<String> {
        events(self.used_by(&mut rjava()), &EXPECTED)
    }
}

/// Runs the program, checks its output and returns what the cache did about modules, without the reasons.
#[track_caller]
fn events(vm: &mut Command, expected: &str) -> Vec<String> {
    let outcome = succeed(program(vm.arg("-XX:+PrintCache")));
    let (log, output): (Vec<_>, Vec<_>) = outcome.stdout.lines().partition(|line| line.contains("][cache] "));
    assert_eq!((output, &*outcome.stderr), (expected.lines().collect(), ""));
    let log = log.iter().filter(|line| !line.contains("] application "));
    log.map(|line| line.split_once("] ").unwrap().1.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn the_second_run_uses_what_the_first_has_stored() {
    let cache = Cache::filled();
    assert_eq!(cache.start(), RESTORED);
    assert_eq!(events(cache.used_by(&mut rjava()).args(["-XX:StressGC=500", "-XX:+VerifyHeap"]), &EXPECTED), RESTORED);
    let modes = [cache.folder(), cache.files().remove(0)].map(|path| path.metadata().unwrap().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600]);
}

#[test]
fn each_alignment_of_objects_has_its_own_entry() {
    let cache = Cache::filled();
    let start_with =
        |limit| events(cache.used_by(&mut rjava()).args([limit, "-XX:StressGC=2000", "-XX:+VerifyHeap"]), &EXPECTED);
    for limit in ["-Xmx31g", "-Xmx100g"] {
        assert_eq!(start_with(limit), MISSED);
        assert_eq!(start_with(limit), RESTORED);
    }
    assert_eq!(cache.start(), RESTORED);
}

#[test]
fn what_belongs_to_the_process_is_fresh() {
    let cache = Cache::filled();
    let elsewhere = |mut vm: Command| {
        vm.current_dir(cache.0.path()).env("GREETING", "hello").env("TZ", "Asia/Tokyo").env("LC_ALL", "C");
        vm.args(["-Dgreeting=hi", "-Duser.language=fr", "-ea", "-Xmx40m", "-XX:ActiveProcessorCount=37"]);
        vm
    };
    let expected = succeed(program(&mut elsewhere(jdk("java")))).stdout;
    assert_ne!(expected, *EXPECTED);
    assert_eq!(events(cache.used_by(&mut elsewhere(rjava())), &expected), RESTORED);
    let seed = || succeed(program(cache.used_by(&mut rjava())).arg("random")).stdout;
    assert_ne!(seed(), seed());
}

#[test]
fn module_options_neither_see_nor_spoil_the_plain_entry() {
    let cache = Cache::filled();
    let cases: [(&str, &[&str]); 4] = [
        ("--add-opens=java.base/java.lang=ALL-UNNAMED", &["module graph not used", "module graph stored"]),
        ("--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", &["module graph restored"]),
        ("-Xbootclasspath/a:.", &["module graph restored"]),
        ("--limit-modules=java.sql", &["off"]),
    ];
    for (option, wanted) in cases {
        let expected = succeed(program(jdk("java").arg(option))).stdout;
        assert_eq!(events(cache.used_by(&mut rjava()).arg(option), &expected), wanted, "{option}");
    }
    assert_eq!(cache.start(), RESTORED);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let cache = Cache::filled();
    let file = cache.files().remove(0);
    let whole = fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for bad in [&[][..], &whole[..whole.len() / 2], &flipped, &vec![0; whole.len()]] {
        fs::write(&file, bad).unwrap();
        assert_eq!(cache.start(), MISSED);
    }
    assert_eq!(cache.start(), RESTORED);
}

#[test]
fn only_a_private_plain_file_is_read() {
    let cache = Cache::filled();
    let (file, moved) = (cache.files().remove(0), cache.0.path().join("moved"));
    fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
    assert_eq!(cache.start(), MISSED);
    fs::rename(&file, &moved).and_then(|()| symlink(&moved, &file)).unwrap();
    assert_eq!(cache.start(), MISSED);
    fs::remove_file(&file).unwrap();
    succeed(Command::new("mkfifo").arg(&file));
    assert_eq!(cache.start(), MISSED);
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    assert_eq!(cache.start(), UNWRITABLE);
    assert_eq!(cache.files(), [file]);
}

#[test]
fn another_build_of_the_vm_has_its_own_entry() {
    let cache = Cache::filled();
    let other = cache.0.path().join("other-rjava");
    // Not `fs::copy`: a child that another test forks would hold the file open for writing.
    succeed(Command::new("cp").arg(env!("CARGO_BIN_EXE_rjava")).arg(&other));
    assert_eq!(events(cache.used_by(&mut command(&other)), &EXPECTED), MISSED);
    succeed(Command::new("touch").args(["-d", "2001-01-01"]).arg(&other));
    assert_eq!(events(cache.used_by(&mut command(&other)), &EXPECTED), MISSED);
    assert_eq!(cache.start(), RESTORED);
}

#[test]
fn an_updated_jdk_has_its_own_entry() {
    let cache = Cache::empty();
    let home = cache.0.path().join("jdk");
    succeed(Command::new("cp").arg("-rs").arg(&*support::JDK).arg(&home));
    let start = || events(cache.used_by(&mut rjava()).arg("--java-home").arg(&home), &EXPECTED);
    assert_eq!([start(), start()], [&MISSED[..], &RESTORED]);
    let release = fs::read_to_string(home.join("release")).unwrap();
    let version = release.lines().find(|line| line.starts_with("JAVA_VERSION=")).unwrap();
    // The link must go first, or the write would follow it.
    fs::remove_file(home.join("release")).unwrap();
    fs::write(home.join("release"), format!("{}.9\"\n", version.trim_end_matches('"'))).unwrap();
    assert_eq!(start(), MISSED);
}

#[test]
fn a_folder_that_cannot_be_written_is_done_without() {
    let cache = Cache::empty();
    fs::write(cache.folder(), "in the way").unwrap();
    assert_eq!(cache.start(), UNWRITABLE);
    fs::remove_file(cache.folder()).and_then(|()| fs::create_dir(cache.folder())).unwrap();
    fs::set_permissions(cache.folder(), Permissions::from_mode(0o777)).unwrap();
    assert_eq!(cache.start(), UNWRITABLE);
    assert_eq!(events(rjava().env_remove("XDG_CACHE_HOME").env_remove("HOME"), &EXPECTED), ["boot layer not used"]);
    assert_eq!(cache.files(), [] as [PathBuf; 0]);
}

#[test]
fn a_write_that_runs_out_of_room_leaves_nothing() {
    let cache = Cache::empty();
    let mut limited = command(Path::new("sh"));
    limited.args(["-c", r#"ulimit -f 128 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_rjava")]);
    assert_eq!(events(cache.used_by(&mut limited), &EXPECTED), UNWRITABLE);
    assert_eq!(cache.files(), [] as [PathBuf; 0]);
}

#[test]
fn twenty_vms_fill_it_at_once() {
    let cache = Cache::empty();
    thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(|| cache.start()))));
    assert_eq!(cache.files().len(), 1);
    assert_eq!(cache.start(), RESTORED);
}

#[test]
fn one_option_turns_it_off() {
    let cache = Cache::empty();
    assert_eq!(events(cache.used_by(&mut rjava()).arg("-Xshare:off"), &EXPECTED), ["off"]);
    assert!(!cache.folder().exists());
}

#[test]
fn one_command_shows_fills_and_clears_it() {
    let cache = Cache::empty();
    let manage = |words: &[&str]| run(cache.used_by(&mut rjava()).arg("--cache").args(words));
    let empty = format!("{}: 0 KiB\n", cache.folder().display());
    assert_eq!(manage(&["show"]).stdout, empty);
    assert!(manage(&["fill"]).stdout.contains("boot layer"));
    assert_eq!(cache.start(), RESTORED);
    fs::write(cache.files().remove(0), "junk").unwrap();
    assert!(manage(&["show"]).stdout.contains("unusable: it is damaged"));
    assert_eq!(manage(&["clear"]).stdout, empty);
    for (words, complaint) in
        [(&["flush"][..], "show, fill or clear"), (&["fill", "-Xshare:off"], "nothing was stored")]
    {
        let outcome = manage(words);
        assert!(outcome.status == 1 && outcome.stderr.contains(complaint), "{outcome}");
    }
}
