//! Taking dead classes out of a table in short steps, while the program goes on using it.
//!
//! A dead class stays whole until every purge is over, so a table may mention it meanwhile, as long as its lookups skip
//! whatever belongs to a domain that [`is_dead`](crate::meta::Domain::is_dead). Nothing dead is added in that time.

/// Each item is one short step. The steps hold no lock between them and reach no safepoint. A purge may be dropped half
/// done, if a new one is made in its place.
pub type Purge = Box<dyn Iterator<Item = ()> + Send>;

/// Asks for the keys in the first step.
pub fn each_key<K: Send + 'static>(
    keys: impl FnOnce() -> Vec<K> + Send + 'static,
    step: impl FnMut(K) + Send + 'static,
) -> Purge {
    Box::new(std::iter::once_with(keys).flatten().map(step))
}

/// Runs `step` until it returns `None`.
pub fn backwards(mut step: impl FnMut(&mut Cursor) -> Option<()> + Send + 'static) -> Purge {
    let mut cursor = Cursor(usize::MAX);
    Box::new(std::iter::from_fn(move || step(&mut cursor)))
}

pub fn in_turn(purges: impl IntoIterator<Item = Purge, IntoIter: Send + 'static>) -> Purge {
    Box::new(purges.into_iter().flatten())
}

/// A place in a list that misses no item while others push to the list, or remove from it without changing its order.
/// Its own user may `swap_remove`.
pub struct Cursor(usize);

impl Cursor {
    pub fn next_in<T: Copy>(&mut self, list: &[T]) -> Option<(usize, T)> {
        self.0 = self.0.min(list.len()).checked_sub(1)?;
        Some((self.0, list[self.0]))
    }
}

#[cfg(test)]
mod tests {
    use super::Cursor;

    #[test]
    fn a_cursor_misses_nothing_in_a_list_that_changes() {
        let (mut list, mut cursor, mut steps) = (Vec::from_iter(0..1000), Cursor(usize::MAX), 0);
        while let Some((index, item)) = cursor.next_in(&list) {
            if item % 3 == 0 {
                list.swap_remove(index);
            }
            steps += 1;
            list.retain(|&other| other != steps * 7);
            list.push(3001);
        }
        assert!(list.iter().all(|item| item % 3 != 0) && list.contains(&1) && list.contains(&998));
    }
}
