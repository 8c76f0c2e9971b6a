//! Asking a security manager whether code may use a class's package.
//!
//! What one class has been allowed, even before there was a manager, holds for all of its loader and protection domain.

use crate::meta::address_of;
use crate::{Class, Handle, Loader, Result, Thread, known};
use rjava_heap::Slot;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a loader's code has been allowed, by the identity hash of the protection domain.
#[derive(Default)]
pub(crate) struct Approvals(FxHashMap<i32, Vec<Approved>>);

struct Approved {
    protection_domain: &'static Slot,
    /// By address.
    classes: FxHashSet<u32>,
}

impl Approvals {
    fn of(&mut self, t: &Thread, domain: Handle) -> Option<&mut FxHashSet<u32>> {
        let candidates = self.0.get_mut(&domain.get(t).identity_hash(t))?;
        candidates.iter_mut().find(|it| it.protection_domain.get() == domain.slot().get()).map(|it| &mut it.classes)
    }
}

/// Asks the security manager, if there is one, whether code of that protection domain may use the class.
pub fn check_package_access(
    t: &mut Thread,
    loader: &Loader,
    class: &'static Class,
    domain: Option<Handle>,
) -> Result<()> {
    let class = class.innermost();
    let is_foreign = |domain: Handle| class.mirror(t).reference(known().class.protection_domain) != Some(domain.get(t));
    let must_ask = has_security_manager(t) && !class.is_primitive() && domain.is_some_and(is_foreign);
    if let Some(object) = Handle::of_root(loader.object).filter(|_| must_ask) {
        let descriptor = "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
        let check = t.find_method(known().class_loader.class, "checkPackageAccess", descriptor)?;
        let mirror = class.handle(t);
        t.call_on(object, check, &[mirror.into(), domain.into()])?;
    }
    Ok(())
}

pub(super) fn check_unless_approved(
    t: &mut Thread,
    loader: &Loader,
    class: &'static Class,
    domain: Handle,
) -> Result<()> {
    let address = address_of(class.innermost());
    if !has_security_manager(t) || loader.approvals.lock().of(t, domain).is_some_and(|it| it.contains(&address)) {
        return Ok(());
    }
    t.scope(|t| check_package_access(t, loader, class, Some(domain)))
}

/// Notes that `user`, whose protection domain that is, may use the class.
pub(super) fn approve(t: &Thread, user: &Class, class: &'static Class, domain: Handle) {
    let (loader, class) = (user.loader, class.innermost());
    // A loader's own classes are many, and no manager is known to restrict them.
    if class.loader == loader || known().system.security.is_none() {
        return;
    }
    let mut approvals = loader.approvals.lock();
    if let Some(classes) = approvals.of(t, domain) {
        classes.insert(address_of(class));
    } else if !user.is_hidden {
        // A hidden class may die before its loader, so it adds no protection domain.
        let protection_domain = loader.domain.new_far_root(Some(domain.get(t)));
        let approved = Approved { protection_domain, classes: [address_of(class)].into_iter().collect() };
        approvals.0.entry(domain.get(t).identity_hash(t)).or_insert_with(|| Vec::with_capacity(1)).push(approved);
    }
}

pub(super) fn has_security_manager(t: &Thread) -> bool {
    let system = &known().system;
    system.security.is_some_and(|offset| system.class.mirror(t).reference(offset).is_some())
}
