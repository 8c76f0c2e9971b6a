use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn setting(word: &str) -> Setting {
    match LogOption::parse(word) {
        Ok(LogOption::Configure(_, setting)) => setting,
        other => panic!("{word}: {other:?}"),
    }
}

fn topics(word: &str) -> Vec<Topic> {
    let selections = setting(word).selections;
    Topic::ALL.iter().copied().filter(|&topic| Selection::level_of(topic, &selections) <= topic.level()).collect()
}

#[test]
fn selections_match_exact_sets_unless_starred() {
    assert_eq!(topics("-Xlog:gc"), [Topic::Gc]);
    assert_eq!(topics("-Xlog:HEAP+gc"), [Topic::GcHeap]);
    assert_eq!(topics("-Xlog:heap*"), [Topic::GcHeap, Topic::GcHeapExit]);
    assert_eq!(topics("-Xlog:class*,class+init=off"), [Topic::ClassLoad, Topic::ClassUnload]);
    assert_eq!(topics("-Xlog:age*,jni*=debug"), [Topic::JniResolve]);
    assert_eq!(topics("-Xlog:gc,all=off"), []);
    assert_eq!(topics("-Xlog"), topics("-Xlog:all=info"));
}

#[test]
fn outputs() {
    let file = |name: &str| Target::File(name.into());
    for (output, expected) in [
        ("", Target::STDOUT),
        ("#1", Target::STDERR),
        ("stderr", Target::STDERR),
        ("file=stderr", file("stderr")),
        ("logs/gc-%p.log", file("logs/gc-%p.log")),
        ("file=a=b", file("a=b")),
        ("file=\"a:b\"", file("a:b")),
        ("\"a=b:c\"", file("a=b:c")),
    ] {
        assert_eq!(setting(&format!("-Xlog:gc:{output}:none")).target, expected);
    }
    let options = setting("-Xlog:gc:f::filesize=2M,filecount=0,foldmultilines=true").options;
    assert_eq!(options, OutputOptions { file_count: Some(0), file_size: Some(2 << 20), folds_lines: Some(true) });
}

#[test]
fn options_without_effect_are_known() {
    for word in ["-Xlog:gc+ref=debug", "-Xlog:gc+age", "-Xlog:jit*=trace,gc=off:file=x"] {
        assert!(selects_nothing(word), "{word}");
    }
    for word in
        ["-Xlog", "-Xlog:gc+age=trace", "-Xlog:gc+ref,gc", "-Xlog:all=off", "-Xlog:disable", "-Xloggc:x", "-Xint"]
    {
        assert!(!selects_nothing(word), "{word}");
    }
}

#[test]
fn a_mistyped_tag_or_level_gets_a_suggestion() {
    let problem = |what| Setting::parse([what, "", "", ""]).unwrap_err();
    assert_eq!(problem("safepoints"), "Invalid tag 'safepoints' in log selection. Did you mean 'safepoint'?");
    assert_eq!(problem("gc=inf"), "Invalid level 'inf' in log selection. Did you mean 'info'?");
}

#[test]
fn every_topic_can_be_named() {
    for &topic in Topic::ALL {
        assert_eq!(topics(&format!("-Xlog:{}=trace", topic.tags().replace(',', "+"))), [topic]);
    }
}

fn selection() -> impl Strategy<Value = String> {
    let tags = subsequence(&["gc", "heap", "exit", "class", "load", "age", "ref"], 1..4).prop_shuffle();
    let names = (tags, select(&["", "*"])).prop_map(|(tags, star)| tags.join("+") + star);
    (prop_oneof![9 => names, 1 => Just("all".to_owned())], select(&Level::ALL))
        .prop_map(|(names, level)| format!("{names}={}", level.name()))
}

const PIECES: &[&str] = &[
    ":",
    ":",
    ":",
    ",",
    "+",
    "*",
    "=",
    "\"",
    "#",
    "gc",
    "all",
    "heap",
    "debug",
    "off",
    "file=",
    "stdout",
    "time",
    "none",
    "filecount=",
    "filesize=",
    "foldmultilines=",
    "1",
    "99999999999999999999",
    "m",
    "é",
    "%p",
    "async",
];

proptest! {
    #![proptest_config(Config { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::with_cases(20_000) })]

    #[test]
    fn any_text_is_accepted_or_refused_with_a_reason(pieces in vec(select(PIECES), 0..12)) {
        let word = format!("-Xlog:{}", pieces.concat());
        match LogOption::parse(&word) {
            Ok(LogOption::Configure(_, setting)) => {
                prop_assert!(!setting.selections.is_empty() && setting.options.file_count <= Some(MOST_FILES));
            }
            Ok(_) => {}
            Err(error) => {
                let is_explained = matches!(error, OptionError::Log { option, problem } if option == word && !problem.is_empty());
                prop_assert!(is_explained);
            }
        }
    }

    #[test]
    fn a_setting_reads_back(
        selections in vec(selection(), 1..5),
        name in "[a-z:=,%#é ]{0,8}",
        decorators in subsequence(&Decorator::ALL, 1..12).prop_shuffle(),
        count in 0..=MOST_FILES,
    ) {
        let short: Vec<_> = decorators.iter().map(|(.., short)| *short).collect();
        let read = setting(&format!("-Xlog:{}:file=\"{name}\":{}:filecount={count}", selections.join(","), short.join(",")));
        prop_assert_eq!(read.selections.iter().map(Selection::to_string).collect::<Vec<_>>(), selections);
        prop_assert_eq!((read.target, read.options.file_count), (Target::File(name), Some(count)));
        let in_order = Decorator::ALL.iter().filter(|it| decorators.contains(it)).map(|(decorator, ..)| *decorator);
        prop_assert_eq!(read.decorators, in_order.collect::<Vec<_>>());
    }

    #[test]
    fn a_covered_selection_can_be_forgotten(pair in vec(selection(), 2)) {
        let pair = Selection::parse_list(&pair.join(",")).unwrap();
        for &topic in Topic::ALL.iter().filter(|_| pair[1].covers(&pair[0])) {
            prop_assert_eq!(Selection::level_of(topic, &pair), Selection::level_of(topic, &pair[1..]));
        }
    }
}
