//! What is on the screen, and what the keys do to it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;
use rjava_tools::process::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::sampler::{Focus, Sample, Sampler};
use crate::{screen, tables};

const HISTORY: usize = 500;
const STACK_PAGE: u16 = 5;

pub struct App {
    pub focus: Focus,
    /// `None` until the first one for this focus has come.
    pub sample: Option<Sample>,
    pub paused: bool,
    pub table: TableState,
    pub stack_offset: u16,
    /// Newest first.
    pub heap_history: VecDeque<u64>,
    /// In tenths of a percent, newest first.
    pub gc_history: VecDeque<u64>,
    /// The pid or thread id of each row.
    rows: Vec<Option<u64>>,
    /// The row that the user has moved to. It stays chosen when the order changes.
    chosen: Option<u64>,
}

pub fn run(sampler: Sampler, focus: Focus, interval: Duration) -> Result<()> {
    let (focus_sender, focus_receiver) = unbounded();
    let (sample_sender, samples) = unbounded();
    thread::spawn(move || keep_sampling(sampler, focus, interval, &focus_receiver, &sample_sender));
    let ended = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&ended))?;
    }
    let mut terminal = ratatui::try_init()?;
    let result = App::new(focus).interact(&mut terminal, &focus_sender, &samples, &ended);
    ratatui::restore();
    result
}

/// `None` in place of a focus is a pause.
fn keep_sampling(
    mut sampler: Sampler,
    first: Focus,
    interval: Duration,
    changes: &Receiver<Option<Focus>>,
    samples: &Sender<(Focus, Sample)>,
) {
    let mut focus = Some(first);
    while focus.is_none_or(|focus| samples.send((focus, sampler.sample(focus))).is_ok()) {
        match changes.recv_timeout(interval) {
            Ok(change) => focus = changes.try_iter().last().unwrap_or(change),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl App {
    fn new(focus: Focus) -> Self {
        Self {
            focus,
            sample: None,
            paused: false,
            table: TableState::default(),
            stack_offset: 0,
            heap_history: VecDeque::new(),
            gc_history: VecDeque::new(),
            rows: Vec::new(),
            chosen: None,
        }
    }

    fn interact(
        mut self,
        terminal: &mut DefaultTerminal,
        changes: &Sender<Option<Focus>>,
        samples: &Receiver<(Focus, Sample)>,
        ended: &AtomicBool,
    ) -> Result<()> {
        let mut is_stale = true;
        while !ended.load(Ordering::Relaxed) {
            for (focus, sample) in samples.try_iter() {
                if focus.pid == self.focus.pid && !self.paused {
                    self.accept(sample);
                    is_stale = true;
                }
            }
            if is_stale {
                terminal.draw(|frame| screen::draw(frame, &mut self))?;
            }
            is_stale = event::poll(Duration::from_millis(50))?;
            if is_stale && let Event::Key(key) = event::read()? {
                let before = (self.focus, self.paused);
                if !self.press(key) {
                    break;
                }
                if before != (self.focus, self.paused) {
                    changes.send((!self.paused).then_some(self.focus))?;
                }
            }
        }
        Ok(())
    }

    fn accept(&mut self, sample: Sample) {
        self.rows = match &sample {
            Sample::Jvms(jvms) => jvms.iter().map(|load| Some(load.vitals.pid.0.into())).collect(),
            Sample::Threads { load, snapshot, .. } => {
                let gc = load.gc_percent.map(|percent| (percent * 10.0).ceil() as u64);
                for (history, value) in
                    [(&mut self.heap_history, load.vitals.heap_used_bytes), (&mut self.gc_history, gc)]
                {
                    history.push_front(value.unwrap_or(0));
                    history.truncate(HISTORY);
                }
                tables::thread_rows(snapshot).iter().map(|(thread, _)| Some(thread.tid()?.0)).collect()
            }
            Sample::Failed(_) => Vec::new(),
        };
        let position = self.rows.iter().position(|&row| row.is_some() && row == self.chosen);
        self.table.select(Some(position.unwrap_or(0)));
        self.sample = Some(sample);
    }

    /// Returns whether to go on.
    fn press(&mut self, key: KeyEvent) -> bool {
        let position = self.table.selected().unwrap_or(0);
        match key.code {
            KeyCode::Char('q') => return false,
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Up | KeyCode::Char('k') => self.choose(position.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.choose(position + 1),
            KeyCode::Home => self.choose(0),
            KeyCode::End => self.choose(usize::MAX),
            KeyCode::PageUp => self.stack_offset = self.stack_offset.saturating_sub(STACK_PAGE),
            KeyCode::PageDown => self.stack_offset = self.stack_offset.saturating_add(STACK_PAGE),
            KeyCode::Char(' ') => self.paused = !self.paused,
            KeyCode::Char('l') => self.focus.locks = !self.focus.locks,
            KeyCode::Enter | KeyCode::Right if self.focus.pid.is_none() => {
                if let Some(&Some(pid)) = self.rows.get(position) {
                    *self = Self::new(Focus { pid: u32::try_from(pid).ok().map(Pid), ..self.focus });
                }
            }
            KeyCode::Esc | KeyCode::Left if self.focus.pid.is_some() => {
                let chosen = self.focus.pid.map(|pid| pid.0.into());
                *self = Self { chosen, ..Self::new(Focus { pid: None, ..self.focus }) };
            }
            _ => {}
        }
        true
    }

    fn choose(&mut self, position: usize) {
        let position = position.min(self.rows.len().saturating_sub(1));
        self.table.select(Some(position));
        (self.chosen, self.stack_offset) = (self.rows.get(position).copied().flatten(), 0);
    }
}
