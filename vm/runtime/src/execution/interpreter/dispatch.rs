//! What each instruction does. Those that resolve a member are in `members`.

use super::cursor::{Cursor, Operand};
use super::{is_warm, members, observed};
use crate::debugger::exits;
use crate::linking::pool;
use crate::object::Order;
use crate::object::narrow;
use crate::{Obj, Result, Thread, known, vm};
use rjava_arch::stubs::Transfer;
use rjava_classfile::Kind;
use rjava_classfile::bytecode::{self, Instruction, Shuffle, op::*};
use rjava_heap::{ARRAY_BASE_OFFSET, Ref};
use std::cmp::Ordering;

#[inline(always)]
pub(super) fn run<const OBSERVED: bool>(t: &mut Thread, mut c: Cursor) -> Result<Transfer> {
    /// Runs a statement and steps over an instruction of that length.
    macro_rules! step {
        ($length:literal, $action:expr) => {{
            $action;
            c.bci += $length;
        }};
    }
    macro_rules! unary {
        (|$value:ident: $from:ty| $result:expr) => {
            step!(1, {
                let $value = c.pop::<$from>();
                c.push($result)
            })
        };
    }
    macro_rules! binary {
        ($left:ty, $right:ty, $operation:expr) => {
            step!(1, {
                let (right, left) = (c.pop::<$right>(), c.pop::<$left>());
                let operation: fn($left, $right) -> _ = $operation;
                c.push(operation(left, right))
            })
        };
    }
    macro_rules! divide {
        ($kind:ty, $operation:expr) => {{
            if <$kind>::from_bits(c.peek_bits(<$kind>::SLOTS)) == 0 {
                return Err(t.throw_division_by_zero());
            }
            binary!($kind, $kind, $operation)
        }};
    }
    macro_rules! jump {
        ($target:expr) => {{
            let target = $target;
            if std::mem::replace(&mut c.bci, target) >= target
                && let Some(transfer) = loop_header::<OBSERVED>(t, &c)?
            {
                return Ok(transfer);
            }
        }};
    }
    macro_rules! branch {
        ($condition:expr) => {
            if $condition { jump!(c.bci.wrapping_add_signed((c.short(1) as i16).into())) } else { c.bci += 3 }
        };
    }
    // Operands are popped right to left, so two-operand comparisons read backwards.
    loop {
        c.publish();
        if OBSERVED
            && observed::is_interesting(t, &c)
            && let Some(transfer) = observed::before_instruction(t, c.clone())?
        {
            return Ok(transfer);
        }
        let opcode = c.byte(0);
        match opcode {
            NOP => c.bci += 1,
            ACONST_NULL => step!(1, c.push(0)),
            ICONST_M1..=ICONST_5 => step!(1, c.push(i32::from(opcode) - i32::from(ICONST_0))),
            LCONST_0 | LCONST_1 => step!(1, c.push(i64::from(opcode - LCONST_0))),
            FCONST_0..=FCONST_2 => step!(1, c.push(f32::from(opcode - FCONST_0))),
            DCONST_0 | DCONST_1 => step!(1, c.push(f64::from(opcode - DCONST_0))),
            BIPUSH => step!(2, c.push(i32::from(c.byte(1) as i8))),
            SIPUSH => step!(3, c.push(i32::from(c.short(1) as i16))),
            LDC => step!(2, c.push_bits(pool::constant_bits(t, c.method.version(), c.byte(1).into())?, 1)),
            LDC_W => step!(3, c.push_bits(pool::constant_bits(t, c.method.version(), c.short(1))?, 1)),
            LDC2_W => step!(3, c.push_bits(pool::constant_bits(t, c.method.version(), c.short(1))?, 2)),

            ILOAD | FLOAD | ALOAD => step!(2, c.load(c.byte(1).into(), 1)),
            LLOAD | DLOAD => step!(2, c.load(c.byte(1).into(), 2)),
            ILOAD_0..=ILOAD_3 => step!(1, c.load((opcode - ILOAD_0).into(), 1)),
            LLOAD_0..=LLOAD_3 => step!(1, c.load((opcode - LLOAD_0).into(), 2)),
            FLOAD_0..=FLOAD_3 => step!(1, c.load((opcode - FLOAD_0).into(), 1)),
            DLOAD_0..=DLOAD_3 => step!(1, c.load((opcode - DLOAD_0).into(), 2)),
            ALOAD_0 => step!(1, c.load(0, 1)),
            ALOAD_1..=ALOAD_3 => step!(1, c.load((opcode - ALOAD_0).into(), 1)),
            ISTORE | FSTORE | ASTORE => step!(2, c.store(c.byte(1).into(), 1)),
            LSTORE | DSTORE => step!(2, c.store(c.byte(1).into(), 2)),
            ISTORE_0..=ISTORE_3 => step!(1, c.store((opcode - ISTORE_0).into(), 1)),
            LSTORE_0..=LSTORE_3 => step!(1, c.store((opcode - LSTORE_0).into(), 2)),
            FSTORE_0..=FSTORE_3 => step!(1, c.store((opcode - FSTORE_0).into(), 1)),
            DSTORE_0..=DSTORE_3 => step!(1, c.store((opcode - DSTORE_0).into(), 2)),
            ASTORE_0..=ASTORE_3 => step!(1, c.store((opcode - ASTORE_0).into(), 1)),
            IINC => step!(3, increment(&mut c, |c| (c.byte(1).into(), (c.byte(2) as i8).into()))),

            IALOAD | FALOAD | AALOAD => step!(1, load_element(t, &mut c, Kind::Int)?),
            LALOAD | DALOAD => step!(1, load_element(t, &mut c, Kind::Long)?),
            BALOAD => step!(1, load_element(t, &mut c, Kind::Byte)?),
            CALOAD => step!(1, load_element(t, &mut c, Kind::Char)?),
            SALOAD => step!(1, load_element(t, &mut c, Kind::Short)?),
            IASTORE | FASTORE => step!(1, store_element(t, &mut c, Kind::Int)?),
            LASTORE | DASTORE => step!(1, store_element(t, &mut c, Kind::Long)?),
            BASTORE => step!(1, store_element(t, &mut c, Kind::Byte)?),
            CASTORE | SASTORE => step!(1, store_element(t, &mut c, Kind::Short)?),
            AASTORE => step!(1, store_element(t, &mut c, Kind::Reference)?),
            ARRAYLENGTH => step!(1, {
                let array = t.non_null(c.pop_object())?;
                c.push(array.length() as i32)
            }),

            POP => step!(1, c.discard(1)),
            POP2 => step!(1, c.discard(2)),
            DUP => step!(1, c.push_bits(c.peek_bits(1), 1)),
            DUP_X1 => step!(1, shuffle(&mut c, Shuffle::DupX1)),
            DUP_X2 => step!(1, shuffle(&mut c, Shuffle::DupX2)),
            DUP2 => step!(1, shuffle(&mut c, Shuffle::Dup2)),
            DUP2_X1 => step!(1, shuffle(&mut c, Shuffle::Dup2X1)),
            DUP2_X2 => step!(1, shuffle(&mut c, Shuffle::Dup2X2)),
            SWAP => step!(1, shuffle(&mut c, Shuffle::Swap)),

            IADD => binary!(i32, i32, i32::wrapping_add),
            LADD => binary!(i64, i64, i64::wrapping_add),
            FADD => binary!(f32, f32, |a, b| a + b),
            DADD => binary!(f64, f64, |a, b| a + b),
            ISUB => binary!(i32, i32, i32::wrapping_sub),
            LSUB => binary!(i64, i64, i64::wrapping_sub),
            FSUB => binary!(f32, f32, |a, b| a - b),
            DSUB => binary!(f64, f64, |a, b| a - b),
            IMUL => binary!(i32, i32, i32::wrapping_mul),
            LMUL => binary!(i64, i64, i64::wrapping_mul),
            FMUL => binary!(f32, f32, |a, b| a * b),
            DMUL => binary!(f64, f64, |a, b| a * b),
            IDIV => divide!(i32, i32::wrapping_div),
            LDIV => divide!(i64, i64::wrapping_div),
            FDIV => binary!(f32, f32, |a, b| a / b),
            DDIV => binary!(f64, f64, |a, b| a / b),
            IREM => divide!(i32, i32::wrapping_rem),
            LREM => divide!(i64, i64::wrapping_rem),
            FREM => binary!(f32, f32, |a, b| a % b),
            DREM => binary!(f64, f64, |a, b| a % b),
            INEG => unary!(|a: i32| a.wrapping_neg()),
            LNEG => unary!(|a: i64| a.wrapping_neg()),
            FNEG => unary!(|a: f32| -a),
            DNEG => unary!(|a: f64| -a),
            ISHL => binary!(i32, i32, |a, b| a.wrapping_shl(b as u32)),
            LSHL => binary!(i64, i32, |a, b| a.wrapping_shl(b as u32)),
            ISHR => binary!(i32, i32, |a, b| a.wrapping_shr(b as u32)),
            LSHR => binary!(i64, i32, |a, b| a.wrapping_shr(b as u32)),
            IUSHR => binary!(i32, i32, |a, b| (a as u32).wrapping_shr(b as u32) as i32),
            LUSHR => binary!(i64, i32, |a, b| (a as u64).wrapping_shr(b as u32) as i64),
            IAND => binary!(i32, i32, |a, b| a & b),
            LAND => binary!(i64, i64, |a, b| a & b),
            IOR => binary!(i32, i32, |a, b| a | b),
            LOR => binary!(i64, i64, |a, b| a | b),
            IXOR => binary!(i32, i32, |a, b| a ^ b),
            LXOR => binary!(i64, i64, |a, b| a ^ b),

            I2L => unary!(|a: i32| i64::from(a)),
            I2F => unary!(|a: i32| a as f32),
            I2D => unary!(|a: i32| f64::from(a)),
            L2I => unary!(|a: i64| a as i32),
            L2F => unary!(|a: i64| a as f32),
            L2D => unary!(|a: i64| a as f64),
            F2I => unary!(|a: f32| a as i32),
            F2L => unary!(|a: f32| a as i64),
            F2D => unary!(|a: f32| f64::from(a)),
            D2I => unary!(|a: f64| a as i32),
            D2L => unary!(|a: f64| a as i64),
            D2F => unary!(|a: f64| a as f32),
            I2B => unary!(|a: i32| narrow(Kind::Byte, a)),
            I2C => unary!(|a: i32| narrow(Kind::Char, a)),
            I2S => unary!(|a: i32| narrow(Kind::Short, a)),

            LCMP => binary!(i64, i64, |a, b| a.cmp(&b) as i32),
            FCMPL => binary!(f32, f32, |a, b| a.partial_cmp(&b).unwrap_or(Ordering::Less) as i32),
            FCMPG => binary!(f32, f32, |a, b| a.partial_cmp(&b).unwrap_or(Ordering::Greater) as i32),
            DCMPL => binary!(f64, f64, |a, b| a.partial_cmp(&b).unwrap_or(Ordering::Less) as i32),
            DCMPG => binary!(f64, f64, |a, b| a.partial_cmp(&b).unwrap_or(Ordering::Greater) as i32),
            IFEQ | IFNULL => branch!(c.pop::<i32>() == 0),
            IFNE | IFNONNULL => branch!(c.pop::<i32>() != 0),
            IFLT => branch!(c.pop::<i32>() < 0),
            IFGE => branch!(c.pop::<i32>() >= 0),
            IFGT => branch!(c.pop::<i32>() > 0),
            IFLE => branch!(c.pop::<i32>() <= 0),
            IF_ICMPEQ | IF_ACMPEQ => branch!(c.pop::<i32>() == c.pop::<i32>()),
            IF_ICMPNE | IF_ACMPNE => branch!(c.pop::<i32>() != c.pop::<i32>()),
            IF_ICMPLT => branch!(c.pop::<i32>() > c.pop::<i32>()),
            IF_ICMPGE => branch!(c.pop::<i32>() <= c.pop::<i32>()),
            IF_ICMPGT => branch!(c.pop::<i32>() < c.pop::<i32>()),
            IF_ICMPLE => branch!(c.pop::<i32>() >= c.pop::<i32>()),
            GOTO => branch!(true),

            IRETURN | LRETURN | FRETURN | DRETURN | ARETURN | RETURN => {
                if c.method.access.is_synchronized() || t.locks.is_topped_by(c.frame) {
                    t.unlock_at_return(c.frame, c.method)?;
                }
                if t.uses_reserved_stack() {
                    t.throw_delayed_overflow(c.method)?;
                }
                let value = match opcode {
                    IRETURN => narrow(c.method.result, c.pop()).to_bits(),
                    _ => c.pop_bits(c.method.result.slots()),
                };
                return Ok(Transfer { value, target: vm().stubs.return_value });
            }
            ATHROW => {
                let exception = t.non_null(c.pop_object())?;
                return Err(t.throw_object(exception));
            }

            GETFIELD => step!(3, members::get_field(t, &mut c)?),
            PUTFIELD => step!(3, members::put_field(t, &mut c)?),
            GETSTATIC => step!(3, members::get_static(t, &mut c)?),
            PUTSTATIC => step!(3, members::put_static(t, &mut c)?),
            INVOKEVIRTUAL | INVOKEINTERFACE => return members::invoke_virtual(t, &mut c),
            INVOKESPECIAL => return members::invoke_special(t, &mut c),
            INVOKESTATIC => return members::invoke_static(t, &mut c),
            INVOKEDYNAMIC => return members::invoke_dynamic(t, &mut c),

            NEW => step!(3, {
                let class = pool::class_to_instantiate(t, c.method.version(), c.short(1))?;
                c.push(Some(t.execute_new(class)?))
            }),
            NEWARRAY => step!(2, {
                let class = known().primitive_array(Kind::from_array_code(c.byte(1)).expect("a verified array type"));
                let length = c.pop();
                c.push(Some(t.execute_new_array(class, length)?))
            }),
            ANEWARRAY => step!(3, {
                let class = pool::class(t, c.method.version(), c.short(1))?.array_class(t)?;
                let length = c.pop();
                c.push(Some(t.execute_new_array(class, length)?))
            }),
            CHECKCAST => step!(3, {
                if let Some(actual) = t.load(c.peek_root(1)).map(Obj::class) {
                    let wanted = pool::class(t, c.method.version(), c.short(1))?;
                    if !actual.is_subtype_of(wanted) {
                        return Err(t.throw_bad_cast(actual, wanted));
                    }
                }
            }),
            INSTANCEOF => step!(3, {
                let is_instance = match c.pop_object().map(Obj::class) {
                    Some(actual) => actual.is_subtype_of(pool::class(t, c.method.version(), c.short(1))?),
                    None => false,
                };
                c.push(i32::from(is_instance))
            }),
            MONITORENTER => step!(1, {
                let object = t.non_null(c.pop::<Option<Ref>>())?;
                // SAFETY: the operand is a root.
                unsafe { t.lock_in_frame(object, c.frame)? }
            }),
            MONITOREXIT => step!(1, {
                let object = t.non_null(c.pop::<Option<Ref>>())?;
                t.unlock_in_frame(object, c.frame)?
            }),

            // The rare and the irregular are left to the decoder.
            _ => match bytecode::decode(c.code, c.bci as u32) {
                (Instruction::Goto(target), _) => jump!(target as usize),
                (Instruction::Switch(switch), _) => jump!(switch.target(c.pop()) as usize),
                (instruction, next) => {
                    irregular(t, &mut c, instruction)?;
                    c.bci = next as usize;
                }
            },
        }
    }
}

