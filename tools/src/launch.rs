//! How a JVM was started, read from its command line and environment. It stands in where there is no perf data.

use crate::process::Process;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The VM's options, weakest first. Those in `@` files are not seen.
    pub options: Vec<String>,
    /// The main class or jar, and its arguments.
    pub command: String,
}

const CLASS_PATH: [&str; 3] = ["-cp", "-classpath", "--class-path"];
const TAKE_A_VALUE: [&str; 12] = [
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
    "--describe-module",
];

impl Launch {
    pub fn of(process: &Process) -> Self {
        let read = |name| process.read(name).unwrap_or_default();
        Self::parse(&read("cmdline"), &read("environ"))
    }

    fn parse(command_line: &str, environment: &str) -> Self {
        let variable = |name: &'static str| {
            let value = environment.split('\0').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
            value.unwrap_or_default().split_whitespace().map(String::from)
        };
        let mut options: Vec<_> = variable("JAVA_TOOL_OPTIONS").chain(variable("JDK_JAVA_OPTIONS")).collect();
        let mut words = command_line.split_terminator('\0').skip(1).peekable();
        while let Some(word) = words.next_if(|word| word.starts_with(['-', '@'])) {
            match word {
                "-jar" | "-m" | "--module" => break,
                _ if CLASS_PATH.contains(&word) => drop(words.next()),
                _ if TAKE_A_VALUE.contains(&word) => {
                    options.push(format!("{word}={}", words.next().unwrap_or_default()))
                }
                _ => options.push(word.to_owned()),
            }
        }
        options.extend(variable("_JAVA_OPTIONS"));
        Self { options, command: words.collect::<Vec<_>>().join(" ") }
    }

    /// Whether the last word on the boolean `-XX:` flag `name` turns it on.
    pub fn enables(&self, name: &str) -> bool {
        let mut signs = self.options.iter().filter_map(|option| option.strip_prefix("-XX:")?.strip_suffix(name));
        signs.rfind(|sign| matches!(*sign, "+" | "-")) == Some("+")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_end_at_the_main_class() {
        let launch = Launch::parse("java\0-cp\0lib\0-XX:+A\0Main\0-XX:+B\0", "JAVA_TOOL_OPTIONS=-XX:-A -XX:+C\0");
        assert_eq!(launch.command, "Main -XX:+B");
        assert_eq!(["A", "B", "C"].map(|flag| launch.enables(flag)), [true, false, true]);
        assert_eq!(Launch::parse("java\0--add-opens\0a/b=c\0-jar\0app.jar\0x\0", "").command, "app.jar x");
    }
}
