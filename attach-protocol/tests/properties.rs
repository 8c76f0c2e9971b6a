//! Each reader takes back what its writer wrote, and takes damaged input without a panic.

use attach_protocol::dump::*;
use attach_protocol::perf::{DEFAULT_SIZE, PerfData, PerfWriter, Unit, Value, Variability};
use attach_protocol::wire::{MAX_ARGUMENT, Reply, Request, Status, decode_text};
use proptest::collection::{btree_map, vec};
use proptest::option::{of, weighted};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::collections::BTreeMap;

const ALL: DumpOptions = DumpOptions { synchronizers: true, extended: true, virtual_threads: true };

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..Default::default() })]

    #[test]
    fn counters_are_read_back(counters in counters()) {
        let data = PerfData::parse(&perf_file(&counters)).unwrap();
        prop_assert!(data.iter().eq(counters.iter().map(|(name, value)| (name.as_str(), value))));
    }

    #[test]
    fn a_damaged_perf_file_gives_no_more_than_it_holds(counters in counters(), edits in edits()) {
        let bytes = damaged(perf_file(&counters), &edits);
        let names = PerfData::parse(&bytes).map_or(0, |data| data.iter().map(|(name, _)| name.chars().count()).sum());
        prop_assert!(names <= bytes.len());
    }

    #[test]
    fn a_request_is_read_once_it_is_whole(request in requests(), cut: Index) {
        let bytes = request.encode().unwrap();
        prop_assert_eq!(Request::read(&mut &bytes[..]).unwrap(), request);
        prop_assert!(Request::read(&mut &bytes[..cut.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_damaged_request_is_read_only_up_to_the_limit(request in requests(), edits in edits(), filler in 1u8..) {
        let mut bytes = damaged(request.encode().unwrap(), &edits);
        bytes.extend([filler; 8 * MAX_ARGUMENT]);
        let mut rest = &bytes[..];
        let _ = Request::read(&mut rest);
        prop_assert!(bytes.len() - rest.len() <= 5 * (MAX_ARGUMENT + 1));
    }

    #[test]
    fn a_reply_is_read_back(status: i32, text in ".*\n.*") {
        let (reply, mut bytes) = (Reply { status: Status(status), text }, Vec::new());
        reply.write(&mut bytes).unwrap();
        prop_assert_eq!(Reply::decode(&bytes), Some(reply));
    }

    #[test]
    fn text_after_stray_bytes_is_kept(stray: Vec<u8>, text in " .*") {
        let bytes = [&stray, text.as_bytes()].concat();
        prop_assert!(decode_text(&bytes).ends_with(&text));
    }

    #[test]
    fn a_dump_is_read_back_from_json_and_from_a_log(dump in dumps(), prefix in "(\\[[0-9: ]{8}\\] )?") {
        prop_assert_eq!(&ThreadDump::from_json(&dump.to_json()).unwrap(), &dump);
        let log: String = dump.to_text(ALL).lines().map(|line| format!("{prefix}{line}\r\n")).collect();
        prop_assert_eq!(ThreadDump::from_text(&log), Some(dump));
    }

    #[test]
    fn deadlocks_are_exactly_the_cycles_of_owners(dump in dumps()) {
        let finder = ThreadFinder::new(&dump.threads);
        let owner = |&index: &usize| finder.position(dump.threads[index].blocked_by.as_ref()?);
        let is_on_a_cycle = |start: &usize| {
            std::iter::successors(owner(start), owner).take(dump.threads.len()).any(|index| index == *start)
        };
        let links = dump.deadlocks.iter().flat_map(|deadlock| &deadlock.cycle);
        let mut reported: Vec<_> = links.map(|link| finder.position(&link.thread).unwrap()).collect();
        reported.sort_unstable();
        prop_assert_eq!(reported, Vec::from_iter((0..dump.threads.len()).filter(is_on_a_cycle)));
    }

    #[test]
    fn what_is_read_of_a_damaged_dump_can_be_shown(dump in dumps(), edits in edits()) {
        let [text, json] = [dump.to_text(ALL), dump.to_json()].map(|form| damaged(form.into_bytes(), &edits));
        let read = [ThreadDump::from_text(&decode_text(&text)), ThreadDump::from_json(&decode_text(&json)).ok()];
        for mut dump in read.into_iter().flatten() {
            dump.analyze();
            prop_assert!(dump.to_text(ALL).matches(" tid=0x").count() >= dump.threads.len());
            prop_assert_eq!(ThreadDump::from_json(&dump.to_json()).unwrap().threads.len(), dump.threads.len());
        }
    }
}

#[derive(Clone, Debug)]
enum Edit {
    Overwrite(Vec<u8>),
    Remove(usize),
    /// Inserts so many bytes from another place.
    Copy(Index, usize),
}

fn edits() -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let numbers = select(&[0, 1, 20, -1, i32::MIN, i32::MAX][..]).prop_map(|number| number.to_le_bytes().to_vec());
    let words = select(&["\n", "\"", "(", ")", "<", "é", "#", "99999999999999999999"][..]).prop_map(Vec::from);
    let edit = prop_oneof![
        prop_oneof![vec(any::<u8>(), 1..4), numbers, words].prop_map(Edit::Overwrite),
        (1..200usize).prop_map(Edit::Remove),
        (any::<Index>(), 1..200usize).prop_map(|(from, length)| Edit::Copy(from, length)),
    ];
    vec((any::<Index>(), edit), 1..8)
}

fn damaged(mut bytes: Vec<u8>, edits: &[(Index, Edit)]) -> Vec<u8> {
    for (place, edit) in edits {
        let at = place.index(bytes.len() + 1);
        let (removed, inserted) = match edit {
            Edit::Overwrite(new) => (new.len(), new.clone()),
            Edit::Remove(length) => (*length, Vec::new()),
            Edit::Copy(from, length) => {
                (0, bytes[from.index(bytes.len() + 1)..].iter().take(*length).copied().collect())
            }
        };
        bytes.splice(at..(at + removed).min(bytes.len()), inserted);
    }
    bytes
}

fn counters() -> impl Strategy<Value = BTreeMap<String, Value>> {
    let value = prop_oneof![any::<i64>().prop_map(Value::Long), "[^\0]{0,40}".prop_map(Value::Text)];
    btree_map("[a-z.]{1,30}", value, 0..20)
}

/// Without its unused end, where damage would be lost.
fn perf_file(counters: &BTreeMap<String, Value>) -> Vec<u8> {
    #[repr(align(8))]
    struct Memory([u8; DEFAULT_SIZE]);
    let mut memory = Memory([0; _]);
    let mut writer = PerfWriter::new(&mut memory.0);
    for (name, value) in counters {
        match value {
            Value::Long(value) => drop(writer.counter(name, Unit::None, Variability::Variable, *value).unwrap()),
            Value::Text(value) => writer.constant_text(name, value).unwrap(),
        }
    }
    memory.0[..memory.0.iter().rposition(|&byte| byte != 0).unwrap() + 32].to_vec()
}

fn requests() -> impl Strategy<Value = Request> {
    let field = || prop_oneof!["[^\0]{0,20}", "[ -~]{1020,1024}"];
    (field(), [field(), field(), field()]).prop_map(|(operation, arguments)| Request { operation, arguments })
}

/// Only what the text can tell. Thread `n` holds monitor `n`, and may want that of any other.
fn dumps() -> impl Strategy<Value = ThreadDump> {
    let thread = ("[ -~é😀]{0,12}", any::<bool>(), vec(frames(), 1..4), weighted(0.8, any::<Index>()), 0..3u8);
    (vec(thread, 1..7), 0..3u64).prop_map(|(threads, omitted_virtual_threads)| {
        let count = threads.len();
        let monitor = |action, n: usize| Lock::new(action, Object { address: Address(n as u64), class: "a.B".into() });
        let build = |(n, (name, daemon, mut frames, wanted, kind)): (usize, (_, _, Vec<Frame>, Option<Index>, _))| {
            let wanted = wanted.map(|wanted| wanted.index(count)).filter(|&wanted| wanted != n);
            frames[0].locks.extend(wanted.map(|wanted| monitor(LockAction::WaitingToLock, wanted)));
            frames[0].locks.push(monitor(LockAction::Locked, n));
            let (is_virtual, id) = (kind == 1 && n == count - 1, n as u64 + 1);
            let mut thread = Thread {
                name,
                daemon,
                is_virtual,
                id: Some(ThreadId(id)),
                nid: (!is_virtual).then_some(NativeId(id + 100)),
                mounted: (kind == 2).then(|| Mounted { thread: ThreadRef::by_id(ThreadId(id + 50)), frames: 1 }),
                address: Some(Address(id)),
                stack_page: Some(Address(0x1000)),
                synchronizers: Some(Vec::new()),
                frames,
                ..Thread::default()
            };
            thread.set_activity(wanted.map_or(Activity::Running, |_| Activity::EnteringMonitor));
            thread
        };
        let mut dump = ThreadDump {
            vm: Some(VmInfo { name: "Some VM".into(), version: "17".into(), info: "mixed mode".into() }),
            threads: threads.into_iter().enumerate().map(build).collect(),
            omitted_virtual_threads,
            jni_references: Some(JniReferences { global: 1, weak: Some(0) }),
            ..ThreadDump::default()
        };
        dump.analyze();
        dump
    })
}

fn frames() -> impl Strategy<Value = Frame> {
    let place = of(("[A-Z][a-z]{0,5}\\.java", of(any::<u32>())));
    ("([a-z]{1,3}\\.)?[A-Zé$]{1,6}", "[a-z$]{1,6}|<init>", of("[a-z.]{1,6}(@17)?"), place, any::<bool>()).prop_map(
        |(class, method, module, place, native)| {
            let (file, line) = place.filter(|_| !native).unzip();
            Frame { class, method, module, file, line: line.flatten(), native, ..Frame::default() }
        },
    )
}
