//! What a compilation takes from the running VM: constant objects, classes that could be unloaded, and assumptions.
//!
//! The IR names an object by its index here, so the collector can run whenever the compiler pauses.

use crate::ir::{Access, Graph, Mode, Op, Place};
use crate::runtime::bodies::Bodies;
use crate::runtime::hierarchy::Assumption;
use rjava_classfile::Kind;
use rjava_heap::Slot;
use rjava_runtime::meta::{Domain, LentRoot};
use rjava_runtime::object::Order;
use rjava_runtime::{Class, Field, Handle, Method, Obj, Thread, known};

pub struct Constants<'t> {
    pub t: &'t mut Thread,
    objects: Vec<Constant>,
    /// A class of each domain that the code refers to and that can be unloaded.
    pub unloadable: Vec<&'static Class>,
    pub bodies: Bodies,
    pub assumptions: Vec<Assumption>,
    /// Call sites, each with the target that the code relies on.
    pub call_sites: Vec<(u32, u32)>,
    pub trusts_call_sites: bool,
    /// The slots that have been made for this code.
    pub own_roots: Vec<LentRoot>,
}

struct Constant {
    handle: Handle,
    /// A slot that compiled code can address.
    root: Option<&'static Slot>,
    /// What keeps it alive anyway. A root there keeps nothing from being unloaded.
    owner: &'static Domain,
    /// How many levels of its elements change at most once.
    stable_dimensions: usize,
}

pub enum Contents {
    Bits(i64),
    Object(u32),
}

impl AsMut<Thread> for Constants<'_> {
    fn as_mut(&mut self) -> &mut Thread {
        self.t
    }
}

impl<'t> Constants<'t> {
    pub fn new(t: &'t mut Thread, trusts_call_sites: bool) -> Self {
        let (objects, unloadable, assumptions, call_sites, own_roots) = Default::default();
        Constants {
            t,
            objects,
            unloadable,
            bodies: Bodies::new(),
            assumptions,
            call_sites,
            trusts_call_sites,
            own_roots,
        }
    }

    /// Keeps the class loaded during compilation, and ties the code's life to the class's.
    pub fn mention(&mut self, class: &'static Class) {
        if !class.domain.permanent && !self.unloadable.iter().any(|known| known.domain == class.domain) {
            class.handle(self.t);
            self.unloadable.push(class);
        }
    }

    /// The code will have the body's effect without calling it.
    pub fn build_on(&mut self, body: &'static Method) {
        self.mention(body.version());
        self.bodies.add(body);
    }

    pub fn assume(&mut self, assumption: Assumption) {
        if !self.assumptions.contains(&assumption) {
            self.mention(assumption.within);
            self.assumptions.push(assumption);
        }
    }

    pub fn mirror(&mut self, class: &'static Class) -> u32 {
        self.rooted(&class.mirror, class).expect("a defined class has a mirror")
    }

    /// The object in a slot of a class's metadata.
    pub fn rooted(&mut self, root: &'static Slot, owner: &'static Class) -> Option<u32> {
        self.mention(owner);
        let index = self.intern(Handle::of_root(root)?, owner.domain, 0);
        self.objects[index as usize].root = Some(root);
        Some(index)
    }

    fn intern(&mut self, handle: Handle, owner: &'static Domain, stable_dimensions: usize) -> u32 {
        let index = self.objects.iter().position(|known| known.handle.is_same(self.t, handle)).unwrap_or_else(|| {
            self.mention(handle.class(self.t));
            self.objects.push(Constant { handle, root: None, owner, stable_dimensions });
            self.objects.len() - 1
        });
        index as u32
    }

