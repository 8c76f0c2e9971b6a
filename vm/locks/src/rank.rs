//! The one order in which locks are taken, outermost first.

/// Names a lock, or several of which no thread holds two.
pub trait Rank {
    const PLACE: Place;
}

macro_rules! ranks {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
        pub enum Place {
            $($name,)*
        }

        impl Place {
            pub(crate) const ALL: &[Place] = &[$(Place::$name,)*];
        }

        $(
            $(#[$doc])*
            pub enum $name {}

            impl Rank for $name {
                const PLACE: Place = Place::$name;
            }
        )*
    };
}

ranks! {
    // Their holders may reach a safepoint, so they are taken by `Thread::acquire` and never during a pause.
    /// The last step of linking a class.
    Linking,
    /// What optimized code may assume.
    Assumptions,
    /// The reaction to the first `OutOfMemoryError`.
    Exhaustion,
    /// The search of all stacks for code that is in use.
    CodeSearch,

    /// The thread list, which every pause and handshake holds. The holder of a later lock reaches no safepoint.
    Threads,

    /// What is left to do for dead classes.
    Unloading,

    /// What the collector does beside the program, and in a pause.
    CollectorCycle,

    // Services.
    AgentInterests,
    LogInterests,
    ApplicationCache,
    AttachListener,
    PerfCounters,
    MemoryThresholds,
    MemoryHistory,
    CollectionTotals,

    // The compilers.
    CompileQueue,
    OptimizedCode,
    BaselineCode,
    InterfaceTables,
    Subclasses,
    DeferredWrites,

    // Loading and linking.
    ClassStates,
    Linkers,
    LoaderCreation,
    LoaderConstraints,
    PackageApprovals,
    Histories,
    Domains,
    Dictionary,
    Modules,
    Packages,
    DomainContents,

    /// What a debugger wants of threads.
    Debuggees,

    // Objects and their roots.
    MonitorQueues,
    FrozenMarks,
    InternedStrings,
    GlobalRoots,

    // The collector.
    GcWorkers,
    OldClaims,
    OldRegions,

    /// Where the lines of logs go.
    LogOutputs,

    /// Any lock under which no other is taken.
    Leaf,
}
