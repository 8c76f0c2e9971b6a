//! Makes class files from text, and checks nothing. Statements end at a line's end or at ` ; `:
//!
//! ```text
//! class FLAGS NAME SUPER INTERFACE...     by default: class 0x21 T java/lang/Object
//! field FLAGS NAME DESCRIPTOR
//! method FLAGS NAME DESCRIPTOR            if code comes without one: method 0x9 f ()V
//! attribute NAME ITEM...                  of the last member, or of the class before any
//! code-attribute NAME ITEM...
//! pool ITEM...                            only adds the constants
//! max STACK LOCALS                        by default: max 4 4
//! catch START END HANDLER [CLASS]         labels
//! frame LABEL TYPE... | TYPE...           a full frame of the StackMapTable
//! ITEM...                                 code
//! ```
//!
//! An item is a mnemonic, a number of one, two or four bytes (`7`, `7w`, `7d`), `pad`, a label (`a:`), a branch
//! offset (`@a`, four bytes `@@a`), a label's index (`=a`), or a constant's index: `utf8:x`, `int:1`, `long:1`,
//! `class:C`, `string:x`, `type:()V`, `nat:f:()V`, `field:C:x:I`, `method:C:f:()V`, `imethod:C:f:()V`,
//! `handle:6:method:C:f:()V`, `indy:f:()V`, `condy:x:I` or `raw:HEX`. `ITEM*3` repeats one.

use std::collections::HashMap;

use rjava_classfile::bytecode::mnemonic;

pub fn assemble(source: &str, major: u16) -> Vec<u8> {
    let mut class = Class::default();
    class.statement(&["class", "0x21", "T", "java/lang/Object"]);
    for statement in source.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split(" ; ")) {
        class.statement(&statement.split_whitespace().collect::<Vec<_>>());
    }
    class.finish(major)
}

#[derive(Default)]
struct Class<'a> {
    pool: Pool,
    header: Vec<u8>,
    attributes: Vec<Vec<u8>>,
    members: Vec<Member<'a>>,
}

#[derive(Default)]
struct Member<'a> {
    is_method: bool,
    header: Vec<u8>,
    attributes: Vec<Vec<u8>>,
    max: Option<[u16; 2]>,
    code: Vec<&'a str>,
    /// The statements that need the labels.
    tables: Vec<Vec<&'a str>>,
}

impl<'a> Class<'a> {
    fn statement(&mut self, words: &[&'a str]) {
        let pool = &mut self.pool;
        match *words {
            [] => {}
            ["class", flags, name, parent, ref interfaces @ ..] => {
                let parent = if parent == "-" { 0 } else { pool.class(parent) };
                self.header = shorts([number(flags) as u16, pool.class(name), parent]);
                self.header.extend(table(interfaces.iter().map(|name| shorts([pool.class(name)])).collect()));
            }
            [what @ ("field" | "method"), flags, name, descriptor] => {
                let header = shorts([number(flags) as u16, pool.utf8(name), pool.utf8(descriptor)]);
                self.members.push(Member { is_method: what == "method", header, ..Member::default() });
            }
            ["attribute", name, ref items @ ..] => {
                let body = pool.items(items, &mut Labels::new());
                let owner = self.members.last_mut().map_or(&mut self.attributes, |member| &mut member.attributes);
                owner.push(pool.attribute(name, body));
            }
            ["pool", ref items @ ..] => drop(pool.items(items, &mut Labels::new())),
            ["max", stack, locals] => self.method().max = Some([number(stack) as u16, number(locals) as u16]),
            ["catch" | "frame" | "code-attribute", ..] => self.method().tables.push(words.to_vec()),
            _ => self.method().code.extend(words),
        }
    }

    fn method(&mut self) -> &mut Member<'a> {
        if !self.members.last().is_some_and(|member| member.is_method) {
            self.statement(&["method", "0x9", "f", "()V"]);
        }
        self.members.last_mut().unwrap()
    }

    fn finish(mut self, major: u16) -> Vec<u8> {
        let mut members = [Vec::new(), Vec::new()];
        for mut member in self.members {
            if !member.code.is_empty() || member.max.is_some() {
                let body = member.code_body(&mut self.pool);
                member.attributes.push(self.pool.attribute("Code", body));
            }
            members[usize::from(member.is_method)].push([member.header, table(member.attributes)].concat());
        }
        let [fields, methods] = members.map(table);
        let start = shorts([0xcafe, 0xbabe, 0, major, self.pool.last + 1]);
        [start, self.pool.bytes, self.header, fields, methods, table(self.attributes)].concat()
    }
}

type Labels = HashMap<String, u16>;

impl Member<'_> {
    fn code_body(&self, pool: &mut Pool) -> Vec<u8> {
        // The first pass finds the labels.
        let mut labels = Labels::new();
        pool.items(&self.code, &mut labels);
        let code = pool.items(&self.code, &mut labels);
        let (mut handlers, mut frames, mut attributes, mut earliest) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for words in &self.tables {
            let at = |word: usize| labels.get(words[word]).copied().unwrap_or_else(|| number(words[word]) as u16);
            match words[0] {
                "catch" => {
                    handlers.push(shorts([at(1), at(2), at(3), words.get(4).map_or(0, |name| pool.class(name))]))
                }
                "frame" => {
                    let mut frame = [vec![255], shorts([at(1) - earliest])].concat();
                    for types in words[2..].split(|&word| word == "|") {
                        frame.extend(table(types.iter().map(|name| pool.frame_type(name, &labels)).collect()));
                    }
                    frames.push(frame);
                    earliest = at(1) + 1;
                }
                _ => {
                    let body = pool.items(&words[2..], &mut labels);
                    attributes.push(pool.attribute(words[1], body));
                }
            }
        }
        if !frames.is_empty() {
            attributes.push(pool.attribute("StackMapTable", table(frames)));
        }
        [shorts(self.max.unwrap_or([4, 4])), sized(code), table(handlers), table(attributes)].concat()
    }
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    last: u16,
    indices: HashMap<Vec<u8>, u16>,
}

