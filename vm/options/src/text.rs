//! The small grammars inside options: sizes, and lists of words.

/// Reads a decimal or `0x` number with an optional `k`, `m`, `g` or `t`, in either case.
pub fn parse_size(text: &str) -> Option<u64> {
    let (digits, shift) = match text.bytes().last()?.to_ascii_lowercase() {
        b'k' => (&text[..text.len() - 1], 10),
        b'm' => (&text[..text.len() - 1], 20),
        b'g' => (&text[..text.len() - 1], 30),
        b't' => (&text[..text.len() - 1], 40),
        _ => (text, 0),
    };
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |hex| (hex, 16));
    if digits.starts_with('+') {
        return None;
    }
    u64::from_str_radix(digits, radix).ok()?.checked_mul(1 << shift)
}

/// Splits at white space outside quotes, and drops the quotes. With `comments`, a word that starts with `#` hides
/// the rest of its line. `None` if a quote is not closed.
pub fn split_words(text: &str, comments: bool) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        if comments && rest.starts_with('#') {
            rest = rest.split_once('\n').map_or("", |(_, next_line)| next_line);
        } else {
            let mut word = String::new();
            while let Some(c) = rest.chars().next().filter(|c| !c.is_ascii_whitespace()) {
                rest = &rest[c.len_utf8()..];
                if c == '"' || c == '\'' {
                    let (quoted, after) = rest.split_once(c)?;
                    word.push_str(quoted);
                    rest = after;
                } else {
                    word.push(c);
                }
            }
            words.push(word);
        }
        rest = rest.trim_ascii_start();
    }
    Some(words)
}
