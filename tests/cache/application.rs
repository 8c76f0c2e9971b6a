//! What is kept for one program.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::Cache;
use crate::support::{jdk, rjava, run, succeed};

/// Verifying `Main` loads `Dog` and `Animal`. Its padding makes it worth keeping.
fn build(folder: &Path, dog: &str) {
    let main = format!(
        "public class Main {{
            static final String PADDING = \"{}\";
            static Animal pet() {{ return new Dog(); }}
            public static void main(String[] args) {{ System.out.println(\"started\"); }}
        }}
        class Animal {{}}",
        "x".repeat(40_000)
    );
    fs::write(folder.join("Main.java"), main).unwrap();
    fs::write(folder.join("Dog.java"), dog).unwrap();
    let sources: &[&str] = if folder.join("Main.class").exists() { &["Dog.java"] } else { &["Main.java", "Dog.java"] };
    succeed(jdk("javac").current_dir(folder).args(sources));
}

fn start<'c>(cache: &Cache, vm: &'c mut Command) -> &'c mut Command {
    cache.used_by(vm).current_dir(cache.0.path()).args(["-cp", ".", "Main"])
}

fn filled() -> Cache {
    let cache = Cache::empty();
    build(cache.0.path(), "class Dog extends Animal {}");
    assert!(log(&cache).contains("application stored"));
    cache
}

fn log(cache: &Cache) -> String {
    let output = succeed(start(cache, rjava().args(["-XX:+PrintCache", "-verbose:class"]))).stdout;
    assert!(output.contains("\nstarted\n"), "{output}");
    output
}

#[track_caller]
fn assert_fails_like_java(cache: &Cache, error: &str) {
    for mut vm in [jdk("java"), rjava()] {
        let outcome = run(start(cache, &mut vm));
        assert!(outcome.status == 1 && outcome.stderr.contains(error), "{outcome}");
    }
}

#[test]
fn a_known_class_is_not_verified_but_loads_the_same_classes() {
    let cache = Cache::empty();
    build(cache.0.path(), "class Dog extends Animal {}");
    let (cold, warm) = (log(&cache), log(&cache));
    assert!(cold.contains(": 0 bytes of classes recognized"), "{cold}");
    assert!(warm.contains("recognized, 0 verified") && !warm.contains("application stored"), "{warm}");
    let order = |log: &str| -> Vec<String> {
        log.lines()
            .filter_map(|line| Some(line.split_once("[class,load] ")?.1.split_once(" source: file:")?.0.into()))
            .collect()
    };
    assert_eq!(order(&cold), ["Main", "Animal", "Dog"]);
    assert_eq!(order(&warm), order(&cold));
}

#[test]
fn a_change_to_another_class_is_noticed() {
    let cache = filled();
    build(cache.0.path(), "class Dog {}");
    assert_fails_like_java(&cache, "VerifyError: Bad return type");
    fs::remove_file(cache.0.path().join("Dog.class")).unwrap();
    assert_fails_like_java(&cache, "NoClassDefFoundError: Dog");
}

#[test]
fn a_change_that_keeps_size_and_time_is_noticed() {
    let cache = filled();
    let path = cache.0.path().join("Main.class");
    let (mut bytes, time) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    // The `areturn` after `dup; invokespecial` becomes an `ireturn`.
    let at = bytes.windows(5).position(|code| matches!(code, [0x59, 0xb7, _, _, 0xb0])).unwrap();
    bytes[at + 4] = 0xac;
    fs::write(&path, bytes).unwrap();
    fs::File::open(&path).unwrap().set_modified(time).unwrap();
    assert_fails_like_java(&cache, "VerifyError");
}

#[test]
fn a_damaged_entry_is_replaced() {
    let cache = filled();
    for file in cache.files() {
        let whole = fs::read(&file).unwrap();
        fs::write(&file, &whole[..whole.len() - 1]).unwrap();
    }
    let output = log(&cache);
    assert!(
        output.contains("application not used: it is damaged") && output.contains("application stored"),
        "{output}"
    );
}

#[test]
fn a_method_that_was_hot_is_optimized_sooner() {
    let cache = Cache::empty();
    let methods: String = (0..120).map(|n| format!("static int m{n}(int x) {{ return x + {n}; }}\n")).collect();
    let calls: String = (0..120).map(|n| format!("for (int i = 0; i < rounds; i++) sum = m{n}(sum);\n")).collect();
    let main = "public static void main(String[] args) { int rounds = Integer.parseInt(args[0]), sum = 0;";
    let source = format!("public class Main {{ {methods} {main} {calls} System.out.println(sum); }} }}");
    fs::write(cache.0.path().join("Main.java"), source).unwrap();
    succeed(jdk("javac").current_dir(cache.0.path()).arg("Main.java"));
    let compilations = |rounds: u32| {
        let output =
            succeed(start(&cache, rjava().args(["-Xbatch", "-XX:+PrintCompilation"])).arg(rounds.to_string())).stdout;
        assert!(output.lines().any(|line| line == (rounds * 7140).to_string()), "{output}");
        output.lines().filter(|line| line.contains("Main::m7 ")).count()
    };
    assert_eq!([2500, 8000, 2500].map(compilations), [1, 2, 2]);
}
