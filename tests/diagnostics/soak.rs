//! Tomcat and H2 serve concurrent clients, while dumps are taken and class loaders come and go.
//!
//! It lasts `RJAVA_SOAK_SECONDS`, by default a short while, and the VM gets `RJAVA_SOAK_OPTIONS`. `scripts/soak` runs the long form.

use crate::support::rjava;
use crate::{PATIENCE, Vm, block, compile, tool};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

const JARS: [&str; 3] = ["tomcat10-embed-core", "jakarta-annotation-api", "h2"];
const CLIENTS: i64 = 4;
const ACCOUNTS_OF_A_CLIENT: i64 = 200;
const DUMP_INTERVAL: Duration = Duration::from_millis(100);
/// Before this the VM may still be warming up, and so only `CEILING` is checked.
const LONG_ENOUGH_TO_LEVEL_OFF: Duration = Duration::from_secs(600);

const METADATA: &str = "sun.gc.metaspace.used";
const MEASURES: [&str; 3] = ["resident MiB", "descriptors", "threads"];
const CEILING: [usize; 3] = [512, 64, 64];

#[test]
fn a_server_under_load_and_dumps() {
    let length = Duration::from_secs(std::env::var("RJAVA_SOAK_SECONDS").map_or(10, |it| it.parse().unwrap()));
    let jars = JARS.map(|name| format!("/usr/share/java/{name}.jar")).join(":");
    let mut java = rjava();
    java.args(std::env::var("RJAVA_SOAK_OPTIONS").unwrap_or_default().split_whitespace());
    java.args(["-Xmx256m", "-cp", &format!("{}:{jars}", compile(&["Bank"], &jars).display()), "Bank"]);
    let mut vm = Vm::start(java, " ready\n");
    let port = vm.output().rsplit_once("port ").unwrap().1.split(' ').next().unwrap().parse().unwrap();

    let end = Instant::now() + length;
    let (requests, samples, early_metadata) = scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(port, number, end))).collect();
        let mut samples = observe(&vm, end - length / 2);
        let early_metadata = after_collection(&vm, METADATA);
        samples.extend(observe(&vm, end));
        (clients.into_iter().map(|client| client.join().unwrap()).sum::<i64>(), samples, early_metadata)
    });
    let unloaded = after_collection(&vm, "java.cls.unloadedClasses");
    println!("{requests} right replies, {} dumps and {unloaded} unloaded classes in {length:?}", samples.len());
    assert!(unloaded >= requests / 8, "loaders are not unloaded");
    // The heap's own growing and shrinking would hide a small leak in the resident size.
    let metadata = [early_metadata, after_collection(&vm, METADATA)].map(|bytes| bytes >> 10);
    println!("KiB of live class metadata, halfway and at the end: {metadata:?}");
    assert!(metadata[1] < metadata[0] + 1024 || length < LONG_ENOUGH_TO_LEVEL_OFF, "class metadata leaks");

    for (index, measure) in MEASURES.into_iter().enumerate() {
        let quarter = |number| &samples[samples.len() * number / 4..samples.len() * (number + 1) / 4];
        let peaks = [0, 1, 2, 3].map(|number| quarter(number).iter().map(|it| it[index]).max().unwrap_or(0));
        println!("{measure}, the peak of each quarter: {peaks:?}");
        assert!(peaks.iter().all(|&peak| peak <= CEILING[index]), "too many {measure}");
        let first_half = peaks[0].max(peaks[1]);
        let is_level = peaks[3] <= first_half + first_half / 10 + CLIENTS as usize;
        assert!(is_level || length < LONG_ENOUGH_TO_LEVEL_OFF, "{measure} do not level off");
    }
    assert!(vm.finish().success(), "{}", vm.output());
}

fn after_collection(vm: &Vm, counter: &str) -> i64 {
    vm.jcmd("GC.run");
    let counters = vm.jcmd("PerfCounter.print");
    counters.lines().find_map(|line| line.strip_prefix(counter)?.strip_prefix('=')?.parse().ok()).unwrap()
}

/// Keeps its own books to check each reply against, and returns the number of requests.
fn client(port: u16, number: i64, end: Instant) -> i64 {
    let (mut balances, mut round) = ([0; ACCOUNTS_OF_A_CLIENT as usize], 0);
    while round == 0 || Instant::now() < end {
        let (account, amount, count) = (round * 7 % ACCOUNTS_OF_A_CLIENT, round % 97 + 1, round * 31 % 5000);
        balances[account as usize] -= amount;
        let withdrawal = format!("withdraw/{}/{amount}", 1 + number * ACCOUNTS_OF_A_CLIENT + account);
        check(port, &withdrawal, balances[account as usize]);
        check(port, "total/0/0", 0);
        check(port, &format!("plugin/{count}/0"), (0..count).sum());
        check(port, &format!("thread/{amount}/0"), (0..amount).sum());
        round += 1;
    }
    4 * round
}

fn check(port: u16, path: &str, expected: i64) {
    let (mut server, mut reply) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    server.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    server.read_to_string(&mut reply).unwrap();
    let is_right = reply.starts_with("HTTP/1.1 200") && reply.ends_with(&format!("\r\n\r\n{expected}"));
    assert!(is_right, "{path} should be {expected}:\n{reply}");
}

/// Takes dumps, and after each the `MEASURES`.
fn observe(vm: &Vm, end: Instant) -> Vec<[usize; 3]> {
    let (mut samples, mut due) = (Vec::new(), Instant::now());
    while Instant::now() < end {
        let walks_the_heap = samples.len() % 50 == 0;
        block(&vm.seen_by(tool("rjstack"), if walks_the_heap { "-l --timeout 120" } else { "--timeout 120" }), "main");
        let status = vm.process().status().unwrap();
        let resident_mib = status.vmrss.unwrap() as usize >> 10;
        samples.push([resident_mib, vm.process().fd_count().unwrap(), status.threads as usize]);
        due += DUMP_INTERVAL;
        sleep(due.saturating_duration_since(Instant::now()));
    }
    samples
}
