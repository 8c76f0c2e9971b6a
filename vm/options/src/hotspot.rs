//! Which `-XX` flags the `java` of each release takes. Start scripts carry them, and probe for them by trying them.
//!
//! `scripts/list-hotspot-flags` writes the table. A row is a name, a type, and a letter for each of `RELEASES`.

use std::sync::LazyLock;

const RELEASES: [u32; 5] = [8, 11, 17, 21, 25];
pub(crate) const NEWEST_RELEASE: u32 = RELEASES[RELEASES.len() - 1];

/// Sorted by name. A VM that is given no `-XX` flag never reads it.
static TABLE: LazyLock<Vec<Row>> =
    LazyLock::new(|| include_str!("hotspot_flags.txt").lines().map(Row::parse).collect());

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub name: &'static str,
    pub kind: Kind,
    letters: [u8; RELEASES.len()],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Switch,
    Number,
    Real,
    Text,
}

/// What a flag is to one release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Product,
    Manageable,
    Diagnostic,
    Experimental,
    /// An old name, which listings leave out.
    Alias,
    /// Ignored with a warning.
    Obsolete,
}

pub(crate) fn rows() -> &'static [Row] {
    &TABLE
}

pub(crate) fn find(name: &str) -> Option<Row> {
    TABLE.binary_search_by_key(&name, |row| row.name).ok().map(|index| TABLE[index])
}

impl Row {
    fn parse(line: &'static str) -> Row {
        let mut words = line.split(' ');
        let mut next = || words.next().expect("three words");
        let name = next();
        let kind = match next() {
            "switch" => Kind::Switch,
            "number" => Kind::Number,
            "real" => Kind::Real,
            _ => Kind::Text,
        };
        Row { name, kind, letters: next().as_bytes().try_into().expect("a letter for each release") }
    }

    /// `None` if that release refuses the flag.
    pub fn standing(&self, release: u32) -> Option<Standing> {
        match self.letters[RELEASES.iter().position(|&known| known == release)?] {
            b'p' => Some(Standing::Product),
            b'm' => Some(Standing::Manageable),
            b'd' => Some(Standing::Diagnostic),
            b'e' => Some(Standing::Experimental),
            b'a' => Some(Standing::Alias),
            b'o' => Some(Standing::Obsolete),
            _ => None,
        }
    }

    /// Those in which it means something, oldest first.
    pub fn releases(&self) -> impl Iterator<Item = u32> {
        RELEASES.into_iter().filter(|&release| self.standing(release).is_some_and(|it| it != Standing::Obsolete))
    }
}
