//! Lays the copies out as a new Code attribute.

use std::ops::Range;

use super::InlineError;
use super::copies::{Copies, CopyId};
use crate::bytecode::{Instruction, Switch, decode, op};
use crate::bytes::{rows, u16_at};
use crate::{Code, Kind};

/// Bounds the memory for noting which handlers cover which copies.
const MAX_EXCEPTION_EDGES: usize = 1 << 22;

pub(super) fn without_subroutines(code: Code) -> Result<Vec<u8>, InlineError> {
    let pieces = explore(code)?;
    let order = arrange(&pieces);
    let assembled = [Reach::Near, Reach::Far].into_iter().find_map(|reach| assemble(&pieces, &order, reach));
    let Assembly { bytes, spans, .. } = assembled.ok_or(InlineError::TooLarge)?;
    let placed: Vec<_> = order.iter().map(|&number| (&pieces[number], spans[number].clone())).collect();

    let mut body = Vec::new();
    put(&mut body, [code.max_stack, code.max_locals, 0, bytes.len() as u16]);
    body.extend(bytes);
    body.extend(table(&exception_table(code, &placed, &spans))?);
    let mut attributes = Vec::new();
    for (name, content) in code.attributes.iter() {
        match code.attributes.pool.utf8(name).0 {
            // Each of several tables would be rebuilt into the same one.
            b"LineNumberTable" if attributes.iter().all(|&(seen, _)| seen != name) => {
                attributes.push((name, table(&line_numbers(code, &placed))?));
            }
            b"LocalVariableTable" | b"LocalVariableTypeTable" => {
                attributes.push((name, table(&local_variables(content, &placed))?))
            }
            _ => {}
        }
    }
    put(&mut body, [attributes.len() as u16]);
    for (name, content) in attributes {
        put(&mut body, [name]);
        body.extend((content.len() as u32).to_be_bytes());
        body.extend(content);
    }
    Ok(body)
}

/// A copy of an instruction, with the numbers of the copies that it leads to.
struct Piece<'a> {
    bci: u32,
    instruction: Instruction<'a>,
    bytes: &'a [u8],
    in_subroutine: bool,
    next: Option<usize>,
    targets: Vec<usize>,
    /// Rows of the exception table, and their handlers.
    handlers: Vec<(usize, usize)>,
}

/// A piece and where it went.
type Placed<'p> = (&'p Piece<'p>, Range<u16>);

