//! The Rust side of the helpers. The return address into the baseline frame says which instruction is asking.

use super::BaselineCode;
use crate::calls::entry;
use crate::profile::{ClassSite, SiteKind};
use crate::{discarding, tiers};
use rjava_arch::stubs::Transfer;
use rjava_classfile::bytecode::{self, Instruction, InvokeKind};
use rjava_classfile::{Constant, Kind, descriptor};
use rjava_runtime::execution::{Frame, code};
use rjava_runtime::linking::pool::{self, Callee};
use rjava_runtime::linking::{self, dynamic};
use rjava_runtime::meta::{Dispatch, Linkage, VTABLE_OFFSET, address_of, record_at};
use rjava_runtime::{Class, Method, Result, Thread, Value};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// An instruction in a baseline frame.
#[derive(Clone, Copy)]
struct Asker {
    code: &'static BaselineCode,
    bci: u32,
}

impl Asker {
    fn of(t: &Thread) -> Asker {
        let pc = Frame::anchored(t).pc();
        let code = BaselineCode::at(pc).expect("a baseline frame");
        Asker { code, bci: code.bci_at(pc) }
    }

    fn instruction(self) -> Instruction<'static> {
        bytecode::decode(self.code.method.locals_and_bytecode().unwrap_or_default().1, self.bci).0
    }

    /// Whether the instruction need never again initialize the class, or wait for that. While a class is being
    /// initialized, only the thread that does so gets into its static methods.
    fn may_rely_on(self, class: &Class) -> bool {
        class.is_initialized() || self.code.method.access.is_static() && self.code.method.class() == class
    }

    fn keep(self, word: usize, value: u32) {
        self.code.profile.words_at(self.bci, SiteKind::Resolution).inspect(|words| words[word].store(value, Release));
    }
}

pub(super) extern "C" fn entry_tick(t: Thread) {
    entry(t, |t| {
        let code = Asker::of(t).code;
        discarding::stress(t);
        tiers::entry_tick(t, code);
        t.poll()
    });
}

pub(super) extern "C" fn loop_tick(t: Thread) -> usize {
    entry(t, |t| {
        let Asker { code, bci } = Asker::of(t);
        discarding::stress(t);
        Ok(tiers::loop_tick(t, code, bci).filter(|_| !code.is_discarded()).unwrap_or(0))
    })
}

/// Control has come back to a frame of discarded code. Reaches no safepoint, so the result stays good.
pub(super) extern "C" fn returned(t: Thread, result: u64) -> Transfer {
    Asker::of(&t).code.hand_to_interpreter(Frame::anchored(&t), result)
}

/// The address of the field, class or root that the instruction uses.
pub(super) extern "C" fn resolve(t: Thread) -> u32 {
    use Instruction::*;
    entry(t, |t| {
        let asker = Asker::of(t);
        discarding::stress(t);
        let (method, user) = (asker.code.method, asker.code.method.version());
        let (address, initialized) = match asker.instruction() {
            GetField(index) => (address_of(pool::field_to_get(t, user, index, false)?), None),
            PutField(index) => (address_of(pool::field_to_put(t, method, index, false)?), None),
            GetStatic(index) => pool::field_to_get(t, user, index, true).map(|it| (address_of(it), it.class.get()))?,
            PutStatic(index) => {
                pool::field_to_put(t, method, index, true).map(|it| (address_of(it), it.class.get()))?
            }
            New(index) => pool::class_to_instantiate(t, user, index).map(|it| (address_of(it), Some(it)))?,
            NewReferenceArray(index) => (address_of(pool::class(t, user, index)?.array_class(t)?), None),
            NewMultiArray(index, _) => (address_of(pool::class(t, user, index)?), None),
            CheckCast(index) | InstanceOf(index) => {
                let class = address_of(pool::class(t, user, index)?);
                asker.code.profile.class_site(asker.bci).inspect(|site| site.subject.store(class, Release));
                return Ok(class);
            }
            Ldc(index) if matches!(user.pool.get(index), Some(Constant::Class(_))) => {
                (address_of(&pool::class(t, user, index)?.mirror), None)
            }
            Ldc(index) => (address_of(pool::constant_root(t, user, index)?), None),
            other => unreachable!("{other:?} resolves nothing"),
        };
        if initialized.is_none_or(|class| asker.may_rely_on(class)) {
            asker.keep(0, address);
        }
        Ok(address)
    })
}

pub(super) extern "C" fn primitive_constant(t: Thread, user: &'static Class, index: u16) -> u64 {
    entry(t, |t| pool::constant_bits(t, user, index))
}

