//! How error messages name methods, and say where classes come from.

use crate::{Class, Loader, Method, Thread, known};
use rjava_classfile::{Utf8, descriptor};

/// `void java.lang.Thread.sleep(long)`.
pub fn describe_method(class: Option<&'static Class>, name: Utf8<'_>, method_descriptor: &[u8]) -> String {
    let parameters: Vec<String> = descriptor::parameters(method_descriptor).map(descriptor::external_name).collect();
    let result = descriptor::external_name(descriptor::return_type(method_descriptor));
    format!("{result} {}{name}({})", class.map(|class| format!("{class}.")).unwrap_or_default(), parameters.join(", "))
}

/// The message of an `AbstractMethodError`.
pub fn describe_missing(receiver: &'static Class, resolved: &Method, selected: Option<&Method>) -> String {
    let instead = selected.filter(|selected| *selected != resolved).map(Method::describe);
    let instead = instead.map(|method| format!(" Selected method is 'abstract {method}'.")).unwrap_or_default();
    let modifier = if resolved.access.is_abstract() { "abstract " } else { "" };
    let (method, holder) = (describe_method(None, resolved.name(), &resolved.descriptor()), resolved.class());
    format!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method '{modifier}{method}' of {} {holder}.{instead}",
        holder.keyword()
    )
}

/// `java.lang.String is in module java.base of loader 'bootstrap'`.
pub fn describe_place(t: &Thread, class: &'static Class) -> String {
    format!("{class} is in {}", place(t, class))
}

/// The same, and the parent of a loader that is not built in.
pub fn describe_lineage(t: &Thread, class: &'static Class) -> String {
    let loader = class.loader.object(t).filter(|_| !class.loader.domain.permanent);
    let parent = loader.map(|loader| {
        let parent = loader.reference(known().class_loader.parent);
        format!(", parent loader {}", Loader::of(t, parent.map(|it| t.handle(it))).describe(t))
    });
    describe_place(t, class) + &parent.unwrap_or_default()
}

pub fn describe_places(t: &Thread, first: &'static Class, second: &'static Class) -> String {
    if first.module == second.module {
        format!("{first} and {second} are in {}", place(t, first))
    } else {
        format!("{}; {}", describe_place(t, first), describe_place(t, second))
    }
}

fn place(t: &Thread, class: &Class) -> String {
    let location = class.module.details.get().and_then(|details| details.location.as_deref());
    let is_of_jdk = location.is_some_and(|it| it.starts_with("jrt:/java.") || it.starts_with("jrt:/jdk."));
    let version = class.module.version().filter(|_| !is_of_jdk).map(|version| format!("@{version}"));
    format!("{}{} of loader {}", class.module.describe(), version.unwrap_or_default(), class.loader.describe(t))
}

impl Class {
    /// `class`, `abstract class` or `interface`.
    pub fn keyword(&self) -> &'static str {
        match (self.is_interface(), self.access.is_abstract() && !self.is_array()) {
            (true, _) => "interface",
            (false, true) => "abstract class",
            (false, false) => "class",
        }
    }
}
