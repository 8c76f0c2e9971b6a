//! Which lines an output gets: `gc+heap*=debug`.

use super::topics::{Level, Topic, tags};
use crate::suggestions::nearest;
use std::fmt;

const MOST_TAGS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    /// None, with `is_wildcard`, for `all`.
    tags: Vec<&'static str>,
    /// Tag sets with further tags match too.
    is_wildcard: bool,
    pub level: Level,
}

impl Selection {
    pub fn all(level: Level) -> Selection {
        Selection { tags: Vec::new(), is_wildcard: true, level }
    }

    pub fn only(topic: Topic, level: Level) -> Selection {
        Selection { tags: topic.tags().split(',').collect(), is_wildcard: false, level }
    }

    /// The topic, and those that have its tags and more.
    pub fn below(topic: Topic, level: Level) -> Selection {
        Selection { is_wildcard: true, ..Selection::only(topic, level) }
    }

    pub(super) fn parse_list(text: &str) -> Result<Vec<Selection>, String> {
        if text.is_empty() {
            return Ok(vec![Selection::all(Level::Info)]);
        }
        text.split(',').map(Selection::parse).collect()
    }

    fn parse(text: &str) -> Result<Selection, String> {
        let (names, level) = text.split_once('=').unwrap_or((text, "info"));
        let level = (Level::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(level)))
            .ok_or_else(|| unknown("level", level, Level::ALL.map(Level::name)))?;
        if names.eq_ignore_ascii_case("all") {
            return Ok(Selection::all(level));
        }
        let mut selection = Selection { tags: Vec::new(), is_wildcard: names.ends_with('*'), level };
        for name in names.strip_suffix('*').unwrap_or(names).split('+') {
            let tag =
                (tags().find(|known| known.eq_ignore_ascii_case(name))).ok_or_else(|| unknown("tag", name, tags()))?;
            if selection.tags.len() == MOST_TAGS {
                return Err(format!(
                    "Too many tags in log selection '{names}' (can only have up to {MOST_TAGS} tags)."
                ));
            }
            if selection.tags.contains(&tag) {
                return Err(format!("Log selection contains duplicates of tag {tag}."));
            }
            selection.tags.push(tag);
        }
        Ok(selection)
    }

    /// The level that a list of selections gives a topic. Later ones win.
    pub fn level_of(topic: Topic, selections: &[Selection]) -> Level {
        let last = selections.iter().rev().find(|selection| selection.matches(topic.tags().split(',')));
        last.map_or(Level::Off, |selection| selection.level)
    }

    /// Whether it matches all that the other does.
    pub fn covers(&self, other: &Selection) -> bool {
        (self.is_wildcard || !other.is_wildcard) && self.matches(other.tags.iter().copied())
    }

    fn matches<'a>(&self, set: impl Iterator<Item = &'a str> + Clone) -> bool {
        let has_all = self.tags.iter().all(|tag| set.clone().any(|member| member == *tag));
        has_all && (self.is_wildcard || set.count() == self.tags.len())
    }
}

fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = &'static str>) -> String {
    let suggestion = nearest(name, known, |it| it).map(|it| format!(" Did you mean '{it}'?"));
    format!("Invalid {what} '{name}' in log selection.{}", suggestion.unwrap_or_default())
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tags.is_empty() {
            return write!(f, "all={}", self.level.name());
        }
        write!(f, "{}{}={}", self.tags.join("+"), if self.is_wildcard { "*" } else { "" }, self.level.name())
    }
}
