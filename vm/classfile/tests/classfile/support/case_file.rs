//! The files in `tests/cases`. A case is a paragraph: source for the assembler, then a line `> VERSION: OUTCOME`
//! for each class file version to try. After `~` in place of `>`, only the error's class counts.
//! With `BLESS=1`, the outcomes are rewritten with HotSpot's.

use std::fs;

use super::assembler::assemble;

pub struct CaseFile {
    path: String,
    lines: Vec<String>,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub class: Vec<u8>,
    line: usize,
    major: u16,
    expected: String,
}

impl CaseFile {
    pub fn read(name: &str) -> Self {
        let path = format!("{}/tests/cases/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        let lines: Vec<_> = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
        let (mut cases, mut source) = (Vec::new(), String::new());
        for (line, text) in lines.iter().enumerate() {
            if let Some((major, expected)) = text.strip_prefix(['>', '~']).and_then(|rest| rest.split_once(':')) {
                let major = major.trim().parse().unwrap();
                cases.push(Case { class: assemble(&source, major), line, major, expected: expected.trim().into() });
            } else if text.is_empty() {
                source.clear();
            } else {
                source = format!("{source}{text}\n");
            }
        }
        assert!(!cases.is_empty());
        Self { path, lines, cases }
    }

    pub fn classes(&self) -> impl Iterator<Item = Vec<u8>> {
        self.cases.iter().map(|case| case.class.clone())
    }

    pub fn blessed_by(mut self, oracle: fn(Vec<Vec<u8>>) -> Vec<String>) -> Self {
        if std::env::var_os("BLESS").is_some() {
            let outcomes = oracle(self.classes().collect());
            for (case, outcome) in self.cases.iter_mut().zip(outcomes) {
                let line = &mut self.lines[case.line];
                case.expected = compared(line, &outcome).into();
                *line = format!("{} {}: {}", &line[..1], case.major, case.expected);
            }
            fs::write(&self.path, self.lines.join("\n") + "\n").unwrap();
        }
        self
    }

    pub fn expect(&self, outcomes: Vec<String>) {
        assert_eq!(outcomes.len(), self.cases.len());
        let wrong = self
            .cases
            .iter()
            .zip(outcomes)
            .filter(|(case, outcome)| case.expected != compared(&self.lines[case.line], outcome));
        let report = |(case, outcome): (&Case, _)| {
            format!("{}:{}\n  wanted {}\n     got {outcome}", self.path, case.line + 1, case.expected)
        };
        let reports: Vec<_> = wrong.map(report).collect();
        assert!(reports.is_empty(), "\n{}", reports.join("\n"));
    }
}

fn compared<'a>(line: &str, outcome: &'a str) -> &'a str {
    if line.starts_with('~') { outcome.split(':').next().unwrap() } else { outcome }
}
