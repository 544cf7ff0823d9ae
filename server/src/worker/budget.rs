//! The memory that a worker has promised, by prediction, to models, keys and runs.
//!
//! An engine may recycle the memory of a profile's polynomials and never give it back to the
//! system. So each use of memory under each profile is counted at the most that it has ever been.

use std::collections::HashMap;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

const MEGABYTE: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Models,
    Keys,
    Work,
}

pub(super) struct Budget {
    limit: usize,
    /// What the process takes whatever it serves.
    base: usize,
    peaks: HashMap<(String, Use), usize>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "with it the process needs {} MB of memory, and may take {} MB; raise --memory, or serve fewer models",
    needed.div_ceil(MEGABYTE),
    limit / MEGABYTE
)]
pub(super) struct OverBudget {
    needed: usize,
    limit: usize,
}

impl Budget {
    pub fn new(limit: usize, base: usize) -> Self {
        Self {
            limit,
            base,
            peaks: HashMap::new(),
        }
    }

    pub fn reserved(&self) -> usize {
        self.base + self.peaks.values().sum::<usize>()
    }

    /// Allows each of a profile's uses to reach its size: all of them, or none.
    pub fn reserve(&mut self, profile: &str, sizes: &[(Use, usize)]) -> Result<(), OverBudget> {
        let mut peaks = self.peaks.clone();
        for &(purpose, bytes) in sizes {
            let peak = peaks.entry((profile.to_owned(), purpose)).or_default();
            *peak = bytes.max(*peak);
        }
        let (needed, limit) = (self.base + peaks.values().sum::<usize>(), self.limit);
        if needed > limit {
            return Err(OverBudget { needed, limit });
        }
        self.peaks = peaks;
        Ok(())
    }
}

/// Nine tenths of the machine's memory, or of the limit of this process's control group.
pub(super) fn default_limit() -> Result<usize, sysinfo::Error> {
    let mut system = System::new()?;
    system.refresh_memory();
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let this = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(this, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let bytes = group.map_or(system.total_memory(), |group| group.total_memory);
    Ok(usize::try_from(bytes / 10 * 9).unwrap_or(usize::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_reused_only_for_its_own_profile_and_purpose() {
        let mut budget = Budget::new(100, 10);
        budget.reserve("a", &[(Use::Keys, 60)]).unwrap();
        budget.reserve("a", &[(Use::Keys, 20)]).unwrap();
        assert_eq!(budget.reserved(), 70);
        assert!(budget.reserve("b", &[(Use::Keys, 40)]).is_err());
        assert!(budget.reserve("a", &[(Use::Work, 40)]).is_err());
        budget.reserve("a", &[(Use::Keys, 90)]).unwrap();
    }

    #[test]
    fn a_refusal_reserves_nothing() {
        let mut budget = Budget::new(100, 10);
        let sizes = [(Use::Models, 50), (Use::Keys, 50)];
        assert!(budget.reserve("a", &sizes).is_err());
        assert_eq!(budget.reserved(), 10);
    }
}
