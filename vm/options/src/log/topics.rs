//! Tags and levels, and the one table of the tag sets under which rjava writes.

/// From the most detailed to none at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

impl Level {
    pub const ALL: [Level; 6] = [Level::Off, Level::Trace, Level::Debug, Level::Info, Level::Warning, Level::Error];

    pub fn name(self) -> &'static str {
        ["trace", "debug", "info", "warning", "error", "off"][self as usize]
    }
}

macro_rules! topics {
    ($($topic:ident $tags:literal $level:ident $description:literal)*) => {
        /// A set of tags under which rjava has something to say.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Topic {
            $(#[doc = $description] $topic,)*
        }

        impl Topic {
            pub const ALL: &[Topic] = &[$(Topic::$topic,)*];

            /// With commas between them, as a line of the log shows them.
            pub fn tags(self) -> &'static str {
                match self {
                    $(Topic::$topic => $tags,)*
                }
            }

            /// That of its ordinary lines.
            #[inline]
            pub const fn level(self) -> Level {
                match self {
                    $(Topic::$topic => Level::$level,)*
                }
            }

            pub fn description(self) -> &'static str {
                match self {
                    $(Topic::$topic => $description,)*
                }
            }
        }
    };
}

topics! {
    Gc "gc" Info "Each collection: its cause, the heap before and after, and its duration; each concurrent cycle"
    GcStart "gc,start" Info "The start of each collection"
    GcHeap "gc,heap" Info "The generations before and after each collection"
    GcMetaspace "gc,metaspace" Info "Class metadata before and after each collection"
    GcCpu "gc,cpu" Info "The processor time of each collection"
    GcMarking "gc,marking" Info "The old generation before and after each concurrent cycle's marking"
    GcAge "gc,age" Debug "The tenuring threshold; at trace, the survivors by age"
    GcInit "gc,init" Info "The machine and the heap at start"
    GcHeapExit "gc,heap,exit" Info "The heap at the end, up to JDK 21"
    GcExit "gc,exit" Info "The heap at the end, on JDK 25"
    Safepoint "safepoint" Info "Each pause of all threads, with its reason and duration"
    ClassLoad "class,load" Info "Each class that is loaded, and its source"
    ClassUnload "class,unload" Info "Each class that is unloaded"
    ClassInit "class,init" Info "Each class that is initialized"
    ModuleLoad "module,load" Info "Each named module that is defined, and its location"
    Exceptions "exceptions" Info "Each frame that an exception reaches, unless optimized code deals with it"
    JniResolve "jni,resolve" Debug "Each native method that is bound"
    OsContainer "os,container" Info "The memory and the processors that the VM may use"
    OsThread "os,thread" Info "Each Java thread that starts, attaches or ends"
    Deoptimization "deoptimization" Debug "Each time that optimized code is left"
    Cache "cache" Info "What is taken from the start-up cache and put there"
    Logging "logging" Warning "Trouble with the logs themselves"
}

/// Every tag that an option may name.
pub fn tags() -> impl Iterator<Item = &'static str> {
    TAGS.split_ascii_whitespace()
}

/// Those of HotSpot 11 to 25, and `cache`.
const TAGS: &str = "
    add age alloc annotation aot arguments array attach barrier biasedlocking blocks bot breakpoint bytecode cache
    cause cds census class classhisto cleanup codecache compaction compilation condy constantpool constraints container
    continuations coops cpu cset data datacreation dcmd decoder defaultmethods deoptimization dependencies director
    dump dynamic ergo event exceptions exit fastlock finalizer fingerprint free freelist gc handshake hashtables heap
    heapdump humongous ihop iklass indy init inlinecache inlining install interpreter itables jfr jit jmethod jni jvmci
    jvmti lambda library link liveness load loader logging malloc map mark marking membername memops metadata metaspace
    methodcomparator methodhandles methodtrace mirror mmu module monitorinflation monitormismatch monitortable native
    nestmates nmethod nmt normalize numa objecttagging obsolete oldobject oom oopmap oops oopstorage os owner page
    pagesize parser patch path perf periodic phases plab placeholders preempt preorder preview promotion
    protectiondomain ptrqueue purge record redefine ref refine region reloc remset resolve safepoint sampling scavenge
    sealed setting smr stackbarrier stackmap stacktrace stackwalk start startup startuptime state stats streaming
    stringdedup stringtable stubs subclass survivor suspend sweep symboltable system table task thread throttle time
    timer tlab tracking training trimnative unload unmap unshareable update valuebasedclasses verification verify
    vmmutex vmoperation vmthread vtables vtablestubs workgang
";
