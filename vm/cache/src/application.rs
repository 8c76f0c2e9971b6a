//! What is kept for one program: which class files have passed verification, and what the compilers have learnt.
//!
//! A class file is known by a cryptographic digest of the very bytes that its loader defines. So no jar is looked at,
//! none can change unnoticed, and any loader benefits. The entry's key only keeps unrelated programs apart.

use crate::{Store, key, log};
use rjava_compiler::experience::{self, Experience};
use rjava_locks::{Mutex, rank};
use rjava_runtime::hooks::VerifiedClasses;
use rjava_runtime::{Method, vm};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const NAME: &str = "application";
/// Verifying fewer bytes than this takes about as long as writing the entry.
const NOTABLE_CLASS_BYTES: usize = 32 << 10;
/// A program with fewer hot methods spends next to no time warming up.
const NOTABLE_METHODS: usize = 100;
/// A program that makes classes without end must not fill memory with their transcripts.
const MAX_FRESH_BYTES: usize = 8 << 20;

type Digest = [u8; 16];

#[derive(Default, Serialize, Deserialize)]
struct Stored<'a> {
    #[serde(borrow)]
    transcripts: Vec<(Digest, &'a [u8])>,
    methods: Vec<StoredMethod>,
}

#[derive(Serialize, Deserialize)]
struct StoredMethod {
    id: u64,
    was_optimized: bool,
    rare_events: Vec<(u32, u32)>,
}

struct Application {
    store: Store,
    key: String,
    /// Each with whether this run has used it.
    transcripts: FxHashMap<Digest, (&'static [u8], AtomicBool)>,
    methods: FxHashMap<u64, Experience>,
    recognized_bytes: AtomicUsize,
    fresh: Mutex<rank::ApplicationCache, Fresh>,
}

/// The classes that this run has verified.
#[derive(Default)]
struct Fresh {
    transcripts: FxHashMap<Digest, Vec<u8>>,
    class_bytes: usize,
    own_bytes: usize,
}

static APPLICATION: OnceLock<Application> = OnceLock::new();

pub fn verified_classes() -> &'static dyn VerifiedClasses {
    &Transcripts
}

/// Reads what earlier runs of this program have left. A VM that is embedded has a program too: its class path.
pub fn open_application() {
    if !vm().options.flags.use_cache {
        return;
    }
    let Ok((store, key)) = Store::of_user().and_then(|store| Ok((store, key(&describe_program())?))) else { return };
    let stored = store.read(&key).and_then(|entry| {
        postcard::from_bytes::<Stored<'_>>(Box::leak(Box::new(entry)).content()).map_err(io::Error::other)
    });
    match &stored {
        Ok(_) => log(format_args!("{NAME} restored")),
        Err(error) => log(format_args!("{NAME} not used: {error}")),
    }
    let Stored { transcripts, methods } = stored.unwrap_or_default();
    let transcripts = transcripts.into_iter().map(|(digest, text)| (digest, (text, false.into()))).collect();
    let experience = |StoredMethod { id, was_optimized, rare_events }| (id, Experience { was_optimized, rare_events });
    let methods = methods.into_iter().map(experience).collect();
    let (recognized_bytes, fresh) = Default::default();
    if !APPLICATION
        .get_or_init(|| Application { store, key, transcripts, methods, recognized_bytes, fresh })
        .methods
        .is_empty()
    {
        experience::draw_on(|method| APPLICATION.get()?.methods.get(&method_id(method)));
    }
}

