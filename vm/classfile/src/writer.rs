//! Writing the small classes that a VM makes for itself. It trusts them, so they have no stack maps.

use crate::bytecode::op;
use crate::pool::tag;
use crate::{Kind, descriptor};

/// The last version that every supported library accepts.
const MAJOR: u16 = 52;

#[derive(Default)]
pub struct ClassWriter {
    pool: Vec<u8>,
    /// Where each constant starts in `pool`.
    starts: Vec<usize>,
    fields: Table,
    methods: Table,
    is_too_large: bool,
}

#[derive(Default)]
struct Table {
    count: u16,
    bytes: Vec<u8>,
}

/// A field or method, as an instruction names it.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// Follows the depth of the stack and the use of locals as instructions are added.
pub struct CodeWriter<'w> {
    class: &'w mut ClassWriter,
    code: Vec<u8>,
    depth: usize,
    max_stack: usize,
    max_locals: usize,
}

impl ClassWriter {
    pub fn field(&mut self, access: u16, name: &[u8], descriptor: &[u8]) {
        let head = [access, self.text(name), self.text(descriptor), 0];
        self.fields.count += 1;
        put(&mut self.fields.bytes, &head);
    }

    /// The method returns what `body` leaves on the stack.
    pub fn method(&mut self, access: u16, name: &[u8], signature: &[u8], body: impl FnOnce(&mut CodeWriter<'_>)) {
        let max_locals = descriptor::argument_slots(signature) + usize::from(!crate::Access(access).is_static());
        let mut writer = CodeWriter { class: self, code: Vec::new(), depth: 0, max_stack: 0, max_locals };
        body(&mut writer);
        let CodeWriter { mut code, max_stack, max_locals, .. } = writer;
        code.push(op::IRETURN + variant(descriptor::return_kind(signature)));

        let head = [access, self.text(name), self.text(signature), 1, self.text(b"Code")];
        let lengths = [0, self.short(code.len() + 12), max_stack as u16, max_locals as u16, 0, code.len() as u16];
        let Table { count, bytes } = &mut self.methods;
        *count += 1;
        put(bytes, &head);
        put(bytes, &lengths);
        bytes.extend(code);
        put(bytes, &[0, 0]);
    }

    /// A subclass of `Object`. `None` if something has outgrown the format.
    pub fn finish(mut self, access: u16, name: &[u8], interfaces: &[&[u8]]) -> Option<Vec<u8>> {
        let mut head = vec![access, self.class(name), self.class(b"java/lang/Object"), self.short(interfaces.len())];
        head.extend(interfaces.iter().map(|interface| self.class(interface)));
        let mut file = Vec::with_capacity(self.pool.len() + self.methods.bytes.len() + 128);
        put(&mut file, &[0xcafe, 0xbabe, 0, MAJOR, self.short(self.starts.len() + 1)]);
        file.extend(&self.pool);
        put(&mut file, &head);
        for table in [&self.fields, &self.methods] {
            put(&mut file, &[table.count]);
            file.extend(&table.bytes);
        }
        put(&mut file, &[0]);
        (!self.is_too_large).then_some(file)
    }

    fn text(&mut self, text: &[u8]) -> u16 {
        let length = self.short(text.len());
        self.constant(tag::UTF8, &[length], text)
    }

    fn class(&mut self, name: &[u8]) -> u16 {
        let name = self.text(name);
        self.constant(tag::CLASS, &[name], &[])
    }

    fn member(&mut self, tag: u8, symbol: Symbol<'_>) -> u16 {
        let texts = [self.text(symbol.name), self.text(symbol.descriptor)];
        let parts = [self.class(symbol.class), self.constant(tag::NAME_AND_TYPE, &texts, &[])];
        self.constant(tag, &parts, &[])
    }

    fn constant(&mut self, tag: u8, shorts: &[u16], rest: &[u8]) -> u16 {
        let start = self.pool.len();
        self.pool.push(tag);
        put(&mut self.pool, shorts);
        self.pool.extend(rest);
        let new = &self.pool[start..];
        let same = self.starts.iter().position(|&at| self.pool[at] == tag && self.pool[at..].starts_with(new));
        match same {
            Some(_) => self.pool.truncate(start),
            None => self.starts.push(start),
        }
        self.short(same.map_or(self.starts.len(), |index| index + 1))
    }

    fn short(&mut self, value: usize) -> u16 {
        self.is_too_large |= value > usize::from(u16::MAX);
        value as u16
    }
}

impl CodeWriter<'_> {
    /// An instruction without operands. It changes the stack's depth by `growth` slots.
    pub fn simple(&mut self, opcode: u8, growth: isize) {
        self.code.push(opcode);
        self.depth = self.depth.saturating_add_signed(growth);
        self.max_stack = self.max_stack.max(self.depth);
    }

