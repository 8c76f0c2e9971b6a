//! What differs between JDK releases, as data. Nothing else in the VM asks for a version.

use crate::archives::{self, Archives};
use crate::renames::{self, Renames};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// 17 for "17.0.15".
    pub feature: u32,
    pub newest_class_major: u16,
    /// `JAVA_VERSION` of the `release` file, such as "17.0.15". Without that file, only its start.
    pub java_version: String,
    pub contract: Contract,
}

/// What a release's library and its VM expect of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contract {
    pub newest_jni_version: i32,
    /// How many of JVMTI's capabilities it defines.
    pub agent_capabilities: u32,
    pub agents: AgentHabits,
    pub logs: LogHabits,
    /// Of the `JVM_*` functions, in the releases that count it.
    pub interface_version: i32,
    /// The library has the switch behind `--illegal-access`.
    pub may_relax_encapsulation: bool,
    /// Without them, classes lie in jars, the library starts in one phase, and there is an extension loader.
    pub has_modules: bool,
    pub renamed_classes: Renames,
    pub renamed_unsafe_methods: Renames,
    /// The VM hands due references over in `Reference.pending`, instead of being asked for them.
    pub pushes_pending_references: bool,
    /// The VM, not the library, sets a thread's interrupt status.
    pub vm_marks_interrupts: bool,
    /// `JVM_LoadLibrary` is told whether a failure is to throw.
    pub library_loads_may_be_quiet: bool,
    /// The VM's exceptions explain themselves: an array's length, the loaders in a failed cast.
    pub explains_exceptions: bool,
    /// Agents expect to hear of dead tagged objects before the collection has finished.
    pub frees_tags_in_pause: bool,
    /// `jstat` has columns for a third collector.
    pub counts_concurrent_collections: bool,
    /// The class that holds a platform thread's priority, group and status.
    pub thread_attributes: &'static str,
    /// A thread that the VM makes must be added to its group.
    pub groups_list_threads: bool,
    /// The id that the library gives to the first thread after the main one.
    pub first_thread_id: u64,
    /// `linkCallSite` and `linkDynamicConstant` take the constant's index.
    pub bootstrap_takes_index: bool,
    /// `ClassLoader.findNative` also takes the method's class and name.
    pub find_native_takes_method: bool,
    /// `StackWalker` passes a buffer's size and gets a count, instead of passing a count and getting an index.
    pub stack_walk_counts_frames: bool,
    /// A virtual thread can leave its carrier while it holds, wants or waits on a monitor.
    pub monitors_unmount: bool,
    /// A `NoSuchFieldError` names the class and the type.
    pub describes_missing_fields: bool,
    /// `Thread.getStackTrace` shows the frames that exceptions leave out.
    pub thread_traces_show_hidden: bool,
    /// A NameAndType that no Methodref uses may pair `<init>` or `<clinit>` with any method descriptor.
    pub allows_any_initializer_type: bool,
    /// Not even in an old class file may a class's name end in a slash.
    pub refuses_trailing_slash: bool,
    /// The verifier looks at the class that `invokespecial` names to see whether it is an interface.
    pub inspects_special_targets: bool,
    /// Without any flag, an agent may add and delete private methods that are static or final.
    pub redefinition_adds_methods: bool,
    /// The name of a lambda's class ends in a serial number.
    pub numbers_lambdas: bool,
    /// `StringConcatHelper` keeps a length and a coder in one `long`.
    pub packs_concat_lengths: bool,
    /// Where `Method.invoke` goes through method handles, the class of accessors that call the VM instead.
    pub native_method_accessor: Option<&'static str>,
    pub archives: Option<&'static Archives>,
    pub main_protocol: MainProtocol,
    /// The module and class that run a source file.
    pub source_launcher: Option<&'static str>,
}

/// What agents, and the tools that load them, expect of a release's VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentHabits {
    /// What follows "agent library failed" when `Agent_OnLoad` does.
    pub failed_step: &'static str,
    /// What stands before the result of `Agent_OnAttach` in the reply to a tool.
    pub result_label: &'static str,
    /// A library that cannot be loaded is told of in the text of a reply, whose status is 0.
    pub replies_succeed: bool,
    /// There is a warning when an agent is loaded into a running VM.
    pub warns_of_late_loads: bool,
    /// What stands before the suffix in the signature of a hidden or anonymous class.
    pub hidden_name_mark: u8,
    /// Once a transformer has changed a class, retransformations start from the same file even after a redefinition.
    pub keeps_first_base: bool,
    /// A thread in `Object.wait` counts among those that want the monitor.
    pub waiting_is_contending: bool,
    /// Asking twice for the end of one frame is an error.
    pub refuses_second_frame_pop: bool,
    /// Another thread's locals can be used only while it is suspended.
    pub locals_need_suspension: bool,
}

/// What readers of logs expect of a release's VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogHabits {
    /// It has `-Xlog`, and the older flags stand for that.
    pub is_unified: bool,
    /// A pause is one line, not four.
    pub sums_up_pauses: bool,
    /// A collection's lines have eden and the survivor space, and the capacities before it.
    pub shows_each_space: bool,
    /// The heap at the end is under `gc+heap+exit`, not `gc+exit`.
    pub exit_is_under_heap: bool,
}

/// How `LauncherHelper` tells what kind of `main` it has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MainProtocol {
    AlwaysStatic,
    /// The bits of the field `mainType`.
    TypeBits,
    /// The fields `isStaticMain` and `noArgMain`.
    Flags,
}

