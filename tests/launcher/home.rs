use std::fs;
use std::os::unix::fs::symlink;

use crate::FOLDER;
use crate::support::{JDK, command, rjava, run, succeed};

#[test]
fn a_home_keeps_its_commands_and_their_children_on_rjava() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let home = root.join("home");
    succeed(rjava().arg("--make-home").arg(&home));
    assert!(!home.join("lib/server").exists());

    let tool = |name: &str| {
        let mut command = command(&home.join("bin").join(name));
        command.current_dir(&root).env("JAVA_HOME", &*JDK);
        command
    };
    succeed(tool("javac").args(["-J-Xmx256m", "-d", "out"]).arg(FOLDER.join("Show.java")));
    succeed(tool("jar").args(["cfe", "home.jar", "Home", "-C", "out", "."]));

    // As a system's `alternatives` would.
    symlink(home.join("bin/java"), root.join("link")).unwrap();
    let parent_and_child = succeed(command(&root.join("link")).current_dir(&root).args(["-jar", "home.jar", "fork"]));
    assert_eq!(parent_and_child.stdout, format!("{0} {0}/bin/java\n", home.display()).repeat(2));
}

#[test]
fn making_a_home_again_keeps_what_the_user_added() {
    let home = tempfile::tempdir().unwrap();
    succeed(rjava().arg("--make-home").arg(home.path()));
    let tzdb = home.path().join("lib/tzdb.dat");
    fs::remove_file(&tzdb).unwrap();
    fs::write(&tzdb, "mine").unwrap();

    succeed(rjava().env("JAVA_HOME", home.path()).arg("--make-home").arg(home.path()));
    assert_eq!(fs::read_to_string(tzdb).unwrap(), "mine");
    assert_eq!(fs::read_link(home.path().join("release")).unwrap(), JDK.join("release"));
}

#[test]
fn a_folder_in_use_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("release"), "mine").unwrap();
    let refused = run(rjava().arg("--make-home").arg(folder.path()));
    assert!(refused.status == 1 && refused.stderr.contains("is not empty"), "{refused}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
