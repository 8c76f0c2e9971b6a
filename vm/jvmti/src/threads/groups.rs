//! Thread groups. Their fields are read without their locks, which a suspended thread may hold.

use super::visible_threads;
use crate::arguments::{Argument, Object, Out, instance_of};
use crate::error::{Error, Result};
use crate::memory::text_for_agent;
use rjava_runtime::object::strings;
use rjava_runtime::threads::ThreadObject;
use rjava_runtime::{FieldOffset, Handle, Obj, Thread, boot, known, vm};
use std::ffi::c_char;

struct Group(Handle);

impl Argument for Group {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { instance_of(t, raw, known().thread_group.class, Error::InvalidThreadGroup) }.map(Group)
    }
}

/// A `jvmtiThreadGroupInfo`.
#[repr(C)]
struct Info {
    parent: Object,
    name: *mut c_char,
    max_priority: i32,
    is_daemon: bool,
}

functions! {
    fn GetTopThreadGroups(env, t; count: Out<i32>, groups: Out<*mut Object>) {
        env.give_objects(t, (count, groups), t.load(&boot::SYSTEM_GROUP))
    }

    fn GetThreadGroupInfo(env, t; group: Group, info: Out<Info>) {
        let (class, group) = (known().thread_group.class, group.0);
        let (name, max_priority) = (t.field_offset(class, "name")?, t.field_offset(class, "maxPriority")?);
        let daemon = t.field_offset(class, "daemon")?;
        let name = group.get(t).reference(name).map(|name| text_for_agent(&strings::to_mutf8(name)));
        info.set(Info {
            parent: env.local(t, group.get(t).reference(known().thread_group.parent)),
            name: name.transpose()?.unwrap_or_default(),
            max_priority: group.read(t, max_priority),
            is_daemon: group.read(t, daemon),
        })
    }

    fn GetThreadGroupChildren(env, t;
        group: Group,
        thread_count: Out<i32>,
        threads: Out<*mut Object>,
        group_count: Out<i32>,
        groups: Out<*mut Object>,
    ) {
        let list = t.thread_list();
        let group = group.0.get(t);
        if vm().contract().groups_list_threads {
            let alive = members(group, "threads").filter(|&thread| ThreadObject(thread).is_alive());
            env.give_objects(t, (thread_count, threads), alive)?;
        } else {
            let own = visible_threads(t, list.threads()).filter(|&thread| ThreadObject(thread).group() == Some(group));
            env.give_objects(t, (thread_count, threads), own)?;
        }
        let weakly_held = members(group, "weaks").filter_map(|weak| weak.reference(known().reference.referent));
        env.give_objects(t, (group_count, groups), members(group, "groups").chain(weakly_held))
    }
}

/// What one of the group's arrays holds, if the release has it. The library clears the places that it does not use.
fn members<'t>(group: Obj<'t>, field: &str) -> impl Iterator<Item = Obj<'t>> {
    let offset: Option<FieldOffset> = known().thread_group.class.field_offset(field);
    offset.and_then(|offset| group.reference(offset)).into_iter().flat_map(Obj::references).flatten()
}
