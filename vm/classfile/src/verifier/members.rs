//! Field access, calls, object initialisation and the `protected` check (JVMS 4.10.1.8, 4.10.1.9).

use super::fault::Verdict;
use super::frame::{BAD_OPERAND, NO_OBJECT};
use super::method::{Method, Mode};
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::bytecode::InvokeKind;
use crate::bytes::u16_at;
use crate::{MemberRef, descriptor};

const BAD_FIELD_ACCESS: &str = "Incompatible type for getting or setting field";
const BAD_FIELD_VALUE: &str = "Bad type in putfield/putstatic";
const BAD_PROTECTED_ACCESS: &str = "Bad access to protected data";

impl<H: Hierarchy> Method<'_, '_, H> {
    pub fn get_static(&mut self, index: u16) -> Verdict<H> {
        let value = self.types.described(self.pool.descriptor_of(index).0);
        self.push(value)
    }

    pub fn put_static(&mut self, index: u16) -> Verdict<H> {
        let value = self.types.described(self.pool.descriptor_of(index).0);
        self.pop_as(value, BAD_FIELD_VALUE).map(drop)
    }

    pub fn get_field(&mut self, index: u16) -> Verdict<H> {
        let field = self.pool.member(index);
        let class = self.types.class(field.class);
        let object = self.pop_as(class, BAD_FIELD_ACCESS)?;
        self.check_protected(field, object, "Bad access to protected data in getfield")?;
        self.get_static(index)
    }

    pub fn put_field(&mut self, index: u16) -> Verdict<H> {
        self.put_static(index)?;
        let field = self.pool.member(index);
        let (class, object) = (self.types.class(field.class), self.pop_slot()?);
        // A constructor may set its class's own fields before it calls another.
        if object == Type::UninitializedThis && class == self.types.current {
            let hierarchy = &self.types.hierarchy;
            if hierarchy.declared_member(hierarchy.current(), &field.name, &field.descriptor).is_some() {
                return Ok(());
            }
        }
        if !self.is_assignable(object, class)? {
            let old = if object.is_object() { BAD_FIELD_ACCESS } else { NO_OBJECT };
            return Err(self.mismatch(["Bad type on operand stack in putfield", old], object, class));
        }
        self.check_protected(field, object, "Bad access to protected data in putfield")
    }

    pub fn invoke(&mut self, kind: InvokeKind, index: u16) -> Verdict<H> {
        let method = self.pool.member(index);
        let constructs = method.name == "<init>";
        if kind == InvokeKind::Special && !constructs {
            self.check_special_target(method)?;
        }
        let mut result_at = 2;
        for parameter in descriptor::parameters(method.descriptor.0) {
            result_at += parameter.len();
            self.parameters.push(self.types.described(parameter));
        }
        while let Some(parameter) = self.parameters.pop() {
            self.pop_as(parameter, "Incompatible argument to function")?;
        }
        match kind {
            InvokeKind::Static | InvokeKind::Dynamic => {}
            InvokeKind::Special if constructs => self.construct(method)?,
            InvokeKind::Special => {
                self.pop_as(self.types.current, "Incompatible object argument for invokespecial")?;
            }
            InvokeKind::Interface | InvokeKind::Virtual => {
                let class = self.types.class(method.class);
                let receiver = self.pop(class)?;
                // Arrays have a public clone(), which old compilers call by Object's name.
                let clones_array = receiver.dimensions() > 0 && class == Type::OBJECT && method.name == "clone";
                if kind == InvokeKind::Virtual && !clones_array {
                    self.check_protected(method, receiver, "Bad access to protected data in invokevirtual")?;
                }
            }
        }
        match &method.descriptor.0[result_at..] {
            b"V" => Ok(()),
            result => {
                let result = self.types.described(result);
                self.push(result)
            }
        }
    }

