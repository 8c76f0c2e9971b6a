//! What the user may have meant by an option that does not exist.

use crate::{Flags, Value, hotspot, standard};

/// Of the Sørensen-Dice coefficient, which forgives swapped and missing words.
const LEAST_SIMILARITY: f64 = 0.7;

pub(crate) fn for_flag(setting: &str, release: u32) -> Option<String> {
    let name = setting.split('=').next()?;
    let elsewhere: Vec<_> =
        hotspot::find(name).iter().flat_map(|row| row.releases()).map(|it| it.to_string()).collect();
    if !elsewhere.is_empty() {
        return Some(format!("JDK {release} does not have it. It is a flag of JDK {}.", elsewhere.join(", ")));
    }
    let flags = Flags::of_release(release);
    let flag = nearest(name, flags.accepted(), |flag| flag.name)?;
    Some(match flag.value {
        Value::Bool(_) => format!("Did you mean '(+/-){}'?", flag.name),
        _ => format!("Did you mean '{}=<value>'?", flag.name),
    })
}

pub(crate) fn for_option(word: &str) -> Option<String> {
    fn stem(option: &str) -> &str {
        option.split(['=', ':', '<']).next().unwrap_or_default()
    }
    let spelling = nearest(stem(word), standard::spellings(), |spelling| stem(spelling))?;
    Some(format!("Did you mean '{spelling}'?"))
}

pub(crate) fn nearest<T>(
    name: &str,
    candidates: impl IntoIterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
) -> Option<T> {
    let name = name.chars().take(100).collect::<String>().to_lowercase();
    let rated = candidates.into_iter().map(|it| (strsim::sorensen_dice(&name, &name_of(&it).to_lowercase()), it));
    rated.filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY).max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
}
