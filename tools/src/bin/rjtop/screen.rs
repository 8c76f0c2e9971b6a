//! Draws the [`App`].

use std::collections::VecDeque;

use attach_protocol::dump::State;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Borders, Paragraph, RenderDirection, Row, Sparkline, Table, TableState, Wrap};
use rjava_tools::display::{counted, or_dash, printable};
use rjava_tools::threads::{Observed, Snapshot, describe};

use crate::app::App;
use crate::sampler::{Load, Sample};
use crate::tables::{self, JVM_HEADING, THREAD_HEADING};

const WIDEST_COLUMN: usize = 28;

pub fn draw(frame: &mut Frame<'_>, app: &mut App) {
    let [body, footer] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(keys(app), footer);
    match &app.sample {
        None => frame.render_widget("Measuring...", body),
        Some(Sample::Failed(problem)) => frame.render_widget(alarm(problem), body),
        Some(Sample::Jvms(jvms)) if jvms.is_empty() => {
            frame.render_widget("No JVM is running. Those of other users show only to root.", body);
        }
        Some(Sample::Jvms(jvms)) => {
            let rows = jvms.iter().map(|load| (tables::jvm_row(load), Style::new())).collect();
            draw_table(frame, body, JVM_HEADING, rows, &mut app.table);
        }
        Some(Sample::Threads { load, snapshot, problem }) => {
            let [title, graphs, list, stack] = Layout::vertical([Length(1), Length(4), Fill(3), Fill(2)]).areas(body);
            frame.render_widget(title_line(load, snapshot), title);
            draw_graphs(frame, graphs, load, [&app.heap_history, &app.gc_history]);
            let rows = tables::thread_rows(snapshot);
            let chosen = app.table.selected().and_then(|position| rows.get(position)).map(|row| row.0);
            let rows = rows.into_iter().map(|(thread, cells)| (cells, colour(thread))).collect();
            draw_table(frame, list, THREAD_HEADING, rows, &mut app.table);
            match (problem, chosen) {
                (Some(problem), _) => frame.render_widget(alarm(problem).block(pane("No stacks".into())), stack),
                (None, Some(thread)) => draw_stack(frame, stack, thread, &mut app.stack_offset),
                (None, None) => {}
            }
        }
    }
}

fn keys(app: &App) -> Line<'static> {
    let pause = if app.paused { "Space RESUME" } else { "Space pause" };
    let locks = if app.focus.locks { "on" } else { "off" };
    let keys = match app.focus.pid {
        Some(_) => format!("↑↓ thread  PgUp/PgDn stack  l lock owners: {locks}  {pause}  Esc back  q quit"),
        None => format!("↑↓ choose  Enter threads  {pause}  q quit"),
    };
    Line::from(keys).reversed()
}

fn title_line(load: &Load, snapshot: &Snapshot) -> Line<'static> {
    let [pid, _, cpu, _, _, resident, threads, uptime, jdk, name] = tables::jvm_row(load);
    let mut line = Line::from(format!("{pid} {name}  ").bold());
    if !snapshot.deadlocks.is_empty() {
        line.push_span(format!("{}  ", counted(snapshot.deadlocks.len(), "deadlock")).red().bold());
    }
    line.push_span(format!("CPU {cpu}%  RSS {resident}  {threads} threads  up {uptime}  JDK {jdk}"));
    line
}

fn draw_graphs(frame: &mut Frame<'_>, area: Rect, load: &Load, [heap, gc]: [&VecDeque<u64>; 2]) {
    let [left, right] = Layout::horizontal([Fill(1), Fill(1)]).spacing(1).areas(area);
    let graph = |title, history: &VecDeque<u64>, least_top: u64| {
        let top = history.iter().take(left.width.into()).copied().max().unwrap_or(0).max(least_top);
        let bars = Sparkline::default().data(history.iter().copied()).max(top);
        bars.direction(RenderDirection::RightToLeft).block(pane(title))
    };
    let vitals = &load.vitals;
    let heap = graph(format!("Heap {}", vitals.heap()), heap, vitals.heap_committed_bytes.unwrap_or(1));
    frame.render_widget(heap.green(), left);
    let share = or_dash(load.gc_percent.map(|percent| format!("{percent:.1}%")));
    let title = format!("GC {share}, {} collections", or_dash(vitals.gc_count));
    frame.render_widget(graph(title, gc, 50).yellow(), right);
}

fn draw_table<const N: usize>(
    frame: &mut Frame<'_>,
    area: Rect,
    heading: [&'static str; N],
    rows: Vec<([String; N], Style)>,
    state: &mut TableState,
) {
    let width = |column: usize| {
        let widest =
            rows.iter().map(|(cells, _)| cells[column].chars().count()).fold(heading[column].len(), usize::max);
        if column == N - 1 { Fill(1) } else { Length(widest.min(WIDEST_COLUMN) as u16) }
    };
    let widths: Vec<_> = (0..N).map(width).collect();
    let table = Table::new(rows.into_iter().map(|(cells, style)| Row::new(cells).style(style)), widths);
    let table = table.header(Row::new(heading).bold().underlined()).row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, area, state);
}

fn draw_stack(frame: &mut Frame<'_>, area: Rect, thread: &Observed, offset: &mut u16) {
    let wait = thread.wanted_lock().zip(thread.blocked_by.as_ref());
    let wait = wait.map(|(lock, owner)| format!("{} holds {}", describe::quoted(&owner.name), describe::lock(lock)));
    let lines = wait.map(|wait| Line::from(wait).red()).into_iter();
    let lines: Vec<_> = lines.chain(describe::full_stack(&thread.frames).map(Line::from)).collect();
    let hidden = lines.len().saturating_sub(area.height.saturating_sub(1).into());
    *offset = (*offset).min(hidden.try_into().unwrap_or(u16::MAX));
    let stillness = describe::stillness(thread).map(|mark| format!(", {mark}")).unwrap_or_default();
    let title = format!("{} {}{stillness}", describe::quoted(&thread.name), describe::timed_state(thread));
    frame.render_widget(Paragraph::new(lines).scroll((*offset, 0)).block(pane(title)), area);
}

fn colour(thread: &Observed) -> Style {
    match thread.state {
        _ if thread.blocked_by.is_some() => Style::new().fg(Color::Red),
        Some(State::Blocked) => Style::new().fg(Color::Red),
        _ if thread.cpu_percent.is_some_and(|percent| percent >= 1.0) => Style::new().fg(Color::Green),
        _ if thread.frames.is_empty() => Style::new().dim(),
        _ => Style::new(),
    }
}

fn pane(title: String) -> Block<'static> {
    Block::new().borders(Borders::TOP).title(format!("{title} "))
}

fn alarm(problem: &str) -> Paragraph<'static> {
    let text: Text<'_> = problem.lines().map(|line| printable(line).into_owned()).collect();
    Paragraph::new(text).wrap(Wrap { trim: false }).red()
}
