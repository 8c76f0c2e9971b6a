use crate::support::rjava;
use crate::{assert_like_java, launch};

#[track_caller]
fn all_fail_like_java(lines: &[&str]) {
    lines.iter().for_each(|line| assert_like_java(1, line));
}

#[track_caller]
fn assert_refused(line: &str, message: &str) {
    let outcome = launch(rjava(), line);
    assert!(outcome.status == 1 && outcome.stdout.is_empty() && outcome.stderr.contains(message), "{line}: {outcome}");
}

#[test]
fn no_main_class() {
    all_fail_like_java(&[
        "Missing",
        "Missing.java",
        "-cp classes NoMain",
        "-m missing",
        "-p modules -m app",
        "-d nope",
    ]);
    assert_refused("", "Usage: rjava");
    assert_refused("-cp classes", "Usage: rjava");
}

#[test]
fn damaged_files() {
    all_fail_like_java(&["-jar missing.jar", "-jar cut.jar", "-jar Show.java", "-jar plain.jar", "@missing"]);
    assert_refused("-jar classes", "Unable to access jarfile classes");
    assert_refused("Damaged", "java.lang.ClassFormatError");
    assert_refused("@binary", "contains a NUL byte");
    assert_refused("@classes", "could not open `classes'");
}

#[test]
fn options_without_their_values() {
    assert_refused("-cp", "-cp requires class path specification");
    assert_refused("-jar", "-jar requires jar file specification");
    assert_refused("--add-opens -ea Show", "--add-opens requires modules");
    assert_refused("--source 17", "--source requires a source file");
    assert_refused("--source 17 -jar lib/show.jar", "--source is not allowed with -jar");
}

#[test]
fn what_the_variable_may_not_hold() {
    all_fail_like_java(&["JDK_JAVA_OPTIONS=Show Show", "JDK_JAVA_OPTIONS=-jar Show", r#"JDK_JAVA_OPTIONS='"a' Show"#]);
}

#[test]
fn mistyped_options() {
    all_fail_like_java(&["-nonsense Show", "-XX:+Qqqqqqqq Show", "-Xmx 512m Show", "-Xss1q Show"]);
}

#[test]
fn a_size_after_a_space_gets_advice() {
    assert_refused("-Xmx 512m Show", "as in -Xmx512m");
}

#[test]
fn a_folder_that_is_no_jdk() {
    assert_refused("--java-home classes Show", "classes (from --java-home) is not a JDK");
    assert_refused("JAVA_HOME=classes Show", "classes (from JAVA_HOME) is not a JDK");
}
