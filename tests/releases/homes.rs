//! A home is a whole JDK, and nothing in it or made by it runs on HotSpot.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{JDK, command, repository, rjava, succeed};

/// A name, the first release that the case is for, and the case.
type Case = (&'static str, u32, fn(&Lab));

pub const CASES: &[Case] = &[
    ("commands", 8, each_command_starts_rjava),
    ("libjvm", 8, a_host_gets_rjava_and_the_homes_library),
    ("jshell", 11, jshell_forks_rjava),
];
/// These need a JDK that [`can_link`].
pub const IMAGE_CASES: &[Case] = &[
    ("jlink", 11, an_image_runs_without_the_home),
    ("compression", 11, compressed_images_load),
    ("jpackage", 17, an_application_runs_without_the_home),
];

/// The `jlink` of some builds, such as conda-forge's 25, has nothing to link from.
pub fn can_link(jdk: &Path) -> bool {
    let jlink = jdk.join("bin/jlink");
    let help = || succeed(command(&jlink).args(["-J-Duser.language=en", "--help"])).stdout;
    jdk.join("jmods").is_dir() || jlink.is_file() && help().contains("run-time image enabled")
}

/// A folder with `home` and `input/which.jar`.
pub struct Lab {
    _guard: TempDir,
    folder: PathBuf,
    jdk: PathBuf,
    release: u32,
}

impl Lab {
    pub fn new(release: u32, jdk: &Path) -> Lab {
        let guard = tempfile::tempdir().unwrap();
        let lab = Lab { folder: guard.path().canonicalize().unwrap(), _guard: guard, jdk: jdk.into(), release };
        succeed(rjava().env("JAVA_HOME", jdk).arg("--make-home").arg(lab.folder.join("home")));
        fs::create_dir(lab.folder.join("input")).unwrap();
        succeed(lab.command("home/bin/javac -d .").arg(repository("tests/releases/Which.java")));
        lab.output("home/bin/jar cfe input/which.jar Which Which.class");
        lab
    }

    /// `JAVA_HOME` names HotSpot, which must not matter.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = command(&self.folder.join(words.next().unwrap()));
        command.current_dir(&self.folder).env("JAVA_HOME", &*JDK).args(words);
        command
    }

    fn output(&self, line: &str) -> String {
        succeed(&mut self.command(line)).stdout
    }

    #[track_caller]
    fn assert_runs_in(&self, home: &str, line: &str) {
        assert_eq!(self.output(line), format!("INFO rjava {}\n", self.folder.join(home).display()));
    }

    /// What a search that follows links finds of a VM's files.
    fn vm_files(&self, folder: &str) -> Vec<String> {
        let mut find = Command::new("find");
        find.current_dir(&self.folder).args(["-L", folder, "-name", "libjvm.so", "-o", "-name", "*.jsa"]);
        succeed(&mut find).stdout.lines().map(String::from).collect()
    }
}

fn each_command_starts_rjava(lab: &Lab) {
    // The first two are not Java programs, and the last needs HotSpot's compiler interface.
    let others = ["unpack200", "java-rmi.cgi", "jaotc"];
    for bin in ["bin", "jre/bin"] {
        for file in fs::read_dir(lab.jdk.join(bin)).into_iter().flatten() {
            let name = file.unwrap().file_name().into_string().unwrap();
            let path = format!("home/{bin}/{name}");
            assert!(lab.folder.join(&path).is_file(), "{path}");
            if !others.contains(&&*name) {
                let option = if name == "java" { "-version" } else { "-J-version" };
                let outcome = succeed(lab.command(&path).arg(option));
                assert!(outcome.stderr.contains("\nrjava "), "{path}: {outcome}");
            }
        }
    }
}

fn a_host_gets_rjava_and_the_homes_library(lab: &Lab) {
    let (home, libraries) = if lab.release == 8 { ("home/jre", "lib/amd64") } else { ("home", "lib") };
    let library = format!("{home}/{libraries}/server/libjvm.so");
    assert_eq!(lab.vm_files("home"), [library.as_str()]);
    for (source, options) in [("host.c", "-o host -ldl"), ("guest.c", "-shared -fPIC -o guest.so -ldl")] {
        let mut gcc = Command::new("gcc");
        gcc.current_dir(&lab.folder).args(["-Ihome/include", "-Ihome/include/linux"]);
        succeed(gcc.arg(repository("tests/releases").join(source)).args(options.split(' ')));
    }
    lab.assert_runs_in(home, &format!("host {library}"));

    let mut java = lab.command("home/bin/java -cp input/which.jar");
    succeed(java.env("LIBJVM", library).arg(format!("-Dlibrary={}/guest.so", lab.folder.display())).arg("Which"));
}

fn jshell_forks_rjava(lab: &Lab) {
    fs::write(lab.folder.join("session"), "System.out.println(System.getProperty(\"java.vm.vendor\"))\n/exit\n")
        .unwrap();
    assert_eq!(lab.output("home/bin/jshell -J-Djava.util.prefs.userRoot=. -s session"), "rjava\n");
}

fn an_image_runs_without_the_home(lab: &Lab) {
    fs::write(lab.folder.join("options"), "--add-modules java.logging\n--output=image").unwrap();
    assert_eq!(lab.output("home/bin/jlink --generate-cds-archive @options"), "");
    fs::remove_dir_all(lab.folder.join("home")).unwrap();
    assert_eq!(lab.vm_files("image"), ["image/lib/server/libjvm.so"]);
    lab.assert_runs_in("image", "image/bin/java -jar input/which.jar");
}

fn compressed_images_load(lab: &Lab) {
    for (image, level) in [("shared", "1"), ("zipped", "2"), ("partly", "2:filter=/java.logging/**")] {
        lab.output(&format!("home/bin/jlink --add-modules java.logging --compress={level} --output {image}"));
        lab.assert_runs_in(image, &format!("{image}/bin/java -jar input/which.jar"));
    }
}

fn an_application_runs_without_the_home(lab: &Lab) {
    lab.output("home/bin/jpackage -t app-image -n app -i input --main-jar which.jar --add-modules java.logging");
    fs::remove_dir_all(lab.folder.join("home")).unwrap();
    assert_eq!(lab.vm_files("app"), ["app/lib/runtime/lib/server/libjvm.so"]);
    lab.assert_runs_in("app/lib/runtime", "app/bin/app");
}
