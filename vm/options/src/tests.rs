use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, TestRunner};

use std::fs;

use super::*;

fn parse(line: &str) -> Result<VmOptions, OptionError> {
    parse_on("17", line)
}

fn parse_on(version: &str, line: &str) -> Result<VmOptions, OptionError> {
    let words = sources::expanded(&split_words(line, false).unwrap(), Origin::CommandLine)?;
    VmOptions::from_words(&words, false, &Release::of(version).unwrap())
}

#[test]
fn defaults() {
    let options = parse("").unwrap();
    assert_eq!(
        (options.flags.thread_stack(), options.flags.max_heap(), options.flags.max_ram_percentage),
        (MIB, None, 25.0)
    );
    assert!(options.flags.verifies() && options.flags.use_perf_data && options.flags.compiles());
    assert_eq!(options.properties, []);
}

#[test]
fn the_last_spelling_wins() {
    let options = parse("-Xmx1g -XX:MaxHeapSize=64M -XX:ThreadStackSize=200 -Xss512k -Da=1 -Da=2=3 -Db").unwrap();
    assert_eq!((options.flags.max_heap(), options.flags.thread_stack()), (Some(64 * MIB), 512 * KIB));
    assert_eq!(options.properties, [("a".into(), "2=3".into()), ("b".into(), String::new())]);
    assert!(!parse("-Xcomp -Xint").unwrap().flags.compiles());
    assert!(!parse("-XX:TieredStopAtLevel=0").unwrap().flags.compiles());
    let options = parse("-Xint -Xcomp").unwrap();
    assert!(options.flags.compiles() && !options.flags.background_compilation);
    assert_eq!((options.flags.baseline_threshold, options.flags.optimize_threshold), (0, 0));
}

#[test]
fn options_become_properties() {
    let options = parse(
        "--add-opens=a/b=c --add-opens=d/e=f --module-path=x --module-path=y -Djdk.module.path=z \
         --patch-module=m=p:q -XX:MaxDirectMemorySize=1k",
    )
    .unwrap();
    assert_eq!(options.property("jdk.module.addopens.1"), Some("d/e=f"));
    assert_eq!(options.property("jdk.module.path"), Some("y"));
    assert_eq!(options.property("jdk.module.patch.0"), Some("m=p:q"));
    assert_eq!(options.property("sun.nio.MaxDirectMemorySize"), Some("1024"));
    assert_eq!(options.patch_modules, [("m".into(), vec!["p".into(), "q".into()])]);
}

#[test]
fn arguments_are_the_users_own() {
    let options = parse("-Djava.class.path=. -Dx --java-home=/j -XX:+UseG1GC -Dsun.java.command=A exit").unwrap();
    assert_eq!(options.arguments, ["-Dx", "-XX:+UseG1GC"]);
}

#[test]
fn files_of_flags_and_options() {
    let folder = tempfile::tempdir().unwrap();
    let (flags, more) = (folder.path().join("flags"), folder.path().join("options"));
    fs::write(&flags, "# it's a comment\n-UsePerfData MaxHeapSize=100m\n").unwrap();
    fs::write(&more, "-Xmx8m\n-Da='b c'").unwrap();
    let options = parse(&format!("-XX:VMOptionsFile={} -XX:Flags={}", more.display(), flags.display())).unwrap();
    assert_eq!(options.flags_file_entries, ["-UsePerfData", "MaxHeapSize=100m"]);
    assert_eq!((options.flags.max_heap(), options.property("a")), (Some(8 * MIB), Some("b c")));
    let flag = options.flags.get("UsePerfData").unwrap();
    assert_eq!((flag.as_option().as_str(), flag.origin), ("-XX:-UsePerfData", Origin::ConfigFile));
}

#[test]
fn the_listing_has_hotspots_columns() {
    let line = "   size_t MaxHeapSize                              = 1073741824                                \
                {product} {command line}\n";
    assert!(parse("-Xmx1g").unwrap().flags.listing().contains(line));
    let line = "   size_t MaxHeapSize                              := 1073741824                          {product}\n";
    assert!(parse_on("8", "-Xmx1g").unwrap().flags.listing().contains(line));
}

#[test]
fn the_release_decides_which_flags_there_are() {
    let accepting = |line| ["8", "11", "17", "21", "25"].map(|version| parse_on(version, line).is_ok());
    assert_eq!(accepting("-XX:MaxPermSize=1m"), [true, true, false, false, false]);
    assert_eq!(accepting("-XX:+ZGenerational"), [false, false, false, true, true]);
    assert_eq!(accepting("-XX:-ShowCodeDetailsInExceptionMessages -XX:-UseCache"), [true; 5]);
    assert_eq!(parse_on("25", "-XX:+ZGenerational").unwrap().warnings.len(), 1);
    assert!(hotspot::rows().is_sorted_by_key(|row| row.name));
}