/// Stores what this run has learnt, if that is worth the time. The process is about to end.
pub fn close_application() {
    let Some(application) = APPLICATION.get() else { return };
    let fresh = application.fresh.lock();
    let (recognized, (methods, has_news)) = (application.recognized_bytes.load(Relaxed), application.methods_now());
    log(format_args!("{NAME} ends: {recognized} bytes of classes recognized, {} verified", fresh.class_bytes));
    if !has_news && fresh.class_bytes < NOTABLE_CLASS_BYTES.max(recognized / 10) {
        return;
    }
    let earlier = |is_used| application.transcripts.iter().filter(move |(_, it)| it.1.load(Relaxed) == is_used);
    let mut transcripts: Vec<_> = fresh.transcripts.iter().map(|(digest, text)| (*digest, &**text)).collect();
    transcripts
        .extend(earlier(true).filter(|it| !fresh.transcripts.contains_key(it.0)).map(|(&digest, it)| (digest, it.0)));
    // Other arguments may need other classes. But those of old versions must not pile up.
    transcripts.extend(earlier(false).take(transcripts.len()).map(|(&digest, it)| (digest, it.0)));
    let write = || {
        application.store.prepare()?;
        let content = postcard::to_allocvec(&Stored { transcripts, methods }).map_err(io::Error::other)?;
        application.store.write(&application.key, &content)
    };
    match write() {
        Ok(()) => log(format_args!("{NAME} stored")),
        Err(error) => log(format_args!("{NAME} not stored: {error}")),
    }
}

fn describe_program() -> String {
    let property = |name| vm().options.property(name).unwrap_or_default();
    let main = property("sun.java.command").split(' ').next().unwrap_or_default();
    let threshold = vm().options.flags.optimize_threshold;
    format!("{NAME} {main}\nclass path {}\noptimized at {threshold}", property("java.class.path"))
}

impl Application {
    /// The methods that are worth keeping, and whether they differ much from those that were kept.
    fn methods_now(&self) -> (Vec<StoredMethod>, bool) {
        let (mut methods, mut changed) = (Vec::new(), 0);
        experience::collect(|method, mut experience| {
            experience.rare_events.iter_mut().for_each(|(_, bits)| *bits &= !rjava_optimizer::PASSING_TRAPS);
            experience.rare_events.retain(|&(_, bits)| bits != 0);
            if experience != Experience::default() && !method.class().is_hidden {
                let id = method_id(method);
                changed += usize::from(self.methods.get(&id) != Some(&experience));
                let Experience { was_optimized, rare_events } = experience;
                methods.push(StoredMethod { id, was_optimized, rare_events });
            }
        });
        if methods.len() < NOTABLE_METHODS {
            return (Vec::new(), false);
        }
        let has_news = changed > methods.len() / 10;
        (methods, has_news)
    }
}

/// Changes with the method's code.
fn method_id(method: &Method) -> u64 {
    let code = method.code().map(|code| code.bytes);
    FxBuildHasher.hash_one((method.class().name.0, method.name().0, method.descriptor().0, code))
}

struct Transcripts;

impl VerifiedClasses for Transcripts {
    fn find(&self, class_file: &[u8]) -> Option<&'static [u8]> {
        let application = APPLICATION.get().filter(|it| !it.transcripts.is_empty())?;
        let (transcript, is_used) = application.transcripts.get(&digest(class_file))?;
        is_used.store(true, Relaxed);
        application.recognized_bytes.fetch_add(class_file.len(), Relaxed);
        Some(transcript)
    }

    fn has_room(&self) -> bool {
        APPLICATION.get().is_some_and(|it| it.fresh.lock().own_bytes < MAX_FRESH_BYTES)
    }

    fn keep(&self, class_file: &[u8], transcript: Vec<u8>) {
        let digest = digest(class_file);
        if let Some(mut fresh) = APPLICATION.get().map(|application| application.fresh.lock()) {
            fresh.class_bytes += class_file.len();
            fresh.own_bytes += transcript.capacity() + size_of::<(Digest, Vec<u8>)>();
            fresh.transcripts.insert(digest, transcript);
        }
    }
}

fn digest(class_file: &[u8]) -> Digest {
    let hash = blake3::hash(class_file);
    std::array::from_fn(|index| hash.as_bytes()[index])
}