impl Pool {
    fn items(&mut self, items: &[&str], labels: &mut Labels) -> Vec<u8> {
        let (mut out, mut instruction_at) = (Vec::new(), 0);
        let repeated = items.iter().flat_map(|&item| {
            let (item, times) = item.split_once('*').unwrap_or((item, "1"));
            std::iter::repeat_n(item, number(times) as usize)
        });
        for item in repeated {
            let place = |label: &str| i32::from(labels.get(label).copied().unwrap_or(0));
            if let Some(label) = item.strip_prefix("@@") {
                out.extend((place(label) - instruction_at).to_be_bytes());
            } else if let Some(label) = item.strip_prefix('@') {
                out.extend(shorts([(place(label) - instruction_at) as u16]));
            } else if let Some(label) = item.strip_prefix('=') {
                out.extend(shorts([place(label) as u16]));
            } else if item == "pad" {
                out.resize(out.len().next_multiple_of(4), 0);
            } else if let Some((label, "")) = item.split_once(':') {
                labels.insert(label.into(), out.len() as u16);
            } else if item.contains(':') {
                out.extend(shorts([self.constant(item)]));
            } else if let Some(opcode) = (0..=255).find(|&opcode| mnemonic(opcode) == Some(item)) {
                instruction_at = out.len() as i32;
                out.push(opcode);
            } else if let Some(short) = item.strip_suffix('w') {
                out.extend(shorts([number(short) as u16]));
            } else if let Some(word) = item.strip_suffix('d') {
                out.extend(number(word).to_be_bytes());
            } else {
                out.push(number(item) as u8);
            }
        }
        out
    }

    fn constant(&mut self, item: &str) -> u16 {
        let (kind, rest) = item.split_once(':').unwrap();
        let (first, second) = rest.split_once(':').unwrap_or_default();
        let mut member = |tag| (tag, shorts([self.class(first), self.constant(&format!("nat:{second}"))]));
        let (tag, body) = match kind {
            "field" => member(9),
            "method" => member(10),
            "imethod" => member(11),
            "utf8" => (1, [&shorts([rest.len() as u16]), rest.as_bytes()].concat()),
            "int" => (3, number(rest).to_be_bytes().into()),
            "long" => (5, i64::from(number(rest)).to_be_bytes().into()),
            "class" => (7, shorts([self.utf8(rest)])),
            "string" => (8, shorts([self.utf8(rest)])),
            "nat" => (12, shorts([self.utf8(first), self.utf8(second)])),
            "handle" => (15, [vec![number(first) as u8], shorts([self.constant(second)])].concat()),
            "type" => (16, shorts([self.utf8(rest)])),
            "condy" => (17, shorts([0, self.constant(&format!("nat:{rest}"))])),
            "indy" => (18, shorts([0, self.constant(&format!("nat:{rest}"))])),
            "raw" => {
                let byte = |at: usize| u8::from_str_radix(&rest[at..at + 2], 16).unwrap();
                (byte(0), (2..rest.len()).step_by(2).map(byte).collect())
            }
            _ => panic!("unknown constant {item}"),
        };
        *self.indices.entry([vec![tag], body].concat()).or_insert_with_key(|entry| {
            let index = self.last + 1;
            self.bytes.extend(entry);
            self.last += if tag == 5 { 2 } else { 1 };
            index
        })
    }

    fn utf8(&mut self, text: &str) -> u16 {
        self.constant(&format!("utf8:{text}"))
    }

    fn class(&mut self, name: &str) -> u16 {
        self.constant(&format!("class:{name}"))
    }

    /// `=a` is the object made by the `new` at a label.
    fn frame_type(&mut self, name: &str, labels: &Labels) -> Vec<u8> {
        let simple = ["top", "int", "float", "double", "long", "null", "this"].iter().position(|&word| word == name);
        match (simple, name.strip_prefix('=')) {
            (Some(tag), _) => vec![tag as u8],
            (_, Some(label)) => [vec![8], shorts([labels[label]])].concat(),
            _ => [vec![7], shorts([self.class(name)])].concat(),
        }
    }

    fn attribute(&mut self, name: &str, body: Vec<u8>) -> Vec<u8> {
        [shorts([self.utf8(name)]), sized(body)].concat()
    }
}

fn number(text: &str) -> i32 {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i32::from_str_radix(hex, 16));
    parsed.unwrap_or_else(|_| panic!("unknown word {text}"))
}

fn shorts<const N: usize>(values: [u16; N]) -> Vec<u8> {
    values.into_iter().flat_map(u16::to_be_bytes).collect()
}

fn sized(bytes: Vec<u8>) -> Vec<u8> {
    [(bytes.len() as u32).to_be_bytes().into(), bytes].concat()
}

fn table(rows: Vec<Vec<u8>>) -> Vec<u8> {
    [shorts([rows.len() as u16]), rows.concat()].concat()
}
