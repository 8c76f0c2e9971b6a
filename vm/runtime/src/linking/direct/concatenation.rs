//! String concatenation: one static method that measures the pieces, allocates once and fills from the end, with the
//! helpers in `java.lang` that the library's own method handles call.

use super::Site;
use crate::loading::{Definition, Hidden, define};
use crate::meta::Linkage;
use crate::{Class, Result, Thread, known, loading, vm};
use rjava_classfile::bytecode::op;
use rjava_classfile::writer::{ClassWriter, CodeWriter, Symbol};
use rjava_classfile::{Access, Constant, Kind};

const HELPER: &[u8] = b"java/lang/StringConcatHelper";
const STRING: &str = "Ljava/lang/String;";
const OBJECT: &str = "Ljava/lang/Object;";
/// The library refuses more.
const MAX_SLOTS: usize = 200;
const TAKE_ARGUMENT: u8 = 1;
const TAKE_CONSTANT: u8 = 2;

/// An argument, and the constant text before it.
struct Piece {
    prefix: Vec<u8>,
    kind: Kind,
    local: usize,
}

pub(super) fn link(t: &mut Thread, site: &Site) -> Result<Option<Linkage>> {
    let signature = site.resolve(t, site.descriptor)?;
    let Some(helper) = loading::try_load(t, vm().boot_loader, HELPER)? else { return Ok(None) };
    let kinds = signature.parameters.iter().map(|class| class.kind);
    let bytes = read_recipe(site, kinds).and_then(|(pieces, suffix)| write_class(helper, &pieces, &suffix));
    let Some(bytes) = bytes.filter(|_| signature.result == known().string.class) else { return Ok(None) };
    // It joins the helper's nest, and lives as long as its user.
    let hidden = Hidden { nest_host: Some(helper), is_strong: site.version.domain.permanent, class_data: None };
    let class = define(t, vm().boot_loader, &bytes, Definition::generated(None, hidden))?;
    Ok(Some(Linkage { adapter: &class.methods[0], appendix: None }))
}

/// The pieces and the text after the last.
fn read_recipe(site: &Site, mut kinds: impl Iterator<Item = Kind>) -> Option<(Vec<Piece>, Vec<u8>)> {
    let pool = site.version.pool;
    let mut texts = site.arguments.clone().map(|index| match pool.get(index)? {
        Constant::String(text) => Some(pool.utf8(text).0),
        _ => None,
    });
    let (mut pieces, mut text, mut local) = (Vec::new(), Vec::new(), 0);
    for &byte in texts.next()?? {
        match byte {
            TAKE_ARGUMENT => {
                let kind = kinds.next()?;
                pieces.push(Piece { prefix: std::mem::take(&mut text), kind, local });
                local += kind.slots();
            }
            TAKE_CONSTANT => text.extend(texts.next()??),
            _ => text.push(byte),
        }
    }
    let is_exact = kinds.next().is_none() && texts.next().is_none();
    (is_exact && !pieces.is_empty() && local <= MAX_SLOTS).then_some((pieces, text))
}

/// `None` if this library has other helpers.
fn write_class(helper: &'static Class, pieces: &[Piece], suffix: &[u8]) -> Option<Vec<u8>> {
    let erased = |piece: &Piece| match piece.kind {
        Kind::Reference => OBJECT.into(),
        primitive => char::from(primitive.letter()).to_string(),
    };
    let descriptor = format!("({}){STRING}", pieces.iter().map(erased).collect::<String>());
    let (mut class, mut is_complete) = (ClassWriter::default(), true);
    class.method(Access::STATIC, b"concat", descriptor.as_bytes(), |code| {
        let mut body = Body { code, helper, is_complete: &mut is_complete };
        let texts = pieces.iter().map(|piece| &*piece.prefix).chain([suffix]).filter(|text| !text.is_empty());
        if pieces.len() + texts.count() == 2 && pieces.iter().all(|piece| piece.kind == Kind::Reference) {
            body.join_two(pieces, suffix);
        } else {
            body.join_many(pieces, suffix);
        }
    });
    let access = Access::FINAL | Access::SUPER | Access::SYNTHETIC;
    class.finish(access, b"java/lang/String$$StringConcat", &[]).filter(|_| is_complete)
}

