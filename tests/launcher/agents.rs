use crate::support::rjava;
use crate::{assert_like_java, launch};

#[test]
fn java_agents() {
    for line in [
        "-javaagent:spy.jar -javaagent:spy.jar=a=b -cp spy.jar Spy",
        "JAVA_TOOL_OPTIONS=-javaagent:spy.jar=first -agentlib:instrument=spy.jar=second -cp spy.jar Spy",
        "-javaagent:spy.jar --limit-modules java.base -cp spy.jar Spy",
        "-javaagent:spy.jar -p modules -m app/greeter.Main",
        "-jar spy.jar",
    ] {
        assert_like_java(0, line);
    }
}

#[test]
fn native_agents() {
    for line in [
        "-agentpath:./libentries.so -agentpath:./libentries.so= -cp spy.jar Spy",
        "LD_LIBRARY_PATH=. -Xrunentries:a:b -agentlib:entries=a=b -Xdebug -Xnoagent -cp spy.jar Spy",
        "LD_PRELOAD=./libentries.so -agentlib:linked=1 -agentpath:/absent/liblinked.so=2 -cp spy.jar Spy",
        "-agentlib:jdwp=help",
        "-Xrunjdwp:help",
    ] {
        assert_like_java(0, line);
    }
}

#[test]
fn verbose_jni_names_the_natives() {
    let printed = launch(rjava(), "-verbose:jni -cp spy.jar Spy").stdout;
    assert!(
        printed.contains("[Dynamic-linking native method java.io.FileOutputStream.writeBytes ... JNI]"),
        "{printed}"
    );
    assert!(printed.contains("[Registering JNI native method java.lang.Thread.start0]"), "{printed}");
}

#[test]
fn agents_that_fail() {
    for line in [
        "-agentlib:absent Spy",
        "-agentpath:/absent/lib.so Spy",
        "-Xrunabsent Spy",
        "-agentlib:zip Spy",
        "-Xrunzip Spy",
        "-agentpath:./libentries.so=! Spy",
        "LD_LIBRARY_PATH=. -Xrunentries:! Spy",
        "-javaagent:absent.jar Spy",
        "-javaagent:plain.jar Spy",
    ] {
        assert_like_java(1, line);
    }
}