    pub fn get(&self, index: u32) -> Obj<'_> {
        self.objects[index as usize].handle.get(self.t)
    }

    pub fn class_of(&self, index: u32) -> &'static Class {
        self.get(index).class()
    }

    pub fn length(&self, index: u32) -> i32 {
        self.get(index).length() as i32
    }

    /// `None` unless the object is a mirror.
    pub fn mirrored(&self, index: u32) -> Option<&'static Class> {
        (self.class_of(index) == known().class.class).then(|| self.get(index).mirrored())
    }

    /// What a load will always give, if that is certain. Code that cannot run may ask for nonsense.
    pub fn contents(&mut self, object: u32, access: Access, index: i64) -> Option<Contents> {
        let Constant { owner, stable_dimensions, .. } = self.objects[object as usize];
        let is_call_site = matches!(access.place, Place::Field(field) if is_call_site_target(field));
        let (is_final, dimensions) = match access.place {
            Place::Field(field) if !self.has_field(object, field) => return None,
            Place::Field(_) if is_call_site && self.trusts_call_sites => (false, 0),
            Place::Field(field) if matches!(access.mode, Mode::Final | Mode::Stable) => {
                let dimensions = field.descriptor.iter().take_while(|&&letter| letter == b'[').count();
                (access.mode == Mode::Final, if dimensions > 0 && field.is_stable() { dimensions } else { 0 })
            }
            Place::Element(_) if stable_dimensions > 0 && (0..self.length(object).into()).contains(&index) => {
                (Access::element(self.class_of(object).element_kind()?) == access)
                    .then_some((false, stable_dimensions - 1))?
            }
            _ => return None,
        };
        let offset = access.offset as usize + ((index as usize) << access.scale());
        // SAFETY: the object has been shown to have that field or element.
        let bits = unsafe { self.get(object).load_bits(offset, access.kind, Order::Acquire) };
        if access.kind != Kind::Reference || bits == 0 {
            return (is_final || bits != 0).then_some(Contents::Bits(bits as i64));
        }
        // SAFETY: the reference has just been read, and the thread has not paused.
        let value = self.intern(self.t.handle(unsafe { Obj::from_bits(bits) }?), owner, dimensions);
        if is_call_site {
            self.call_sites.push((object, value));
        }
        Some(Contents::Object(value))
    }

    fn has_field(&self, object: u32, field: &Field) -> bool {
        match field.access.is_static() {
            true => self.mirrored(object) == Some(field.class()),
            false => self.get(object).is_instance_of(field.class()),
        }
    }

    pub fn call_sites_are_unchanged(&self) -> bool {
        let target = |site| self.get(site).reference(known().call_site.target);
        self.call_sites.iter().all(|&(site, expected)| target(site) == Some(self.get(expected)))
    }

    pub fn root(&mut self, index: u32) -> &'static Slot {
        let Constant { handle, root, owner, .. } = &mut self.objects[index as usize];
        root.get_or_insert_with(|| {
            self.own_roots.push(owner.lend_root(handle.get(self.t)));
            self.own_roots[self.own_roots.len() - 1].slot
        })
    }

    /// By index, a slot for each object that the graph has a node for.
    pub fn roots_for(&mut self, graph: &Graph) -> Vec<Option<&'static Slot>> {
        let (mut roots, uses) =
            (vec![None; self.objects.len()], self.t.blocking(|| graph.use_counts(&crate::ir::Cfg::of(graph))));
        for (node, _) in graph.nodes.iter().zip(uses).filter(|&(_, uses)| uses > 0) {
            self.t.let_pause_in();
            if let Op::Object(index) = node.op {
                roots[index as usize] = Some(self.root(index));
            }
        }
        roots
    }
}

pub fn is_call_site_target(field: &Field) -> bool {
    field.class() == known().call_site.class
        && field.offset == known().call_site.target.bytes()
        && !field.access.is_static()
}

/// The least value in the caches of `Integer` and `Long`.
pub const LEAST_CACHED: i32 = -128;

/// The field that holds the boxes which `valueOf` of this class shares, once it has been filled.
pub fn box_cache(class: &'static Class) -> Option<&'static Field> {
    let simple_name = class.name.0.strip_prefix(b"java/lang/")?;
    let holder = class.loader.find(&[class.name.0, b"$", simple_name, b"Cache"].concat())?;
    holder.fields().iter().find(|field| field.name == "cache" && holder.is_initialized())
}
