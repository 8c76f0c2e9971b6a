//! Where the launcher's words come from: `JDK_JAVA_OPTIONS`, the command line, and the `@files` that either names.
//!
//! Files are read as the parser asks for words, so an `@` after the main class reaches the program untouched.

use std::collections::VecDeque;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::iter::Peekable;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rjava_host::text::{from_os, to_os_string};
use rjava_options::split_words;

pub const VARIABLE: &str = "JDK_JAVA_OPTIONS";
pub const MAX_FILE_MIB: usize = 64;

pub struct Word {
    pub text: OsString,
    pub from_environment: bool,
    /// A file cannot name another file.
    from_file: bool,
}

pub struct Arguments {
    pending: VecDeque<Word>,
    reads_files: bool,
}

impl Arguments {
    /// `words` as they are: no variable, no files.
    pub fn literal(words: Vec<OsString>) -> Arguments {
        let pending = words.into_iter().map(|text| Word { text, from_environment: false, from_file: false });
        Arguments { pending: pending.collect(), reads_files: false }
    }

    pub fn with_files(words: Vec<OsString>) -> Arguments {
        Arguments { reads_files: true, ..Arguments::literal(words) }
    }

    pub fn with_environment(words: Vec<OsString>) -> Result<Arguments, String> {
        let mut arguments = Arguments::with_files(words);
        if let Some(value) = env::var_os(VARIABLE) {
            let value = from_os(value);
            rjava_options::tell(&format!("NOTE: Picked up {VARIABLE}: {value}"));
            let words = split_words(&value, false);
            let words = words.ok_or_else(|| format!("Unmatched quote in environment variable {VARIABLE}"))?;
            for word in words.into_iter().rev() {
                arguments.pending.push_front(Word {
                    text: to_os_string(&word),
                    from_environment: true,
                    from_file: false,
                });
            }
        }
        Ok(arguments)
    }

    pub fn next(&mut self) -> Result<Option<Word>, String> {
        while let Some(word) = self.pending.pop_front() {
            if let Some(words) =
                word.text.to_str().filter(|_| self.reads_files && !word.from_file).and_then(split_shebang)
            {
                self.expand(&word, words.into_iter().map(OsString::from));
                continue;
            }
            let name = match word.text.as_bytes() {
                [b'@', name @ ..] if self.reads_files && !word.from_file && !name.is_empty() => OsStr::from_bytes(name),
                _ => return Ok(Some(word)),
            };
            if name.as_bytes().starts_with(b"@") {
                return Ok(Some(Word { text: name.to_owned(), ..word }));
            }
            self.expand(&word, split_file(&read_file(name.as_ref())?).into_iter());
        }
        Ok(None)
    }

    fn expand(&mut self, word: &Word, words: impl DoubleEndedIterator<Item = OsString>) {
        for text in words.rev() {
            self.pending.push_front(Word { text, from_environment: word.from_environment, from_file: true });
        }
    }

    pub fn stop_reading_files(&mut self) {
        self.reads_files = false;
    }

    /// The program's arguments.
    pub fn into_rest(self) -> impl Iterator<Item = OsString> {
        self.pending.into_iter().map(|word| word.text)
    }
}

/// The kernel passes all the options of a script's `#!` line as one word (JEP 330).
fn split_shebang(word: &str) -> Option<Vec<String>> {
    if word.starts_with("--source") && word.contains(' ') { split_words(word, false) } else { None }
}

fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let limit = MAX_FILE_MIB << 20;
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut content))
        .map_err(|error| format!("could not open `{}': {error}", from_os(path)))?;
    if content.len() > limit {
        return Err(format!("argument file `{}' is larger than {MAX_FILE_MIB} MiB", path.display()));
    }
    Ok(content)
}

fn split_file(content: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut bytes = content.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            // As in `java`, a comment that touches a word takes the word with it.
            b'#' => {
                word = None;
                bytes.find(|&byte| ends_line(byte));
            }
            b'"' | b'\'' => read_quoted(&mut bytes, byte, word.get_or_insert_default()),
            _ if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    // `java` keeps an empty word only if white space follows it.
    words.extend(word.filter(|word| !word.is_empty()));
    words.into_iter().map(OsString::from_vec).collect()
}

/// Reads up to the closing quote or the end of the line. A backslash escapes, or joins the next line.
fn read_quoted(bytes: &mut Peekable<impl Iterator<Item = u8>>, quote: u8, word: &mut Vec<u8>) {
    while let Some(byte) = bytes.next_if(|&byte| !ends_line(byte)).filter(|&byte| byte != quote) {
        if byte != b'\\' {
            word.push(byte);
            continue;
        }
        match bytes.next() {
            Some(b'\n' | b'\r') => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
            Some(b'n') => word.push(b'\n'),
            Some(b'r') => word.push(b'\r'),
            Some(b't') => word.push(b'\t'),
            Some(b'f') => word.push(b'\x0c'),
            other => word.extend(other),
        }
    }
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;
    use proptest::test_runner::{Config, TestRunner};

    use super::*;

    #[test]
    fn files_split_as_java_splits_them() {
        let cases: &[(&str, &[&str])] = &[
            (" a\tb\r\nc", &["a", "b", "c"]),
            ("'' a ''", &["", "a"]),
            ("a # b\nc", &["a", "c"]),
            ("a#b c\nd", &["d"]),
            (r#"a" #"b '"' "" c"#, &["a #b", "\"", "", "c"]),
            (r#""a\tb\q\\" a\tb"#, &["a\tbq\\", r"a\tb"]),
            ("\"a\\\r\n   b\"", &["ab"]),
            ("\"left open\nb", &["left open", "b"]),
            ("\"a\\", &["a"]),
        ];
        for (content, words) in cases {
            assert_eq!(split_file(content.as_bytes()), *words, "{content:?}");
        }
    }

    #[test]
    fn quoting_carries_any_words_through_a_file() {
        let config = Config { failure_persistence: None, ..Config::with_cases(20_000) };
        let text = vec(select(b" \t\n\r\"'\\#@a\xff".to_vec()), 0..12);
        let outcome = TestRunner::new(config).run(&vec(text, 0..4), |words| {
            let escape = |&byte: &u8| match byte {
                b'\n' => *b"\\n",
                b'\r' => *b"\\r",
                _ => [b'\\', byte],
            };
            let quote =
                |word: &Vec<u8>| [&b"\""[..], &word.iter().flat_map(escape).collect::<Vec<_>>(), b"\" "].concat();
            let split = split_file(&words.iter().flat_map(quote).collect::<Vec<_>>());
            assert_eq!(split.into_iter().map(OsString::into_vec).collect::<Vec<_>>(), words);
            // Unquoted they are noise, which must not grow.
            assert!(split_file(&words.concat()).iter().map(|word| word.len()).sum::<usize>() <= words.concat().len());
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn an_oversized_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len((MAX_FILE_MIB as u64) << 20 | 1).unwrap();
        assert!(read_file(file.path()).unwrap_err().ends_with("is larger than 64 MiB"));
    }
}
