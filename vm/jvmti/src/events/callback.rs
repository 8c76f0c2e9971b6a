//! Calling an agent. Every parameter of every callback travels as an integer, so one signature serves them all.

use super::EventType;
use crate::environment::{Environment, environments};
use rjava_arch::float_mode;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{Class, Field, Handle, Method, Thread, Value};

/// The most that a callback takes, after the environment.
const MOST_WORDS: usize = 9;

/// An argument of a callback.
#[derive(Clone, Copy)]
pub(crate) enum Word {
    Bits(u64),
    /// The `JNIEnv *`, or null before there is any class to use it with.
    Jni,
    /// The current thread, virtual or not.
    Current,
    /// Each agent gets a local reference of its own.
    Object(Option<Handle>),
    Class(&'static Class),
}

/// Calls each agent that wants the event in this thread.
pub(crate) fn send(t: &mut Thread, event: EventType, words: &[Word]) {
    environments().for_each(|env| send_to(t, env, event, words));
}

/// Calls the agent if it wants the event in this thread. The callback runs as native code does, and may run Java code.
/// It neither sees nor changes the exception that is pending.
pub(crate) fn send_to(t: &mut Thread, env: &Environment, event: EventType, words: &[Word]) {
    if !env.wants(event) || !env.wants_in(event, t.load(&t.current).map(|thread| ThreadObject(thread).id())) {
        return;
    }
    if t.details.mount.is_in_transition() && event != EventType::ClassFileLoadHook {
        return;
    }
    t.scope(|t| {
        run_agent(t, |t| {
            let bits: smallvec::SmallVec<[u64; MOST_WORDS]> = words.iter().map(|word| word.bits(t, env)).collect();
            t.natively(|| invoke(env, event, &bits));
        })
    });
}

/// Surrounds a call of an agent's code, which `call` makes inside `Thread::natively`.
pub(crate) fn run_agent<R>(t: &mut Thread, call: impl FnOnce(&mut Thread) -> R) -> R {
    let earlier = t.take_pending();
    let result = t.with_local_frame(call);
    float_mode::reset();
    t.take_pending();
    if let Some(exception) = earlier {
        t.rethrow(exception);
    }
    result
}

/// For an event whose callback may not use JNI, and so can be sent from anywhere, even from a pause.
pub(crate) fn send_plainly(env: &Environment, event: EventType, bits: &[u64]) {
    if env.wants_in(event, None) {
        invoke(env, event, bits);
    }
}

fn invoke(env: &Environment, event: EventType, bits: &[u64]) {
    type Callback = unsafe extern "C" fn(usize, u64, u64, u64, u64, u64, u64, u64, u64, u64);
    let w: [u64; MOST_WORDS] = std::array::from_fn(|index| bits.get(index).copied().unwrap_or(0));
    // SAFETY: the agent has given null or a function for this event, and a C function ignores further arguments.
    unsafe {
        if let Some(callback) = std::mem::transmute::<usize, Option<Callback>>(env.interests.callback(event)) {
            callback(env.address(), w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]);
        }
    }
}

impl Word {
    pub(crate) fn address<T>(pointer: *const T) -> Word {
        Word::Bits(pointer.expose_provenance() as u64)
    }

    fn bits(self, t: &Thread, env: &Environment) -> u64 {
        let object = match self {
            Word::Bits(bits) => return bits,
            Word::Jni if env.phase() <= crate::phase::Phase::Primordial => return 0,
            Word::Jni => return t.address() as u64,
            Word::Current => t.load(&t.current),
            Word::Object(object) => object.map(|object| object.get(t)),
            Word::Class(class) => t.load(&class.mirror),
        };
        object.map_or(0, |object| std::ptr::from_ref(t.new_local(object)).expose_provenance() as u64)
    }
}

macro_rules! words_from {
    ($($kind:ty => |$value:ident| $word:expr;)*) => {$(
        impl From<$kind> for Word {
            fn from($value: $kind) -> Word {
                $word
            }
        }
    )*};
}

words_from! {
    bool => |value| Word::Bits(value.into());
    u32 => |value| Word::Bits(value.into());
    i64 => |value| Word::Bits(value as u64);
    usize => |value| Word::Bits(value as u64);
    Handle => |object| Word::Object(Some(object));
    Option<Handle> => |object| Word::Object(object);
    &'static Class => |class| Word::Class(class);
    &'static Method => |method| Word::address(crate::ids::method_id(method));
    &'static Field => |field| Word::address(field);
    Value => |value| if let Value::Reference(object) = value { Word::Object(object) } else { Word::Bits(value.to_bits()) };
}
