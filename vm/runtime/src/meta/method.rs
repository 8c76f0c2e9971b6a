//! The record of a method, and what is made for it only once it runs.

use super::{Class, FarLink, Link};
use crate::execution::debugging;
use crate::vm;
use rjava_arch::convention::{self, METHOD_ENTRY_OFFSET, METHOD_FRAME_BYTES_OFFSET};
use rjava_classfile::flow::{self, DeadLocals, FlowView};
use rjava_classfile::{Access, Attributes, AttributesAt, Code, Kind, Member, Pool, Utf8, descriptor};
use rjava_heap::Slot;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicUsize, Ordering::*};

#[repr(C)]
pub struct Method {
    /// Where calls go, whatever the tier.
    pub entry: AtomicUsize,
    /// The size of its interpreter and baseline frames.
    pub frame_bytes: u32,
    /// Entries and loop iterations in the interpreter.
    pub counter: AtomicU32,
    pub(super) data: FarLink<MethodData>,
    /// The body of its Code attribute, which linking replaces if it has subroutines.
    code: AtomicPtr<u8>,
    code_length: AtomicU32,
    /// The record that holds its constants.
    pub version: Link<Class>,
    pub(crate) key: u32,
    attributes_at: AttributesAt,
    pub access: Access,
    name_index: u16,
    descriptor_index: u16,
    /// Its place in the vtable or, for an interface's method, in the itable.
    pub table_index: u16,
    /// The receiver included.
    pub argument_slots: u16,
    pub result: Kind,
    pub linker: Option<Linker>,
    is_constructor: bool,
    /// See [`super::versions`].
    pub(super) standing: AtomicU8,
    annotations: AtomicU16,
}

const _: () = assert!(std::mem::offset_of!(Method, entry) == METHOD_ENTRY_OFFSET as usize);
const _: () = assert!(std::mem::offset_of!(Method, frame_bytes) == METHOD_FRAME_BYTES_OFFSET as usize);

/// A collection may have to make it, so it lies where space does not run out.
#[derive(Default)]
pub struct MethodData {
    flow: FarLink<&'static [u32]>,
    dynamic_sites: Link<DynamicSite>,
    /// Of an identity, its record in the current version. Of any other body, its identity.
    pub(super) counterpart: Link<Method>,
    /// The natives' word: what the method is bound to. One that has bytecode may have been native, or may become so.
    pub native: AtomicUsize,
    /// The compilers' word.
    pub compiled: AtomicU32,
    /// The first byte of its marks, once it has had a breakpoint.
    pub(crate) breakpoints: Link<AtomicU8>,
}

/// One `invokedynamic` instruction.
#[repr(C)]
pub struct DynamicSite {
    pub linkage: Link<Linkage>,
    bci: u32,
    next: Link<DynamicSite>,
}

/// A linked `invokedynamic` or signature-polymorphic call: a static call of `adapter`, with the appendix, if there is
/// one, as an added last argument.
#[repr(C)]
pub struct Linkage {
    pub adapter: &'static Method,
    pub appendix: Option<&'static Slot>,
}

impl Linkage {
    /// The slots that the instruction itself passes.
    #[inline]
    pub fn argument_slots(&self) -> usize {
        usize::from(self.adapter.argument_slots) - usize::from(self.appendix.is_some())
    }
}

/// The methods of `MethodHandle` that jump to another method: to the receiver's lambda form, or to the one named by a
/// trailing `MemberName`. Each has one record per argument count and result kind, all with the declared descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Linker {
    InvokeBasic,
    ToStatic,
    ToSpecial,
    ToVirtual,
    ToInterface,
}

/// How `invokevirtual` and `invokeinterface` get from a resolved method to the selected one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dispatch {
    Direct,
    Vtable(u16),
    Itable(u16),
}

/// The library's annotations that the VM obeys.
#[derive(Clone, Copy)]
pub enum Annotation {
    CallerSensitive,
    Hidden,
    CompiledLambdaForm,
    ForceInline,
    DontInline,
    IntrinsicCandidate,
    Scoped,
    ReservedStackAccess,
    JvmtiMountTransition,
    JvmtiHideEvents,
}

