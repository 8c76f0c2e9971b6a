//! The library classes and fields that the VM itself uses, and the fields that it adds to some of them.

use super::FieldOffset;
use crate::{Class, Thread, loading};
use rjava_classfile::Kind;
use std::sync::OnceLock;

const OBJECT: &str = "Ljava/lang/Object;";

/// Names and descriptors of the fields that the VM adds to a boot class that does not declare them: its own, and those
/// that older libraries lack. They are laid out first, in this order.
pub fn injected_fields(class: &[u8]) -> &'static [(&'static str, &'static str)] {
    match class {
        b"java/lang/Class" => &[
            ("vm_size", "I"),
            ("vm_static_references", "I"),
            ("vm_class", "I"),
            ("vm_protection_domain", OBJECT),
            ("vm_signers", OBJECT),
            ("vm_initialization_error", OBJECT),
            ("module", OBJECT),
            ("classData", OBJECT),
            ("componentType", OBJECT),
        ],
        b"java/lang/ClassLoader" => {
            &[("vm_loader", "J"), ("name", OBJECT), ("nameAndId", OBJECT), ("unnamedModule", OBJECT)]
        }
        b"java/lang/Thread" => &[("interrupted", "Z")],
        b"java/lang/Throwable" => &[("depth", "I")],
        b"java/lang/StackTraceElement" => &[
            ("declaringClassObject", OBJECT),
            ("classLoaderName", OBJECT),
            ("moduleName", OBJECT),
            ("moduleVersion", OBJECT),
        ],
        b"java/lang/reflect/Field" => &[("trustedFinal", "Z")],
        b"java/lang/Module" => &[("vm_module", "J")],
        // The address of the `Method` or `Field`, and for a stack frame's method what keeps its version.
        b"java/lang/invoke/MemberName" => &[("vm_target", "I"), ("vm_version", OBJECT)],
        b"java/lang/invoke/ResolvedMethodName" => &[("vm_target", "I"), ("vm_version", OBJECT)],
        b"jdk/internal/vm/StackChunk" => &[
            ("vm_frames", OBJECT),
            ("vm_monitor", OBJECT),
            ("vm_thread", OBJECT),
            ("vm_ticket", "J"),
            ("vm_pause", "I"),
            ("vm_queue_state", "B"),
        ],
        _ => &[],
    }
}

/// A field without a type is a reference. Those after a semicolon exist only in some releases.
macro_rules! known {
    ($($entry:ident: $fields:ident = $class:tt { $($field:ident $name:literal $(as $kind:ty)?),* $(,)? $(; $($optional:ident $optional_name:literal $(as $optional_kind:ty)?),* $(,)?)? })*) => {
        pub struct Known {
            $(pub $entry: $fields,)*
            module: Option<ModuleFields>,
            primitives: Vec<&'static Class>,
            primitive_arrays: Vec<&'static Class>,
            pub object_array: &'static Class,
        }

        $(pub struct $fields {
            pub class: &'static Class,
            $(pub $field: FieldOffset$(<$kind>)?,)*
            $($(pub $optional: Option<FieldOffset$(<$optional_kind>)?>,)*)?
        })*

        #[allow(unused_parens)]
        fn load(t: &mut Thread) -> Result<Known, String> {
            $(
                let class = loading::load_core_class(t, $class)?;
                let $entry = $fields { class, $($field: class.library_field($name)?,)* $($($optional: class.field_offset($optional_name),)*)? };
            )*
            Ok(Known { module: ModuleFields::load(t)?, primitives: Vec::new(), primitive_arrays: Vec::new(), object_array: loading::load_core_class(t, "java/lang/Object")?, $($entry,)* })
        }
    };
}

