//! Making objects. The `raw` functions serve execution tiers, which put the result in a frame at once.

use super::{FieldOffset, Handle, Primitive};
use crate::errors::Exception::{Instantiation, InstantiationError, NegativeArraySize};
use crate::meta::address_of;
use crate::{Class, Obj, Result, Thread, gc, known, throw, vm};
use rjava_classfile::Kind;
use rjava_heap::{ARRAY_LENGTH_OFFSET, Ref, array_bytes, header, mark_cards};

/// HotSpot's limit, which programs probe.
pub const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Thread {
    /// A zeroed object with its header set. The caller sets whatever else gives its size before the next safepoint.
    #[inline]
    pub(crate) fn allocate(&mut self, class: &'static Class, bytes: usize) -> Result<Ref> {
        if vm().options.flags.stress_gc != 0 {
            self.scope(|t| gc::stress(t, class));
        }
        let address = match vm().heap.allocate(&self.tlab, bytes) {
            Some(address) => address,
            None => self.scope(|t| gc::allocate_slowly(t, class, bytes))?,
        };
        // SAFETY: the heap has just given this thread that memory.
        unsafe { (address as *mut u64).write(header::new(address_of(class) as usize)) };
        Ok(Ref::from_address(address))
    }

    /// The class must be initialized and concrete.
    #[inline]
    pub fn new_raw_instance(&mut self, class: &'static Class) -> Result<Ref> {
        self.allocate(class, class.layout.instance_bytes as usize)
    }

    /// Returns where the object is afterwards.
    #[inline]
    pub(crate) fn register_if_finalizable(&mut self, raw: Ref) -> Result<Ref> {
        // SAFETY: the caller has just read it from a root, or allocated it.
        if unsafe { Obj::from_raw(raw) }.class().has_finalizer { self.register_finalizer(raw) } else { Ok(raw) }
    }

    #[cold]
    fn register_finalizer(&mut self, raw: Ref) -> Result<Ref> {
        self.scope(|t| {
            let object = t.handles.push(raw);
            t.call_static("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V", &[object.into()])?;
            Ok(object.get(t).raw())
        })
    }

    #[inline]
    pub fn new_raw_array(&mut self, array_class: &'static Class, length: i32) -> Result<Ref> {
        if length < 0 {
            throw!(self, NegativeArraySize, "{length}");
        } else if length > MAX_ARRAY_LENGTH {
            return Err(gc::throw_exhausted(self, "Requested array size exceeds VM limit"));
        }
        let raw = self.allocate(array_class, array_bytes(&array_class.layout, length as _))?;
        // SAFETY: just allocated.
        unsafe { Obj::from_raw(raw) }.write(FieldOffset(ARRAY_LENGTH_OFFSET as u32), length);
        Ok(raw)
    }

    /// Initializes the class and runs no constructor.
    pub fn new_instance(&mut self, class: &'static Class) -> Result<Handle> {
        if class.access.is_abstract() {
            throw!(self, Instantiation, "{class}");
        } else if class == known().class.class {
            throw!(self, crate::Exception::IllegalAccess, "{class}");
        }
        class.initialize(self)?;
        self.new_raw_instance(class).map(|raw| self.handles.push(raw))
    }

    /// What `new` checks and does before it allocates.
    pub fn prepare_new(&mut self, class: &'static Class) -> Result<()> {
        if class.access.is_abstract() {
            throw!(self, InstantiationError, "{class}");
        } else if class == known().class.class {
            throw!(self, crate::Exception::IllegalAccessError, "{class}");
        }
        class.initialize(self)
    }

    pub fn new_array(&mut self, component: &'static Class, length: usize) -> Result<Handle> {
        let class = component.array_class(self)?;
        self.new_raw_array(class, length.try_into().unwrap_or(i32::MAX)).map(|raw| self.handles.push(raw))
    }

    pub fn new_primitive_array<T: Primitive>(&mut self, element: Kind, values: &[T]) -> Result<Handle> {
        let length = (size_of_val(values) / element.bytes()).try_into().unwrap_or(i32::MAX);
        let raw = self.new_raw_array(known().primitive_array(element), length)?;
        let array = self.handles.push(raw);
        array.get(self).set_elements(0, values);
        Ok(array)
    }

    /// An array of what `make` returns for each item.
    pub fn new_array_from<T, H: Into<Option<Handle>>>(
        &mut self,
        component: &'static Class,
        items: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Thread, T) -> Result<H>,
    ) -> Result<Handle> {
        let items: Vec<T> = items.into_iter().collect();
        let array = self.new_array(component, items.len())?;
        for (index, item) in items.into_iter().enumerate() {
            self.scope(|t| make(t, item).map(|element| array.set_element(index, element)))?;
        }
        Ok(array)
    }

    pub fn new_class_array(&mut self, classes: impl IntoIterator<Item = &'static Class>) -> Result<Handle> {
        self.new_array_from(known().class.class, classes, |t, class| Ok(class.handle(t)))
    }

    pub fn new_multi_array(&mut self, array_class: &'static Class, lengths: &[i32]) -> Result<Handle> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            throw!(self, NegativeArraySize, "{negative}");
        }
        let array = self.new_raw_array(array_class, lengths[0]).map(|raw| self.handles.push(raw))?;
        if let (Some(component), inner @ [_, ..]) = (array_class.component.get(), &lengths[1..]) {
            for index in 0..array.length() {
                self.scope(|t| t.new_multi_array(component, inner).map(|row| array.set_element(index, row)))?;
            }
        }
        Ok(array)
    }

    /// A shallow copy, whether or not the class is `Cloneable`. Not for mirrors.
    pub fn clone_object(&mut self, original: Handle) -> Result<Handle> {
        let (class, bytes) = (original.class(), original.get(self).raw().size());
        let raw = self.allocate(class, bytes)?;
        let (from, to) = (original.get(self).address(), raw.address());
        // SAFETY: both objects have `bytes` bytes, of which the first 8 are the header.
        unsafe { super::arrays::copy_elements((from + 8) as *const u8, (to + 8) as *mut u8, bytes - 8, 3) };
        if class.element_kind().is_none_or(|kind| kind == Kind::Reference) {
            mark_cards(to..to + bytes);
        }
        let raw = self.register_if_finalizable(raw)?;
        Ok(self.handles.push(raw))
    }
}
