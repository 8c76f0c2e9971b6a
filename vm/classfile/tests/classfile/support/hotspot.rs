//! Asks the installed `java`, through `Oracle.java`.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

/// The class files of the JDK's modules or of jars, without module descriptors.
pub fn classes(sources: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<Vec<u8>> {
    ask("classes", sources.into_iter().map(|source| source.as_ref().as_encoded_bytes().to_vec()))
}

/// What linking each class gives, in the form of [`super::link`].
pub fn link(classes: impl IntoIterator<Item = Vec<u8>>) -> Vec<String> {
    texts(ask("link", classes))
}

/// What each class's method `f` returns or throws when its arguments are null or zero.
pub fn run(classes: impl IntoIterator<Item = Vec<u8>>) -> Vec<String> {
    texts(ask("run", classes))
}

fn texts(answers: Vec<Vec<u8>>) -> Vec<String> {
    answers.into_iter().map(|answer| String::from_utf8(answer).unwrap()).collect()
}

fn ask(command: &str, questions: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    let mut java = Command::new("java")
        .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"])
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/Oracle.java"), command])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("`java` is on the path");
    let mut input = java.stdin.take().unwrap();
    for question in questions {
        input.write_all(&[&(question.len() as u32).to_be_bytes(), &question[..]].concat()).unwrap();
    }
    drop(input);
    let output = java.wait_with_output().unwrap();
    assert!(output.status.success(), "the oracle failed");
    let (mut answers, mut rest) = (Vec::new(), &output.stdout[..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let answer;
        (answer, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
        answers.push(answer.to_vec());
    }
    answers
}
