//! The JDK's usual commands other than `java`. Each is a main class in the image, so each is a `java` command line.

use std::ffi::OsString;
use std::path::Path;

use rjava_host::text::{from_os, to_os_string};
use rjava_jdk::Jdk;
use rjava_jdk::renames::former_name;

use crate::class_path::expand_wildcards;

pub struct Tool {
    pub name: &'static str,
    main: &'static str,
    options: &'static [&'static str],
}

/// For tools that load plug-ins, which may need any module.
const ALL_MODULES: &str = "--add-modules=ALL-DEFAULT";

/// For any other command, a home has the JDK's own launcher, which loads the home's `libjvm.so`.
const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main", &[]),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main", &[]),
    tool("javac", "jdk.compiler/com.sun.tools.javac.Main", &[ALL_MODULES]),
    tool("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main", &[ALL_MODULES]),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main", &[]),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd", &[]),
    tool("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole", JCONSOLE),
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY", &[]),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main", &[]),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main", &[]),
    tool("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main", &[]),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main", &[]),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo", &[]),
    tool("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main", &[ALL_MODULES]),
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap", &[]),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main", &[]),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main", &[]),
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps", &[]),
    tool("jrunscript", "java.scripting/com.sun.tools.script.shell.Main", &[ALL_MODULES]),
    tool("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider", &[]),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack", &[]),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat", &[]),
    tool("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd", &[]),
    tool("keytool", "java.base/sun.security.tools.keytool.Main", &[]),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl", &[]),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer", &[]),
];

const JCONSOLE: &[&str] = &[
    ALL_MODULES,
    "--add-opens=java.base/java.io=jdk.jconsole",
    "-Djconsole.showOutputViewer",
    "-Djdk.attach.allowAttachSelf=true",
];

const fn tool(name: &'static str, main: &'static str, options: &'static [&'static str]) -> Tool {
    Tool { name, main, options }
}

/// For these the launcher reads `@files`. Other tools do so themselves, or have none.
pub fn expand_files(tool: &Tool, words: Vec<OsString>) -> Result<Vec<OsString>, String> {
    if !["jimage", "jlink", "jmod"].contains(&tool.name) {
        return Ok(words);
    }
    let mut arguments = crate::Arguments::with_files(words);
    std::iter::from_fn(|| arguments.next().transpose()).map(|word| Ok(word?.text)).collect()
}

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

impl Tool {
    /// Words that start with `-J` are for the VM. `CLASSPATH` is the tool's input, not its own class path.
    pub fn java_arguments(&self, home: &Path, class_path: Option<String>, words: Vec<OsString>) -> Vec<OsString> {
        let mut java = vec![format!("-Dapplication.home={}", from_os(home))];
        java.extend(class_path.map(|path| format!("-Denv.class.path={}", expand_wildcards(&path))));

        let mut own: Vec<String> = Vec::new();
        for word in words.into_iter().map(from_os) {
            let after_class_path =
                own.last().is_some_and(|it| it == "-cp" || it == "-classpath" || it == "--class-path");
            if let Some(option) = word.strip_prefix("-J").filter(|option| !option.is_empty()) {
                java.push(option.into());
            } else if after_class_path {
                own.push(expand_wildcards(&word));
            } else if let Some(path) = word.strip_prefix("--class-path=") {
                own.push(format!("--class-path={}", expand_wildcards(path)));
            } else {
                own.push(word);
            }
        }
        [java, self.start(home), own].iter().flatten().map(|word| to_os_string(word)).collect()
    }

    /// The options that name the main class. Without modules it lies in `tools.jar`.
    fn start(&self, home: &Path) -> Vec<String> {
        let Some(contract) = Jdk::find(Some(home)).ok().map(|jdk| jdk.release().contract).filter(|it| !it.has_modules)
        else {
            return self.options.iter().chain(&["-m", self.main]).map(|&word| word.into()).collect();
        };
        let class = self.main.split_once('/').map_or(self.main, |(_, class)| class).replace('.', "/");
        let path = format!("{0}/lib/tools.jar:{0}/lib/jconsole.jar", from_os(home));
        vec!["-cp".into(), path, former_name(contract.renamed_classes, &class).replace('/', ".")]
    }
}
