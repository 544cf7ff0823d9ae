//! The prepared evaluation keys that were used last, within a memory budget.

use std::{collections::VecDeque, sync::Arc};

pub(crate) struct KeyCache<K> {
    budget: usize,
    /// The least recently used first.
    entries: VecDeque<Entry<K>>,
}

struct Entry<K> {
    key_set: String,
    keys: Arc<K>,
    bytes: usize,
}

impl<K> KeyCache<K> {
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            entries: VecDeque::new(),
        }
    }

    /// The keys of a key set. On a miss, `load` gives them and their size.
    /// The keys that are returned stay, even if they alone are over the budget.
    pub fn get_or_load<E>(
        &mut self,
        key_set: &str,
        load: impl FnOnce() -> Result<(K, usize), E>,
    ) -> Result<Arc<K>, E> {
        let position = self
            .entries
            .iter()
            .position(|entry| entry.key_set == key_set);
        let entry = match position.and_then(|position| self.entries.remove(position)) {
            Some(entry) => entry,
            None => {
                // Keys of one profile are of one size, so the room can be made before they are read.
                self.make_room(self.entries.back().map_or(0, |entry| entry.bytes));
                let (keys, bytes) = load()?;
                self.make_room(bytes);
                Entry {
                    key_set: key_set.to_owned(),
                    keys: Arc::new(keys),
                    bytes,
                }
            }
        };
        let keys = entry.keys.clone();
        self.entries.push_back(entry);
        Ok(keys)
    }

    fn make_room(&mut self, bytes: usize) {
        let mut used: usize = self.entries.iter().map(|entry| entry.bytes).sum();
        while used + bytes > self.budget
            && let Some(oldest) = self.entries.pop_front()
        {
            used -= oldest.bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The key sets that had to be loaded, of those used in turn. Each takes 10 bytes.
    fn misses(budget: usize, uses: &str) -> String {
        let mut cache = KeyCache::new(budget);
        let mut loaded = String::new();
        for name in uses.chars() {
            let keys = cache.get_or_load(&name.to_string(), || {
                loaded.push(name);
                Ok::<_, ()>((name, 10))
            });
            assert_eq!(keys, Ok(Arc::new(name)));
        }
        loaded
    }

    #[test]
    fn the_least_recently_used_goes_first() {
        assert_eq!(misses(25, "abacab"), "abcb");
    }

    #[test]
    fn the_last_used_stays_whatever_the_budget() {
        assert_eq!(misses(0, "aaba"), "aba");
    }

    #[test]
    fn room_is_made_before_loading() {
        let mut cache = KeyCache::new(15);
        let first = cache.get_or_load("a", || Ok::<_, ()>(((), 10))).unwrap();
        let holders = cache.get_or_load("b", || Err(Arc::strong_count(&first)));
        assert_eq!(holders, Err(1));
    }
}
