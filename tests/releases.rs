//! What is tried on each JDK that is installed: its flags, a home of rjava made from it, and the examples.

mod flags;
mod homes;

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{EACH_JDK, command, repository, rjava, succeed};

pub fn trials() -> impl Iterator<Item = Trial> {
    [8, 11, 17, 21, 25].into_iter().flat_map(|release| {
        let jdk = EACH_JDK.iter().find(|(found, _)| *found == release).map(|(_, jdk)| jdk.as_path());
        let cases = [(homes::CASES, jdk), (homes::IMAGE_CASES, jdk.filter(|jdk| homes::can_link(jdk)))];
        let of_homes = cases.into_iter().flat_map(move |(cases, jdk)| {
            cases.iter().filter(move |(_, since, _)| release >= *since).map(move |(name, _, case)| {
                trial(&format!("home {name}"), release, jdk, move |jdk| case(&homes::Lab::new(release, jdk)))
            })
        });
        of_homes.chain([
            trial("examples", release, jdk, move |jdk| examples_agree(release, jdk)),
            trial("flags", release, jdk, move |jdk| flags::all_are_accepted(release, jdk)),
        ])
    })
}

/// Listed as ignored if there is no JDK for it.
fn trial(name: &str, release: u32, jdk: Option<&'static Path>, case: impl FnOnce(&Path) + Send + 'static) -> Trial {
    let test = move || jdk.map(case).ok_or("there is no such JDK".into());
    Trial::test(format!("releases/{name} on {release}"), test).with_ignored_flag(jdk.is_none())
}

fn examples_agree(release: u32, jdk: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, home) = (folder.path(), folder.path().join("home"));
    succeed(rjava().env("JAVA_HOME", jdk).arg("--make-home").arg(&home));
    let tool = |home: &Path, name: &str, line: &str| {
        let mut command = command(&home.join("bin").join(name));
        command.current_dir(folder).args(line.split(' '));
        command
    };
    let agreed = |line: &str| {
        let ours = succeed(&mut tool(&home, "java", line)).stdout;
        assert_eq!(ours, succeed(&mut tool(jdk, "java", line)).stdout, "{line}");
        ours
    };
    ["classes", "ext"].iter().for_each(|name| fs::create_dir(folder.join(name)).unwrap());
    let sources = fs::read_dir(repository("examples")).unwrap().map(|entry| entry.unwrap().path());
    succeed(
        tool(&home, "javac", "-d classes").args(sources.filter(|it| it.extension().is_some_and(|it| it == "java"))),
    );
    agreed("-cp classes ThreadStates 0");
    agreed("-cp classes CustomLoaders");
    let traced = agreed("-cp classes TracingLoader");
    assert!(traced.starts_with("defining\n  asked for java.lang.Object\ncalling first\n"), "{traced}");
    assert!(traced.ends_with("ArrayList\ncalling second\ndefining again\n  java.lang.LinkageError\n"), "{traced}");

    if release == 8 {
        succeed(&mut tool(&home, "jar", "cf app.jar -C classes ExtensionLoader.class"));
        fs::copy(folder.join("app.jar"), folder.join("ext/app.jar")).unwrap();
        let loaders = || agreed("-Djava.ext.dirs=ext -cp app.jar ExtensionLoader");
        assert!(loaders().starts_with("sun.misc.Launcher$ExtClassLoader\n"));
        fs::remove_file(folder.join("ext/app.jar")).unwrap();
        assert!(loaders().starts_with("sun.misc.Launcher$AppClassLoader\n"));
    }
}
