//! `System.arraycopy`.

use crate::errors::Exception::{self, ArrayIndexOutOfBounds, ArrayStore};
use crate::threads::yielding::{MOST_UNPOLLED_BYTES, MOST_UNPOLLED_ELEMENTS, Pieces};
use crate::{Class, Handle, Obj, Thread, vm};
use rjava_classfile::Kind;
use rjava_heap::{barrier, copy_elements};

/// The arguments of `System.arraycopy`.
#[derive(Clone, Copy)]
pub struct ArrayCopy<'t> {
    pub source: Obj<'t>,
    pub from: i32,
    pub target: Obj<'t>,
    pub to: i32,
    pub count: i32,
}

/// Why a copy is not done at once. All but the last must throw.
#[derive(Clone, Copy)]
pub enum Refusal {
    NotAnArray,
    OtherKind,
    OutOfBounds,
    /// The elements before this one have been copied.
    BadElement,
    /// It would keep a pause waiting. The arguments are right, and nothing has been copied.
    Long {
        most: usize,
    },
}

impl Thread {
    /// `System.arraycopy` of any length.
    pub fn copy_array(&mut self, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> crate::Result<()> {
        fn part<'t>(t: &'t Thread, [source, target]: [Handle; 2], [from, to, count]: [i32; 3]) -> ArrayCopy<'t> {
            ArrayCopy { source: source.get(t), from, target: target.get(t), to, count }
        }

        let (arrays, all) = ([source, target], [from, to, count]);
        let mut outcome = part(self, arrays, all).run();
        if let Err(Refusal::Long { most }) = outcome {
            let mut pieces = Pieces::new(count as usize, most);
            // Only copies between two arrays can fail, and those must go forwards.
            if source.is_same(self, target) {
                pieces = pieces.copying(from as usize, to as usize);
            }
            outcome = self.try_in_pieces(pieces, |t, piece| {
                part(t, arrays, [from + piece.start as i32, to + piece.start as i32, piece.len() as i32]).run()
            });
        }
        let Err(refusal) = outcome else { return Ok(()) };
        let (exception, message) = part(self, arrays, all).explain(refusal);
        Err(self.throw_caused(exception, vm().contract().explains_exceptions.then_some(&message), None))
    }
}

impl ArrayCopy<'_> {
    /// Reaches no safepoint.
    #[inline(always)]
    pub fn run(self) -> Result<(), Refusal> {
        let ArrayCopy { source, from, target, to, count } = self;
        let (Some(given), Some(wanted)) = (source.class().component.get(), target.class().component.get()) else {
            return Err(Refusal::NotAnArray);
        };
        if given.kind != wanted.kind {
            return Err(Refusal::OtherKind);
        }
        let fits = |array: Obj<'_>, start: i32| start as usize + count as usize <= array.length();
        if from | to | count < 0 || !fits(source, from) || !fits(target, to) {
            return Err(Refusal::OutOfBounds);
        }
        if !given.is_subtype_of(wanted) {
            return copy_checking(source, from as usize, target, to as usize, count as usize, wanted);
        }
        let shift = source.layout().element_shift;
        if (count as usize) << shift > MOST_UNPOLLED_BYTES {
            return Err(Refusal::Long { most: MOST_UNPOLLED_BYTES >> shift });
        }
        // SAFETY: the types and the bounds have just been checked.
        unsafe { self.run_unchecked(shift, given.kind == Kind::Reference) };
        Ok(())
    }

    /// # Safety
    /// [`ArrayCopy::run`] would refuse nothing, and the elements are as described.
    #[inline(always)]
    pub unsafe fn run_unchecked(self, element_shift: u8, holds_references: bool) {
        let element = |array: Obj<'_>, index: i32| array.data().wrapping_add((index as u32 as usize) << element_shift);
        let (from, to, count) =
            (element(self.source, self.from), element(self.target, self.to), self.count as u32 as usize);
        // SAFETY: by the caller's word.
        unsafe {
            if holds_references {
                barrier::copy(from.cast(), to.cast(), count);
            } else {
                copy_elements(from, to, count << element_shift, element_shift);
            }
        }
    }

    /// The exception, and its message.
    #[cold]
    fn explain(self, refusal: Refusal) -> (Exception, String) {
        let mismatch = |text: String| (ArrayStore, format!("arraycopy: {text}"));
        let Some(given) = self.source.class().component.get() else {
            return mismatch(format!("source type {} is not an array", self.source.class()));
        };
        let Some(wanted) = self.target.class().component.get() else {
            return mismatch(format!("destination type {} is not an array", self.target.class()));
        };
        match refusal {
            Refusal::OutOfBounds => (ArrayIndexOutOfBounds, bounds_message(label(given), self)),
            Refusal::BadElement if wanted.is_subtype_of(given) => mismatch(format!(
                "element type mismatch: can not cast one of the elements of {given}[] to the type of the destination array, {wanted}"
            )),
            Refusal::BadElement => mismatch(format!("type mismatch: can not copy {given}[] into {wanted}[]")),
            Refusal::NotAnArray | Refusal::OtherKind => {
                mismatch(format!("type mismatch: can not copy {}[] into {}[]", label(given), label(wanted)))
            }
            Refusal::Long { .. } => unreachable!("a long copy is done in pieces"),
        }
    }
}

#[inline(never)]
fn copy_checking(
    source: Obj,
    from: usize,
    target: Obj,
    to: usize,
    count: usize,
    wanted: &Class,
) -> Result<(), Refusal> {
    if count > MOST_UNPOLLED_ELEMENTS {
        return Err(Refusal::Long { most: MOST_UNPOLLED_ELEMENTS });
    }
    for index in 0..count {
        let element = source.element(from + index);
        if element.is_some_and(|element| !element.is_instance_of(wanted)) {
            return Err(Refusal::BadElement);
        }
        target.set_element(to + index, element);
    }
    Ok(())
}

fn label(component: &Class) -> &'static str {
    if component.is_primitive() { component.kind.name() } else { "object array" }
}

fn bounds_message(label: &str, ArrayCopy { source, from, target, to, count }: ArrayCopy<'_>) -> String {
    let outside = |which: &str, index: i64, array: Obj<'_>| {
        format!("arraycopy: {which} index {index} out of bounds for {label}[{}]", array.length())
    };
    let (from, to, count) = (i64::from(from), i64::from(to), i64::from(count));
    if from < 0 {
        outside("source", from, source)
    } else if to < 0 {
        outside("destination", to, target)
    } else if count < 0 {
        format!("arraycopy: length {count} is negative")
    } else if from + count > source.length() as i64 {
        outside("last source", from + count, source)
    } else {
        outside("last destination", to + count, target)
    }
}
