//! What the VM reads and writes in a `java.lang.Thread`. Since JDK 21 some of it lies in a separate holder, which a
//! virtual thread lacks, as does a platform thread until its constructor has run.

use super::parking::TERMINATED;
use crate::object::{Primitive, strings};
use crate::{FieldOffset, Obj, known};

/// Values of `VirtualThread.state`.
const VIRTUAL_NEW: i32 = 0;
const VIRTUAL_TERMINATED: i32 = 99;

#[derive(Clone, Copy)]
pub struct ThreadObject<'t>(pub Obj<'t>);

impl<'t> ThreadObject<'t> {
    fn attributes(self) -> Option<Obj<'t>> {
        known().thread.holder.map_or(Some(self.0), |holder| self.0.reference(holder))
    }

    fn read<T: Primitive + Default>(self, offset: FieldOffset<T>) -> T {
        self.attributes().map(|attributes| attributes.read(offset)).unwrap_or_default()
    }

    fn write<T: Primitive>(self, offset: FieldOffset<T>, value: T) {
        self.attributes().inspect(|attributes| attributes.write(offset, value));
    }

    pub fn name(self) -> String {
        self.0.reference(known().thread.name).map(strings::to_string).unwrap_or_default()
    }

    pub fn id(self) -> i64 {
        self.0.read(known().thread.id)
    }

    pub fn is_virtual(self) -> bool {
        self.attributes().is_none() && self.0.read(known().thread.record) == 0
    }

    /// It has started, and not ended.
    pub fn is_alive(self) -> bool {
        match self.virtual_state() {
            Some(state) => !matches!(state, VIRTUAL_NEW | VIRTUAL_TERMINATED),
            None => self.0.read(known().thread.record) != 0,
        }
    }

    pub fn has_ended(self) -> bool {
        self.virtual_state().map_or_else(|| self.status() == TERMINATED, |state| state == VIRTUAL_TERMINATED)
    }

    fn virtual_state(self) -> Option<i32> {
        self.is_virtual().then(|| self.0.class().field_offset("state"))?.map(|state| self.0.read(state))
    }

    /// JVMTI's thread state bits; 0 before it starts.
    pub fn status(self) -> i32 {
        self.read(known().thread_attributes.status)
    }

    pub(crate) fn set_status(self, status: i32) {
        self.write(known().thread_attributes.status, status);
    }

    pub fn priority(self) -> i32 {
        self.read(known().thread_attributes.priority)
    }

    pub fn set_priority(self, priority: i32) {
        self.write(known().thread_attributes.priority, priority);
    }

    pub fn is_daemon(self) -> bool {
        self.read(known().thread_attributes.daemon)
    }

    pub(crate) fn set_daemon(self, is_daemon: bool) {
        self.write(known().thread_attributes.daemon, is_daemon);
    }

    /// What its creator asked for; not positive if nothing.
    pub(crate) fn stack_size(self) -> i64 {
        self.read(known().thread_attributes.stack_size)
    }

    pub fn group(self) -> Option<Obj<'t>> {
        self.attributes()?.reference(known().thread_attributes.group)
    }
}
