use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{jdk, rjava, succeed};
use crate::{FOLDER, assert_like_java, launch};

#[track_caller]
fn all_run_like_java(lines: &[&str]) {
    lines.iter().for_each(|line| assert_like_java(0, line));
}

#[test]
fn class_paths() {
    all_run_like_java(&[
        "-cp classes Show one 't w o' '' -version",
        "-classpath missing --class-path=classes Show",
        "-cp missing -Djava.class.path=classes Show",
        "-cp missing/*:lib/*: Show",
        "CLASSPATH=lib/* Show",
        "CLASSPATH=missing --class-path classes Show",
    ]);
}

#[test]
fn jars() {
    all_run_like_java(&["-jar lib/show.jar a -jar", "-cp classes -jar -Dp=1 lib/show.jar"]);
}

#[test]
fn source_files() {
    all_run_like_java(&["Show.java a b", "--source 17 script a"]);
}

#[test]
fn a_script_has_its_options_in_one_word() {
    all_run_like_java(&["'--source 17  -Dp=a' script '--source 17' b"]);
}

#[test]
fn the_boot_library_path_keeps_the_jdks_folder() {
    let settings = crate::launch(crate::rjava(), "-Dsun.boot.library.path=/opt/lib -XshowSettings:properties -version");
    let expected = format!("sun.boot.library.path = {}/lib\n        /opt/lib\n", crate::support::JDK.display());
    assert!(settings.status == 0 && settings.stderr.contains(&expected), "{settings}");
}

#[test]
fn the_vms_name_says_whose_library_it_runs() {
    let version = crate::launch(crate::rjava(), "--version");
    assert!(version.stdout.contains("\nrjava (OpenJDK library) 64-Bit Server VM (build "), "{version}");
}

#[test]
fn modules() {
    all_run_like_java(&[
        "-p modules -m app/greeter.Main a -b",
        "--module-path=modules --add-modules java.sql --add-opens java.base/java.lang=app --module=app/greeter.Main",
        "--limit-modules java.logging --list-modules",
        "-p modules -d app",
        "-p modules --validate-modules",
    ]);
}

#[test]
fn argument_files() {
    all_run_like_java(&["@options Show @options", "@with-main @options"]);
    assert_like_java(1, "@nested");
    assert_like_java(1, "@@options");
    let unread = launch(rjava(), "--disable-@files @options");
    assert!(unread.stderr.contains("main class @options"), "{unread}");
}

#[test]
fn options_from_the_environment() {
    all_run_like_java(&[
        r#"JDK_JAVA_OPTIONS='-cp classes -Dp="a b" -Dq=1' -Dq=2 Show"#,
        "JDK_JAVA_OPTIONS=@options Show",
        "JAVA_TOOL_OPTIONS='-Dp=1 -Dq=1' -Dq=2 -cp classes Show",
    ]);
}

#[test]
fn tuning_flags_and_old_spellings() {
    all_run_like_java(&["-server -XX:+UseG1GC -Xshare:auto -XX:MaxMetaspaceSize=256m -mx64m -ss2m -cp classes Show"]);
}

#[test]
fn a_dry_run_loads_main_and_stops() {
    assert_like_java(0, "--dry-run -cp classes Show");
    assert_like_java(1, "--dry-run Missing");
}

#[test]
fn arguments_need_not_be_utf8() {
    let [theirs, ours] = [jdk("java"), rjava()].map(|mut vm| {
        succeed(vm.current_dir(&*FOLDER).args(["-cp", "classes", "Show"]).arg(OsStr::from_bytes(b"a\xffb"))).stdout
    });
    assert_eq!(ours.lines().next(), theirs.lines().next());
}

#[test]
fn versions() {
    all_run_like_java(&["-fullversion", "--full-version"]);
    // The third line names the VM.
    let library = |text: &str| text.lines().take(2).collect::<Vec<_>>().join("\n");
    for line in ["-version -nonsense", "--version", "-showversion -cp classes Show"] {
        let (theirs, ours) = (launch(jdk("java"), line), launch(rjava(), line));
        assert_eq!(ours.status, 0, "{ours}");
        assert_eq!(library(&ours.stdout), library(&theirs.stdout), "{line}");
        assert_eq!(library(&ours.stderr), library(&theirs.stderr), "{line}");
    }
}

#[test]
fn settings() {
    let shown = launch(rjava(), "-Xmx64m -Xss2m -XshowSettings:vm -version");
    assert!(shown.stderr.contains("Stack Size: 2.00M\n    Max. Heap Size: 64.00M"), "{shown}");
}

#[test]
fn help_needs_no_jdk() {
    let help = |option: &str| succeed(rjava().env("JAVA_HOME", FOLDER.join("missing")).arg(option));
    assert!(help("--help").stdout.contains("-Xmx<size>"));
    assert_eq!(help("-h").stderr, help("--help").stdout);
    assert!(help("-X").stderr.contains("-XX:+UsePerfData"));
}

#[test]
fn the_incubating_linker_is_refused_with_advice() {
    let mut vm = crate::rjava();
    vm.args(["--add-modules=jdk.incubator.foreign", "--enable-native-access=ALL-UNNAMED"]);
    let outcome = crate::run(vm.arg(crate::repository("tests/launcher/fixtures/Incubating.java")));
    let error = "UnsatisfiedLinkError: rjava does not support CLinker of jdk.incubator.foreign; use java.lang.foreign";
    assert!(outcome.status == 1 && outcome.stdout == "7\n" && outcome.stderr.contains(error), "{outcome}");
}
