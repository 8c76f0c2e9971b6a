//! Values as people read them.

use std::borrow::Cow;
use std::time::Duration;

/// Spells out the characters with which a name could move the cursor, colour the screen or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    spelled_out(text, |character| character.escape_default().to_string())
}

/// The same for one line of JSON, whose own escapes cover only the first 32 control characters.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    spelled_out(json, |character| format!("\\u{:04x}", u32::from(character)))
}

fn spelled_out(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    let is_special = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(is_special) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::new();
    for character in text.chars() {
        if is_special(character) { safe.push_str(&spell(character)) } else { safe.push(character) }
    }
    Cow::Owned(safe)
}

pub fn bytes(amount: u64) -> String {
    match amount {
        ..0x10_0000 => format!("{}K", amount >> 10),
        0x10_0000..0x4000_0000 => format!("{}M", amount >> 20),
        _ => format!("{:.1}G", amount as f64 / f64::from(1 << 30)),
    }
}

pub fn duration(length: Duration) -> String {
    match length.as_secs() {
        0 => format!("{}ms", length.as_millis()),
        1..60 => format!("{:.1}s", length.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// `1 thread`, `2 threads`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A table cell for a value that may be unknown.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| printable(&value.to_string()).into_owned())
}

/// Left-aligned columns, one line a row.
pub fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(60);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(printable("é\x1b[2J\n\u{9b}\u{202e}😀"), "é\\u{1b}[2J\\n\\u{9b}\\u{202e}😀");
    }

    #[test]
    fn amounts_take_a_fitting_unit() {
        assert_eq!([2048, 5 << 20, 3 << 29].map(bytes), ["2K", "5M", "1.5G"]);
        assert_eq!(
            [0, 5, 65, 3900, 90_000].map(|s| duration(Duration::from_secs(s))),
            ["0ms", "5.0s", "1m05s", "1h05m", "1d01h"]
        );
    }
}