const ANNOTATION_TYPES: [&str; 10] = [
    "jdk/internal/reflect/CallerSensitive",
    "jdk/internal/vm/annotation/Hidden",
    "java/lang/invoke/LambdaForm$Compiled",
    "jdk/internal/vm/annotation/ForceInline",
    "jdk/internal/vm/annotation/DontInline",
    "jdk/internal/vm/annotation/IntrinsicCandidate",
    "jdk/internal/misc/ScopedMemoryAccess$Scoped",
    "jdk/internal/vm/annotation/ReservedStackAccess",
    "jdk/internal/vm/annotation/JvmtiMountTransition",
    "jdk/internal/vm/annotation/JvmtiHideEvents",
];
const ANNOTATIONS_READ: u16 = 1 << 15;
/// Shares the annotations' word.
const INTERPRETED: u16 = 1 << 14;

/// A cheap digest that tells most members apart without looking at their names.
#[inline]
pub fn member_key(name: &[u8], descriptor: &[u8]) -> u32 {
    let sample = |text: &[u8], at: usize| u32::from(text.get(at).copied().unwrap_or(0));
    let letters = sample(name, name.len() / 2) << 8 | sample(name, name.len().wrapping_sub(1));
    letters << 16 ^ (name.len() as u32) << 10 ^ descriptor.len() as u32
}

impl Method {
    /// The `table_index` of a method that no table holds.
    pub const UNLISTED: u16 = u16::MAX;

    pub(crate) fn new(pool: Pool<'static>, member: &Member) -> Method {
        Method { entry: vm().stubs.interpreter_entry.into(), ..Method::without_entry(pool, member) }
    }

    pub(crate) fn without_entry(pool: Pool<'static>, member: &Member) -> Method {
        let descriptor = pool.utf8(member.descriptor);
        let argument_slots = descriptor::argument_slots(&descriptor) as u16 + u16::from(!member.access.is_static());
        let code = pool.attributes(member.attributes).code();
        let slots = code.map_or(argument_slots.into(), |code| u32::from(code.max_locals) + u32::from(code.max_stack));
        let body = code.map_or(&[][..], Code::body);
        Method {
            entry: 0.into(),
            frame_bytes: convention::frame_bytes(slots),
            counter: 0.into(),
            version: Link::default(),
            data: FarLink::default(),
            code: body.as_ptr().cast_mut().into(),
            code_length: (body.len() as u32).into(),
            key: member_key(&pool.utf8(member.name), &descriptor),
            attributes_at: member.attributes,
            access: member.access,
            name_index: member.name,
            descriptor_index: member.descriptor,
            table_index: Method::UNLISTED,
            argument_slots,
            result: descriptor::return_kind(&descriptor),
            linker: None,
            is_constructor: pool.utf8(member.name) == "<init>",
            standing: 0.into(),
            annotations: 0.into(),
        }
    }

    /// The variant of a signature-polymorphic method for one shape of call.
    pub(crate) fn as_linker(&self, linker: Linker, argument_slots: u16, result: Kind) -> Method {
        let access = Access(self.access.0 & !Access::VARARGS | Access::SYNTHETIC);
        let member = Member { access, ..self.member() };
        let version = Link::new(Some(self.version()));
        let frame_bytes = convention::frame_bytes(0);
        Method {
            version,
            frame_bytes,
            argument_slots,
            result,
            linker: Some(linker),
            ..Method::new(self.version().pool, &member)
        }
    }

    /// A body without code, which the interpreter refuses to run.
    pub(crate) fn as_tombstone(&self) -> Method {
        let access = Access(self.access.0 & !(Access::NATIVE | Access::SYNCHRONIZED) | Access::ABSTRACT);
        let member = Member { access, ..self.member() };
        Method {
            version: Link::new(Some(self.version())),
            code_length: 0.into(),
            ..Method::new(self.version().pool, &member)
        }
    }

    /// As in its class file.
    pub(crate) fn member(&self) -> Member {
        Member {
            access: self.access,
            name: self.name_index,
            descriptor: self.descriptor_index,
            attributes: self.attributes_at,
        }
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        self.version().real()
    }

