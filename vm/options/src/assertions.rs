//! Which classes run their `assert` statements: `-ea`, `-da`, `-esa` and `-dsa`.

/// Names are dotted and in command-line order, so the last match wins. The unnamed package is "".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    pub classes: Vec<(String, bool)>,
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// The setting for the class itself, else for its innermost package that has one, else the default.
    pub fn enabled_for(&self, dotted_class_name: &str, is_system: bool) -> bool {
        fn parent(name: &str) -> Option<&str> {
            name.rsplit_once('.').map(|(parent, _)| parent)
        }
        let setting = |settings: &[(String, bool)], name: &str| {
            settings.iter().rev().find(|(known, _)| known == name).map(|&(_, enabled)| enabled)
        };
        let mut packages = std::iter::successors(Some(parent(dotted_class_name).unwrap_or("")), |name| parent(name));
        setting(&self.classes, dotted_class_name)
            .or_else(|| packages.find_map(|package| setting(&self.packages, package)))
            .unwrap_or(if is_system { self.system_default } else { self.user_default })
    }

    /// `target` is what follows the colon: a class, or a package and three dots.
    pub(crate) fn set(&mut self, target: &str, enabled: bool) {
        match target.strip_suffix("...") {
            Some(package) => self.packages.push((package.to_owned(), enabled)),
            None if target.is_empty() => self.user_default = enabled,
            None => self.classes.push((target.to_owned(), enabled)),
        }
    }
}
