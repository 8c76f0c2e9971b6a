//! Loader constraints (JVMS 5.3.4): loaders that exchange objects of a type must agree on what its name means.

use crate::errors::Exception::Linkage;
use crate::{Class, Loader, Thread, Thrown, linking};
use parking_lot::Mutex;
use rjava_classfile::descriptor;
use std::collections::BTreeMap;

type Group = Vec<&'static Loader>;

/// For each name, the sets of loaders that must agree on it. The lock also orders all changes to dictionaries.
static GROUPS: Mutex<BTreeMap<Box<[u8]>, Vec<Group>>> = Mutex::new(BTreeMap::new());

pub(super) enum Conflict {
    /// The loader already knows another class by that name.
    Duplicate(&'static Class),
    /// A loader that it must agree with does.
    Constraint(&'static Class),
}

impl Conflict {
    pub fn throw(self, t: &mut Thread, loader: &Loader, class: &'static Class) -> Thrown {
        let (loader, keyword) = (loader.describe(t), class.keyword());
        let message = match self {
            Conflict::Duplicate(other) => {
                format!(
                    "loader {loader} attempted duplicate {keyword} definition for {class}. ({})",
                    linking::describe_lineage(t, other)
                )
            }
            Conflict::Constraint(other) => format!(
                "loader constraint violation: loader {loader} wants to load {keyword} {class}. A different {} with the same name was previously loaded by {}. ({})",
                other.keyword(),
                other.loader.describe(t),
                linking::describe_lineage(t, other)
            ),
        };
        t.throw(Linkage, &message)
    }
}

/// Notes the loader as an initiating loader of the class.
pub(super) fn record(loader: &'static Loader, class: &'static Class) -> Result<(), Conflict> {
    let groups = GROUPS.lock();
    let name = class.name.0;
    if let Some(other) = loader.find(name).filter(|&other| other != class) {
        return Err(Conflict::Duplicate(other));
    }
    let group = groups.get(name).and_then(|groups| groups.iter().find(|group| group.contains(&loader)));
    if let Some(other) =
        group.and_then(|group| group.iter().find_map(|member| member.find(name))).filter(|&it| it != class)
    {
        return Err(Conflict::Constraint(other));
    }
    loader.dictionary.write().insert(name, class);
    Ok(())
}

/// Makes two loaders agree on each class in a field or method descriptor. Fails with the first that they do not.
pub(crate) fn require<'a>(
    first: &'static Loader,
    second: &'static Loader,
    descriptor: &'a [u8],
) -> Result<(), &'a [u8]> {
    if first == second {
        return Ok(());
    }
    let is_method = descriptor.starts_with(b"(");
    let parameters = descriptor::parameters(if is_method { descriptor } else { b"()V" });
    for member in parameters.chain([if is_method { descriptor::return_type(descriptor) } else { descriptor }]) {
        // Only the boot and platform loaders may define classes under java/, and they share no package.
        if let [b'L', name @ .., b';'] = &member[member.iter().take_while(|&&byte| byte == b'[').count()..]
            && !name.starts_with(b"java/")
            && !join(first, second, name)
        {
            return Err(name);
        }
    }
    Ok(())
}

fn join(first: &'static Loader, second: &'static Loader, name: &[u8]) -> bool {
    let mut all = GROUPS.lock();
    if let (Some(one), Some(other)) = (first.find(name), second.find(name)) {
        return one == other;
    }
    let groups = all.entry(name.into()).or_default();
    let is_involved = |group: &Vec<&'static Loader>| group.contains(&first) || group.contains(&second);
    let mut joined: Vec<&'static Loader> =
        groups.iter().filter(|group| is_involved(group)).flatten().copied().collect();
    let newcomers: Vec<_> = [first, second].into_iter().filter(|loader| !joined.contains(loader)).collect();
    joined.extend(newcomers);
    let mut classes = joined.iter().filter_map(|loader| loader.find(name));
    if classes.next().is_some_and(|one| classes.any(|other| other != one)) {
        return false;
    }
    groups.retain(|group| !is_involved(group));
    groups.push(joined);
    true
}

pub(crate) fn forget_dead_loaders() {
    GROUPS.lock().retain(|_, groups| {
        groups.iter_mut().for_each(|group| group.retain(|loader| loader.domain.is_live()));
        groups.retain(|group| group.len() > 1);
        !groups.is_empty()
    });
}