    /// The definition of its class that this body is part of: what has its constants and owns its memory.
    #[inline]
    pub fn version(&self) -> &'static Class {
        self.version.get().expect("a method of a defined class")
    }

    #[inline]
    pub fn name(&self) -> Utf8<'static> {
        self.version().pool.utf8(self.name_index)
    }

    /// Its name in today's library.
    pub fn library_name(&self) -> Utf8<'static> {
        let renames = vm().contract().renamed_unsafe_methods;
        let is_renamed =
            !renames.is_empty() && self.access.is_native() && self.class().library_name() == "jdk/internal/misc/Unsafe";
        if is_renamed { Utf8(rjava_jdk::renames::todays_name(renames, self.name().0)) } else { self.name() }
    }

    #[inline]
    pub fn descriptor(&self) -> Utf8<'static> {
        self.version().pool.utf8(self.descriptor_index)
    }

    pub fn attributes(&self) -> Attributes<'static> {
        self.version().pool.attributes(self.attributes_at)
    }

    /// Its position in its version's `methods`.
    pub fn index(&self) -> usize {
        (super::address_of(self) as usize - self.version().methods.as_ptr().addr()) / size_of::<Method>()
    }

    #[inline]
    pub fn is_constructor(&self) -> bool {
        self.is_constructor
    }

    /// `Object`'s, which is where an object becomes finalizable (JLS 12.6.1). No tier takes its empty body at its word.
    #[inline]
    pub fn is_root_constructor(&self) -> bool {
        self.is_constructor && self.version().super_class.get().is_none()
    }

    #[inline]
    fn code_body(&self) -> &'static [u8] {
        // SAFETY: pointer and length describe one slice. They change together, before the method can first run.
        unsafe { std::slice::from_raw_parts(self.code.load(Relaxed), self.code_length.load(Relaxed) as usize) }
    }

    /// `None` if it is native or abstract.
    #[inline]
    pub fn code(&self) -> Option<Code<'static>> {
        let body = self.code_body();
        (!body.is_empty()).then(|| Code::new(self.version().pool, body))
    }

    /// `max_locals`, and the bytecode with the tables that follow it, undecoded.
    #[inline]
    pub fn locals_and_bytecode(&self) -> Option<(u32, &'static [u8])> {
        let (head, rest) = self.code_body().split_first_chunk::<8>()?;
        Some((u16::from_be_bytes([head[2], head[3]]).into(), rest))
    }

    pub(crate) fn replace_code(&self, body: &'static [u8]) {
        self.code.store(body.as_ptr().cast_mut(), Relaxed);
        self.code_length.store(body.len() as u32, Relaxed);
    }

    /// As `StackTraceElement` counts: -2 in a native method, -1 if unknown.
    pub fn line_of(&self, bci: u32) -> i32 {
        self.code().map_or(-2, |code| code.line_of(bci).map_or(-1, i32::from))
    }

    pub fn data_if_made(&self) -> Option<&'static MethodData> {
        self.data.get()
    }

    #[inline]
    pub fn data(&self) -> &'static MethodData {
        self.data.get().unwrap_or_else(|| self.data.publish(self.version().domain.store_far(MethodData::default())))
    }

    /// Stack depths, references and liveness before each instruction. The method must have code.
    pub fn flow(&self) -> FlowView<'static> {
        self.flow_from(|| self.analyse())
    }

    /// The same for a method that may be long, which the caller keeps loaded.
    pub fn flow_aside(&self, t: &mut crate::Thread) -> FlowView<'static> {
        self.flow_from(|| t.blocking(|| self.analyse()))
    }

    #[inline]
    fn flow_from(&self, analyse: impl FnOnce() -> flow::Flow) -> FlowView<'static> {
        let cached = &self.data().flow;
        let words = cached.get().unwrap_or_else(|| {
            let domain = self.version().domain;
            cached.publish(domain.store_far(domain.copy(analyse().words())))
        });
        FlowView::new(words)
    }

    /// The same as `flow`, without keeping the result.
    pub fn analyse(&self) -> flow::Flow {
        let code = self.code().expect("a method with code");
        // Programs come to rely on HotSpot's interpreter keeping whatever a variable holds. Our last tier lets go.
        let ends_in_baseline = vm().options.flags.compiles() && vm().options.flags.tiered_stop_at_level < 4;
        let retains = self.class().origin == super::Origin::Application && !ends_in_baseline;
        let dead = match (debugging::keeps_locals(), retains) {
            (true, _) => DeadLocals::Live,
            (false, true) => DeadLocals::ReferencesRetained,
            (false, false) => DeadLocals::Dropped,
        };
        flow::analyse(self.version().pool, code, &self.descriptor(), self.access.is_static(), dead)
    }

    pub fn dynamic_site(&self, bci: u32) -> &'static DynamicSite {
        let mut link = &self.data().dynamic_sites;
        loop {
            let fresh = || DynamicSite { linkage: Link::default(), bci, next: Link::default() };
            let site = link.get().unwrap_or_else(|| link.publish(self.version().domain.store(fresh())));
            if site.bci == bci {
                return site;
            }
            link = &site.next;
        }
    }

    #[inline]
    pub fn dispatch(&self) -> Dispatch {
        if self.table_index == Method::UNLISTED || self.access.is_final() || self.version().access.is_final() {
            Dispatch::Direct
        } else if self.class().is_interface() {
            Dispatch::Itable(self.table_index)
        } else {
            Dispatch::Vtable(self.table_index)
        }
    }

    #[inline]
    pub fn is_annotated(&self, annotation: Annotation) -> bool {
        let mut bits = self.annotations.load(Relaxed);
        if bits & ANNOTATIONS_READ == 0 {
            bits = self.read_annotations() | ANNOTATIONS_READ;
            self.annotations.fetch_or(bits, Relaxed);
        }
        bits & 1 << annotation as u8 != 0
    }

    /// Such a body is not compiled, inlined or replaced by an intrinsic. That goes for all that have been replaced.
    #[inline]
    pub fn must_be_interpreted(&self) -> bool {
        self.is_kept_for_debugger() || self.is_replaced()
    }

    #[inline(always)]
    pub(crate) fn is_kept_for_debugger(&self) -> bool {
        self.annotations.load(Relaxed) & INTERPRETED != 0
    }

    /// Set it in the change of a [`discard`](crate::execution::code::discard) that affects the body. Once it is
    /// cleared, the method is compiled again when it is warm.
    pub fn set_must_be_interpreted(&self, must: bool) {
        if must {
            self.annotations.fetch_or(INTERPRETED, Relaxed);
        } else {
            self.annotations.fetch_and(!INTERPRETED, Relaxed);
        }
    }

    /// A bit for each that it has and that its class may use.
    fn read_annotations(&self) -> u16 {
        use Annotation::*;
        let bits_of = |all: &[Annotation]| all.iter().fold(0, |bits, &it| bits | 1 << it as u8);
        let mut allowed = if self.class().loader.privileged { u16::MAX } else { 0 };
        if self.class().is_hidden {
            allowed |= bits_of(&[Hidden, CompiledLambdaForm, ForceInline, DontInline, Scoped]);
        }
        if !vm().options.flags.restrict_reserved_stack {
            allowed |= bits_of(&[ReservedStackAccess]);
        }
        if allowed == 0 {
            return 0;
        }
        let position = |name: Utf8<'_>| ANNOTATION_TYPES.iter().position(|known| name == *known);
        super::annotation_names(self.attributes()).filter_map(position).fold(0, |all, bit| all | 1 << bit) & allowed
    }

    /// Left out of exceptions' stack traces.
    pub fn is_hidden(&self) -> bool {
        let is_in_hidden_class = self.class().is_hidden && self.class().origin != super::Origin::Reflection;
        let is_plumbing = is_in_hidden_class || self.is_annotated(Annotation::Hidden);
        self.linker.is_some() || is_plumbing && !vm().options.flags.show_hidden_frames
    }

    /// The VM reads its arguments from its frame, which must therefore have the shared layout: it is never optimized.
    pub fn exposes_arguments(&self) -> bool {
        self.class().name == "java/security/AccessController" && self.name() == "executePrivileged"
    }

    /// JVMS 2.9.3.
    pub fn is_signature_polymorphic(&self) -> bool {
        self.access.is_native()
            && self.access.is_varargs()
            && matches!(self.class().name.0, b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
    }

    /// As in error messages: `void java.lang.Thread.sleep(long)`.
    pub fn describe(&self) -> String {
        crate::linking::describe_method(Some(self.class()), self.name(), &self.descriptor())
    }
}

impl std::fmt::Debug for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}{}", self.class(), self.name(), self.descriptor())
    }
}
