//! Sessions in the JDK's `jshell` and `jdb`, which both start a second VM and drive it through JDWP.

use crate::dialogue::Dialogue;
use crate::support::succeed;
use crate::{Project, assert_has};

pub fn jshell(project: &Project) -> String {
    let outcome = succeed(project.tool("jshell").args(["-J-Djava.util.prefs.userRoot=.", "snippets.jsh"]));
    assert_has(&outcome.stdout, &["sum 10100", "first 1", "redefined 11", "replaced 0", "home true"]);
    // The notice about the new folder of preferences has a date.
    let errors = outcome.stderr.lines().skip_while(|line| !line.starts_with("Exception"));
    let report = outcome.stdout + &errors.collect::<Vec<_>>().join("\n");
    assert_has(&report, &["ArithmeticException: / by zero", "at divide"]);
    report
}

/// Each command, and a part of its answer.
const SESSION: &[(&str, &str)] = &[
    ("run", "Account.deposit(), line=20"),
    ("clear Account.deposit", "Removed"),
    ("where", "Account.main (Account.java:11)"),
    ("set amount = 200", "= 200"),
    ("print Account.fee(amount) + 1", "= 5"),
    ("next", "line=23"),
    ("step", "Account.fee(), line=28"),
    ("step up", "Account.deposit(), line=23"),
    ("next", "line=24"),
    ("locals", "net = 196"),
    ("pop", ""),
    ("where", "[1] Account.main (Account.java:11)"),
    ("watch Account.balance", "Set watch"),
    ("cont", "will be 196"),
    ("unwatch Account.balance", "Removed"),
    ("catch java.lang.IllegalArgumentException", "Set all"),
    ("cont", "to be caught at"),
    ("dump this", "balance: 196"),
    ("up", ""),
    ("print warm", "= 599994"),
];

pub fn jdb(project: &Project) -> String {
    succeed(project.tool("javac").args(["-g", "Account.java"]));
    let mut jdb = Dialogue::start(project.tool("jdb").args(["-J-Duser.home=.", "Account"]));
    jdb.say("stop in Account.deposit");
    jdb.expect("after the class is loaded");
    let mut report = String::new();
    for (command, answer) in SESSION {
        jdb.say(command);
        let before = jdb.expect(answer);
        let after = jdb.expect("main[");
        jdb.expect("] ");
        // While the program runs, jdb's two threads race to print, so its plain prompt may land anywhere.
        let text = format!("{before}{answer}{after}").replace("> ", "");
        let words: Vec<_> = text.split_whitespace().collect();
        report += &format!("{command}: {}\n", words.join(" "));
    }
    jdb.say("cont");
    jdb.expect("The application exited");
    report
}
