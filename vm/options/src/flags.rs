//! The `-XX` flags that have an effect. One table gives the struct that the VM reads, the parser and the listings.
//!
//! The VM has one copy of that struct. A flag can be changed in a running VM exactly if its type is [`Manageable`].

use crate::flag::{Alignment, Divisor, FlagType, GzipLevel, Lines, Manageable, Origin, Percent, Value};
use crate::{DEFAULT_THREAD_STACK, KIB, inert};

macro_rules! flags {
    ($($name:ident $field:ident: $type:ty = $default:expr $(, at most $max:expr)?; $description:literal)*) => {
        #[derive(Debug)]
        pub struct Flags {
            $(#[doc = $description] pub $field: $type,)*
            /// In the order of the declarations.
            pub(crate) origins: [Manageable<Origin>; DECLARATIONS.len()],
            /// The JDK's, whose `java` says which other flags there are.
            pub(crate) release: u32,
            pub(crate) inert: inert::Given,
        }

        impl Flags {
            /// With every flag at its default.
            pub fn of_release(release: u32) -> Flags {
                let origins = std::array::from_fn(|_| Manageable::new(Origin::Default));
                Flags { $($field: $default,)* origins, release, inert: Default::default() }
            }
        }

        pub(crate) const DECLARATIONS: &[Declaration] = &[$(Declaration {
            name: stringify!($name),
            description: $description,
            is_manageable: <$type>::IS_MANAGEABLE,
            get: |flags| flags.$field.value(),
            set: |flags, text| {
                flags.$field.assign(FlagType::parse(text)$(.filter(|value| *value <= $max))??);
                Some(())
            },
            change: |flags, text| flags.$field.change(text),
        }),*];
    };
}

flags! {
    InitialHeapSize initial_heap_size: u64 = 0; "The heap's size at start (-Xms); 0 lets the VM choose"
    MaxHeapSize max_heap_size: u64 = 0; "The heap's limit (-Xmx); 0 derives it from MaxRAMPercentage"
    MinHeapSize min_heap_size: u64 = 0; "The size that the heap may shrink to; 0 is its size at start"
    SoftMaxHeapSize soft_max_heap_size: Manageable<u64> = Manageable::new(0);
        "A size that the heap passes only for live data; 0 is its limit"
    MaxRAM max_ram: u64 = 0; "The memory that the percentages refer to; 0 asks the system"
    InitialRAMPercentage initial_ram_percentage: f64 = 0.0, at most 100.0; "The heap's size at start as a share of memory"
    MaxRAMPercentage max_ram_percentage: f64 = 25.0, at most 100.0; "The heap's limit as a share of memory"
    MinRAMPercentage min_ram_percentage: f64 = 50.0, at most 100.0; "The same, where this share is under 125 MiB"
    InitialRAMFraction initial_ram_fraction: Divisor = Divisor(64); "If given, InitialRAMPercentage is 100 divided by this"
    MaxRAMFraction max_ram_fraction: Divisor = Divisor(4); "If given, MaxRAMPercentage is 100 divided by this"
    DefaultMaxRAMFraction default_max_ram_fraction: Divisor = Divisor(4); "An older name of MaxRAMFraction"
    MinRAMFraction min_ram_fraction: Divisor = Divisor(2); "If given, MinRAMPercentage is 100 divided by this"
    ErgoHeapSizeLimit ergo_heap_size_limit: u64 = 0; "The most for a limit that is a share of memory; 0 is no bound"
    AggressiveHeap aggressive_heap: bool = false; "Give the heap half of the memory, from the start"
    NewSize new_size: u64 = 0; "The least for the young generation (-Xmn); 0 lets the VM choose"
    MaxNewSize max_new_size: u64 = 0; "The most for the young generation (-Xmn); 0 derives it from NewRatio"
    NewRatio new_ratio: u32 = 1; "The parts of the heap that the young generation leaves to the old, for one of its own"
    MinHeapFreeRatio min_heap_free_ratio: Manageable<Percent> = Manageable::new(Percent(0));
        "The least of the old generation that is free after it is collected, in percent (-Xminf)"
    MaxHeapFreeRatio max_heap_free_ratio: Manageable<Percent> = Manageable::new(Percent(100));
        "The most of it that is free then (-Xmaxf)"
    ObjectAlignmentInBytes object_alignment_in_bytes: Alignment = Alignment(8);
        "What objects are aligned to: 8, 16 or 32; raised for a heap above 28 GiB"
    AlwaysPreTouch always_pre_touch: bool = false; "Make the heap's pages resident as soon as it has them"
    UseTransparentHugePages use_transparent_huge_pages: bool = true;
        "Ask for huge pages once the heap is large; given explicitly, for all of it"
    UseLargePages use_large_pages: bool = false; "Ask for transparent huge pages for all of the heap"
    SoftRefLRUPolicyMSPerMB soft_ref_lru_policy_ms_per_mb: u64 = 1000;
        "How many milliseconds an unused soft referent is kept for each free MiB"
    ClassUnloading class_unloading: bool = true; "Free classes that cannot be used any more (-Xnoclassgc turns it off)"
    UseGCOverheadLimit use_gc_overhead_limit: bool = true; "Throw OutOfMemoryError once full collections gain next to nothing"
    MaxDirectMemorySize max_direct_memory_size: u64 = 0; "The limit for direct buffers; the heap's limit if not given"
    MaxMetaspaceSize max_metaspace_size: u64 = u64::MAX; "The limit for class metadata"
    CompressedClassSpaceSize compressed_class_space_size: u64 = 1 << 30; "The limit for the records of classes"
    ThreadStackSize thread_stack_size: u32 = 1024, at most 1 << 20; "A thread's stack, in KiB (-Xss)"
    RestrictReservedStack restrict_reserved_stack: bool = true; "Obey @ReservedStackAccess only in the JDK's own classes"
    AllowRedefinitionToAddDeleteMethods allow_redefinition_to_add_delete_methods: bool = false; "Let agents add and delete private methods that are static or final"
    ParallelGCThreads parallel_gc_threads: u32 = 0; "The collector's workers; 0 lets the VM choose"
    ConcGCThreads conc_gc_threads: u32 = 0; "How many of them mark beside the program; 0 lets the VM choose"
    MaxGCPauseMillis max_gc_pause_millis: u64 = 10; "The goal for the collector's pauses; given explicitly, it yields nothing to throughput"
    ActiveProcessorCount active_processor_count: u32 = 0; "The processors to assume; 0 asks the system"
    UseContainerSupport use_container_support: bool = true; "Obey the cgroup's memory and processor limits"
    IdleCollectionDelay idle_collection_delay: u32 = 3000;
        "After how many idle milliseconds memory goes back to the system; 0 is never"
    DisableExplicitGC disable_explicit_gc: bool = false; "Make System.gc() do nothing"
    ExplicitGCInvokesConcurrent explicit_gc_invokes_concurrent: bool = false; "Let System.gc() wait for a cycle, and not stop the program"
    ExitOnOutOfMemoryError exit_on_out_of_memory_error: bool = false; "Exit with status 3 when the heap runs out"
    CrashOnOutOfMemoryError crash_on_out_of_memory_error: bool = false; "Abort with a crash report when the heap runs out"
    OnOutOfMemoryError on_out_of_memory_error: Lines = Lines::default(); "Shell commands for when it first runs out"
    HeapDumpOnOutOfMemoryError heap_dump_on_out_of_memory_error: Manageable<bool> = Manageable::new(false);
        "Dump the heap when it first runs out"
    HeapDumpPath heap_dump_path: Manageable<String> = Manageable::new(String::new()); "The file or folder for such dumps"
    HeapDumpGzipLevel heap_dump_gzip_level: Manageable<GzipLevel> = Manageable::new(GzipLevel(0));
        "Compress such dumps, from 1 (fast) to 9 (small); 0 is off"
    HeapDumpBeforeFullGC heap_dump_before_full_gc: Manageable<bool> = Manageable::new(false);
        "Dump the heap before each full collection"
    HeapDumpAfterFullGC heap_dump_after_full_gc: Manageable<bool> = Manageable::new(false);
        "Dump the heap after each full collection"
    FullGCHeapDumpLimit full_gc_heap_dump_limit: Manageable<u32> = Manageable::new(0);
        "The most dumps that those two write; 0 is no limit"

    OnError on_error: Lines = Lines::default(); "Shell commands for after a crash"
    ErrorFile error_file: String = String::new(); "The file for a crash report, in place of hs_err_pid%p.log"
    ErrorFileToStderr error_file_to_stderr: bool = false; "Write a crash report to standard error, not to a file"
    ErrorFileToStdout error_file_to_stdout: bool = false; "Write a crash report to standard output, not to a file"
    SuppressFatalErrorMessage suppress_fatal_error_message: bool = false; "End at a crash without a report"
    CreateCoredumpOnCrash create_coredump_on_crash: bool = true; "End a crash with SIGABRT, not with status 1"
    UseSignalChaining use_signal_chaining: bool = true; "Pass the signals that are not the VM's to native code's handlers"

    EnableContended enable_contended: bool = true; "Keep fields that are @Contended on cache lines of their own"
    RestrictContended restrict_contended: bool = true; "Obey @Contended only in boot and platform classes"
    ContendedPaddingWidth contended_padding_width: u32 = 128, at most 8192; "The bytes on each side of such fields"

    BytecodeVerificationRemote bytecode_verification_remote: bool = true; "Verify classes from outside the JDK"
    BytecodeVerificationLocal bytecode_verification_local: bool = false; "The same; the JDK's image is always trusted"
    ShowCodeDetailsInExceptionMessages show_code_details_in_exception_messages: Manageable<bool> = Manageable::new(true);
        "Say what was null in a NullPointerException"
    DisplayVMOutput display_vm_output: bool = true; "Print dumps and the VM's other messages"
    DisplayVMOutputToStdout display_vm_output_to_stdout: bool = false; "Print warnings on standard output"
    LogVMOutput log_vm_output: bool = false; "Copy dumps and the VM's other messages to a file"
    LogFile log_file: String = String::new(); "That file, in place of hotspot_%p.log"
    DisplayVMOutputToStderr display_vm_output_to_stderr: bool = false; "Print dumps and logs on standard error"
    ShowHiddenFrames show_hidden_frames: bool = false; "Show the frames of lambda forms and hidden classes in stack traces"
    MaxJavaStackTraceDepth max_java_stack_trace_depth: u32 = 1024; "The most frames in a stack trace; 0 keeps all"
    RestoreMXCSROnJNICalls restore_mxcsr: bool = false; "Undo the floating-point mode that a native function leaves behind"

    LinkCallSitesDirectly link_call_sites_directly: bool = true;
        "Link lambdas, concatenations and records' methods without running their bootstrap methods"
    UseCache use_cache: bool = true; "Start faster from what earlier runs have kept (-Xshare:off turns it off)"
    PrintCache print_cache: bool = false; "Print what is taken from the cache and put there"

    UsePerfData use_perf_data: bool = true; "Keep the counters that jps and jstat read"
    PerfDisableSharedMem perf_disable_shared_mem: bool = false; "Do not publish those counters in a file"
    PerfDataSaveToFile perf_data_save_to_file: bool = false; "Save those counters at exit, as hsperfdata_%p"
    PerfDataSaveFile perf_data_save_file: String = String::new(); "Save them at exit to this file"
    DisableAttachMechanism disable_attach_mechanism: bool = false; "Refuse jstack, jcmd and their like"
    ManagementServer management_server: bool = false; "Start the JMX agent, as any com.sun.management property does"
    StartAttachListener start_attach_listener: bool = false; "Listen for those tools from the start"
    ReduceSignalUsage reduce_signal_usage: bool = false; "Leave SIGQUIT, SIGINT, SIGTERM and SIGHUP alone (-Xrs)"
    PrintConcurrentLocks print_concurrent_locks: Manageable<bool> = Manageable::new(false);
        "List java.util.concurrent locks in SIGQUIT dumps"
    PrintClassHistogram print_class_histogram: Manageable<bool> = Manageable::new(false);
        "Add a class histogram to SIGQUIT dumps"
    PrintExtendedThreadInfo print_extended_thread_info: bool = false; "Show what each thread has allocated in SIGQUIT dumps"
    PrintHeapAtSIGBREAK print_heap_at_sigbreak: bool = true; "Show the heap's usage in SIGQUIT dumps"
    EnableDynamicAgentLoading enable_dynamic_agent_loading: bool = true;
        "Let tools load agents into the running VM; given explicitly, without a warning"
    PrintWarnings print_warnings: bool = true; "Warn of options that are ignored"
    PrintFlagsFinal print_flags_final: bool = false; "Print every flag's value at start"
    PrintFlagsInitial print_flags_initial: bool = false; "Print every flag's default, and exit"
    PrintCommandLineFlags print_command_line_flags: bool = false; "Print the flags that are not at their defaults"
    PrintVMOptions print_vm_options: bool = false; "Print each -XX flag as it was given"
    UnlockDiagnosticVMOptions unlock_diagnostic_vm_options: bool = false; "List HotSpot's diagnostic flags too"
    UnlockExperimentalVMOptions unlock_experimental_vm_options: bool = false; "List HotSpot's experimental flags too"
    IgnoreUnrecognizedVMOptions ignore_unrecognized_vm_options: bool = false; "Start although an option is unknown"
    MaxFDLimit max_fd_limit: bool = true; "Raise the soft limit of open files to the hard one"
    AutoBoxCacheMax auto_box_cache_max: u32 = 128; "The largest Integer that valueOf keeps"
    StackTraceInThrowable stack_trace_in_throwable: bool = true; "Give exceptions a stack trace"

    PrintGC print_gc: Manageable<bool> = Manageable::new(false); "Print a line for each collection (-Xlog:gc)"
    PrintGCDetails print_gc_details: Manageable<bool> = Manageable::new(false); "Add the generations and times (-Xlog:gc*)"
    PrintGCTimeStamps print_gc_time_stamps: Manageable<bool> = Manageable::new(false); "Stamp the GC log with the uptime (JDK 8)"
    PrintGCDateStamps print_gc_date_stamps: Manageable<bool> = Manageable::new(false); "Stamp the GC log with the date (JDK 8)"
    PrintGCID print_gc_id: Manageable<bool> = Manageable::new(false); "Number the collections in the GC log (JDK 8)"
    PrintGCCause print_gc_cause: bool = true; "Give each collection's cause in the GC log (JDK 8)"
    PrintGCApplicationStoppedTime print_gc_application_stopped_time: bool = false; "Log the length of each pause (JDK 8)"
    PrintGCApplicationConcurrentTime print_gc_application_concurrent_time: bool = false; "Log the time between pauses (JDK 8)"
    PrintHeapAtGC print_heap_at_gc: bool = false; "Log the heap before and after each collection (JDK 8)"
    PrintTenuringDistribution print_tenuring_distribution: bool = false; "Log the tenuring threshold (JDK 8)"
    UseGCLogFileRotation use_gc_log_file_rotation: bool = false; "Spread the log of -Xloggc over several files (JDK 8)"
    NumberOfGCLogFiles number_of_gc_log_files: u32 = 0; "How many such files there are (JDK 8)"
    GCLogFileSize gc_log_file_size: u64 = 8 << 10; "The size at which the next one is begun; 0 is never (JDK 8)"
    TraceClassLoading trace_class_loading: bool = false; "Print a line for each class loaded (JDK 8 and 11)"
    TraceClassUnloading trace_class_unloading: bool = false; "Print a line for each class unloaded (JDK 8 and 11)"
    AsyncLogBufferSize async_log_buffer_size: u64 = 2 << 20, at most 50 << 20; "The bytes that may wait with -Xlog:async"

    UseCompiler use_compiler: bool = true; "Compile hot methods (-Xint turns it off)"
    TieredStopAtLevel tiered_stop_at_level: u32 = 4, at most 4; "0 interprets, 1 to 3 stop at the baseline tier"
    BackgroundCompilation background_compilation: bool = true; "Optimize while the program runs (-Xbatch turns it off)"
    BaselineThreshold baseline_threshold: u32 = 30; "How hot a method is when the baseline tier compiles it"
    OptimizeThreshold optimize_threshold: u32 = 2500; "How hot a method is when the optimizer compiles it"
    ReoptimizeThreshold reoptimize_threshold: u32 = 40; "The samples after which optimized code is improved; 0 is at once"
    Reoptimize reoptimize: bool = true; "Compile code that stays hot again, with a profile of each inlined call"
    ReservedCodeCacheSize reserved_code_cache_size: u64 = 192 << 20; "The limit for compiled code"
    UseAVX use_avx: u32 = 3, at most 3; "The newest AVX level that compiled code may use"
    MaxVectorSize max_vector_size: u32 = 0; "The most bytes in a vector; 0 lets the VM choose"
    CICompilerCount ci_compiler_count: u32 = 0; "The most threads that optimize; 0 lets the VM choose"
    CompileThresholdScaling compile_threshold_scaling: f64 = 1.0; "A factor for both thresholds; 0 interprets"
    Inline inline: bool = true; "Inline calls"
    MaxInlineSize max_inline_size: u32 = 35; "The most bytecode that is inlined at a call that is not hot"
    FreqInlineSize freq_inline_size: u32 = 325; "The most bytecode that is inlined at a hot call"
    MaxInlineLevel max_inline_level: u32 = 14; "How deeply calls are inlined"
    DoEscapeAnalysis do_escape_analysis: bool = true; "Find the objects that stay within optimized code"
    EliminateAllocations eliminate_allocations: bool = true; "Do not allocate those objects"
    UseSuperWord use_super_word: bool = true; "Vectorize loops"
    UseCondCardMark use_cond_card_mark: bool = false; "Mark a card only if it is clean; the default with 8 or more processors"
    UseOnStackReplacement use_on_stack_replacement: bool = true; "Move a running loop to compiled code"
    CompileCommand compile_command: Lines = Lines::default(); "Exclude a method, or inline it or not, as in exclude,a.B::c"
    CompileCommandFile compile_command_file: String = String::new(); "A file with one such command on each line"
    CompileOnly compile_only: String = String::new(); "Compile only the methods that match"
    PrintCompilation print_compilation: bool = false; "Print a line for each compilation"

    PrintDeoptimizations print_deoptimizations: bool = false; "Print a line whenever optimized code is left"
    PrintInlining print_inlining: bool = false; "Print which calls are inlined, and why the others are not"
    PrintIR print_ir: bool = false; "Print the optimizer's intermediate representation"
    PrintCode print_code: bool = false; "Print the machine code of compiled methods"
    PerfMap perf_map: bool = false; "Write /tmp/perf-PID.map, so that perf can name compiled code"
    StressGC stress_gc: u32 = 0; "Collect at every Nth slow-path allocation; 0 is off"
    StressDiscard stress_discard: u32 = 0; "Discard all compiled code at every Nth opportunity; 0 is off"
    StressDeopt stress_deopt: u32 = 0; "Deoptimize at every Nth opportunity; 0 is off"
    StressCycles stress_cycles: bool = false; "Run the collector's cycles without a rest, and evacuate much"
    StressHighAddresses stress_high_addresses: bool = false; "Put the heap, of 4 GiB at most, where references end"
    VerifyHeap verify_heap: bool = false; "Check the heap at each collection"
    VerifyIR verify_ir: bool = false; "Check the intermediate representation after each pass"
}

pub(crate) struct Declaration {
    pub name: &'static str,
    pub description: &'static str,
    pub is_manageable: bool,
    pub get: fn(&Flags) -> Value<'_>,
    /// `None` if the text is malformed or out of range.
    pub set: fn(&mut Flags, &str) -> Option<()>,
    pub change: fn(&Flags, &str) -> Option<()>,
}

impl Default for Flags {
    fn default() -> Flags {
        Flags::of_release(crate::hotspot::NEWEST_RELEASE)
    }
}

/// What follows from the flags.
impl Flags {
    pub fn initial_heap(&self) -> Option<u64> {
        given(self.initial_heap_size)
    }

    pub fn max_heap(&self) -> Option<u64> {
        given(self.max_heap_size)
    }

    /// Why the heap's sizes do not go together, once its limit is settled.
    pub fn heap_contradiction(&self) -> Option<String> {
        let (least_free, most_free) = (self.min_heap_free_ratio.get().0, self.max_heap_free_ratio.get().0);
        if self.min_heap_size > self.max_heap_size {
            Some("Incompatible minimum and maximum heap sizes specified".into())
        } else if self.initial_heap().is_some_and(|initial| self.min_heap_size > initial) {
            Some("Incompatible minimum and initial heap sizes specified".into())
        } else if self.soft_max_heap_size.get() > self.max_heap_size {
            Some("SoftMaxHeapSize must be less than or equal to the maximum heap size".into())
        } else if least_free > most_free {
            Some(format!(
                "MinHeapFreeRatio ({least_free}) must be less than or equal to MaxHeapFreeRatio ({most_free})"
            ))
        } else {
            None
        }
    }

    /// In bytes.
    pub fn thread_stack(&self) -> u64 {
        given(u64::from(self.thread_stack_size) * KIB).unwrap_or(DEFAULT_THREAD_STACK)
    }

    /// Not with `-Xint` or `-XX:TieredStopAtLevel=0`.
    pub fn compiles(&self) -> bool {
        self.use_compiler && self.tiered_stop_at_level > 0
    }

    /// Whether the user has not said that agents may be loaded into the running VM.
    pub fn warns_of_late_agents(&self) -> bool {
        self.get("EnableDynamicAgentLoading").is_some_and(|flag| flag.origin == Origin::Default)
    }

    pub fn verifies(&self) -> bool {
        self.bytecode_verification_remote || self.bytecode_verification_local
    }
}

fn given(size: u64) -> Option<u64> {
    (size != 0).then_some(size)
}