    pub fn load(&mut self, kind: Kind, local: usize) {
        self.local(op::ILOAD + variant(kind), local, kind.slots() as isize);
    }

    pub fn store_reference(&mut self, local: usize) {
        self.max_locals = self.max_locals.max(local + 1);
        self.local(op::ASTORE, local, -1);
    }

    pub fn int(&mut self, value: u8) {
        self.with_short(op::SIPUSH, value.into(), 1);
    }

    pub fn string(&mut self, text: &[u8]) {
        let text = self.class.text(text);
        let index = self.class.constant(tag::STRING, &[text], &[]);
        self.with_short(op::LDC_W, index, 1);
    }

    /// `new`, `anewarray`, `checkcast`, `instanceof` or `ldc_w`.
    pub fn with_class(&mut self, opcode: u8, name: &[u8]) {
        let index = self.class.class(name);
        self.with_short(opcode, index, matches!(opcode, op::NEW | op::LDC_W).into());
    }

    /// `getfield` or `putfield`.
    pub fn field(&mut self, opcode: u8, field: Symbol<'_>) {
        let (index, slots) = (self.class.member(tag::FIELD, field), Kind::of_descriptor(field.descriptor).slots());
        self.with_short(opcode, index, if opcode == op::GETFIELD { slots as isize } else { -(slots as isize) } - 1);
    }

    pub fn invoke(&mut self, opcode: u8, method: Symbol<'_>, in_interface: bool) {
        let index = self.class.member(if in_interface { tag::INTERFACE_METHOD } else { tag::METHOD }, method);
        let taken = descriptor::argument_slots(method.descriptor) + usize::from(opcode != op::INVOKESTATIC);
        self.with_short(opcode, index, descriptor::return_kind(method.descriptor).slots() as isize - taken as isize);
        if opcode == op::INVOKEINTERFACE {
            self.code.extend([taken as u8, 0]);
        }
    }

    /// Followed by the arguments and [`CodeWriter::construct`].
    pub fn begin_new(&mut self, class: &[u8]) {
        self.with_class(op::NEW, class);
        self.simple(op::DUP, 1);
    }

    pub fn construct(&mut self, class: &[u8], descriptor: &[u8]) {
        self.invoke(op::INVOKESPECIAL, Symbol { class, name: b"<init>", descriptor }, false);
    }

    /// Returns `result` unless the branch, which pops that many operands, is taken.
    pub fn return_unless(&mut self, branch: u8, operands: isize, result: bool) {
        self.with_short(branch, 5, -operands);
        self.simple(op::ICONST_0 + u8::from(result), 1);
        self.simple(op::IRETURN, -1);
    }

    fn local(&mut self, opcode: u8, local: usize, growth: isize) {
        self.class.is_too_large |= local > usize::from(u8::MAX);
        self.simple(opcode, growth);
        self.code.push(local as u8);
    }

    fn with_short(&mut self, opcode: u8, operand: u16, growth: isize) {
        self.simple(opcode, growth);
        put(&mut self.code, &[operand]);
    }
}

/// How far an instruction for this kind lies after the one for `int`.
fn variant(kind: Kind) -> u8 {
    match kind {
        Kind::Long => 1,
        Kind::Float => 2,
        Kind::Double => 3,
        Kind::Reference => 4,
        Kind::Void => 5,
        _ => 0,
    }
}

fn put(bytes: &mut Vec<u8>, shorts: &[u16]) {
    bytes.extend(shorts.iter().flat_map(|short| short.to_be_bytes()));
}
