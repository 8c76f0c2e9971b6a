//! The two ways through the heap, for both generations of JVMTI's functions. The world is stopped.

use super::contents::{Link, Part, Primitive, Reader, is_private_mirror};
use rjava_diagnostics::roots::{self, Place, Root};
use rjava_heap::Ref;
use rjava_runtime::continuations::{VirtualThreads, arrays_of_frozen_frames};
use rjava_runtime::threads::World;
use rjava_runtime::{JavaThread, Obj, Thread, known};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::ControlFlow::{self, Break, Continue};

/// Where a reference comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'t> {
    Root(RootKind),
    /// A stack's. There is no slot for a JNI local reference.
    Stack {
        thread: Option<Obj<'t>>,
        at: Option<Place>,
        slot: Option<u32>,
    },
    Object(Obj<'t>, Link),
}

/// With the numbers of `jvmtiHeapRootKind`.
#[derive(Clone, Copy)]
pub(super) enum RootKind {
    JniGlobal = 1,
    SystemClass = 2,
    Monitor = 3,
    StackLocal = 4,
    JniLocal = 5,
    Thread = 6,
    Other = 7,
}

/// `Break` ends the traversal.
pub(super) trait Follower<'t> {
    /// Whether to go on into the target.
    fn reference(&mut self, origin: Origin<'t>, target: Obj<'t>) -> ControlFlow<(), bool>;

    fn primitive(&mut self, _holder: Obj<'t>, _value: Primitive) -> ControlFlow<()> {
        Continue(())
    }
}

/// Every object that Java could know, dead or alive.
pub(super) fn each_object<'t>(t: &'t Thread, world: &World, mut visit: impl FnMut(Obj<'t>) -> ControlFlow<()>) {
    let mut private = FxHashSet::default();
    if known().thread.continuation.is_some() {
        world.for_each_object(t, |object| private.extend(arrays_of_frozen_frames(object)));
    }
    let mut is_over = false;
    world.for_each_object(t, |object| {
        if !is_over && !private.contains(&object) && !is_private_mirror(object) {
            is_over = visit(object).is_break();
        }
    });
}

/// From that object, or else from the roots, all of which come first.
pub(super) fn follow<'t>(t: &'t Thread, world: &World, start: Option<Obj<'t>>, follower: &mut dyn Follower<'t>) {
    let mut traversal = Traversal { t, follower, reached: Reached::default(), waiting: Vec::new(), is_over: false };
    match start {
        Some(object) => traversal.enqueue(object),
        None => traversal.roots(world),
    }
    let (mut reader, virtual_threads) = (Reader::default(), VirtualThreads::find(t));
    while let Some(object) = traversal.waiting.pop().filter(|_| !traversal.is_over) {
        let _ = reader.visit(t, object, &mut |part| traversal.part(object, part));
        // A mounted one has no frames of its own.
        if let Some(stack) = virtual_threads.as_ref().and_then(|threads| threads.unmounted(object)?.stack()) {
            let mut visit = |root, target| traversal.root(root, Some(object), target);
            stack.frames().fold(0, |depth, frame| roots::visit_frame_roots(t, frame, depth, &mut visit));
        }
    }
}

struct Traversal<'f, 't> {
    t: &'t Thread,
    follower: &'f mut dyn Follower<'t>,
    reached: Reached,
    waiting: Vec<Obj<'t>>,
    is_over: bool,
}

impl<'t> Traversal<'_, 't> {
    fn roots(&mut self, world: &World) {
        roots::visit_global_roots(self.t, &mut |root, object| self.root(root, None, object));
        world.threads().iter().for_each(|thread| self.thread_roots(thread));
    }

    /// A carrier's depths start again below the activations of its virtual thread.
    fn thread_roots(&mut self, thread: &JavaThread) {
        let t = self.t;
        let virtual_frames = rjava_runtime::execution::frames::frames(thread).take(thread.virtual_frame_count());
        let carried = virtual_frames.map(|frame| frame.activations().count() as u32).sum();
        roots::visit_thread_roots(t, thread, &mut |mut root, object| {
            let mut owner = &thread.object;
            if let Root::Variable { at, .. } | Root::JniLocal { at: Some(at) } = &mut root {
                match at.depth.checked_sub(carried) {
                    Some(depth) => at.depth = depth,
                    None => owner = &thread.current,
                }
            }
            self.root(root, t.load(owner), object);
        });
    }

    fn root(&mut self, root: Root, thread: Option<Obj<'t>>, object: Obj<'t>) {
        let origin = match root {
            Root::JniGlobal(_) => Origin::Root(RootKind::JniGlobal),
            Root::Class(class) if class.loader.is_boot() => Origin::Root(RootKind::SystemClass),
            // Their loader, and the pools that have resolved them, refer to these.
            Root::Class(class) if !class.is_hidden && !class.is_array() => return,
            Root::Constant if object.class() == known().string.class => return,
            Root::Class(_) | Root::Constant | Root::Other => Origin::Root(RootKind::Other),
            Root::Thread => Origin::Root(RootKind::Thread),
            Root::Monitor => Origin::Root(RootKind::Monitor),
            Root::Variable { at, slot } => Origin::Stack { thread, at: Some(at), slot: Some(slot) },
            Root::JniLocal { at } => Origin::Stack { thread, at, slot: None },
        };
        self.reference(origin, object);
    }

    fn part(&mut self, holder: Obj<'t>, part: Part<'t>) -> ControlFlow<()> {
        match part {
            Part::Reference(link, target) => self.reference(Origin::Object(holder, link), target),
            Part::Primitive(value) => self.is_over = self.follower.primitive(holder, value).is_break(),
        }
        if self.is_over { Break(()) } else { Continue(()) }
    }

    fn reference(&mut self, origin: Origin<'t>, target: Obj<'t>) {
        if self.is_over || is_private_mirror(target) {
            return;
        }
        match self.follower.reference(origin, target) {
            Continue(true) => self.enqueue(target),
            Continue(false) => {}
            Break(()) => self.is_over = true,
        }
    }

    fn enqueue(&mut self, object: Obj<'t>) {
        if self.reached.insert(object.raw()) {
            self.waiting.push(object);
        }
    }
}

/// A bit for each word, in those stretches of the heap that have been reached.
#[derive(Default)]
struct Reached(FxHashMap<u32, [u64; 8]>);

impl Reached {
    /// Whether it is new.
    fn insert(&mut self, object: Ref) -> bool {
        let (place, bit) = (object.bits(), 1 << (object.bits() % 64));
        let word = &mut self.0.entry(place / 512).or_default()[place as usize / 64 % 8];
        std::mem::replace(word, *word | bit) & bit == 0
    }
}
