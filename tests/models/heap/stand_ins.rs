//! What `tracing.rs` and `bitmap.rs` need of the rest of the heap.

pub const WORD: usize = 8;

pub mod encoding {
    pub fn addresses() -> std::ops::Range<usize> {
        0..usize::MAX
    }
}

pub mod object {
    use rjava_heap::Slot;

    pub use rjava_heap::REFERENCE_BYTES;

    #[derive(Clone, Copy)]
    pub struct Slots;

    impl Slots {
        pub fn new(_address: usize, _count: usize) -> Slots {
            unreachable!("the models have no arrays")
        }

        pub fn all(self) -> &'static [Slot] {
            &[]
        }
    }
}

pub mod table {
    use std::io;
    use std::ops::{Deref, Range};

    pub struct Table<T>(Vec<T>);

    impl<T: Default> Table<T> {
        pub fn new(length: usize) -> io::Result<Table<T>> {
            Ok(Table((0..length).map(|_| T::default()).collect()))
        }

        pub fn with_huge_pages_for(self, _count: usize) -> Table<T> {
            self
        }

        pub fn commit(&self, _indexes: Range<usize>) -> io::Result<()> {
            Ok(())
        }

        pub fn clear(&self, _indexes: Range<usize>) {
            unreachable!("the models only mark")
        }
    }

    impl<T> Deref for Table<T> {
        type Target = [T];

        fn deref(&self) -> &[T] {
            &self.0
        }
    }
}

pub mod workers {
    pub const IDLE_SPINS: usize = 1;

    /// So many, counting the thread that asks.
    pub struct Workers(pub usize);

    impl Workers {
        pub fn run(&self, job: &(dyn Fn() + Sync), own: impl FnOnce()) {
            crate::beside(vec![job; self.0 - 1], own);
        }
    }
}
