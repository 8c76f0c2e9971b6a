//! Making objects. The `raw` functions serve execution tiers, which put the result in a frame at once.

use super::{Handle, MIRROR_CLASS_OFFSET, Primitive};
use crate::errors::Exception::{Instantiation, InstantiationError, NegativeArraySize};
use crate::events::{self, Resource};
use crate::meta::address_of;
use crate::threads::yielding::{MOST_UNPOLLED_BYTES, Pieces};
use crate::{Class, Obj, Result, Thread, gc, known, throw, vm};
use rjava_classfile::Kind;
use rjava_heap::{ARRAY_LENGTH_OFFSET, MIRROR_SIZE_OFFSET, MIRROR_STATIC_COUNT_OFFSET};
use rjava_heap::{Ref, Shape, align_object, array_bytes, barrier, header};

/// HotSpot's limit, which programs probe.
pub const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Thread {
    /// A zeroed object with its header set. The caller sets whatever else gives its size before the next safepoint.
    #[inline]
    fn allocate(&mut self, class: &'static Class, bytes: usize) -> Result<Ref> {
        if vm().options.flags.stress_gc != 0 {
            self.scope(|t| gc::stress(t, class));
        }
        let raw = match self.take_from_buffer(bytes) {
            // SAFETY: the buffer is this thread's.
            Some(address) => unsafe { begin_object(address, class) },
            None => self.allocate_beyond_buffer(class, bytes)?,
        };
        if events::is_wanted(events::Kind::VmAllocation) {
            self.note_vm_allocation(raw);
        }
        Ok(raw)
    }

    #[inline(never)]
    fn allocate_beyond_buffer(&mut self, class: &'static Class, bytes: usize) -> Result<Ref> {
        let raw = gc::allocate(self, class, bytes)?;
        self.sample(raw, bytes);
        Ok(raw)
    }

    /// The address of that many zeroed, young bytes, if the thread's buffer has them.
    #[inline]
    fn take_from_buffer(&self, bytes: usize) -> Option<usize> {
        let start = self.tlab.top.get();
        if bytes > self.tlab.end.get() - start {
            return None;
        }
        self.tlab.top.set(start + bytes);
        Some(start)
    }

    /// A `java.lang.Class` of at least that size, whose static fields start with so many references.
    pub(crate) fn allocate_mirror(&mut self, class: &'static Class, bytes: u32, references: u32) -> Result<Handle> {
        let bytes = align_object(bytes as usize);
        let raw = self.allocate(known().class.class, bytes)?;
        // SAFETY: these are the first fields of the new mirror.
        unsafe {
            set_word(raw, MIRROR_SIZE_OFFSET, bytes as u32);
            set_word(raw, MIRROR_STATIC_COUNT_OFFSET, references);
            set_word(raw, MIRROR_CLASS_OFFSET, address_of(class));
        }
        Ok(self.handles.push(raw))
    }

    /// For a mirror whose class is about to be freed without ever having been known. A collection may still find it.
    pub(crate) fn disown_mirror(&self, mirror: Handle) {
        let mirror = mirror.get(self);
        assert!(mirror.class() == known().class.class);
        // SAFETY: it is a mirror, and `Object` is never unloaded.
        unsafe { set_word(mirror.raw(), MIRROR_CLASS_OFFSET, address_of(known().object.class)) };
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
        if unsafe { Obj::from_raw(raw) }.class().has_finalizer() { self.register_finalizer(raw) } else { Ok(raw) }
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
            return Err(gc::throw_exhausted(self, Resource::ArrayLength, "Requested array size exceeds VM limit"));
        }
        let raw = self.allocate(array_class, array_bytes(&array_class.layout, length as _))?;
        // SAFETY: just allocated.
        unsafe { set_word(raw, ARRAY_LENGTH_OFFSET, length as u32) };
        Ok(raw)
    }

    /// An array of primitives whose first `filled` elements are not zeroed, unless that needs a safepoint or is not worth it.
    ///
    /// # Safety
    /// The caller writes those elements before anything can read them.
    pub unsafe fn new_unfilled_array(&self, class: &'static Class, length: i32, filled: i32) -> Option<Ref> {
        let is_watched = events::is_wanted(events::Kind::SampledAllocation) || vm().options.flags.stress_gc != 0;
        if is_watched || length > MAX_ARRAY_LENGTH || !(0..=length).contains(&filled) {
            return None;
        }
        let start = rjava_heap::ARRAY_BASE_OFFSET;
        let unzeroed = start..start + ((filled as usize) << class.layout.element_shift);
        let address = vm().heap.allocate_unzeroed(&self.tlab, array_bytes(&class.layout, length as _), unzeroed)?;
        // SAFETY: the heap has just given this thread that memory.
        unsafe {
            let raw = begin_object(address, class);
            set_word(raw, ARRAY_LENGTH_OFFSET, length as u32);
            Some(raw)
        }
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
        self.in_pieces(Pieces::new(values.len(), MOST_UNPOLLED_BYTES / size_of::<T>()), |t, piece| {
            let (elements, values) = (&array.get(t).elements::<T>()[piece.clone()], &values[piece]);
            // SAFETY: the array has room for the values, and no other thread knows it yet.
            unsafe { elements.as_ptr().cast::<T>().cast_mut().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        });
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
            self.scope(|t| make(t, item).map(|element| array.set_element(t, index, element)))?;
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
            for index in 0..array.length(self) {
                self.let_pause_in();
                self.scope(|t| t.new_multi_array(component, inner).map(|row| array.set_element(t, index, row)))?;
            }
        }
        Ok(array)
    }

    /// An array of two dimensions, if it is small and the thread's buffer has room for all rows.
    pub fn matrix_in_buffer(&self, class: &'static Class, lengths: &[i32]) -> Option<Ref> {
        let &[rows @ 0..4096, columns @ 0..4096] = lengths else { return None };
        let row_class = class.component.get().filter(|row_class| row_class.is_array())?;
        let (spine_bytes, row_bytes) =
            (array_bytes(&class.layout, rows as usize), array_bytes(&row_class.layout, columns as usize));
        let start = self.take_from_buffer(spine_bytes + rows as usize * row_bytes)?;
        // SAFETY: the arrays lie in what has just been taken from the buffer, and no safepoint follows here.
        unsafe {
            let begin_array = |address: usize, class: &Class, length: i32| {
                let raw = begin_object(address, class);
                set_word(raw, ARRAY_LENGTH_OFFSET, length as u32);
                Obj::from_raw(raw)
            };
            let matrix = begin_array(start, class, rows);
            let row = |index: usize| Some(begin_array(start + spine_bytes + index * row_bytes, row_class, columns));
            matrix.set_references(0..rows as usize, (0..rows as usize).map(row));
            Some(matrix.raw())
        }
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, original: Handle) -> Result<Handle> {
        let (class, bytes) = (original.class(self), original.get(self).size());
        if !is_cloneable(class) {
            throw!(self, crate::Exception::CloneNotSupported, "{class}");
        } else if class.is_array() && bytes > MOST_UNPOLLED_BYTES {
            return self.clone_long_array(original);
        }
        let raw = self.allocate(class, bytes)?;
        // SAFETY: the copy has just been allocated with the original's class and size.
        unsafe { barrier::clone_into(original.get(self).in_heap(), raw, bytes) };
        let raw = self.register_if_finalizable(raw)?;
        Ok(self.handles.push(raw))
    }

    fn clone_long_array(&mut self, original: Handle) -> Result<Handle> {
        let (class, length) = (original.class(self), original.length(self) as i32);
        let may_skip_zeroing =
            class.layout.shape == Shape::PrimitiveArray && !events::is_wanted(events::Kind::VmAllocation);
        // SAFETY: all elements are copied before the array is returned, and collections read no primitives.
        let unfilled = may_skip_zeroing.then(|| unsafe { self.new_unfilled_array(class, length, length) }).flatten();
        let raw = unfilled.map_or_else(|| self.new_raw_array(class, length), Ok)?;
        let copy = self.handles.push(raw);
        self.copy_array(original, 0, copy, 0, length).map(|()| copy)
    }

    /// [`Thread::clone_object`] without a safepoint. `None` if it takes more than room in the thread's buffer.
    #[inline]
    pub fn clone_in_buffer(&self, original: Obj<'_>) -> Option<Ref> {
        let (class, bytes) = (original.class(), original.size());
        if class.has_finalizer() || !is_cloneable(class) {
            return None;
        }
        let address = self.take_from_buffer(bytes)?;
        // SAFETY: the copy has just been cut from the buffer, with the original's class and size.
        unsafe {
            let raw = begin_object(address, class);
            barrier::clone_into_young(original.in_heap(), raw, bytes);
            Some(raw)
        }
    }
}

/// Mirrors and references never are.
#[inline]
fn is_cloneable(class: &'static Class) -> bool {
    class.is_array() || class.layout.shape == Shape::Instance && class.is_subtype_of(known().cloneable.class)
}

/// Writes the header of a new object.
///
/// # Safety
/// The heap has just given the thread that memory.
#[inline]
pub(crate) unsafe fn begin_object(address: usize, class: &Class) -> Ref {
    // SAFETY: by the caller's word.
    unsafe {
        (address as *mut u64).write(header::new(address_of(class) as usize));
        Ref::from_address(address)
    }
}

/// # Safety
/// The object is new, and has an int at that offset.
#[inline]
unsafe fn set_word(object: Ref, offset: usize, value: u32) {
    // SAFETY: by the caller's word.
    unsafe { ((object.address() + offset) as *mut u32).write(value) };
}
