//! Calls. Each ends in `call [rbx]`; they differ in how the callee's record gets there.

use super::Compiler;
use super::code::Progress;
use super::operands::{Item, width};
use crate::emit;
use crate::profile::{ClassSite, SiteKind};
use rjava_arch::convention::{ARGUMENTS, METHOD, METHOD_ENTRY_OFFSET, argument_in_memory};
use rjava_arch::operand::{Cond, Mem, R12, RAX, RSI, Width::*};
use rjava_classfile::bytecode::{Instruction, InvokeKind, op};
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::linking::pool::Callee;
use rjava_runtime::meta::{Dispatch, Linkage, address_of};
use rjava_runtime::{Method, known, vm};

impl Compiler {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) {
        let resolved = self.resolved(index);
        let direct = match kind {
            InvokeKind::Static => resolved.static_callee(),
            InvokeKind::Special => resolved.special_callee().filter(|callee| !self.checks_receiver(callee.name().0)),
            InvokeKind::Dynamic => match self.method.dynamic_site(self.bci).linkage.get() {
                Some(linkage) => return self.call_linkage(linkage, false),
                None => None,
            },
            InvokeKind::Virtual | InvokeKind::Interface => match resolved.virtual_callee() {
                Some(Callee::Method(callee)) if callee.dispatch() == Dispatch::Direct => Some(callee),
                Some(Callee::Method(callee) | Callee::ViaSubinterface(callee)) => {
                    return self.call_dispatched(callee.argument_slots.into(), callee.result);
                }
                Some(Callee::Handle(linkage)) => return self.call_linkage(linkage, true),
                None => None,
            },
        };
        match direct {
            Some(callee) => self.call_direct(callee),
            None => self.call_unresolved(kind, index),
        }
    }

    /// Whether an `invokespecial` must make sure that its receiver implements this interface.
    fn checks_receiver(&self, name: &[u8]) -> bool {
        self.method.class().is_interface() && name != b"<init>"
    }

    fn count_call(&mut self) {
        match self.counter {
            _ if !self.is_profiling => {}
            Some(place) => self.profile.share(self.bci, SiteKind::Call, place),
            None => {
                let place = self.profile.add(self.bci, SiteKind::Call, 1);
                self.count(place);
            }
        }
    }

    fn call_direct(&mut self, callee: &'static Method) {
        self.count_call();
        let slots = usize::from(callee.argument_slots);
        let needs_receiver = !callee.access.is_static() && !callee.is_constructor();
        // These two bodies cannot throw, so no stack trace misses them.
        let body = callee.current();
        let may_inline =
            !body.access.is_synchronized() && !body.must_be_interpreted() && crate::commands::may_inline(body);
        match body.code().filter(|_| may_inline).map(|code| code.bytes) {
            Some([op::RETURN]) if callee.name() == "onSpinWait" && callee.class() == known().thread.class => {
                self.note_inlined(body);
                return self.a.pause();
            }
            Some([op::RETURN]) if !needs_receiver && !callee.is_root_constructor() => {
                self.note_inlined(body);
                return self.stack.truncate(self.stack.len() - slots);
            }
            Some(&[op::ALOAD_0, op::GETFIELD, high, low, _]) if needs_receiver && slots == 1 => {
                let field = body.version().resolved[usize::from(u16::from_be_bytes([high, low]))].field_to_get(false);
                if let Some(field) = field.filter(|field| field.kind == callee.result) {
                    self.note_inlined(body);
                    return self.get_known_field(field);
                }
            }
            _ => {}
        }
        self.pass_checked(slots, needs_receiver);
        self.a.mov_imm(METHOD, address_of(callee).into());
        self.call_method(callee.result);
    }

    fn note_inlined(&mut self, body: &'static Method) {
        if !self.inlined.contains(&body) {
            self.inlined.push(body);
        }
    }

    fn call_linkage(&mut self, linkage: &Linkage, has_receiver: bool) {
        self.count_call();
        self.pass_checked(linkage.argument_slots(), has_receiver);
        if let Some(appendix) = linkage.appendix {
            self.pass_appendix(linkage.argument_slots(), Mem::absolute(address_of(appendix) as usize));
        }
        self.a.mov_imm(METHOD, address_of(linkage.adapter).into());
        self.call_method(linkage.adapter.result);
    }

    fn pass_checked(&mut self, slots: usize, has_receiver: bool) {
        let receiver = has_receiver.then(|| self.stack[self.stack.len() - slots]);
        self.pass_arguments(slots);
        receiver.into_iter().for_each(|receiver| self.check_null(receiver, |a| a.test(W32, RSI, RSI)));
    }

    fn pass_appendix(&mut self, slot: usize, root: Mem) {
        let register = ARGUMENTS.get(slot).copied();
        self.a.mov(W32, register.unwrap_or(RAX), root);
        if register.is_none() {
            self.a.store(W64, argument_in_memory(slot as u32), RAX);
        }
    }

    fn call_dispatched(&mut self, slots: usize, result: Kind) {
        let receiver = self.stack[self.stack.len() - slots];
        self.pass_arguments(slots);
        let site = self.profile.add(self.bci, SiteKind::Classes, ClassSite::WORDS);
        self.load_place(METHOD, site);
        self.a.call(self.helpers.select);
        if let Item::Local(local, _) = receiver {
            self.set_non_null(local, true);
        }
        self.call_method(result);
    }

    /// The site's first word holds the callee, which is the linking helper at first. The second holds the root of an
    /// appendix; a callee that wants none ignores what is passed.
    fn call_unresolved(&mut self, kind: InvokeKind, index: u16) {
        let (class, pool) = (self.method.class(), self.method.version().pool);
        let descriptor = pool.descriptor_of(index);
        let slots = descriptor::argument_slots(&descriptor) + usize::from(kind.has_receiver());
        let result = descriptor::return_kind(&descriptor);
        let has_appendix = kind == InvokeKind::Dynamic || kind == InvokeKind::Virtual && self.is_polymorphic(index);
        if matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) && !has_appendix {
            return self.call_dispatched(slots, result);
        }
        self.count_call();
        self.pass_arguments(slots);
        let (site, chosen) = (self.profile.add(self.bci, SiteKind::Resolution, 2), self.a.label());
        self.profile.preset(site, self.helpers.link);
        self.profile.preset(site + 4, self.helpers.link);
        if kind.has_receiver() {
            self.a.mov_imm(METHOD, self.helpers.link.into());
            self.a.test(W32, RSI, RSI);
            self.a.skip_if(Cond::Equal, chosen);
        }
        if kind == InvokeKind::Special && self.checks_receiver(pool.member(index).name.0) {
            self.a.mov(W32, RAX, RSI);
            emit::load_class(&mut self.a, RAX, RAX);
            emit::test_subtype(&mut self.a, RAX, class, R12);
            self.a.skip_if(Cond::NotEqual, chosen);
        }
        self.load_word(METHOD, site);
        self.a.bind(chosen);
        if has_appendix {
            self.load_word(RAX, site + 4);
            self.pass_appendix(slots, Mem::at(RAX, 0));
        }
        self.call_method(result);
    }

    /// A guess: either way the call is right, and a wrong guess makes it slow.
    fn is_polymorphic(&self, index: u16) -> bool {
        let pool = self.method.version().pool;
        let member = pool.member(index);
        let holder = pool.class_name(member.class).0;
        let is_named = |method: &Method| method.is_signature_polymorphic() && method.name() == member.name;
        matches!(holder, b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
            && vm().boot_loader.find(holder).is_none_or(|class| class.methods.iter().any(is_named))
    }

    fn call_method(&mut self, result: Kind) {
        self.a.call_indirect(Mem::at(METHOD, METHOD_ENTRY_OFFSET));
        self.note_return(Progress::Done);
        self.push_result(result);
    }

    /// Pushes `rax`.
    pub(super) fn push_result(&mut self, kind: Kind) {
        use Instruction::*;
        use rjava_classfile::bytecode::Shuffle::{Pop, Pop2};
        if kind == Kind::Void {
            return;
        }
        // These take it at once, and never look at the upper half of a 32-bit value.
        if matches!(self.follower(), Some(Store(..) | Return(_) | If(..) | Throw | Shuffle(Pop | Pop2))) {
            return self.push(kind, Item::Register(RAX));
        }
        let result = self.result_register();
        self.a.mov(width(kind), result, RAX);
        self.push(kind, Item::Register(result));
    }
}
