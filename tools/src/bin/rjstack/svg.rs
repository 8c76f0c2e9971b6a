//! Draws counted stacks as a flame graph. It hangs from the top, so that deep stacks do not push the rest off the screen.
//!
//! Each box is a nested `svg` element with its place in percent, so the browser clips the labels and fits the window.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use rjava_tools::display::counted;

const ROW: usize = 17;
const HEADING: usize = 52;
/// The share of all samples below which a box would be narrower than a pixel.
const NARROWEST: f64 = 0.0005;

const STYLE: &str = "text { font: 12px monospace; pointer-events: none } \
                     #boxes > svg { cursor: pointer } #boxes > svg:hover rect { fill: #9cf }";
const ZOOM: &str = include_str!("zoom.js");

/// A run of samples that have the same frames up to this depth.
#[derive(Debug, PartialEq, Eq)]
struct Span<'a> {
    name: &'a str,
    depth: usize,
    start: usize,
    samples: usize,
}

/// `stacks` has the frames of each stack, outermost first, and the number of its samples.
pub fn flame_graph(stacks: &BTreeMap<Vec<String>, usize>, title: &str) -> String {
    let mut spans = spans(stacks);
    let total = spans[0].samples as f64;
    spans.retain(|span| span.samples as f64 >= total * NARROWEST);
    let height = HEADING + ROW * spans.iter().map(|span| span.depth + 1).max().unwrap_or(0);
    let picture = fmt::from_fn(|f| {
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{height}">"#)?;
        writeln!(f, r#"<style>{STYLE}</style><rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(f, r#"<text x="6" y="20" style="font-size: 15px">{}</text>"#, escaped(title))?;
        writeln!(
            f,
            r#"<text x="6" y="38" fill="gray">Callers are above. Point at a box for its full name, and click it to zoom.</text><g id="boxes">"#
        )?;
        spans.iter().try_for_each(|span| span.draw(f, total))?;
        writeln!(f, "</g><script><![CDATA[\n{ZOOM}]]></script>\n</svg>")
    });
    picture.to_string()
}

/// The first is the root. Sorted stacks that share their callers are neighbours, so one pass finds every span.
fn spans(stacks: &BTreeMap<Vec<String>, usize>) -> Vec<Span<'_>> {
    let mut spans = vec![Span { name: "all", depth: 0, start: 0, samples: 0 }];
    let mut open = vec![0];
    for (frames, &samples) in stacks {
        let shared = frames.iter().zip(&open[1..]).take_while(|&(name, &index)| name == spans[index].name).count();
        open.truncate(1 + shared);
        for name in &frames[shared..] {
            spans.push(Span { name, depth: open.len(), start: spans[0].samples, samples: 0 });
            open.push(spans.len() - 1);
        }
        open.iter().for_each(|&index| spans[index].samples += samples);
    }
    spans
}

impl Span<'_> {
    fn draw(&self, f: &mut Formatter<'_>, total: f64) -> fmt::Result {
        let [x, width] = [self.start, self.samples].map(|samples| samples as f64 * 100.0 / total);
        let (y, name, samples) = (HEADING + ROW * self.depth, escaped(self.name), counted(self.samples, "sample"));
        // A narrow box would show nothing but the package.
        let label = name.rmatch_indices('.').nth(1).map_or(&*name, |(dot, _)| &name[dot + 1..]);
        // A method has the same colour wherever it appears.
        let hue = self.name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 53;
        writeln!(
            f,
            "<svg x=\"{x:.4}%\" width=\"{width:.4}%\" y=\"{y}\" height=\"{ROW}\">\
             <title>{name} ({samples}, {width:.1}%)</title>\
             <rect width=\"100%\" height=\"100%\" fill=\"hsl({hue},90%,68%)\" stroke=\"white\"/>\
             <text x=\"4\" y=\"13\">{label}</text></svg>"
        )
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stacks(folded: &[(&str, usize)]) -> BTreeMap<Vec<String>, usize> {
        folded.iter().map(|&(stack, samples)| (stack.split(';').map(Into::into).collect(), samples)).collect()
    }

    #[test]
    fn callees_lie_side_by_side_on_their_caller() {
        let stacks = stacks(&[("a;b", 2), ("a", 1), ("a2;b", 4), ("a;c;b", 3)]);
        let places: Vec<_> = spans(&stacks).iter().map(|it| (it.name, it.depth, it.start, it.samples)).collect();
        let of_a = [("a", 1, 0, 6), ("b", 2, 1, 2), ("c", 2, 3, 3), ("b", 3, 3, 3)];
        assert_eq!(places, [&[("all", 0, 0, 10)][..], &of_a, &[("a2", 1, 6, 4), ("b", 2, 6, 4)]].concat());
    }

    #[test]
    fn names_stay_text_and_slivers_are_left_out() {
        let picture = flame_graph(&stacks(&[("p.A.<b>&", 9999), ("sliver", 1)]), "<i>");
        assert!(picture.contains("p.A.&lt;b&gt;&amp; (9999 samples, 100.0%)") && picture.contains("&lt;i&gt;"));
        assert!(picture.contains(">A.&lt;b&gt;&amp;</text>") && !picture.contains("sliver"));
    }
}
