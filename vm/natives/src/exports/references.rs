//! The references that a collection has found due.

use rjava_runtime::{Handle, gc, vm};

exports! {
    fn JVM_HasReferencePendingList(_t) -> bool {
        Ok(vm().heap.pending_references().get().is_some())
    }

    fn JVM_WaitForReferencePendingList(t) {
        gc::await_pending_references(t);
        Ok(())
    }

    fn JVM_GetAndClearReferencePendingList(t) -> Option<Handle> {
        let pending = vm().heap.pending_references();
        let head = t.load(pending).map(|head| t.handle(head));
        pending.clear();
        Ok(head)
    }
}
