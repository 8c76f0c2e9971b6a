//! Copying the objects that some static fields reach into a [`Snapshot`].

use crate::modules;
use crate::snapshot::{ClassEntry, Pointer, Shared, Snapshot, StaticField, Target};
use rjava_classfile::Kind;
use rjava_heap::{Ref, Shape, header};
use rjava_jdk::Subgraph;
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Field, Obj, Thread, known, vm};
use rustc_hash::FxHashMap;

/// The encoded snapshot, or why there can be none.
pub(crate) fn capture(t: &Thread, subgraph: &Subgraph) -> Result<Vec<u8>, String> {
    let mut walk = Walk {
        t,
        constants: constants(t, subgraph),
        left_out: subgraph.left_out.iter().map(|&name| field(name)).collect::<Result<_, _>>()?,
        pointers: FxHashMap::default(),
        classes: Vec::new(),
        shared: Vec::new(),
        objects: Vec::new(),
        unscanned: Vec::new(),
    };
    let mut roots = Vec::new();
    for &name in subgraph.roots {
        let root = field(name)?;
        let object = root
            .typed()
            .and_then(|offset| root.class().mirror(t).reference(offset))
            .ok_or("the library offers none")?;
        roots.push((walk.static_field(root), walk.pointer(object)?));
    }
    let graph = if subgraph.has_modules { modules::Graph::of_this_vm() } else { modules::Graph::default() };
    let modules = graph.entries(t, |object| walk.pointer(object))?;
    while let Some((object, offset)) = walk.unscanned.pop() {
        walk.scan(object, offset)?;
    }

    let texts: Vec<_> = walk.shared.iter().map(|(named, _)| named.text()).collect();
    let shared = walk.shared.iter().zip(&texts).map(|(&(named, hash), text)| {
        let shared = match named {
            Named::Interned(_) => Shared::Interned(text),
            Named::Mirror(class) => Shared::Mirror(class),
            Named::Constant(class, name) => Shared::Constant(StaticField { class, name }),
        };
        (shared, hash)
    });
    let classes = walk.classes.iter().map(|&(class, has_instances)| ClassEntry {
        name: class.name.0,
        instance_bytes: class.layout.instance_bytes,
        has_instances,
    });
    let snapshot =
        Snapshot { classes: classes.collect(), shared: shared.collect(), objects: &walk.objects, roots, modules };
    postcard::to_allocvec(&snapshot).map_err(|error| error.to_string())
}

fn field((class, name): (&str, &str)) -> Result<&'static Field, String> {
    let found = vm().boot_loader.find(class.as_bytes()).and_then(|class| class.field_named(name));
    found.ok_or_else(|| format!("the library has not loaded {class}.{name}"))
}

/// The objects that the next run makes for itself, each with the first field that holds it.
fn constants(t: &Thread, subgraph: &Subgraph) -> FxHashMap<Ref, &'static Field> {
    let mut constants = FxHashMap::default();
    for class in vm().boot_loader.domain.classes() {
        if class.is_initialized() && !class.is_hidden && !subgraph.readers.iter().any(|&name| class.name == name) {
            let is_constant = |it: &&Field| {
                it.access.is_static() && it.kind == Kind::Reference && (it.access.is_final() || it.is_stable())
            };
            for field in class.fields().iter().filter(is_constant) {
                if let Some(object) = field.typed().and_then(|offset| class.mirror(t).reference(offset)) {
                    constants.entry(object.raw()).or_insert(field);
                }
            }
        }
    }
    constants
}

