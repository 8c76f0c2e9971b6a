//! Not verifying a class twice.
//!
//! A verdict depends only on the class file and on what the [`Hierarchy`] answers. So a class file that has passed once
//! passes wherever the same questions get the same answers. Asking them again also loads the same classes in the same
//! order. A transcript lists each question once, with its answer; a class is its place in the order of appearance.

use super::{Hierarchy, VerifyError, verify};
use crate::bytes::Reader;
use crate::{Access, ClassFile};
use rustc_hash::FxHashSet;
use std::cell::RefCell;

const LOAD: u8 = 0;
const NAME: u8 = 1;
const SUPERCLASS: u8 = 2;
const IS_INTERFACE: u8 = 3;
const IS_IN_PACKAGE: u8 = 4;
const MEMBER: u8 = 5;
const IS_HIDDEN: u8 = 6;

/// [`verify`], which also returns the transcript.
pub fn verify_recording<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<Vec<u8>, VerifyError<H::Error>> {
    let mut recorder = Recorder::new(hierarchy, Some(FxHashSet::default()));
    verify(class, &mut recorder).map(|()| recorder.notes.into_inner().transcript)
}

/// Whether the class file that the transcript was made from passes here too. If not, it has to be verified.
pub fn replay<H: Hierarchy>(transcript: &[u8], hierarchy: &mut H) -> Result<bool, H::Error> {
    let (mut recorder, mut agreed) = (Recorder::new(hierarchy, None), 0);
    while agreed < transcript.len() {
        let Some(asked) = recorder.ask(&transcript[agreed..]) else { return Ok(false) };
        asked?;
        let said = std::mem::take(&mut recorder.notes.get_mut().transcript);
        if !transcript[agreed..].starts_with(&said) {
            return Ok(false);
        }
        agreed += said.len();
    }
    Ok(true)
}

struct Recorder<'h, H: Hierarchy> {
    hierarchy: &'h mut H,
    notes: RefCell<Notes<H::Class>>,
}

struct Notes<C> {
    classes: Vec<C>,
    transcript: Vec<u8>,
    /// The lines so far, if repetitions are to be left out.
    lines: Option<FxHashSet<Vec<u8>>>,
}

impl<'h, H: Hierarchy> Recorder<'h, H> {
    fn new(hierarchy: &'h mut H, lines: Option<FxHashSet<Vec<u8>>>) -> Self {
        let notes = Notes { classes: vec![hierarchy.current()], transcript: Vec::new(), lines };
        Recorder { hierarchy, notes: notes.into() }
    }

    /// Asks the question of the first line. `None` if there is none.
    fn ask(&mut self, lines: &[u8]) -> Option<Result<(), H::Error>> {
        let mut reader = Reader::new(lines);
        let (question, number) = (reader.u8().ok()?, reader.u32().ok()?);
        let class = *self.notes.get_mut().classes.get(number as usize)?;
        let mut text = || reader.u16().and_then(|length| reader.take(length.into())).ok();
        match question {
            LOAD => return Some(self.load(text()?).map(drop)),
            NAME => _ = self.name(class),
            SUPERCLASS => _ = self.superclass(class),
            IS_INTERFACE => _ = self.is_interface(class),
            IS_IN_PACKAGE => _ = self.is_in_current_package(class),
            MEMBER => _ = self.declared_member(class, text()?, text()?),
            IS_HIDDEN => _ = self.is_current_hidden(),
            _ => return None,
        }
        Some(Ok(()))
    }

    fn number(&self, class: H::Class) -> u32 {
        let classes = &mut self.notes.borrow_mut().classes;
        let known = classes.iter().position(|&it| it == class);
        known.unwrap_or_else(|| {
            classes.push(class);
            classes.len() - 1
        }) as u32
    }

    fn note(&self, question: u8, class: H::Class, texts: &[&[u8]], answer: u32) {
        let number = self.number(class);
        let Notes { transcript, lines, .. } = &mut *self.notes.borrow_mut();
        let start = transcript.len();
        transcript.push(question);
        transcript.extend(number.to_be_bytes());
        for text in texts {
            transcript.extend((text.len() as u16).to_be_bytes());
            transcript.extend(*text);
        }
        transcript.extend(answer.to_be_bytes());
        if let Some(lines) = lines
            && (lines.contains(&transcript[start..]) || !lines.insert(transcript[start..].to_vec()))
        {
            transcript.truncate(start);
        }
    }
}

// A question that was not noted would let a class pass where it should not.
#[deny(clippy::missing_trait_methods)]
impl<H: Hierarchy> Hierarchy for Recorder<'_, H> {
    type Class = H::Class;
    type Error = H::Error;

    fn current(&self) -> H::Class {
        self.hierarchy.current()
    }

    fn is_current_hidden(&self) -> bool {
        let answer = self.hierarchy.is_current_hidden();
        self.note(IS_HIDDEN, self.current(), &[], answer.into());
        answer
    }

    fn load(&mut self, name: &[u8]) -> Result<H::Class, H::Error> {
        self.hierarchy.load(name).inspect(|&class| self.note(LOAD, self.current(), &[name], self.number(class)))
    }

    fn name(&self, class: H::Class) -> &[u8] {
        let name = self.hierarchy.name(class);
        self.note(NAME, class, &[name], 0);
        name
    }

    fn superclass(&self, class: H::Class) -> Option<H::Class> {
        let parent = self.hierarchy.superclass(class);
        self.note(SUPERCLASS, class, &[], parent.map_or(u32::MAX, |parent| self.number(parent)));
        parent
    }

    fn is_interface(&self, class: H::Class) -> bool {
        let answer = self.hierarchy.is_interface(class);
        self.note(IS_INTERFACE, class, &[], answer.into());
        answer
    }

    fn is_in_current_package(&self, class: H::Class) -> bool {
        let answer = self.hierarchy.is_in_current_package(class);
        self.note(IS_IN_PACKAGE, class, &[], answer.into());
        answer
    }

    fn declared_member(&self, class: H::Class, name: &[u8], descriptor: &[u8]) -> Option<Access> {
        let access = self.hierarchy.declared_member(class, name, descriptor);
        self.note(MEMBER, class, &[name, descriptor], access.map_or(u32::MAX, |access| access.0.into()));
        access
    }
}