#[test]
fn inert_flags_read_back_as_given_unless_they_state_a_fact() {
    let flags =
        parse("-XX:+UseG1GC -XX:StringTableSize=1k -XX:VMThreadPriority=-1 -XX:-UseCompressedOops").unwrap().flags;
    let read = |name| flags.get(name).map(|flag| (flag.value.to_string(), flag.origin));
    assert_eq!(read("UseG1GC"), Some(("true".into(), Origin::CommandLine)));
    assert_eq!(read("StringTableSize"), Some(("1024".into(), Origin::CommandLine)));
    assert_eq!(read("VMThreadPriority"), Some(("-1".into(), Origin::CommandLine)));
    assert_eq!(read("UseZGC"), Some(("false".into(), Origin::Default)));
    assert_eq!(read("UseCompressedOops"), Some(("true".into(), Origin::Default)));
    assert_eq!(read("ZGenerational"), None);
}

#[test]
fn thresholds_are_scaled() {
    let flags = parse("-XX:CompileThresholdScaling=0.5 -XX:BaselineThreshold=10").unwrap().flags;
    assert_eq!((flags.baseline_threshold, flags.optimize_threshold), (5, 1250));
    assert!(!parse("-XX:CompileThresholdScaling=0").unwrap().flags.compiles());
}

#[test]
fn only_manageable_flags_change() {
    let flags = parse("-XX:HeapDumpPath=early").unwrap().flags;
    assert_eq!(flags.change("HeapDumpPath", "1"), Ok(()));
    assert_eq!(flags.change("PrintConcurrentLocks", "1"), Ok(()));
    assert_eq!(flags.change("PrintConcurrentLocks", "7"), Err(Refusal::Malformed));
    assert_eq!(flags.change("UsePerfData", "false"), Err(Refusal::NotManageable));
    assert_eq!(flags.change("MaxPermSize", "50"), Err(Refusal::Unknown));
    assert_eq!(flags.change("G1PeriodicGCInterval", "50"), Ok(()));
    assert_eq!(flags.get("G1PeriodicGCInterval").unwrap().value, Value::Signed(50));
    assert!(flags.heap_dump_path.get() == "1" && flags.print_concurrent_locks.get() && flags.use_perf_data);
    assert_eq!(flags.get("HeapDumpPath").unwrap().origin, Origin::Management);
}

#[test]
fn a_change_that_contradicts_other_flags_is_refused() {
    let flags = parse("-Xmx64m -XX:MaxHeapFreeRatio=50").unwrap().flags;
    assert_eq!(flags.change("MinHeapFreeRatio", "30"), Ok(()));
    assert_eq!(flags.change("SoftMaxHeapSize", "32m"), Ok(()));
    for (name, text) in [("MinHeapFreeRatio", "51"), ("MaxHeapFreeRatio", "29"), ("SoftMaxHeapSize", "65m")] {
        assert_eq!(flags.change(name, text), Err(Refusal::Malformed));
    }
    assert_eq!((flags.min_heap_free_ratio.get().0, flags.max_heap_free_ratio.get().0), (30, 50));
    assert_eq!(flags.soft_max_heap_size.get(), 32 * MIB);
}

/// What `docs/options.md` quotes between `start` and the next empty line, sorted.
fn documented_after(start: &str) -> Vec<String> {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/options.md")).unwrap();
    let part = manual.split_once(start).unwrap().1.split("\n\n").next().unwrap();
    let mut quoted: Vec<_> = part.split('`').skip(1).step_by(2).map(String::from).collect();
    quoted.sort();
    quoted
}

#[test]
fn the_manual_lists_the_flags() {
    let flags = Flags::default();
    let declared = |is_wanted: fn(&Flag) -> bool| {
        let mut names: Vec<_> = flags.effective().filter(is_wanted).map(|flag| flag.name).collect();
        names.sort();
        names
    };
    let mut listed = documented_after("| Subject | `-XX` flags |");
    listed.retain(|word| word.starts_with(char::is_alphabetic));
    assert_eq!(listed, declared(|_| true));
    assert_eq!(documented_after("These can be changed in a running VM:"), declared(|flag| flag.is_manageable));
    for example in documented_after("| Subject | Examples |").iter().filter_map(|word| word.strip_prefix("-XX:")) {
        let name = example.trim_matches(['+', '-', '=']);
        assert!(hotspot::find(name).is_some() && !declared(|_| true).contains(&name), "{example} is not inert");
    }
}