    /// `invokespecial` reaches only this class, its superclasses and its direct superinterfaces.
    fn check_special_target(&mut self, method: MemberRef) -> Verdict<H> {
        const OLD: &str = "Illegal use of nonvirtual function call";
        let (class, target) = (self.class, self.types.class(method.class));
        if self.mode == Mode::Inference {
            return if target == self.types.current || self.is_superclass(target) {
                Ok(())
            } else {
                Err(self.fault(OLD))
            };
        }
        let mut direct = [class.this_class, class.super_class].into_iter().chain(class.interfaces.iter().copied());
        if direct.any(|index| index != 0 && self.types.class(index) == target) {
            Ok(())
        } else if !self.is_assignable(self.types.current, target)? {
            Err(self.fault("Bad invokespecial instruction: current class isn't assignable to reference class."))
        } else if class.rules.inspects_special_targets {
            if self.types.is_interface(target).map_err(super::VerifyError::Load)? {
                return Err(self.fault(
                    "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface.",
                ));
            }
            Ok(())
        } else if method.is_interface {
            Err(self
                .fault("Bad invokespecial instruction: interface method reference is in an indirect superinterface."))
        } else {
            Ok(())
        }
    }

    fn construct(&mut self, constructor: MemberRef) -> Verdict<H> {
        let (class, object) = (self.types.class(constructor.class), self.pop_slot()?);
        match object {
            Type::UninitializedThis => {
                if class != self.types.current && class != self.types.class(self.class.super_class) {
                    let what = ["Bad <init> method call", "Call to wrong initialization method"];
                    return Err(self.mismatch(what, class, self.types.current));
                }
                self.frame.this_uninitialized = false;
                self.locals_changed = true;
                self.replace(object, self.types.current)
            }
            Type::Uninitialized(new_at) => {
                // A stack map can name a `new` that has not been verified yet.
                let made = self.class_operand(u16_at(self.code.bytes, usize::from(new_at) + 1))?;
                if made != class {
                    let what = ["Call to wrong <init> method", "Call to wrong initialization method"];
                    return Err(self.mismatch(what, class, made));
                }
                self.check_protected(constructor, made, "Bad access to protected <init> method")?;
                self.replace(object, made)
            }
            _ => {
                let new = if object.is_reference() { "Bad operand type when invoking <init>" } else { BAD_OPERAND };
                let reason = format!("Invalid type: {}", self.types.show(object));
                Err(self.explained([new, "Expecting to find unitialized object on stack"], &reason))
            }
        }
    }

    /// A protected member of a superclass in another package may be used only on objects of this class.
    fn check_protected(&mut self, member: MemberRef, object: Type, what: &str) -> Verdict<H> {
        let (class, current) = (self.types.class(member.class), self.types.current);
        let Type::Object(0, name) = class else { return Ok(()) };
        if object == current || !self.is_superclass(class) {
            return Ok(());
        }
        let named = self.types.load(name).map_err(VerifyError::Load)?;
        let hierarchy = &self.types.hierarchy;
        let declared = |class| Some((class, hierarchy.declared_member(class, &member.name, &member.descriptor)?));
        let Some((holder, access)) = self.types.lineage(named).find_map(declared) else { return Ok(()) };
        if !access.is_protected() || hierarchy.is_in_current_package(holder) {
            return Ok(());
        }
        // If this class is an interface it accepts anything, but a plain Object must not slip through that way.
        if object != Type::OBJECT && self.is_assignable(object, current)? {
            return Ok(());
        }
        Err(self.mismatch([what, BAD_PROTECTED_ACCESS], object, current))
    }

    /// Whether one of this class's superclasses has that name.
    fn is_superclass(&self, class: Type) -> bool {
        let (Type::Object(0, name), hierarchy) = (class, &self.types.hierarchy) else { return false };
        self.types.lineage(hierarchy.current()).skip(1).any(|parent| hierarchy.name(parent) == self.types.text(name).0)
    }
}
