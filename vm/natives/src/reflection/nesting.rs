//! What the InnerClasses attribute says (JVMS 4.7.6).

use rjava_classfile::InnerClass;
use rjava_runtime::Exception::IncompatibleClassChange;
use rjava_runtime::linking::pool;
use rjava_runtime::{Class, Result, Thread, throw};

fn entries(class: &Class) -> impl Iterator<Item = InnerClass> + use<> {
    class.attributes().into_iter().flat_map(|attributes| attributes.inner_classes())
}

pub fn member_classes(t: &mut Thread, outer: &'static Class) -> Result<Vec<&'static Class>> {
    let outer = outer.hold_current(t);
    let members = entries(outer).filter(|entry| entry.inner != 0 && outer.is_named_by(entry.outer));
    members.map(|entry| pool::class(t, outer, entry.inner)).collect()
}

/// `None` unless the class is a member of another.
pub fn declaring_class(t: &mut Thread, inner: &'static Class) -> Result<Option<&'static Class>> {
    let version = inner.hold_current(t);
    let Some(entry) = version.inner_class_entry() else { return Ok(None) };
    let enclosing = version.attributes().and_then(|it| it.enclosing_method()).map_or(0, |method| method.class);
    let is_member = entry.outer != 0;
    if !is_member && enclosing == 0 {
        return Ok(None);
    }
    let outer = pool::class(t, version, if is_member { entry.outer } else { enclosing })?.hold_current(t);
    for listed in entries(outer).filter(|it| if is_member { outer.is_named_by(it.outer) } else { it.outer == 0 }) {
        if outer.pool.class_name(listed.inner) == inner.name && pool::class(t, outer, listed.inner)? == inner {
            return Ok(is_member.then_some(outer.real()));
        }
    }
    throw!(t, IncompatibleClassChange, "{outer} and {inner} disagree on InnerClasses attribute")
}