struct Body<'a, 'w> {
    code: &'a mut CodeWriter<'w>,
    helper: &'static Class,
    is_complete: &'a mut bool,
}

impl Body<'_, '_> {
    fn join_two(&mut self, pieces: &[Piece], suffix: &[u8]) {
        for piece in pieces {
            if !piece.prefix.is_empty() {
                self.code.string(&piece.prefix);
            }
            self.code.load(Kind::Reference, piece.local);
        }
        if !suffix.is_empty() {
            self.code.string(suffix);
        }
        self.call("simpleConcat", &format!("({OBJECT}{OBJECT}){STRING}"));
    }

    /// A `long` with the length and the coder stays at the bottom of the stack throughout.
    fn join_many(&mut self, pieces: &[Piece], suffix: &[u8]) {
        pieces.iter().for_each(|piece| self.stringify(piece));
        self.call("initialCoder", "()J");
        let constants: Vec<u8> = pieces.iter().flat_map(|piece| &piece.prefix).chain(suffix).copied().collect();
        if !constants.is_empty() {
            self.code.string(&constants);
            self.call("mix", &format!("(J{STRING})J"));
        }
        for piece in pieces {
            let value = self.load(piece);
            self.call("mix", &format!("(J{value})J"));
        }

        let buffer = pieces.iter().map(|piece| piece.kind.slots()).sum();
        self.code.simple(op::DUP2, 2);
        self.call("newArray", "(J)[B");
        self.code.store_reference(buffer);
        if !suffix.is_empty() {
            self.code.load(Kind::Reference, buffer);
            self.code.string(suffix);
            self.prepend(STRING, &[]);
        }
        for piece in pieces.iter().rev() {
            self.code.load(Kind::Reference, buffer);
            let value = self.load(piece);
            self.prepend(value, &piece.prefix);
        }
        self.code.load(Kind::Reference, buffer);
        self.code.simple(op::DUP_X2, 1);
        self.code.simple(op::POP, -1);
        self.call("newString", &format!("([BJ){STRING}"));
    }

    /// Replaces an argument that the helpers cannot measure by its text.
    fn stringify(&mut self, piece: &Piece) {
        let descriptor: &[u8] = match piece.kind {
            Kind::Reference => &[],
            Kind::Float => b"(F)Ljava/lang/String;",
            Kind::Double => b"(D)Ljava/lang/String;",
            _ => return,
        };
        self.code.load(piece.kind, piece.local);
        if piece.kind == Kind::Reference {
            self.call("stringOf", &format!("({OBJECT}){STRING}"));
        } else {
            let value_of = Symbol { class: b"java/lang/String", name: b"valueOf", descriptor };
            self.code.invoke(op::INVOKESTATIC, value_of, false);
        }
        self.code.store_reference(piece.local);
    }

    /// Returns the type of what it has loaded.
    fn load(&mut self, piece: &Piece) -> &'static str {
        let (kind, descriptor) = match piece.kind {
            Kind::Boolean => (Kind::Int, "Z"),
            Kind::Char => (Kind::Int, "C"),
            Kind::Byte | Kind::Short | Kind::Int => (Kind::Int, "I"),
            Kind::Long => (Kind::Long, "J"),
            _ => (Kind::Reference, STRING),
        };
        self.code.load(kind, piece.local);
        descriptor
    }

    fn prepend(&mut self, value: &str, prefix: &[u8]) {
        let bare = format!("(J[B{value})J");
        if prefix.is_empty() && self.has("prepend", &bare) {
            return self.call("prepend", &bare);
        }
        self.code.string(prefix);
        self.call("prepend", &format!("(J[B{value}{STRING})J"));
    }

    fn call(&mut self, name: &str, descriptor: &str) {
        *self.is_complete &= self.has(name, descriptor);
        let method = Symbol { class: HELPER, name: name.as_bytes(), descriptor: descriptor.as_bytes() };
        self.code.invoke(op::INVOKESTATIC, method, false);
    }

    fn has(&self, name: &str, descriptor: &str) -> bool {
        self.helper.declared_method(name.as_bytes(), descriptor.as_bytes()).is_some()
    }
}