#[test]
fn the_most_specific_assertion_setting_wins() {
    let assertions = parse("-ea -da:a... -ea:a.b... -da:a.b.C -da:... -ea:java.util...").unwrap().assertions;
    for (class, enabled) in [("x.Y", true), ("a.Y", false), ("ab.Y", true), ("a.b.c.Y", true), ("a.b.C", false)] {
        assert_eq!(assertions.enabled_for(class, false), enabled, "{class}");
    }
    assert!(!assertions.enabled_for("Unnamed", false));
    assert!(assertions.enabled_for("java.util.List", true) && !assertions.enabled_for("java.lang.String", true));
}

#[test]
fn refusals() {
    for (line, message) in [
        ("-Xfoo", "Unrecognized option: -Xfoo"),
        ("-XX:+UseConcMarkSweepGC", "Unrecognized VM option 'UseConcMarkSweepGC'"),
        ("-XX:", "Unrecognized VM option ''"),
        ("-XX:UsePerfData=true", "Missing +/- setting for VM option 'UsePerfData=true'"),
        ("-XX:StringTableSize=many", "Improperly specified VM option 'StringTableSize=many'"),
        ("-XX:+NewRatio", "Unexpected +/- setting in VM option 'NewRatio'"),
        ("-XX:MaxRAMPercentage=200", "Improperly specified VM option 'MaxRAMPercentage=200'"),
        ("-Xmx", "Invalid maximum heap size: -Xmx\n  the size follows the option without a space, as in -Xmx512m"),
        ("-Xms1.5g", "Invalid initial heap size: -Xms1.5g"),
        ("-Xmx99999999999t", "Invalid maximum heap size"),
        ("-Xssé", "Invalid thread stack size"),
        ("-Xss1k", "Specify at least 136k"),
        ("-Xmx512", "Too small maximum heap"),
        ("-Xms2g -Xmx1g", "Initial heap size set to a larger value"),
        ("-XX:Flags=/no/such", "Could not open settings file /no/such"),
    ] {
        let error = parse(line).unwrap_err().to_string();
        assert!(error.contains(message), "{line}: {error}");
    }
    assert_eq!(parse("-Xfoo -XX:+Bar -XX:+IgnoreUnrecognizedVMOptions").unwrap().arguments.len(), 3);
}

#[test]
fn limits() {
    assert!(parse("-XX:Flags=/dev/zero").unwrap_err().to_string().ends_with("is larger than 1 MiB"));
    assert!(parse(&"-Da ".repeat(MAX_OPTIONS)).is_ok());
    assert!(parse(&"-Da ".repeat(MAX_OPTIONS + 1)).unwrap_err().to_string().contains("more than 16384"));
}

#[test]
fn random_options_are_refused_or_sound() {
    let flags = Flags::default();
    let inert = ["UseG1GC", "StringTableSize", "G1ConcMarkStepDurationMillis", "StartFlightRecording"];
    let of_flags = flags
        .effective()
        .chain(inert.map(|name| flags.get(name).unwrap()))
        .flat_map(|flag| ["-XX:#=", "-XX:+#", "-XX:-#"].map(|it| it.replace('#', flag.name)));
    let spellings = help().flat_map(|(all, _)| all.split(", ").map(String::from).collect::<Vec<_>>());
    let starts = of_flags.chain(spellings.map(|it| it.split('<').next().unwrap().to_owned()));
    let parts =
        ["0", "1", "200", "-", "k", "g", "t", "0x", "9999999999", ".", "...", "=", ":", "é", "NaN", "inf", "\0"];
    let word = (select(starts.collect::<Vec<_>>()), vec(select(parts.to_vec()), 0..3))
        .prop_map(|(start, parts)| (start + &parts.concat(), Origin::CommandLine));
    let config = Config { failure_persistence: None, ..Config::with_cases(50_000) };
    let (accepted, release) = (std::cell::Cell::new(0), Release::of("17").unwrap());
    let outcome = TestRunner::new(config).run(&vec(word, 1..4), |words| {
        match VmOptions::from_words(&words, false, &release) {
            // Looking for a suggestion takes too long to be done each time.
            Err(OptionError::UnknownFlag { .. }) => {}
            Err(error) => assert!(!error.to_string().is_empty()),
            Ok(options) => {
                accepted.set(accepted.get() + 1);
                assert!((MIN_THREAD_STACK..=MAX_THREAD_STACK).contains(&options.flags.thread_stack()));
                assert!((0.0..=100.0).contains(&options.flags.max_ram_percentage));
                assert!(
                    options
                        .flags
                        .max_heap()
                        .is_none_or(|max| max >= options.flags.initial_heap().unwrap_or(0).max(2 * MIB))
                );
                options.assertions.enabled_for("a.b.C", false);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > 2000, "{} were accepted", accepted.get());
}
