//! Reading a lambda's call site, and deciding whether it is plainly valid. Its class is not verified, so these checks
//! are what keeps it type-safe.

use super::{Signature, Site, lambda_class};
use crate::errors::Exception::Linkage as LinkageError;
use crate::linking::{pool, resolve_method};
use crate::meta::{Annotation, Linkage};
use crate::object::boxes;
use crate::{Class, Method, Result, Thread};
use rjava_classfile::{Constant, Kind, ReferenceKind};

const SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

pub(super) struct Lambda<'s> {
    pub site: &'s Site,
    /// From the captured values to the functional interface.
    pub factory: Signature,
    /// The interface's method, then its bridges.
    pub declared: Vec<Signature>,
    /// That method with its type arguments filled in.
    pub instantiated: Signature,
    pub target: Target,
    pub interfaces: Vec<&'static Class>,
    pub is_serializable: bool,
}

/// The method that the lambda calls.
pub(super) struct Target {
    pub how: ReferenceKind,
    /// The class that the constant names.
    pub holder: &'static Class,
    pub method: &'static Method,
    /// With the receiver as a parameter, and a new object as the result.
    pub signature: Signature,
}

/// `LambdaMetafactory.metafactory`.
pub(super) fn link_plain(t: &mut Thread, site: &Site) -> Result<Option<Linkage>> {
    link(t, site, false)
}

/// `LambdaMetafactory.altMetafactory`.
pub(super) fn link_with_flags(t: &mut Thread, site: &Site) -> Result<Option<Linkage>> {
    link(t, site, true)
}

fn link(t: &mut Thread, site: &Site, has_flags: bool) -> Result<Option<Linkage>> {
    let Some(lambda) = read(t, site, has_flags)? else { return Ok(None) };
    if !lambda.can_call_target() || !lambda.has_plain_interfaces() || !lambda.has_matching_types(t)? {
        return Ok(None);
    }
    let Some(bytes) = lambda_class::write(&lambda) else { return Ok(None) };
    let Some(class) = site.define_nestmate(t, &bytes)? else { return Ok(None) };
    class.initialize(t)?;
    let only_instance = lambda.factory.parameters.is_empty().then(|| t.new_instance(class)).transpose()?;
    let appendix = only_instance.map(|instance| site.version.domain.new_root(Some(instance.get(t))));
    Ok(Some(Linkage { adapter: &class.methods[0], appendix }))
}

/// Resolves the constants in their order. `None` if they are not what the bootstrap method takes.
fn read<'s>(t: &mut Thread, site: &'s Site, has_flags: bool) -> Result<Option<Lambda<'s>>> {
    macro_rules! expect {
        ($found:expr) => {
            match $found {
                Some(found) => found,
                None => return Ok(None),
            }
        };
    }
    let mut arguments = Arguments { site, rest: site.arguments.clone() };
    let factory = site.resolve(t, site.descriptor)?;
    let mut declared = vec![expect!(arguments.signature(t)?)];
    let target = expect!(arguments.target(t)?);
    let instantiated = expect!(arguments.signature(t)?);
    let flags = if has_flags { expect!(arguments.count()) } else { 0 };
    let mut interfaces = vec![factory.result];
    for _ in 0..if flags & HAS_MARKERS != 0 { expect!(arguments.count()) } else { 0 } {
        interfaces.push(expect!(arguments.class(t)?));
    }
    for _ in 0..if flags & HAS_BRIDGES != 0 { expect!(arguments.count()) } else { 0 } {
        declared.push(expect!(arguments.signature(t)?));
    }
    let is_serializable = flags & SERIALIZABLE != 0;
    if is_serializable && !interfaces.iter().any(|it| extends_serializable(it)) {
        interfaces.push(t.boot_class("java/io/Serializable")?);
    }
    let lambda = Lambda { site, factory, declared, instantiated, target, interfaces, is_serializable };
    Ok(arguments.rest.next().is_none().then_some(lambda))
}

struct Arguments<'s> {
    site: &'s Site,
    rest: rjava_classfile::Indices<'static>,
}