#[inline(always)]
fn irregular(t: &mut Thread, c: &mut Cursor, instruction: Instruction<'_>) -> Result<()> {
    match instruction {
        Instruction::Load(kind, local) => c.load(local.into(), kind.slots()),
        Instruction::Store(kind, local) => c.store(local.into(), kind.slots()),
        Instruction::Increment(local, by) => increment(c, |_| (local.into(), by.into())),
        Instruction::NewMultiArray(index, dimensions) => {
            let class = pool::class(t, c.method.version(), index)?;
            let lengths: Vec<i32> = (1..=dimensions.into()).rev().map(|depth| c.peek_bits(depth) as i32).collect();
            let array = t.scope(|t| t.new_multi_array(class, &lengths).map(|array| array.get(t).raw()))?;
            let array = t.announce_with(array);
            c.discard(lengths.len());
            c.push(Some(array));
        }
        _ => unreachable!("{instruction:?} in linked code"),
    }
    Ok(())
}

/// A backward jump has just been made. Returns a transfer if the frame goes on in compiled code.
#[inline(always)]
fn loop_header<const OBSERVED: bool>(t: &mut Thread, c: &Cursor) -> Result<Option<Transfer>> {
    c.publish();
    t.poll()?;
    let compiler = if is_warm(c.method) { vm().hooks.compiler } else { None };
    let entry = compiler.and_then(|compiler| compiler.loop_entry(t, c.method, c.bci as u32));
    let entry = entry.filter(|_| !OBSERVED || !t.is_followed() && !exits::concern(t, c.method));
    Ok(entry.map(|target| Transfer { value: 0, target }))
}

