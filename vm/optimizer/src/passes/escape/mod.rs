//! Partial escape analysis: an object is allocated only on the paths where it escapes.
//!
//! A [`Walk`] runs through the graph with a [`Heap`] of *virtual* objects, whose fields are SSA values and whose locking
//! goes. Where one escapes, it is *realized*: stores fill a blank object. The blank is allocated at the latest
//! *anchor*, a node from whose state the interpreter could go on, since an allocation may have to deoptimize. Each state
//! that mentions a virtual object gains a link with the values of its fields.
//!
//! The walk is optimistic, and changes nothing. What it finds to be impossible or not worthwhile goes into [`Verdicts`],
//! and it is repeated. Those only grow, and most graphs need no walk or one. The first walk without a new verdict is
//! committed.
//!
//! Stadler, Würthinger and Mössenböck, "Partial Escape Analysis and Scalar Replacement for Java", has the idea. Here
//! only live objects take part in a merge, which saves realizing an object on all paths because it has escaped on one.

mod commit;
mod heap;
mod joins;
mod survey;
mod walk;

use crate::ir::*;
use heap::Object;
use rustc_hash::FxHashSet;
use survey::Survey;
use walk::Walk;

const MOST_WALKS: usize = 12;
/// An object that would be realized for this share of its allocations stays as it is.
const WORTHWHILE_SHARE: f32 = 0.9;

/// What earlier walks have found. Objects are named by their allocations.
#[derive(Default)]
struct Verdicts {
    /// These are never virtual.
    real: FxHashSet<Object>,
    /// These escape while they are locked, so they are realized before they are locked.
    real_when_locked: FxHashSet<Object>,
    /// These are used after paths have met on some of which they have escaped, so they are realized on the others.
    real_when_mixed: FxHashSet<Object>,
    /// These are realized before the loop with that header.
    real_in_loop: FxHashSet<(BlockId, Object)>,
}

impl Verdicts {
    fn count(&self) -> usize {
        self.real.len() + self.real_when_locked.len() + self.real_when_mixed.len() + self.real_in_loop.len()
    }
}

/// Whether anything changed.
pub fn replace_objects(graph: &mut Graph, cfg: &Cfg) -> bool {
    let Some(survey) = Survey::of(graph, cfg) else { return false };
    let mut verdicts = Verdicts::default();
    for _ in 0..MOST_WALKS {
        let known = verdicts.count();
        let mut walk = Walk::new(graph, cfg, &survey, &mut verdicts);
        walk.run();
        if walk.verdicts.real.len() == survey.allocations.len() {
            break;
        } else if walk.verdicts.count() == known {
            walk.commit();
            return true;
        }
    }
    false
}

/// Whether there were any.
pub fn remove_checkpoints(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut has_removed = false;
    for &block in &cfg.order {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        has_removed |= nodes.extract_if(.., |id| graph[*id].op == Op::Checkpoint).count() > 0;
        graph[block].nodes = nodes;
    }
    has_removed
}