/// The address of the method that a call goes to. The arguments are in the thread's record, before and after.
pub(super) extern "C" fn link_call(t: Thread) -> u32 {
    entry(t, |t| {
        let asker = Asker::of(t);
        let Instruction::Invoke(kind, index) = asker.instruction() else { unreachable!("only calls are linked") };
        let parameters = descriptor::parameters(asker.code.method.version().pool.descriptor_of(index).0);
        let kinds =
            kind.has_receiver().then_some(Kind::Reference).into_iter().chain(parameters.map(Kind::of_descriptor));
        let (mut arguments, mut slots) = (SmallVec::<[(usize, Value); 8]>::new(), 0);
        for kind in kinds {
            // SAFETY: the descriptor says which slots hold references, and no safepoint has come since they were saved.
            arguments.push((slots, unsafe { Value::from_bits(t, kind.on_stack(), t.arguments.0[slots].get()) }));
            slots += kind.slots();
        }
        let receiver = arguments.first().and_then(|(_, value)| value.object()).map(|object| object.class(t));
        discarding::stress(t);
        let (callee, linkage) = find_callee(t, asker, kind, index, receiver)?;
        // A debugger has begun to follow the thread meanwhile, and must see the call.
        if t.is_followed() {
            code::discard(t, &|body| body == callee.current(), &mut |_, _| {});
        }
        arguments.iter().for_each(|(slot, value)| t.arguments.0[*slot].set(value.to_bits()));
        if let Some(appendix) = linkage.and_then(|linkage| linkage.appendix) {
            t.arguments.0[slots].set(appendix.get().map_or(0, |raw| raw.bits().into()));
        }
        Ok(address_of(callee))
    })
}

/// Also leaves at the site what spares it the next visit.
fn find_callee(
    t: &mut Thread,
    asker: Asker,
    kind: InvokeKind,
    index: u16,
    receiver: Option<&'static Class>,
) -> Result<(&'static Method, Option<&'static Linkage>)> {
    let user = asker.code.method.version();
    let resolved = &user.resolved[usize::from(index)];
    let linked = |linkage: &'static Linkage| {
        linkage.appendix.inspect(|root| asker.keep(1, address_of(*root)));
        asker.keep(0, address_of(linkage.adapter));
        Ok((linkage.adapter, Some(linkage)))
    };
    let callee = match kind {
        InvokeKind::Dynamic => return linked(dynamic::call_site(t, asker.code.method, asker.bci, index)?),
        InvokeKind::Static => {
            let callee = resolved.static_callee().map_or_else(|| pool::static_callee(t, user, index), Ok)?;
            if !asker.may_rely_on(callee.class()) {
                return Ok((callee, None));
            }
            callee
        }
        InvokeKind::Special => {
            let callee = resolved.special_callee().map_or_else(|| pool::special_callee(t, user, index), Ok)?;
            let receiver = t.non_null(receiver)?;
            if user.is_interface() && !callee.is_constructor() {
                linking::check_special_receiver(t, user.real(), receiver)?;
            }
            callee
        }
        InvokeKind::Virtual | InvokeKind::Interface => {
            let is_interface = kind == InvokeKind::Interface;
            let callee = resolved.virtual_callee();
            let callee = callee.map_or_else(|| pool::virtual_callee(t, user, index, is_interface), Ok)?;
            let receiver = t.non_null(receiver)?;
            let (method, interface) = match callee {
                Callee::Handle(linkage) => return linked(linkage),
                Callee::Method(method) => (method, None),
                Callee::ViaSubinterface(method) => {
                    pool::check_receiver(t, user, index, receiver)?;
                    (method, pool::resolved_class(user, user.pool.member(index).class))
                }
            };
            let selected = linking::select(t, receiver, method)?;
            if let Some(site) = asker.code.profile.class_site(asker.bci) {
                let subject = match (method.dispatch(), interface) {
                    (Dispatch::Vtable(slot), None) => (VTABLE_OFFSET + 4 * usize::from(slot)) as u32,
                    _ => address_of(method),
                };
                site.subject.store(subject, Relaxed);
                site.interface.set(interface);
                site.remember(receiver, address_of(selected));
            }
            if method.dispatch() != Dispatch::Direct {
                return Ok((selected, None));
            }
            selected
        }
    };
    asker.keep(0, address_of(callee));
    Ok((callee, None))
}

/// A leaf. The site is a type test's, whose class is resolved, or an `aastore`'s.
pub(super) extern "C" fn learn_class(site: &ClassSite, class: &'static Class) {
    let wanted = site.subject.load(Relaxed);
    // SAFETY: the subject of a type test is its class.
    site.remember(class, (wanted != 0 && class.is_subtype_of(unsafe { record_at(wanted) })).into());
}

/// Reaches a safepoint only to throw, so the result stays good.
pub(super) extern "C" fn unlock_at_return(t: Thread, result: u64) -> u64 {
    entry(t, |t| t.unlock_at_return(Frame::anchored(t), Asker::of(t).code.method).map(|()| result))
}

/// Likewise.
pub(super) extern "C" fn leave_reserved_stack(t: Thread, result: u64) -> u64 {
    entry(t, |t| t.throw_delayed_overflow(Asker::of(t).code.method).map(|()| result))
}
