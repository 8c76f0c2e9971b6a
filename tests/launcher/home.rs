use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::FOLDER;
use crate::support::{JDK, command, repository, rjava, run, succeed};

#[test]
fn a_home_keeps_its_commands_and_their_children_on_rjava() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let home = root.join("home");
    succeed(rjava().arg("--make-home").arg(&home));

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

#[test]
fn a_folder_that_was_a_link_is_not_written_through() {
    let (home, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    symlink(&*JDK, home.path().join(".rjava-jdk")).unwrap();
    symlink(elsewhere.path(), home.path().join("jmods")).unwrap();
    succeed(rjava().arg("--make-home").arg(home.path()));
    assert!(home.path().join("jmods/java.base.jmod").is_file());
    assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
}

#[test]
fn jlink_as_a_library_makes_an_image_of_rjava() {
    let folder = tempfile::tempdir().unwrap();
    let (home, image) = (folder.path().join("home"), folder.path().join("image"));
    succeed(rjava().arg("--make-home").arg(&home));
    let mut java = command(&home.join("bin/java"));
    java.arg(repository("tests/launcher/fixtures/Link.java"));
    succeed(java.args(["--add-modules", "java.base", "--output"]).arg(&image));
    let version = succeed(command(&image.join("bin/java")).arg("--version"));
    assert!(version.stdout.contains("\nrjava "), "{version}");
}

#[test]
fn jlink_says_when_its_input_is_foreign_or_out_of_date() {
    let home = tempfile::tempdir().unwrap();
    succeed(rjava().arg("--make-home").arg(home.path()));
    let jlink = |modules: &Path| run(command(&home.path().join("bin/jlink")).arg("-p").arg(modules).arg("--version"));
    let (own, foreign) = (jlink(&home.path().join("jmods")), jlink(&JDK.join("jmods")));
    assert!(own.status == 0 && own.stderr.is_empty(), "{own}");
    assert!(foreign.status == 0 && foreign.stderr.contains("not this home's"), "{foreign}");

    fs::File::open(home.path().join("jmods/java.base.jmod")).unwrap().set_modified(UNIX_EPOCH).unwrap();
    let stale = jlink(&home.path().join("jmods"));
    assert!(stale.status == 1 && stale.stderr.contains("the JDK has changed"), "{stale}");
}
