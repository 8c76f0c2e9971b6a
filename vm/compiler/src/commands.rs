//! What the user's compile commands say of a method.

use rjava_options::{MethodName, Verb};
use rjava_runtime::{Method, vm};

pub fn may_compile(method: &Method) -> bool {
    let commands = &vm().options.compile_commands;
    commands.is_empty() || commands.allows(name_of(method))
}

pub fn may_inline(method: &Method) -> bool {
    vm().options.flags.inline && may_compile(method) && !says(Verb::DontInline, method)
}

pub fn must_inline(method: &Method) -> bool {
    says(Verb::Inline, method)
}

fn says(verb: Verb, method: &Method) -> bool {
    let commands = &vm().options.compile_commands;
    !commands.is_empty() && commands.says(verb, name_of(method))
}

fn name_of(method: &Method) -> MethodName<'static> {
    let (class, name, descriptor) = (method.class().name, method.name(), method.descriptor());
    MethodName { class: class.0, name: name.0, descriptor: descriptor.0 }
}
