//! Reads the IR as it is printed, for the tests of passes.
//!
//! Values, blocks and states keep their numbers. A block's loop and frequency are worked out, and may be left out. `#`
//! starts a comment. The classes and operations are those of the [`VOCABULARY`].

mod vocabulary;

pub use vocabulary::VOCABULARY;

use super::*;
use vocabulary::KINDS;

/// Keeps a mistyped number from filling the memory.
const LARGEST_NUMBER: u32 = 9999;

/// An error names its line. The graph has the right shape, but may break other rules of [`Graph::check`].
pub fn parse(text: &str) -> Result<Graph, String> {
    let lines = || text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let most = |letter| lines().flat_map(words).filter_map(|word| number(word, letter)).max().unwrap_or(0) as usize;
    let mut graph = Graph::new(Tables::default(), 0);
    graph.nodes.resize(most('v') + 1, Node { op: Op::Unreachable, ..graph[Id::NONE].clone() });
    graph.blocks.resize_with(most('b') + 1, Block::default);
    graph.states.resize(most('s') + 1, State { part: Part::Replay, values: Vec::new(), parent: None });
    let mut reader = Reader { graph, block: BlockId::ENTRY };
    for (index, line) in lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        reader.line(&words(line)).ok_or_else(|| format!("line {}: cannot read `{}`", index + 1, line.trim()))?;
    }
    reader.check_shape()?;
    reader.graph.find_dominators();
    Ok(reader.graph)
}

/// What parentheses or braces enclose stays in one word. The brackets and commas of lists go.
fn words(line: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |letter: char| {
        depth += i32::from("({".contains(letter)) - i32::from(")}".contains(letter));
        depth == 0 && " [],".contains(letter)
    };
    line.split(separates).filter(|word| !word.is_empty()).collect()
}

fn number(word: &str, letter: char) -> Option<u32> {
    let digits = word.trim_start_matches('@').trim_end_matches(':').strip_prefix(letter)?;
    digits.parse().ok().filter(|&number| number <= LARGEST_NUMBER)
}

fn blocks(words: &[&str]) -> SmallVec<[BlockId; 2]> {
    words.iter().map_while(|word| number(word, 'b')).map(BlockId).collect()
}

fn kind(name: &str) -> Option<Kind> {
    KINDS.into_iter().find(|kind| kind.name() == name || format!("{kind:?}") == name)
}

/// The text between the parentheses of `name(...)`.
fn operand<'w>(word: &'w str, name: &str) -> Option<&'w str> {
    word.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}

struct Reader {
    graph: Graph,
    block: BlockId,
}

impl Reader {
    fn line(&mut self, words: &[&str]) -> Option<()> {
        let (&first, rest) = words.split_first()?;
        if first == "to" {
            self.graph[self.block].successors = Some(blocks(rest)).filter(|it| it.len() == rest.len())?;
        } else if let Some(number) = number(first, 'b') {
            let after = |keyword| rest.iter().position(|&word| word == keyword).map(|at| &rest[at + 1..]);
            self.block = BlockId(number);
            self.graph[self.block].predecessors = blocks(after("from")?);
            self.graph[self.block].odds = after("odds").map_or(Some(1.0), |it| it.first()?.parse().ok())?;
        } else if let Some(number) = number(first, 's') {
            self.graph[StateId(number)] = self.state(rest).filter(|it| it.parent < Some(StateId(number)))?;
        } else if let (Some(number @ 1..), [ty, "=", rest @ ..]) = (number(first, 'v'), rest) {
            let ty = KINDS
                .into_iter()
                .map(Ty::of)
                .chain([8, 16, 32, 64].map(Ty::Vector))
                .find(|it| format!("{it:?}") == *ty)?;
            self.node(Id(number), ty, rest)?;
        } else {
            let id = self.graph.create(self.block, Op::Unreachable, Ty::Void, &[], None);
            self.node(id, Ty::Void, words)?;
        }
        Some(())
    }

    fn node(&mut self, id: Id, ty: Ty, words: &[&str]) -> Option<()> {
        let (op, (mut words, state)) = (*VOCABULARY.ops.get(*words.first()?)?, split_state(&words[1..])?);
        let mut stamp = match op {
            Op::New(class) | Op::NewArray(class) | Op::Box(class) => Stamp::exactly(class),
            Op::Wrap(wrapper) => Stamp::exactly(wrapper.class),
            Op::Length => Stamp::LENGTH,
            _ => Stamp::of(ty),
        };
        if let Some((last, rest)) = words.split_last().filter(|(last, _)| last.starts_with('{')) {
            (stamp, words) = (read_stamp(last)?, rest);
        }
        if let (Op::Jump(index), [table @ .., _]) = (op, words) {
            let jumps = &mut self.graph.tables.jumps;
            jumps.resize(jumps.len().max(index as usize + 1), Vec::new());
            jumps[index as usize] = table.iter().map(|word| word.parse().ok()).collect::<Option<_>>()?;
            words = &words[table.len()..];
        }
        let inputs = self.values(words)?.into();
        self.graph[id] = Node { op, ty, inputs, state, block: self.block, stamp };
        let block = &mut self.graph[self.block];
        if op == Op::Phi { &mut block.phis } else { &mut block.nodes }.push(id);
        Some(())
    }

