//! Which methods the compilers must leave alone: `-XX:CompileCommand`, `-XX:CompileCommandFile` and `-XX:CompileOnly`.
//!
//! A command is a verb and a pattern: `exclude,java/lang/String.indexOf` or `dontinline java.lang.String::index*(I)I`.

/// The verbs that have an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Exclude,
    CompileOnly,
    Inline,
    /// Also what `blackhole` comes to: the arguments of a call that stays are computed.
    DontInline,
}

const VERBS: &[(&str, Verb)] = &[
    ("exclude", Verb::Exclude),
    ("compileonly", Verb::CompileOnly),
    ("inline", Verb::Inline),
    ("dontinline", Verb::DontInline),
    ("blackhole", Verb::DontInline),
];

#[derive(Debug, Default)]
pub struct CompileCommands {
    commands: Vec<(Verb, Pattern)>,
    is_quiet: bool,
    /// What `java` prints for the commands that come before `quiet`.
    pub echo: String,
}

/// A method as the class file names it.
#[derive(Clone, Copy)]
pub struct MethodName<'a> {
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A `*` at the start or the end of a name stands for any text.
#[derive(Debug)]
struct Pattern {
    class: String,
    name: String,
    /// How the descriptor starts.
    descriptor: String,
}

impl CompileCommands {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn says(&self, verb: Verb, method: MethodName<'_>) -> bool {
        self.commands.iter().any(|(given, pattern)| *given == verb && pattern.matches(method))
    }

    pub fn allows(&self, method: MethodName<'_>) -> bool {
        let is_restricted = self.commands.iter().any(|(verb, _)| *verb == Verb::CompileOnly);
        !self.says(Verb::Exclude, method) && (!is_restricted || self.says(Verb::CompileOnly, method))
    }