struct Walk<'t> {
    t: &'t Thread,
    constants: FxHashMap<Ref, &'static Field>,
    left_out: Vec<&'static Field>,
    pointers: FxHashMap<Ref, Pointer>,
    /// Each with whether the snapshot has instances of it.
    classes: Vec<(&'static Class, bool)>,
    shared: Vec<(Named<'t>, u32)>,
    objects: Vec<u8>,
    /// Objects whose copies, at these offsets, still hold real references.
    unscanned: Vec<(Obj<'t>, usize)>,
}

#[derive(Clone, Copy)]
enum Named<'t> {
    Interned(Obj<'t>),
    Mirror(u32),
    Constant(u32, &'static [u8]),
}

impl Named<'_> {
    fn text(self) -> Vec<u8> {
        if let Named::Interned(string) = self { strings::to_mutf8(string) } else { Vec::new() }
    }
}

impl<'t> Walk<'t> {
    fn pointer(&mut self, object: Obj<'t>) -> Result<Pointer, String> {
        if let Some(&pointer) = self.pointers.get(&object.raw()) {
            return Ok(pointer);
        }
        let pointer = Pointer::to(match self.name(object)? {
            Some(named) => {
                self.shared.push((named, object.assigned_hash()));
                Target::Shared(self.shared.len() - 1)
            }
            None => Target::Own(self.copy(object)?),
        });
        self.pointers.insert(object.raw(), pointer);
        Ok(pointer)
    }

    fn name(&mut self, object: Obj<'t>) -> Result<Option<Named<'t>>, String> {
        Ok(if object.class() == known().string.class && strings::is_interned(self.t, object) {
            Some(Named::Interned(object))
        } else if object.class() == known().class.class {
            Some(Named::Mirror(self.class_index(findable(object.mirrored())?, false)))
        } else {
            let field = self.constants.get(&object.raw()).copied();
            field.map(|field| Named::Constant(self.class_index(field.class(), false), field.name.0))
        })
    }

    fn copy(&mut self, object: Obj<'t>) -> Result<usize, String> {
        let (class, offset) = (findable(object.class())?, self.objects.len());
        if class.has_finalizer() || !(class.is_array() || class.layout.shape == Shape::Instance) {
            return Err(format!("the collector keeps track of a {class}"));
        }
        let index = u64::from(self.class_index(class, true));
        let stored_header = index << header::CLASS_SHIFT | u64::from(object.assigned_hash()) << header::HASH_SHIFT;
        self.objects.extend(stored_header.to_ne_bytes());
        // SAFETY: the object has that size and does not move. No other thread knows the graph yet.
        let whole = unsafe { std::slice::from_raw_parts(object.address() as *const u8, object.size()) };
        self.objects.extend(&whole[size_of_val(&stored_header)..]);

        let (loader, module) = (&known().class_loader, known().module());
        for (holder, address) in [(loader.class, loader.vm_loader), (module.class, module.vm_module)] {
            if object.is_instance_of(holder) {
                self.objects[offset + address.bytes() as usize..][..size_of::<usize>()].fill(0);
            }
        }
        self.unscanned.push((object, offset));
        Ok(offset)
    }

    fn scan(&mut self, object: Obj<'t>, offset: usize) -> Result<(), String> {
        for (within, target) in object.strong_references() {
            let is_here = |field: &&Field| field.offset as usize == within && object.is_instance_of(field.class());
            let pointer = match target.filter(|_| !self.left_out.iter().any(is_here)) {
                Some(target) => self.pointer(target)?,
                None => Pointer::to(Target::Null),
            };
            self.objects[offset + within..][..size_of::<Pointer>()].copy_from_slice(&pointer.0.to_ne_bytes());
        }
        Ok(())
    }

    fn static_field(&mut self, field: &'static Field) -> StaticField<'static> {
        StaticField { class: self.class_index(field.class(), false), name: field.name.0 }
    }

    fn class_index(&mut self, class: &'static Class, has_instances: bool) -> u32 {
        let index = self.classes.iter().position(|entry| entry.0 == class).unwrap_or_else(|| {
            self.classes.push((class, false));
            self.classes.len() - 1
        });
        self.classes[index].1 |= has_instances;
        index as u32
    }
}

/// Before the modules exist, only java.base can be searched by name.
fn findable(class: &'static Class) -> Result<&'static Class, String> {
    let element = class.innermost();
    let is_named = class.is_array() && element.is_primitive()
        || !element.is_primitive() && !element.is_hidden && element.module == vm().java_base;
    if is_named { Ok(class) } else { Err(format!("{class} cannot be found by its name")) }
}
