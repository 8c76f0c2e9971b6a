//! Who is calling: caller-sensitive methods and access-control contexts.

use rjava_runtime::Exception::Internal;
use rjava_runtime::execution::frames::{activations, frames};
use rjava_runtime::meta::{Annotation, Origin};
use rjava_runtime::{Class, Handle, Method, Result, Thread, known, throw};

/// Reflection and method handles call on behalf of others.
pub fn is_intermediary(method: &Method) -> bool {
    let class = method.class();
    let is_boot = |class: &Class, name: &str| class.library_name() == name;
    let is_reflection = || {
        is_boot(class, "java/lang/reflect/Method") && method.name() == "invoke"
            || class.ancestry().any(|ancestor| is_boot(ancestor, "jdk/internal/reflect/MethodAccessorImpl"))
    };
    method.linker.is_some()
        || method.is_annotated(Annotation::CompiledLambdaForm)
        || class.origin != Origin::Application && is_reflection()
}

/// `Reflection.getCallerClass`, whose own frame is on top.
pub fn caller_class(t: &mut Thread) -> Result<Option<&'static Class>> {
    let mut methods = activations(t).map(|it| it.method).skip(1);
    if methods.next().is_some_and(|asking| !asking.is_annotated(Annotation::CallerSensitive)) {
        throw!(t, Internal, "CallerSensitive annotation expected at frame 1");
    }
    Ok(methods.find(|method| !is_intermediary(method)).map(Method::class))
}

/// `Reflection.getCallerClass(int)` of JDK 8.
pub fn class_at_depth(t: &Thread, depth: usize) -> Option<&'static Class> {
    activations(t).map(|it| it.method).filter(|method| !is_intermediary(method)).nth(depth).map(Method::class)
}

/// The protection domains on the stack, down to the newest privileged action.
fn stack_context(t: &mut Thread) -> Result<Option<Handle>> {
    let domain_of = |class: &Class| class.mirror(t).reference(known().class.protection_domain);
    let (mut found, mut privileged_context) = (Vec::new(), None);
    'stack: for frame in frames(t) {
        for activation in frame.activations() {
            if activation.method.exposes_arguments() {
                // executePrivileged(action, context, caller)
                privileged_context = Some(t.load(frame.root(1)).map(|context| t.handle(context)));
                found.extend(t.load(frame.root(2)).and_then(|caller| domain_of(caller.mirrored())));
                break 'stack;
            }
            let method = activation.method;
            if method.access.is_native() && method.class().library_name() == "java/security/AccessController" {
                // Up to 11: doPrivileged(action) or doPrivileged(action, context), whose caller comes next.
                let context = (method.argument_slots == 2).then(|| t.load(frame.root(1))).flatten();
                privileged_context = (method.name() == "doPrivileged").then(|| context.map(|it| t.handle(it)));
                continue;
            }
            found.extend(domain_of(method.class()));
            if privileged_context.is_some() && !is_intermediary(method) {
                break 'stack;
            }
        }
    }
    found.dedup();
    let domains: Vec<Handle> = found.into_iter().map(|domain| t.handle(domain)).collect();
    if domains.is_empty() && matches!(privileged_context, Some(None)) {
        return Ok(None);
    }
    let (context_class, domain_class) =
        (t.boot_class("java/security/AccessControlContext")?, t.boot_class("java/security/ProtectionDomain")?);
    let array =
        (!domains.is_empty()).then(|| t.new_array_from(domain_class, domains, |_, domain| Ok(domain))).transpose()?;
    let context = t.new_instance(context_class)?;
    for field in context_class.fields() {
        let value = match field.name.0 {
            b"context" => array.into(),
            b"privilegedContext" => privileged_context.flatten().into(),
            b"isPrivileged" => privileged_context.is_some().into(),
            b"isAuthorized" => true.into(),
            _ => continue,
        };
        context.get(t).set_value(field, value);
    }
    Ok(Some(context))
}

exports! {
    fn JVM_GetClassContext(t) -> Handle {
        let methods = activations(t).map(|it| it.method).filter(|method| !method.access.is_native() && !is_intermediary(method));
        t.new_class_array(methods.map(Method::class))
    }

    fn JVM_LatestUserDefinedLoader(t) -> Option<Handle> {
        let is_users = |class: &&Class| !class.loader.privileged && class.origin != Origin::Reflection;
        let class = activations(t).map(|it| it.method.class()).find(is_users);
        Ok(class.and_then(|class| class.loader.object(t)).map(|loader| t.handle(loader)))
    }

    fn JVM_GetStackAccessControlContext(t) -> Option<Handle> {
        stack_context(t)
    }

    fn JVM_GetInheritedAccessControlContext(t) -> Option<Handle> {
        Ok(Handle::of_root(&t.record().current).and_then(|thread| thread.field(t, known().thread.inherited_context?)))
    }
}