fn explore(code: Code<'_>) -> Result<Vec<Piece<'_>>, InlineError> {
    let mut copies = Copies::new(code);
    let (mut pieces, mut exception_edges) = (Vec::new(), 0);
    while pieces.len() < copies.count() {
        let copy = CopyId(pieces.len() as u32);
        let bci = copies.bci(copy);
        let (instruction, end) = decode(code.bytes, bci);
        let held = copies.after(copy, instruction, end);
        let mut targets = Vec::new();
        instruction.for_each_target(|target| targets.push(target));
        // `jsr` and `ret` simply go on elsewhere, and the layout adds a `goto` where it has to.
        let next = match instruction {
            Instruction::Jsr(_) => targets.pop(),
            Instruction::Ret(slot) => Some(copies.return_address(copy, slot)?),
            _ => instruction.falls_through().then_some(end),
        };
        let mut reach = |bci| copies.reach(bci, &held).map(|copy| copy.0 as usize);
        let next = next.map(&mut reach).transpose()?;
        let targets = targets.into_iter().map(reach).collect::<Result<_, _>>()?;
        let mut handlers = Vec::new();
        for (number, row) in code.handlers().enumerate().filter(|(_, row)| row.covers(bci)) {
            handlers.push((number, copies.reach_handler(copy, row.handler)?.0 as usize));
        }
        exception_edges += handlers.len();
        if exception_edges > MAX_EXCEPTION_EDGES {
            return Err(InlineError::TooLarge);
        }
        let bytes = match instruction {
            Instruction::Jsr(_) => &[op::ACONST_NULL],
            Instruction::Ret(_) => &[op::NOP],
            _ => &code.bytes[bci as usize..end as usize],
        };
        let in_subroutine = !copies.addresses(copy).is_empty();
        pieces.push(Piece { bci, instruction, bytes, in_subroutine, next, targets, handlers });
    }
    Ok(pieces)
}

/// The original order, except that each piece is followed by the one it runs into, if that is still free.
fn arrange(pieces: &[Piece]) -> Vec<usize> {
    let mut starts: Vec<_> = (0..pieces.len()).collect();
    starts.sort_by_key(|&number| (pieces[number].in_subroutine, pieces[number].bci));
    let (mut order, mut is_placed) = (Vec::new(), vec![false; pieces.len()]);
    for start in starts {
        let chain = std::iter::successors(Some(start), |&number| pieces[number].next);
        order.extend(chain.take_while(|&number| !std::mem::replace(&mut is_placed[number], true)));
    }
    order
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Near,
    Far,
}

struct Assembly {
    bytes: Vec<u8>,
    /// By piece. An added `goto` is outside: a handler might not accept the locals as they are after the piece.
    spans: Vec<Range<u16>>,
    branches: Vec<Branch>,
}

/// An offset to fill in.
struct Branch {
    instruction_at: usize,
    offset_at: usize,
    reach: Reach,
    target: usize,
}

/// `None` if the code is too long, or too long for this reach of branches.
fn assemble(pieces: &[Piece], order: &[usize], reach: Reach) -> Option<Assembly> {
    let mut out = Assembly { bytes: Vec::new(), spans: vec![0..0; pieces.len()], branches: Vec::new() };
    for (position, &number) in order.iter().enumerate() {
        let (piece, start) = (&pieces[number], out.bytes.len());
        match piece.instruction {
            Instruction::Goto(_) => out.goto(piece.targets[0], reach),
            Instruction::If(..) | Instruction::IfCompare(..) if reach == Reach::Near => {
                out.bytes.push(piece.bytes[0]);
                out.offset(start, piece.targets[0], reach);
            }
            Instruction::If(..) | Instruction::IfCompare(..) => {
                out.bytes.extend([opposite(piece), 0, 8]);
                out.goto(piece.targets[0], reach);
            }
            Instruction::Switch(switch) => out.switch(switch, &piece.targets),
            _ => out.bytes.extend(piece.bytes),
        }
        out.spans[number] = start as u16..out.bytes.len() as u16;
        if let Some(next) = piece.next.filter(|next| order.get(position + 1) != Some(next)) {
            out.goto(next, reach);
        }
        u16::try_from(out.bytes.len()).ok()?;
    }
    for branch in &out.branches {
        let offset = i32::from(out.spans[branch.target].start) - branch.instruction_at as i32;
        let place = &mut out.bytes[branch.offset_at..];
        match branch.reach {
            Reach::Near => place[..2].copy_from_slice(&i16::try_from(offset).ok()?.to_be_bytes()),
            Reach::Far => place[..4].copy_from_slice(&offset.to_be_bytes()),
        }
    }
    Some(out)
}

/// Conditional branches come in opposite pairs, which start at an odd opcode except for the null tests.
fn opposite(branch: &Piece) -> u8 {
    match branch.instruction {
        Instruction::If(Kind::Reference, ..) => branch.bytes[0] ^ 1,
        _ => ((branch.bytes[0] + 1) ^ 1) - 1,
    }
}

impl Assembly {
    fn goto(&mut self, target: usize, reach: Reach) {
        self.bytes.push(if reach == Reach::Near { op::GOTO } else { op::GOTO_W });
        self.offset(self.bytes.len() - 1, target, reach);
    }

    fn offset(&mut self, instruction_at: usize, target: usize, reach: Reach) {
        self.branches.push(Branch { instruction_at, offset_at: self.bytes.len(), reach, target });
        self.bytes.resize(self.bytes.len() + if reach == Reach::Near { 2 } else { 4 }, 0);
    }

    fn switch(&mut self, switch: Switch, targets: &[usize]) {
        let (start, count) = (self.bytes.len(), switch.case_count());
        self.bytes.push(if switch.is_table() { op::TABLESWITCH } else { op::LOOKUPSWITCH });
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.offset(start, targets[0], Reach::Far);
        if switch.is_table() {
            self.bytes.extend([0, count - 1].into_iter().flat_map(|case| switch.case(case).0.to_be_bytes()));
        } else {
            self.bytes.extend((count as u32).to_be_bytes());
        }
        for ((key, _), &target) in switch.cases().zip(&targets[1..]) {
            if !switch.is_table() {
                self.bytes.extend(key.to_be_bytes());
            }
            self.offset(start, target, Reach::Far);
        }
    }
}

fn exception_table(code: Code, placed: &[Placed], spans: &[Range<u16>]) -> Vec<[u16; 4]> {
    // Grouped by the original row, which keeps the order of the search.
    let mut groups: Vec<(u16, Vec<[u16; 4]>)> = code.handlers().map(|row| (row.catch_type, Vec::new())).collect();
    for (piece, span) in placed {
        for &(row, handler) in &piece.handlers {
            let ((catch_type, group), handler) = (&mut groups[row], spans[handler].start);
            match group.last_mut() {
                Some([_, end, same, _]) if *end == span.start && *same == handler => *end = span.end,
                _ => group.push([span.start, span.end, handler, *catch_type]),
            }
        }
    }
    groups.into_iter().flat_map(|(_, group)| group).collect()
}

fn line_numbers(code: Code, placed: &[Placed]) -> Vec<[u16; 2]> {
    let mut lines: Vec<_> =
        placed.iter().filter_map(|(piece, at)| Some([at.start, code.line_of(piece.bci)?])).collect();
    lines.dedup_by_key(|[_, line]| *line);
    lines
}

fn local_variables(original: &[u8], placed: &[Placed]) -> Vec<[u16; 5]> {
    let variables = rows(original, 10).flat_map(|row| {
        let [start, length, name, descriptor, slot] = std::array::from_fn(|column| u16_at(row, column * 2));
        let in_scope = move |(piece, _): &Placed| piece.bci.wrapping_sub(start.into()) < length.into();
        placed.split(move |piece| !in_scope(piece)).filter_map(move |run| {
            let (start, end) = (run.first()?.1.start, run.last()?.1.end);
            Some([start, end - start, name, descriptor, slot])
        })
    });
    // Names only improve messages, so a method is not refused for having too many.
    variables.take(u16::MAX.into()).collect()
}

fn table<const N: usize>(rows: &[[u16; N]]) -> Result<Vec<u8>, InlineError> {
    let mut bytes = Vec::new();
    put(&mut bytes, [u16::try_from(rows.len()).map_err(|_| InlineError::TooLarge)?]);
    rows.iter().for_each(|&row| put(&mut bytes, row));
    Ok(bytes)
}

fn put<const N: usize>(bytes: &mut Vec<u8>, values: [u16; N]) {
    bytes.extend(values.into_iter().flat_map(u16::to_be_bytes));
}