impl Arguments<'_> {
    fn next(&mut self) -> Option<Constant<'static>> {
        self.site.version.pool.get(self.rest.next()?)
    }

    fn count(&mut self) -> Option<i32> {
        if let Some(Constant::Integer(count @ 0..)) = self.next() { Some(count) } else { None }
    }

    fn class(&mut self, t: &mut Thread) -> Result<Option<&'static Class>> {
        let version = self.site.version;
        let index = self.rest.next().filter(|&index| matches!(version.pool.get(index), Some(Constant::Class(_))));
        index.map(|index| pool::class(t, version, index)).transpose()
    }

    fn signature(&mut self, t: &mut Thread) -> Result<Option<Signature>> {
        let Some(Constant::MethodType(descriptor)) = self.next() else { return Ok(None) };
        self.site.resolve(t, self.site.version.pool.utf8(descriptor)).map(Some)
    }

    fn target(&mut self, t: &mut Thread) -> Result<Option<Target>> {
        let Some(Constant::MethodHandle { kind: how, member }) = self.next() else { return Ok(None) };
        if how.is_field() {
            return Ok(None);
        }
        let (user, member) = (self.site.user, self.site.version.pool.member(member));
        let holder = pool::class(t, self.site.version, member.class)?;
        let mut signature = self.site.resolve(t, member.descriptor)?;
        let method = match resolve_method(t, Some(user), holder, (member.name, &member.descriptor), member.is_interface)
        {
            Ok(method) => method,
            Err(thrown) => return t.catch_only(thrown, LinkageError).map(|_| None),
        };
        match how {
            ReferenceKind::InvokeStatic => {}
            ReferenceKind::NewInvokeSpecial => signature.result = holder,
            _ => signature.parameters.insert(0, holder),
        }
        Ok(Some(Target { how, holder, method, signature }))
    }
}

impl Lambda<'_> {
    /// Whether an instruction in a nestmate of the user does what the method handle would.
    fn can_call_target(&self) -> bool {
        let (user, Target { how, holder, method, .. }) = (self.site.user, &self.target);
        let fits_kind = match how {
            ReferenceKind::InvokeSpecial => method.access.is_private() && method.class() == user && *holder == user,
            ReferenceKind::NewInvokeSpecial => !holder.access.is_abstract(),
            _ => true,
        };
        fits_kind
            && method.access.is_static() == (*how == ReferenceKind::InvokeStatic)
            && method.is_constructor() == (*how == ReferenceKind::NewInvokeSpecial)
            && (!method.access.is_protected() || user.in_same_package(method.class()))
            && !(user.is_hidden || holder.is_array())
            && !(method.is_signature_polymorphic() || method.is_annotated(Annotation::CallerSensitive))
            // A serialized lambda names the class that declares the method.
            && (!self.is_serializable || method.class() == *holder)
    }

    fn has_plain_interfaces(&self) -> bool {
        let (interfaces, declared) = (&self.interfaces, &self.declared);
        let is_new_method =
            |index: usize| declared[..index].iter().all(|it| it.descriptor != declared[index].descriptor);
        interfaces.iter().enumerate().all(|(index, it)| it.is_interface() && !interfaces[..index].contains(it))
            && (0..declared.len()).all(is_new_method)
            && interfaces.iter().any(|it| extends_serializable(it)) == self.is_serializable
            && !self.site.name.starts_with(b"<")
            && self.site.name != "writeReplace"
    }

    fn has_matching_types(&self, t: &mut Thread) -> Result<bool> {
        let (captured, given, target) = (&self.factory.parameters, &self.instantiated, &self.target.signature);
        let has_receiver = !matches!(self.target.how, ReferenceKind::InvokeStatic | ReferenceKind::NewInvokeSpecial);
        let specializes = |declared: &Signature| {
            declared.parameters.len() == given.parameters.len()
                && given.parameters.iter().zip(&declared.parameters).all(|(&own, wide)| is_assignable(own, wide))
                && is_assignable(given.result, declared.result)
        };
        let is_captured_as_is = |(index, (&value, &parameter)): (usize, (&&'static Class, &&'static Class))| {
            value == parameter || index == 0 && has_receiver && is_assignable(value, parameter)
        };
        let mut matches = target.parameters.len() == captured.len() + given.parameters.len()
            && self.declared.iter().all(specializes)
            && captured.iter().zip(&target.parameters).enumerate().all(is_captured_as_is)
            && !(has_receiver && captured.is_empty() && given.parameters[0].is_primitive());
        for (&from, &to) in given.parameters.iter().zip(target.parameters.iter().skip(captured.len())) {
            matches &= is_assignable(from, to) || is_boxing_or_unboxing(t, from, to)?;
        }
        // A reference that is returned gets a cast.
        let (from, to) = (target.result, given.result);
        let are_references = !from.is_primitive() && !to.is_primitive();
        Ok(matches && (from == to || to.kind == Kind::Void || are_references || is_boxing_or_unboxing(t, from, to)?))
    }
}

pub(super) fn is_assignable(from: &'static Class, to: &'static Class) -> bool {
    from == to || !from.is_primitive() && !to.is_primitive() && from.is_subtype_of(to)
}

fn is_boxing_or_unboxing(t: &mut Thread, from: &'static Class, to: &'static Class) -> Result<bool> {
    Ok(match (boxes::wrapper_name(from.kind), boxes::wrapper_name(to.kind)) {
        (Some(wrapper), None) => is_assignable(t.boot_class(wrapper)?, to),
        (None, Some(wrapper)) => from.name == wrapper,
        _ => false,
    })
}

fn extends_serializable(class: &'static Class) -> bool {
    class.all_interfaces().chain([class]).any(|it| it.name == "java/io/Serializable")
}