    /// The error says why the line has no effect.
    pub(crate) fn add(&mut self, line: &str) -> Result<(), Ignored> {
        let line = line.trim();
        let (word, rest) = line.split_once([',', ' ', '\t']).unwrap_or((line, ""));
        if line.is_empty() || line.starts_with('#') || word == "quiet" {
            self.is_quiet |= word == "quiet";
            return Ok(());
        }
        let &(word, verb) = VERBS.iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).ok_or(Ignored::Verb)?;
        let rest = rest.strip_suffix(",true").unwrap_or(rest);
        let pattern = Pattern::parse(rest).ok_or(Ignored::Pattern)?;
        if !self.is_quiet {
            let Pattern { class, name, descriptor } = &pattern;
            self.echo += &format!("CompileCommand: {word} {class}.{name}{descriptor} bool {word} = true\n");
        }
        self.commands.push((verb, pattern));
        Ok(())
    }

    /// A comma-separated list, in which a class alone stands for all its methods.
    pub(crate) fn add_compile_only(&mut self, list: &str) {
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let whole_class = || Pattern { class: item.replace('.', "/"), name: "*".into(), descriptor: String::new() };
            let names_method = item.contains("::") || item.contains('/') && item.contains('.');
            let pattern = Pattern::parse(item).filter(|_| names_method).unwrap_or_else(whole_class);
            self.commands.push((Verb::CompileOnly, pattern));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ignored {
    /// Most of HotSpot's verbs tune or trace its own compilers.
    Verb,
    Pattern,
}

impl Pattern {
    fn parse(text: &str) -> Option<Pattern> {
        let is_gap = |c: char| c == ',' || c.is_whitespace();
        let (names, descriptor) = text.split_at(text.find('(').unwrap_or(text.len()));
        let names = names.trim_matches(is_gap);
        let (class, name) =
            names.split_once("::").or_else(|| names.rsplit_once(is_gap)).or_else(|| names.rsplit_once('.'))?;
        let class = class.trim_end();
        let is_sound = |name: &str| !name.is_empty() && !name.trim_matches('*').contains(|c| c == '*' || is_gap(c));
        (is_sound(class) && is_sound(name)).then(|| Pattern {
            class: class.replace('.', "/"),
            name: name.to_owned(),
            descriptor: descriptor.trim_end().replace('.', "/"),
        })
    }

    fn matches(&self, method: MethodName<'_>) -> bool {
        let fits = |pattern: &str, name: &[u8]| {
            let text = pattern.trim_matches('*').as_bytes();
            match (pattern.starts_with('*'), pattern.ends_with('*')) {
                (false, false) => name == text,
                (false, true) => name.starts_with(text),
                (true, false) => name.ends_with(text),
                (true, true) => text.is_empty() || name.windows(text.len()).any(|part| part == text),
            }
        };
        fits(&self.name, method.name)
            && fits(&self.class, method.class)
            && method.descriptor.starts_with(self.descriptor.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;
    use proptest::test_runner::{Config, TestRng, TestRunner};

    use super::*;

    const PUT: MethodName<'static> =
        MethodName { class: b"java/util/HashMap", name: b"putVal", descriptor: b"(ILjava/lang/Object;)V" };

    #[test]
    fn each_spelling_of_a_pattern_finds_the_method() {
        let is_excluded = |line| {
            let mut commands = CompileCommands::default();
            commands.add(line).map(|()| !commands.allows(PUT))
        };
        for line in [
            "exclude,java/util/HashMap.putVal",
            "Exclude java.util.HashMap::put*",
            "exclude,java/util/HashMap,putVal",
            "exclude\t*Hash*  putVal \r",
            "exclude,*.*",
            "exclude *Map::*Val (ILjava.lang.Object;)V",
            "compileonly,java/util/HashMap.get",
        ] {
            assert_eq!(is_excluded(line), Ok(true), "{line}");
        }
        for line in
            ["exclude,HashMap::putVal", "exclude,*::put", "exclude,*::putVal(J)V", "dontinline,*.*", "# exclude"]
        {
            assert_eq!(is_excluded(line), Ok(false), "{line}");
        }
        for line in ["exclude", "exclude,HashMap", "exclude,a::b*c", "exclude,::b"] {
            assert_eq!(is_excluded(line), Err(Ignored::Pattern), "{line}");
        }
        assert_eq!(is_excluded("print,*.*"), Err(Ignored::Verb));
    }

    #[test]
    fn compile_only_names_classes_and_methods() {
        let allows = |list| {
            let mut commands = CompileCommands::default();
            commands.add_compile_only(list);
            commands.allows(PUT)
        };
        assert!(
            ["", "Main,java/util/*::put*", "java.util.HashMap", "java/util/HashMap.putVal"].into_iter().all(allows)
        );
        assert!(!["Main", "java.util.Hash", "Main,java/util/*::get"].into_iter().any(allows));
    }

    #[test]
    fn a_random_command_is_ignored_or_means_what_it_echoes() {
        let parts = ["*", ".", "::", ",", " ", "/", "(", "(I", "java/util/HashMap", "putVal", "Val", "é", "true"];
        let config = Config { failure_persistence: None, ..Config::with_cases(20_000) };
        let seeded = TestRng::deterministic_rng(config.rng_algorithm);
        let excluded = std::cell::Cell::new(0);
        let outcome = TestRunner::new_with_rng(config, seeded).run(&vec(select(parts.to_vec()), 0..6), |parts| {
            let (mut commands, mut again) = (CompileCommands::default(), CompileCommands::default());
            if commands.add(&format!("exclude,{}", parts.concat())).is_ok() && !commands.allows(PUT) {
                let echoed = commands.echo.strip_prefix("CompileCommand: ").unwrap().split(" bool ").next().unwrap();
                assert!(again.add(echoed).is_ok() && !again.allows(PUT), "{echoed}");
                excluded.set(excluded.get() + 1);
            }
            Ok(())
        });
        outcome.unwrap();
        assert!(excluded.get() > 20, "{} excluded the method", excluded.get());
    }
}
