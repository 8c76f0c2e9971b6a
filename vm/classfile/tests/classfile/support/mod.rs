//! What the tests share.

pub mod assembler;
pub mod case_file;
pub mod hotspot;
pub mod library;

use rjava_classfile::bytecode::{Instruction, StackEffect, instructions};
use rjava_classfile::subroutines::InlineError;
use rjava_classfile::verifier::{VerifyError, verify};
use rjava_classfile::{Checks, ClassFile, Code, FormatError, Kind, Member, flow, parse, subroutines};

use library::Library;

pub fn parsed(bytes: &[u8]) -> Result<ClassFile<'_>, FormatError> {
    parse(bytes, &Checks { trusted: false, name: None, newest_major: 61, preview: false, rules: Default::default() })
}

pub fn bodies<'a>(class: &'a ClassFile) -> impl Iterator<Item = (&'a Member, Code<'a>)> {
    class.methods.iter().filter_map(|method| Some((method, class.pool().attributes(method.attributes).code()?)))
}

/// "ok", or the simple name of the error and the first line of its message.
///
/// A class that is accepted is also put through all that trusts the verifier.
pub fn link(bytes: &[u8], library: &Library) -> String {
    if let Err(refusal) = verified(bytes, library) {
        return refusal;
    }
    if let Some(error) = bodies(&parsed(bytes).unwrap()).find_map(|(_, code)| subroutines::inline(code).err()) {
        assert_eq!(error, InlineError::TooLarge);
        return format!("VerifyError: {error}");
    }
    let inlined = without_subroutines(bytes);
    if inlined != bytes {
        assert_eq!(verified(&inlined, library), Ok(()), "inlining made the code unsafe");
    }
    let class = parsed(&inlined).unwrap();
    bodies(&class).for_each(|(method, code)| check_flow(&class, method, code));
    "ok".into()
}

fn verified(bytes: &[u8], library: &Library) -> Result<(), String> {
    let shown = |error: FormatError| error.to_string()["java.lang.".len()..].lines().next().unwrap().to_owned();
    let class = parsed(bytes).map_err(shown)?;
    let absent = |name| format!("NoClassDefFoundError: {name}");
    verify(&class, &mut library.loader_of(&class).map_err(absent)?).map_err(|error| match error {
        VerifyError::Rejected(error) => shown(error),
        VerifyError::Load(name) => absent(name),
    })
}

/// The verified class file with each Code attribute replaced by its inlined form.
pub fn without_subroutines(bytes: &[u8]) -> Vec<u8> {
    let class = parsed(bytes).unwrap();
    let (mut result, mut copied) = (Vec::new(), 0);
    for (_, code) in bodies(&class) {
        if let Some(body) = subroutines::inline(code).unwrap() {
            let start = code.body().as_ptr().addr() - bytes.as_ptr().addr();
            result.extend(&bytes[copied..start - 4]);
            result.extend((body.len() as u32).to_be_bytes());
            result.extend(body);
            copied = start + code.body().len();
        }
    }
    result.extend(&bytes[copied..]);
    result
}

/// What an execution tier and the collector rely on at each instruction.
fn check_flow(class: &ClassFile, method: &Member, code: Code) {
    let pool = class.pool();
    let (descriptor, is_static) = (pool.utf8(method.descriptor), method.access.is_static());
    assert!(flow::is_affordable(pool, code, &descriptor, is_static, flow::BUDGET));
    let flow = flow::analyse(pool, code, &descriptor, is_static, flow::DeadLocals::ReferencesRetained);
    let mut walk = instructions(code.bytes).peekable();
    while let Some((bci, instruction)) = walk.next() {
        let Some(state) = flow.at(bci) else { continue };
        let require = |holds: bool, what: &str| {
            assert!(holds, "{}.{} @{bci}, {instruction:?}: {what}", class.name(), pool.utf8(method.name));
        };
        require(state.depth() <= code.max_stack.into(), "the stack overflows");
        let top = (usize::from(code.max_locals) + state.depth()).wrapping_sub(1);
        match instruction {
            Instruction::Jsr(_) | Instruction::Ret(_) => require(false, "a subroutine is left"),
            Instruction::Load(kind, slot) => {
                require(state.is_live(slot.into()), "a dead local is read");
                require(state.is_reference(slot.into()) == (kind == Kind::Reference), "the local is of another kind");
            }
            Instruction::Store(kind, _) | Instruction::If(kind, ..) | Instruction::Return(kind)
                if kind != Kind::Void =>
            {
                require(state.is_reference(top) == (kind == Kind::Reference), "the operand is of another kind");
            }
            _ => {}
        }
        let (popped, pushed) = match instruction.stack_effect(pool) {
            StackEffect::Replace(popped, kind) => (popped, kind.slots()),
            StackEffect::Shuffle(shuffle) => (shuffle.effect().0, shuffle.effect().1.len()),
        };
        require(popped <= state.depth(), "the stack underflows");
        let follow = |target| {
            let depth = flow.at(target).map(|state| state.depth());
            require(depth == Some(state.depth() - popped + pushed), "a successor has another depth");
            let holds_reference = |local: usize| match instruction {
                Instruction::Store(kind, slot) if local.wrapping_sub(slot.into()) < kind.slots() => {
                    kind == Kind::Reference
                }
                _ => state.is_reference(local),
            };
            let mut locals = flow.at(target).unwrap().references().take_while(|&slot| slot < code.max_locals.into());
            require(locals.all(holds_reference), "a reference comes from nowhere");
        };
        instruction.for_each_target(follow);
        if instruction.falls_through() {
            follow(walk.peek().expect("the code does not run off its end").0);
        }
    }
}