    fn state(&mut self, words: &[&str]) -> Option<State> {
        let (words, parent) = split_state(words)?;
        let frame = |word: &str, locks| {
            let bci = word.strip_prefix("Object.run:")?.parse().ok()?;
            Some(Part::Frame(Position { method: VOCABULARY.method(), bci, locks, nested_locks: 0 }))
        };
        let (part, values) = match *words {
            ["virtual", index, layout, ref values @ ..] => (self.object(index, layout)?, values),
            [place, "locks", locks, ref values @ ..] => (frame(place, locks.parse().ok()?)?, values),
            [first, ref values @ ..] => (frame(first, 0).or_else(|| read_link(first))?, values),
            [] => return None,
        };
        Some(State { part, values: self.values(values)?, parent })
    }

    fn object(&mut self, index: &str, layout: &str) -> Option<Part> {
        let (index, mut parts) = (index.parse::<u8>().ok()?, operand(layout, "")?.split(' '));
        let class = VOCABULARY.class(parts.next()?)?;
        let field =
            |text: &str| text.split_once('+').and_then(|(name, offset)| Some((offset.parse().ok()?, kind(name)?)));
        let form = match VOCABULARY.wrapper {
            wrapper if wrapper.class == class => Form::Wrapper(wrapper),
            _ if class.is_array() => Form::Array,
            _ => Form::Instance,
        };
        let object = VirtualObject { class, form, fields: parts.map(field).collect::<Option<_>>()? };
        let objects = &mut self.graph.tables.objects;
        objects.resize(objects.len().max(usize::from(index) + 1), object.clone());
        objects[usize::from(index)] = object;
        Some(Part::Object(index.into()))
    }

    fn values(&mut self, words: &[&str]) -> Option<Vec<Id>> {
        words.iter().map(|word| self.value(word)).collect()
    }

    fn value(&mut self, word: &str) -> Option<Id> {
        let graph = &mut self.graph;
        Some(match VOCABULARY.ops.get(word) {
            Some(&Op::Class(class)) => graph.class(class),
            Some(&op @ Op::Virtual(_)) => graph.floating(op, Ty::Ref, Stamp::NOT_NULL),
            _ if word == "_" => Id::NONE,
            _ if word == "null" => graph.constant(Ty::Ref, 0),
            _ if let Some(number) = number(word, 'v') => Id(number),
            _ if let Ok(value) = word.parse::<i32>() => graph.constant(Ty::Int, value.into()),
            _ if let Some(digits) = word.strip_suffix('L') => graph.constant(Ty::Long, digits.parse().ok()?),
            _ if let Ok(value) = word.parse::<f64>() => graph.constant(Ty::Double, value.to_bits() as i64),
            _ => graph.constant(Ty::Float, word.strip_suffix('f')?.parse::<f32>().ok()?.to_bits().into()),
        })
    }

    /// What finding the dominators relies on.
    fn check_shape(&self) -> Result<(), String> {
        let (graph, order) = (&self.graph, cfg::reverse_postorder(&self.graph));
        for (position, &block) in order.iter().enumerate() {
            let Block { nodes, predecessors, successors, .. } = &graph[block];
            if nodes.is_empty() {
                return Err(format!("{block:?} is empty"));
            }
            let forward = predecessors.len() - usize::from(graph.is_loop_header(block));
            let is_consistent = predecessors.iter().all(|&from| graph[from].successors.contains(&block))
                && successors.iter().all(|&next| graph[next].predecessors.contains(&block))
                && predecessors[..forward].iter().all(|from| order[..position].contains(from))
                && predecessors[forward..].iter().all(|from| order[position..].contains(from));
            if !is_consistent {
                return Err(format!("the edges of {block:?} do not fit those of its neighbours"));
            }
        }
        Ok(())
    }
}

fn split_state<'a, 'w>(words: &'a [&'w str]) -> Option<(&'a [&'w str], Option<StateId>)> {
    match words.split_last() {
        Some((last, rest)) if last.starts_with('@') => Some((rest, Some(StateId(number(last, 's')?)))),
        _ => Some((words, None)),
    }
}

fn read_link(word: &str) -> Option<Part> {
    if let Some(index) = operand(word, "Existing") {
        return index.parse().ok().map(Part::Existing);
    } else if let Some(offset) = operand(word, "Unchanged") {
        return offset.parse().ok().map(Part::Unchanged);
    } else if let Some((offset, name)) = operand(word, "Write").and_then(|it| it.split_once(", ")) {
        return Some(Part::Write(offset.parse().ok()?, kind(name)?));
    }
    [Part::Replay, Part::Unlock, Part::Cover, Part::Filled, Part::Unfilled]
        .into_iter()
        .find(|part| format!("{part:?}") == word)
}

fn read_stamp(word: &str) -> Option<Stamp> {
    let text = word.strip_prefix('{')?.strip_suffix('}')?;
    let (range, name) = text.split_once(['=', '<']).map_or((text, None), |(range, name)| (range, Some(name)));
    let range = match range {
        "null" => Stamp::range(0, 0),
        "!" => Stamp::NOT_NULL,
        "?" => Stamp::of(Ty::Ref),
        _ => {
            range.split_once("..").and_then(|(low, high)| Some(Stamp::range(low.parse().ok()?, high.parse().ok()?)))?
        }
    };
    let class = name.map_or(Some(None), |name| VOCABULARY.class(name).map(Some))?;
    Some(Stamp { class, exact: text.contains('='), ..range })
}
