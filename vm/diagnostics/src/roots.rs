//! Why objects are alive: the roots of the heap by kind, for heap dumps and for agents. The world is stopped.

use rjava_heap::{Ref, Slot};
use rjava_runtime::execution::frames::frames;
use rjava_runtime::execution::{Activation, Frame, Variable};
use rjava_runtime::meta::domains;
use rjava_runtime::object::STRONG_GLOBALS;
use rjava_runtime::{Class, JavaThread, Obj, Thread, gc};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Root {
    /// With the address that is the reference.
    JniGlobal(usize),
    /// The mirror of a class that is never unloaded.
    Class(&'static Class),
    /// What the code of such classes has resolved, and their loaders and modules.
    Constant,
    /// A platform thread's `java.lang.Thread`.
    Thread,
    Monitor,
    /// A local variable or, counting on from those, an operand.
    Variable {
        at: Place,
        slot: u32,
    },
    /// Without a place if the thread has made it outside any native method.
    JniLocal {
        at: Option<Place>,
    },
    Other,
}

#[derive(Clone, Copy)]
pub struct Place {
    /// How many activations are younger.
    pub depth: u32,
    pub activation: Activation,
}

/// Those that are no thread's.
pub fn visit_global_roots<'t>(t: &'t Thread, visit: &mut dyn FnMut(Root, Obj<'t>)) {
    // Gathered first, so that the visitor runs under no lock.
    let mut roots = Vec::new();
    let mut add = |root, slot: &Slot| roots.extend(t.load(slot).map(|object| (root, object)));
    STRONG_GLOBALS.slots().for_each(|slot| add(Root::JniGlobal(slot.address()), slot));
    let permanent: Vec<_> = domains().iter().copied().filter(|domain| domain.permanent).collect();
    for domain in permanent {
        domain.classes().into_iter().for_each(|class| add(Root::Class(class), &class.mirror));
        domain.roots().into_iter().for_each(|slot| add(Root::Constant, slot));
    }
    gc::own_roots().into_iter().for_each(|slot| add(Root::Other, slot));
    roots.into_iter().for_each(|(root, object)| visit(root, object));
}

/// Those of a virtual thread that it carries too, whose activations come first.
pub fn visit_thread_roots<'t>(t: &'t Thread, thread: &JavaThread, visit: &mut dyn FnMut(Root, Obj<'t>)) {
    let own = t.load(&thread.object);
    own.into_iter().for_each(|object| visit(Root::Thread, object));
    for object in thread.own_roots().into_iter().filter_map(|slot| t.load(slot)).filter(|&it| Some(it) != own) {
        visit(Root::Other, object);
    }
    let mut depth = 0;
    let mut callers = Vec::new();
    for frame in frames(thread) {
        let innermost = frame.activations().next().expect("a frame has a method");
        callers.push((frame, Place { depth, activation: innermost }));
        depth = visit_frame_roots(t, frame, depth, visit);
    }
    thread.visit_handles(&mut |caller, slot| {
        let at = callers.iter().find(|(frame, _)| Some(frame.base()) == caller).map(|&(_, place)| place);
        t.load(slot).into_iter().for_each(|object| visit(Root::JniLocal { at }, object));
    });
    // SAFETY: collections keep the lock stack current, and none runs while the thread is borrowed.
    thread.held_locks().for_each(|raw| visit(Root::Monitor, unsafe { Obj::from_raw(raw) }));
}

/// Takes the depth of the frame's innermost activation, and returns that of its caller's.
pub fn visit_frame_roots<'t>(t: &'t Thread, frame: Frame, depth: u32, visit: &mut dyn FnMut(Root, Obj<'t>)) -> u32 {
    let places: SmallVec<[Place; 4]> =
        (depth..).zip(frame.activations()).map(|(depth, activation)| Place { depth, activation }).collect();
    let locals_of = |at: Place| at.activation.method.locals_and_bytecode().map_or(0, |(locals, _)| locals);
    let (innermost, is_optimized) = (places[0], frame.code().is_some_and(|code| code.is_optimized()));
    let mut named = SmallVec::<[Ref; 16]>::new();
    for (level, &at) in places.iter().enumerate().filter(|_| is_optimized) {
        for slot in 0..locals_of(at) {
            if let Some(Variable::Reference(Some(object))) = frame.variable(t, level, slot as usize) {
                named.push(object.raw());
                visit(Root::Variable { at, slot }, object);
            }
        }
    }
    // Whatever else an optimized frame holds counts among the operands of its innermost method.
    let mut operands = locals_of(innermost)..;
    frame.visit_roots(&mut |root| {
        let Some(object) = t.load(root).filter(|object| !named.contains(&object.raw())) else { return };
        if innermost.activation.method.access.is_native() {
            return visit(Root::JniLocal { at: Some(innermost) }, object);
        }
        let slot =
            if is_optimized { operands.next() } else { Some((frame.slot(0).addr() - root.address()) as u32 / 8) };
        visit(Root::Variable { at: innermost, slot: slot.unwrap_or_default() }, object);
    });
    depth + places.len() as u32
}
