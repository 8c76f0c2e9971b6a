//! Loader constraints (JVMS 5.3.4): loaders that exchange objects of a type must agree on what its name means.

use crate::errors::Exception::Linkage;
use crate::purge::{self, Purge};
use crate::{Class, Loader, Thread, Thrown, linking};
use rjava_classfile::descriptor;
use rjava_locks::striped::{Padded, STRIPES, stripe_of};
use rjava_locks::{Mutex, MutexGuard, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::btree_map::{BTreeMap, Entry};
use std::hash::BuildHasher;

/// By class name. A stripe's lock also orders all changes to dictionaries for its names.
static AGREEMENTS: [Padded<Mutex<rank::LoaderConstraints, ByName>>; STRIPES] =
    [const { Padded(Mutex::new(BTreeMap::new())) }; _];

type ByName = BTreeMap<Box<[u8]>, Agreements>;

fn stripe_for(name: &[u8]) -> MutexGuard<'static, ByName> {
    AGREEMENTS[stripe_of(FxBuildHasher.hash_one(name))].lock()
}

/// The sets of loaders that must agree on one name.
#[derive(Default)]
struct Agreements {
    groups: Vec<Group>,
    numbers: FxHashMap<&'static Loader, usize>,
}

#[derive(Default)]
struct Group {
    /// Empty if it has been merged into another.
    members: Vec<&'static Loader>,
    /// What the name means, once any member knows.
    class: Option<&'static Class>,
}

impl Group {
    /// Only dead members know a dead class.
    fn class(&self) -> Option<&'static Class> {
        self.class.filter(|class| !class.domain.is_dead())
    }
}

impl Agreements {
    fn group_of(&mut self, loader: &'static Loader) -> Option<&mut Group> {
        self.numbers.get(loader).map(|&number| &mut self.groups[number])
    }

    /// Puts a newcomer in a group of its own.
    fn number_of(&mut self, loader: &'static Loader, name: &[u8]) -> usize {
        *self.numbers.entry(loader).or_insert_with(|| {
            self.groups.push(Group { members: vec![loader], class: loader.find(name) });
            self.groups.len() - 1
        })
    }

    /// False if they disagree already. The smaller group moves, so that no loader moves often.
    fn merge(&mut self, mut numbers: [usize; 2]) -> bool {
        numbers.sort_unstable_by_key(|&number| self.groups[number].members.len());
        let Ok([small, large]) = self.groups.get_disjoint_mut(numbers) else { return true };
        if small.class().zip(large.class()).is_some_and(|(one, other)| one != other) {
            return false;
        }
        let (class, members) = (small.class(), std::mem::take(small).members);
        self.numbers.extend(members.iter().map(|&loader| (loader, numbers[1])));
        large.members.extend(members);
        large.class = large.class().or(class);
        true
    }

    fn forget_dead_loaders(&mut self, name: &[u8]) {
        if !self.numbers.keys().any(|loader| loader.domain.is_dead()) {
            return;
        }
        self.groups.retain_mut(|group| {
            group.members.retain(|loader| !loader.domain.is_dead());
            group.class = group.members.iter().find_map(|loader| loader.find(name));
            group.members.len() > 1
        });
        let numbered = self.groups.iter().enumerate();
        self.numbers = numbered.flat_map(|(number, group)| group.members.iter().map(move |&it| (it, number))).collect();
    }
}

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
    let name = class.name.0;
    let mut all = stripe_for(name);
    if let Some(other) = loader.find(name).filter(|&other| other != class) {
        return Err(Conflict::Duplicate(other));
    }
    if let Some(group) = all.get_mut(name).and_then(|agreements| agreements.group_of(loader)) {
        let agreed = *group.class.insert(group.class().unwrap_or(class));
        if agreed != class {
            return Err(Conflict::Constraint(agreed));
        }
    }
    loader.dictionary.add(class);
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
    if let (Some(one), Some(other)) = (first.find(name), second.find(name)) {
        return one == other;
    }
    let mut all = stripe_for(name);
    let agreements = all.entry(name.into()).or_default();
    let numbers = [first, second].map(|loader| agreements.number_of(loader, name));
    agreements.merge(numbers)
}

pub(crate) fn purge_dead_loaders() -> Purge {
    let purge_name = |name: Box<[u8]>| {
        if let Entry::Occupied(mut agreements) = stripe_for(&name).entry(name.clone()) {
            agreements.get_mut().forget_dead_loaders(&name);
            if agreements.get().groups.is_empty() {
                agreements.remove();
            }
        }
    };
    purge::in_turn(AGREEMENTS.iter().map(move |it| purge::each_key(|| it.lock().keys().cloned().collect(), purge_name)))
}
