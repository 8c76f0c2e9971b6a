//! Every way to put a few of the program's actions between the chores of one cycle, in a tiny heap beside its model.
//!
//! ```text
//! root -> HOLDER -> INNER -> LEAF      root -> YOUNG      root -> weak reference ~> REFERENT      register
//! ```
//!
//! The holder stays where it is. The other old objects lie in a region that the cycle evacuates.

use std::time::Duration;

use rjava_heap::*;

use crate::fake::*;

/// In one sequence, unless `RJAVA_TEST_ACTIONS` gives another number. Each one more takes about thirty times as long.
const ACTIONS: usize = 3;
const LINK: usize = 8;
const PROMOTES_ALL: Request =
    Request { starts_cycle: true, needed_bytes: 8, full: false, clear_soft: false, soft_clock_ms: 0 };

type Id = usize;
const HOLDER: Id = 0;
const YOUNG: Id = 1;
const INNER: Id = 2;
const LEAF: Id = 3;
const REFERENT: Id = 4;

// The first two objects have the roots of their own numbers.
const WEAK_ROOT: usize = 2;
const REGISTER: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// The next one, with its pause if it has one. Last of all comes the pause that evacuates.
    Chore,
    Load(Id),
    Store(Id),
    StoreNull(Id),
    Drop,
    Get,
    Pause,
    PromotingPause,
}

#[test]
fn each_short_sequence_of_actions_agrees_with_the_model() {
    let actions = std::env::var("RJAVA_TEST_ACTIONS").map_or(ACTIONS, |number| number.parse().unwrap());
    let (mut vm, mut choices) = (vm_with_holder(), Choices::default());
    let (mut sequences, mut evacuations, mut clearings) = (0, 0, 0);
    while sequences == 0 || choices.advance() {
        let mut run = Run::begin(&mut vm);
        run.play(&mut choices, actions);
        sequences += 1;
        evacuations += usize::from(run.objects[INNER].is_some_and(|inner| inner != run.first_inner));
        clearings += usize::from(run.is_cleared);
        run.end();
    }
    assert!(
        evacuations > sequences / 4 && (1..sequences).contains(&clearings),
        "{evacuations}, {clearings} of {sequences}"
    );
}

/// Ballast fills the holder's regions. Under stress every cycle chooses the one that follows them.
fn vm_with_holder() -> Vm {
    let pause_goal = Some(Duration::from_secs(1));
    let mut vm = Vm::with(Options { stresses_cycles: true, verify: false, pause_goal, ..Vm::options(16 * MIB) });
    let holder = object(&vm, HOLDER);
    let ballast = vm.allocate(CLASSES.bytes, (8 << REGION_SHIFT) - look(holder).size() - ARRAY_BASE_OFFSET);
    store(holder, LINK + REFERENCE_BYTES, ballast);
    vm.keep(holder);
    vm.roots.strong.resize_with(REGISTER + 1, Slot::null);
    vm.collect_kind(true);
    vm.collect_kind(false);
    vm
}

/// It is so large that no other's card stands for its link.
fn object(vm: &Vm, id: Id) -> Ref {
    vm.allocate(CLASSES.wide, 0).inspect(|&object| write(object, ID, id)).unwrap()
}

/// A path through the tree of all sequences: at each step the option that is taken, and how many there are.
#[derive(Default)]
struct Choices {
    path: Vec<(usize, usize)>,
    depth: usize,
}

impl Choices {
    fn choose(&mut self, options: &[Step]) -> Step {
        if self.depth == self.path.len() {
            self.path.push((0, 0));
        }
        let (taken, count) = &mut self.path[self.depth];
        // Marking takes a step more if this thread loses its processor, and the options may then be others.
        (*taken, *count, self.depth) = ((*taken).min(options.len() - 1), options.len(), self.depth + 1);
        options[*taken]
    }

    /// False after the last path.
    fn advance(&mut self) -> bool {
        self.path.truncate(std::mem::take(&mut self.depth));
        while self.path.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        self.path.last_mut().map(|(taken, _)| *taken += 1).is_some()
    }
}

struct Run<'v> {
    vm: &'v mut Vm,
    used_by_holder: usize,
    first_inner: Ref,
    steps: Vec<Step>,
    links: [Option<Id>; 5],
    register: Option<Id>,
    is_cleared: bool,
    /// Where those are that are strongly reachable.
    objects: [Option<Ref>; 5],
}

