//! Whether an object can be read before the tests that stay in a loop.
//!
//! A read may be safe only after a test of its base. It may also rest on a test where the graph no longer shows which
//! objects it is about: that of an array tells the class of all its elements, and a merge of classes stands for the class
//! of a merge of objects. So after such a test a base's own stamp has to prove its class. That cannot be asked always: many
//! values have no class in their stamps, such as the locals of a loop that is entered on the stack.

use crate::ir::*;
use rjava_runtime::Class;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Examined {
    values: FxHashSet<Id>,
    /// Whether a test may have shown the class of some other value.
    has_typed_others: bool,
}

impl Examined {
    pub fn within(graph: &Graph, it: &Loop) -> Examined {
        let mut examined = Examined::default();
        it.blocks.iter().flat_map(|&block| &graph[block].nodes).for_each(|&id| examined.note(graph, id));
        examined
    }

    pub fn note(&mut self, graph: &Graph, node: Id) {
        let Node { op: Op::If(condition) | Op::Guard(condition, _), ref inputs, .. } = graph[node] else { return };
        inputs.iter().for_each(|&input| self.add(graph, input));
        self.has_typed_others |= match graph[inputs[1]].op {
            Op::Class(class) => restricts_elements(class) || graph[inputs[0]].op != Op::ClassOf,
            _ => condition.test == Test::Subtype,
        };
    }

    fn add(&mut self, graph: &Graph, id: Id) {
        self.values.insert(id);
        if let Op::ClassOf | Op::Mirror | Op::Mirrored | Op::Component | Op::HasFinalizer = graph[id].op {
            self.add(graph, graph[id].inputs[0]);
        }
    }

    /// Whether what the node accesses through its first input can be read before the tests noted so far.
    pub fn may_precede(&self, graph: &Graph, node: &Node) -> bool {
        let base = &graph[node.inputs[0]];
        // A constant may have taken the place of a phi, on a path that the next copy will find to be dead. A test of a choice
        // may have become a test of what chose.
        if base.op.is_floating() || matches!(base.op, Op::Select(_)) {
            return base.stamp.excludes(0) && has_class_for(base.stamp, node);
        }
        !self.values.contains(&node.inputs[0]) && (!self.has_typed_others || has_class_for(base.stamp, node))
    }
}

fn restricts_elements(class: &'static Class) -> bool {
    class.component.get().is_some_and(|it| it.depth > 0 || it.is_interface() || it.is_array())
}

/// Whether each object with this stamp has what the node accesses, with contents that suit the node's own stamp.
fn has_class_for(base: Stamp, node: &Node) -> bool {
    let element = base.class.and_then(|class| class.element_kind());
    match node.op {
        Op::ClassOf => true,
        Op::Length => element.is_some(),
        Op::Load(access) | Op::Store(access) => match access.place {
            Place::Field(field) => field.access.is_static() || base.is_instance_of(field.class()) == Some(true),
            Place::Element(kind) => {
                element.is_some_and(|it| Access::element(it).place == access.place)
                    && base.element(kind).implies(node.stamp)
            }
            Place::Raw => false,
        },
        _ => false,
    }
}