#[inline(always)]
fn increment(c: &mut Cursor, operands: impl FnOnce(&Cursor) -> (usize, i32)) {
    let (local, by) = operands(c);
    c.set_local(local, (c.frame.read(local) as i32).wrapping_add(by).to_bits());
}

#[inline(always)]
fn shuffle(c: &mut Cursor, shuffle: Shuffle) {
    let (popped, pushed) = shuffle.effect();
    let mut values = [0; 4];
    (0..popped).rev().for_each(|index| values[index] = c.pop_bits(1));
    pushed.iter().for_each(|&index| c.push_bits(values[index], 1));
}

/// Pops an index and an array, and gives the element's offset.
#[inline(always)]
fn pop_element<'t>(t: &mut Thread, c: &mut Cursor, kind: Kind) -> Result<(Obj<'t>, usize)> {
    let index = c.pop::<i32>();
    let array = t.non_null(c.pop_object())?;
    if index as u32 as usize >= array.length() {
        return Err(t.throw_bad_index(index, array.length()));
    }
    Ok((array, ARRAY_BASE_OFFSET + index as usize * kind.bytes()))
}

#[inline(always)]
fn load_element(t: &mut Thread, c: &mut Cursor, kind: Kind) -> Result<()> {
    let (array, offset) = pop_element(t, c, kind)?;
    // SAFETY: the index is in bounds, and the elements are of that size.
    c.push_bits(unsafe { array.load_bits(offset, kind, Order::Plain) }, kind.slots());
    Ok(())
}

#[inline(always)]
fn store_element(t: &mut Thread, c: &mut Cursor, mut kind: Kind) -> Result<()> {
    let bits = c.pop_bits(kind.slots());
    let (array, offset) = pop_element(t, c, kind)?;
    let component = || array.class().component.get().expect("an array");
    if kind == Kind::Byte {
        kind = component().kind;
    } else if kind == Kind::Reference {
        // SAFETY: it was on the stack just now.
        let stored = unsafe { Obj::from_bits(bits) }.map(Obj::class);
        if let Some(stored) = stored.filter(|stored| !stored.is_subtype_of(component())) {
            return Err(t.throw_bad_store(stored));
        }
    }
    // SAFETY: the index is in bounds, and the value is of the elements' type.
    unsafe { array.store_bits(offset, kind, Order::Plain, bits) };
    Ok(())
}