known! {
    object: ObjectFields = "java/lang/Object" {}
    cloneable: CloneableFields = "java/lang/Cloneable" {}
    serializable: SerializableFields = "java/io/Serializable" {}
    class: ClassFields = "java/lang/Class" {
        name "name", module "module", class_loader "classLoader", class_data "classData",
        component_type "componentType", protection_domain "vm_protection_domain", signers "vm_signers",
        initialization_error "vm_initialization_error";
        own_protection_domain "protectionDomain", modifiers "modifiers" as u16, is_primitive "primitive" as bool,
    }
    string: StringFields = "java/lang/String" { value "value"; coder "coder" as u8 }
    class_loader: ClassLoaderFields = "java/lang/ClassLoader" {
        parent "parent", name "name", name_and_id "nameAndId", unnamed_module "unnamedModule",
        parallel_lock_map "parallelLockMap", vm_loader "vm_loader" as usize,
    }
    system: SystemFields = "java/lang/System" { ; security "security" }
    throwable: ThrowableFields = "java/lang/Throwable" {
        backtrace "backtrace", message "detailMessage", cause "cause", stack_trace "stackTrace", depth "depth" as i32,
    }
    stack_trace_element: StackTraceElementFields = "java/lang/StackTraceElement" {
        class_object "declaringClassObject", loader_name "classLoaderName", module_name "moduleName",
        module_version "moduleVersion", class_name "declaringClass", method_name "methodName",
        file_name "fileName", line "lineNumber" as i32,
    }
    thread: ThreadFields = "java/lang/Thread" {
        name "name", interrupted "interrupted" as bool, record "eetop" as usize, id "tid" as i64, park_blocker "parkBlocker";
        holder "holder", continuation "cont", stillborn "stillborn" as bool, inherited_context "inheritedAccessControlContext",
        scoped_value_bindings "scopedValueBindings",
    }
    thread_attributes: ThreadAttributeFields = (crate::vm().contract().thread_attributes) {
        priority "priority" as i32, daemon "daemon" as bool, group "group", stack_size "stackSize" as i64, status "threadStatus" as i32,
    }
    thread_group: ThreadGroupFields = "java/lang/ThreadGroup" { parent "parent" }
    reference: ReferenceFields = "java/lang/ref/Reference" { referent "referent", next "next", discovered "discovered" }
    soft_reference: SoftReferenceFields = "java/lang/ref/SoftReference" { timestamp "timestamp" as i64, clock "clock" as i64 }
    method_handle: MethodHandleFields = "java/lang/invoke/MethodHandle" { form "form", method_type "type" }
    lambda_form: LambdaFormFields = "java/lang/invoke/LambdaForm" { entry "vmentry" }
    member_name: MemberNameFields = "java/lang/invoke/MemberName" {
        holder "clazz", name "name", member_type "type", flags "flags" as i32, vm_target "vm_target" as u32,
    }
    method_type: MethodTypeFields = "java/lang/invoke/MethodType" { result "rtype", parameters "ptypes" }
    call_site: CallSiteFields = "java/lang/invoke/CallSite" { target "target" }
}

pub struct ModuleFields {
    pub class: &'static Class,
    pub name: FieldOffset,
    pub loader: FieldOffset,
    pub vm_module: FieldOffset<usize>,
}

impl ModuleFields {
    fn load(t: &mut Thread) -> Result<Option<ModuleFields>, String> {
        if !crate::vm().contract().has_modules {
            return Ok(None);
        }
        let class = loading::load_core_class(t, "java/lang/Module")?;
        let (name, loader) = (class.library_field("name")?, class.library_field("loader")?);
        Ok(Some(ModuleFields { class, name, loader, vm_module: class.library_field("vm_module")? }))
    }
}

static KNOWN: OnceLock<Known> = OnceLock::new();

#[inline]
pub fn known() -> &'static Known {
    KNOWN.get().expect("loaded core classes")
}

/// False while the core classes load, when no object can be made yet.
pub(crate) fn is_known() -> bool {
    KNOWN.get().is_some()
}

pub(crate) fn load_known(t: &mut Thread) -> Result<(), String> {
    let mut known = load(t)?;
    known.primitives = Kind::PRIMITIVES.into_iter().chain([Kind::Void]).map(loading::create_primitive).collect();
    let array_of = |component| loading::create_array(&known, component);
    let primitive_arrays = known.primitives[..Kind::PRIMITIVES.len()].iter().copied().map(array_of).collect();
    let object_array = array_of(known.object.class);
    KNOWN.get_or_init(|| Known { primitive_arrays, object_array, ..known });
    Ok(())
}

impl Known {
    /// For whoever holds a `java.lang.Module`.
    pub fn module(&self) -> &ModuleFields {
        self.module.as_ref().expect("a release with modules")
    }

    /// The class of a primitive type or `void`.
    pub fn primitive(&self, kind: Kind) -> &'static Class {
        self.primitives.iter().find(|class| class.kind == kind).expect("a primitive kind")
    }

    #[inline]
    pub fn primitive_array(&self, element: Kind) -> &'static Class {
        self.primitive_arrays[element as usize - Kind::Boolean as usize]
    }
}