impl Run<'_> {
    fn begin(vm: &mut Vm) -> Run<'_> {
        let used_by_holder = vm.heap.usage().old.used;
        let [inner, leaf, referent] = [INNER, LEAF, REFERENT].map(|id| object(vm, id));
        let weak = vm.allocate(CLASSES.weak, 0).unwrap();
        store(vm.root(HOLDER), LINK, Some(inner));
        store(inner, LINK, Some(leaf));
        store(weak, FIELDS.referent as usize, Some(referent));
        put(&vm.roots.strong[WEAK_ROOT], Some(weak));
        put(&vm.roots.strong[REGISTER], Some(referent));
        vm.collect(PROMOTES_ALL);
        vm.roots.strong[REGISTER].clear();
        put(&vm.roots.strong[YOUNG], Some(object(vm, YOUNG)));
        let (first_inner, links) =
            (field(vm.root(HOLDER), LINK).get().unwrap(), [Some(INNER), None, Some(LEAF), None, None]);
        let (steps, register, is_cleared, objects) = Default::default();
        Run { vm, used_by_holder, first_inner, steps, links, register, is_cleared, objects }
    }

    fn play(&mut self, choices: &mut Choices, mut actions: usize) {
        loop {
            self.compare();
            let step = if actions == 0 { Step::Chore } else { choices.choose(&self.options()) };
            actions -= usize::from(step != Step::Chore);
            let is_last = step == Step::Chore && self.vm.heap.cycle_in_progress().is_none();
            self.steps.push(step);
            self.take(if is_last { Step::Pause } else { step });
            if is_last {
                return self.compare();
            }
        }
    }

    /// Without those that would change nothing.
    fn options(&self) -> Vec<Step> {
        let mut options = vec![Step::Chore, Step::Pause];
        options.extend(self.vm.heap.cycle_in_progress().map(|_| Step::PromotingPause));
        options.extend(self.register.map(|_| Step::Drop));
        options.extend((!self.is_cleared && self.register != Some(REFERENT)).then_some(Step::Get));
        for id in [HOLDER, YOUNG, INNER].into_iter().filter(|&id| self.objects[id].is_some()) {
            let differs = self.links[id] != self.register;
            options.extend(self.links[id].filter(|_| differs).map(|_| Step::Load(id)));
            options.extend(self.register.filter(|_| differs).map(|_| Step::Store(id)));
            options.extend(self.links[id].map(|_| Step::StoreNull(id)));
        }
        options
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Chore => {
                if let Chore::EndMarking = self.vm.work(usize::MAX) {
                    self.take(Step::Pause);
                }
            }
            Step::Load(id) => self.set_register(self.links[id], field(self.objects[id].unwrap(), LINK).get()),
            Step::Store(id) => self.set_link(id, self.register, self.vm.roots.strong[REGISTER].get()),
            Step::StoreNull(id) => self.set_link(id, None, None),
            Step::Drop => self.set_register(None, None),
            Step::Get => self.set_register(Some(REFERENT), self.referent()),
            Step::Pause => self.vm.collect_kind(false),
            Step::PromotingPause => _ = self.vm.collect(PROMOTES_ALL),
        }
    }

    fn set_register(&mut self, id: Option<Id>, object: Option<Ref>) {
        self.register = id;
        put(&self.vm.roots.strong[REGISTER], object);
    }

    fn set_link(&mut self, holder: Id, id: Option<Id>, object: Option<Ref>) {
        self.links[holder] = id;
        store(self.objects[holder].unwrap(), LINK, object);
    }

    fn referent(&self) -> Option<Ref> {
        field(self.vm.root(WEAK_ROOT), FIELDS.referent as usize).get()
    }

    fn compare(&mut self) {
        self.objects = [None; _];
        for (root, id) in [(HOLDER, Some(HOLDER)), (YOUNG, Some(YOUNG)), (REGISTER, self.register)] {
            self.compare_chain(id, self.vm.roots.strong[root].get());
        }
        let (referent, pending) = (self.referent(), self.vm.take_pending());
        let is_due = referent.is_none() && !std::mem::replace(&mut self.is_cleared, true);
        assert_eq!(pending, Vec::from_iter(is_due.then(|| self.vm.root(WEAK_ROOT))), "{:?}", self.steps);
        match self.objects[REFERENT] {
            Some(_) => assert_eq!(referent, self.objects[REFERENT], "{:?}", self.steps),
            None => referent.into_iter().for_each(|object| self.check_identity(REFERENT, object)),
        }
    }

    fn compare_chain(&mut self, id: Option<Id>, object: Option<Ref>) {
        assert_eq!(id.is_some(), object.is_some(), "{:?}", self.steps);
        let Some((id, object)) = id.zip(object) else { return };
        self.check_identity(id, object);
        match self.objects[id].replace(object) {
            Some(earlier) => assert_eq!(earlier, object, "{:?}", self.steps),
            None => self.compare_chain(self.links[id], field(object, LINK).get()),
        }
    }

    fn check_identity(&self, id: Id, object: Ref) {
        let is_there = self.vm.heap.contains(object.address());
        assert!(is_there && read::<Id>(object, ID) == id, "object {id} is lost after {:?}", self.steps);
    }

    /// One more cycle must leave only the holder.
    fn end(self) {
        assert!(self.is_cleared || self.steps.contains(&Step::Get), "the referent is kept after {:?}", self.steps);
        store(self.vm.root(HOLDER), LINK, None);
        self.vm.roots.strong[HOLDER + 1..].iter().for_each(Slot::clear);
        self.vm.collect(PROMOTES_ALL);
        self.vm.finish_cycle();
        self.vm.collect_kind(false);
        self.vm.pauses.clear();
        assert_eq!(self.vm.heap.usage().old.used, self.used_by_holder, "{:?}", self.steps);
    }
}
