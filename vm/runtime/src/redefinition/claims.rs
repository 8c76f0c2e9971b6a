//! One thread at a time redefines a class, from reading its bytes to installing the result. Otherwise a slow thread
//! could put back what a faster one has replaced. A listener may redefine the same class again.

use crate::{Class, Thread};
use rjava_locks::{Condvar, Mutex, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The address of the thread that has each class.
type Owners = FxHashMap<&'static Class, usize>;

static OWNERS: Mutex<rank::Leaf, Owners> = Mutex::new(Owners::with_hasher(FxBuildHasher));
static RELEASED: Condvar = Condvar::new();

/// The classes that the thread did not have before.
pub(super) struct Claim(Vec<&'static Class>);

/// Takes all at once, so that threads which want the same classes in another order do not wait for each other.
pub(super) fn claim(t: &mut Thread, classes: &[&'static Class]) -> Claim {
    let thread = t.address();
    t.blocking(|| {
        let mut owners = OWNERS.lock();
        let is_taken = |owners: &mut Owners| classes.iter().any(|it| owners.get(it).is_some_and(|&by| by != thread));
        RELEASED.wait_while(&mut owners, is_taken);
        Claim(classes.iter().copied().filter(|&class| owners.insert(class, thread).is_none()).collect())
    })
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut owners = OWNERS.lock();
        self.0.iter().for_each(|class| _ = owners.remove(class));
        RELEASED.notify_all();
    }
}