const JDK_8: Contract = Contract {
    newest_jni_version: 0x0001_0008,
    agent_capabilities: 41,
    counts_concurrent_collections: false,
    agents: AgentHabits { result_label: "", ..JDK_11.agents },
    logs: LogHabits { is_unified: false, ..JDK_11.logs },
    interface_version: 4,
    has_modules: false,
    renamed_classes: renames::CLASSES_OF_8,
    pushes_pending_references: true,
    library_loads_may_be_quiet: false,
    explains_exceptions: false,
    bootstrap_takes_index: false,
    source_launcher: None,
    ..JDK_11
};

const JDK_11: Contract = Contract {
    renamed_classes: renames::CLASSES_OF_11,
    renamed_unsafe_methods: renames::UNSAFE_METHODS,
    vm_marks_interrupts: true,
    redefinition_adds_methods: true,
    frees_tags_in_pause: true,
    packs_concat_lengths: false,
    archives: None,
    may_relax_encapsulation: true,
    logs: LogHabits { sums_up_pauses: false, shows_each_space: false, ..JDK_17.logs },
    agents: AgentHabits { hidden_name_mark: b'/', ..JDK_17.agents },
    ..JDK_17
};

const JDK_17: Contract = Contract {
    newest_jni_version: 0x000a_0000,
    agent_capabilities: 44,
    agents: AgentHabits {
        failed_step: "to init",
        result_label: "return code: ",
        replies_succeed: false,
        warns_of_late_loads: false,
        hidden_name_mark: b'.',
        keeps_first_base: true,
        waiting_is_contending: true,
        refuses_second_frame_pop: false,
        locals_need_suspension: false,
    },
    logs: LogHabits { is_unified: true, sums_up_pauses: true, shows_each_space: true, exit_is_under_heap: true },
    interface_version: 6,
    may_relax_encapsulation: false,
    has_modules: true,
    renamed_classes: &[],
    renamed_unsafe_methods: &[],
    pushes_pending_references: false,
    vm_marks_interrupts: false,
    frees_tags_in_pause: false,
    counts_concurrent_collections: true,
    library_loads_may_be_quiet: true,
    explains_exceptions: true,
    thread_attributes: "java/lang/Thread",
    groups_list_threads: true,
    first_thread_id: 2,
    bootstrap_takes_index: true,
    find_native_takes_method: false,
    stack_walk_counts_frames: false,
    monitors_unmount: false,
    describes_missing_fields: false,
    thread_traces_show_hidden: true,
    allows_any_initializer_type: false,
    refuses_trailing_slash: false,
    inspects_special_targets: false,
    redefinition_adds_methods: false,
    numbers_lambdas: true,
    packs_concat_lengths: true,
    native_method_accessor: None,
    archives: Some(&archives::SINCE_17),
    main_protocol: MainProtocol::AlwaysStatic,
    source_launcher: Some("jdk.compiler/com.sun.tools.javac.launcher.Main"),
};

const JDK_21: Contract = Contract {
    newest_jni_version: 0x0015_0000,
    agent_capabilities: 45,
    agents: AgentHabits {
        failed_step: "Agent_OnLoad",
        replies_succeed: true,
        warns_of_late_loads: true,
        keeps_first_base: false,
        locals_need_suspension: true,
        ..JDK_17.agents
    },
    thread_attributes: "java/lang/Thread$FieldHolder",
    groups_list_threads: false,
    bootstrap_takes_index: false,
    describes_missing_fields: true,
    thread_traces_show_hidden: false,
    allows_any_initializer_type: true,
    refuses_trailing_slash: true,
    numbers_lambdas: false,
    native_method_accessor: Some("jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor"),
    main_protocol: MainProtocol::TypeBits,
    ..JDK_17
};

const JDK_25: Contract = Contract {
    agents: AgentHabits { waiting_is_contending: false, refuses_second_frame_pop: true, ..JDK_21.agents },
    logs: LogHabits { exit_is_under_heap: false, ..JDK_21.logs },
    newest_jni_version: 0x0018_0000,
    first_thread_id: 4,
    find_native_takes_method: true,
    stack_walk_counts_frames: true,
    monitors_unmount: true,
    inspects_special_targets: true,
    main_protocol: MainProtocol::Flags,
    source_launcher: Some("jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"),
    ..JDK_21
};

/// The feature releases that rjava runs on.
pub(crate) const SUPPORTED: &[(u32, Contract)] = &[(8, JDK_8), (11, JDK_11), (17, JDK_17), (21, JDK_21), (25, JDK_25)];

impl Release {
    /// `None` if rjava does not run on that version's library.
    pub fn of(java_version: &str) -> Option<Release> {
        let digits = java_version.strip_prefix("1.").unwrap_or(java_version);
        let wanted: u32 = digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let &(feature, contract) = SUPPORTED.iter().find(|(feature, _)| *feature == wanted)?;
        Some(Release {
            feature,
            newest_class_major: feature as u16 + 44,
            java_version: java_version.to_owned(),
            contract,
        })
    }

    /// The value of `java.vm.specification.version`.
    pub fn specification(&self) -> String {
        version_of_feature(self.feature)
    }

    /// Major, minor and micro, as JVMTI packs them.
    pub fn newest_jvmti_version(&self) -> i32 {
        if self.feature <= 8 { 0x01_02_03 } else { (self.feature as i32) << 16 }
    }

    pub fn supports_jni(&self, version: i32) -> bool {
        const ALL: [i32; 11] = [
            0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 0x9_0000, 0xa_0000, 0x13_0000, 0x14_0000, 0x15_0000,
            0x18_0000,
        ];
        ALL.contains(&version) && version <= self.contract.newest_jni_version
    }
}

/// Picks the version out of the text of a JDK's `release` file.
pub(crate) fn java_version(release_file: &str) -> Option<&str> {
    release_file.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=")).map(|value| value.trim().trim_matches('"'))
}

pub(crate) fn version_of_feature(feature: u32) -> String {
    if feature <= 8 { format!("1.{feature}") } else { feature.to_string() }
}
